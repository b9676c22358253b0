"""Where each cell of the current view was in an earlier one, and whether it still shows the same thing.

A `shift` is (h, w, 3) float32 on the current grid: dx and dy to the earlier view, and the change in log depth.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from densegt_ros.geometry.view import View
from densegt_ros.util.jit import kernel
from densegt_ros.util.sampling import nearest_resize, pick, pull

# A colour may differ by this many 8-bit levels, plus this share of itself.
COLOUR_TOLERANCE = 16
COLOUR_TOLERANCE_SHARE = 0.06
# A depth may differ by this share, which grows by this much with each metre.
DEPTH_TOLERANCE = 0.05
DEPTH_TOLERANCE_PER_M = 0.005
_GAIN_SAMPLE_ROWS = 15
_LEAST_GAIN = 0.7
_MOST_GAIN = 1.4
# Added to both sides of a ratio of colours, so that black divides too.
_BLACK_LEVELS = 4
_FAR_AWAY_M = 1e6
_INVERSION_ROUNDS = 2


@dataclass(frozen=True, eq=False)
class Landmark:
    """An earlier view, with the range of colour and depth around each cell, so that a near miss still matches."""

    view: View

    @cached_property
    def ranges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        rgb = self.view.rgb
        depth_m = self.view.depth_m
        square = np.ones((3, 3), np.uint8)
        nearest = cv2.erode(np.where(depth_m > 0, depth_m, np.float32(_FAR_AWAY_M)), square)
        return cv2.erode(rgb, square), cv2.dilate(rgb, square), nearest, cv2.dilate(depth_m, square)


class Match:
    """How the current view maps onto a landmark. `same` is (h, w) bool: in its picture, unhidden and unchanged.

    `drift` is how many cells of steps have been chained since the two images were last compared.
    """

    def __init__(self, landmark: Landmark, view: View, shift: np.ndarray, drift: float = 0.0) -> None:
        self.drift = drift
        self.landmark = landmark
        self.shift = shift
        self.inside, self.same = _compare(view.rgb, view.depth_m, shift, landmark.view.rgb, *landmark.ranges)

    @classmethod
    def identity(cls, landmark: Landmark) -> "Match":
        return cls(landmark, landmark.view, np.zeros((*landmark.view.depth_m.shape, 3), np.float32))

    @property
    def positions(self) -> np.ndarray:
        return positions(self.shift)

    def followed(self, step: np.ndarray) -> np.ndarray:
        """The shift from a new view to this landmark, given its shift to the view that was current."""
        shift: np.ndarray = step + pull(self.shift, positions(step))
        return shift

    def add_scores(self, scores: np.ndarray, total: np.ndarray, weight: float | np.ndarray = 1.0) -> None:
        """Add the landmark's (h, w, channels) scores to `total`, in the cells that are the same."""
        height, width = scores.shape[:2]
        shift, same = self.at((width, height))
        _add_moved(scores, shift, np.multiply(same, weight, dtype=np.float32), total)

    def covered(self, size_wh: tuple[int, int]) -> np.ndarray:
        return nearest_resize(self.same.view(np.uint8), size_wh).view(bool)

    def moved_ids(self, ids: np.ndarray, wherever_inside: bool = False) -> np.ndarray:
        """They are 0 in the cells that are not the same, or only in those outside the landmark."""
        shift, same = self.at(ids.shape[::-1])
        moved = pick(ids, positions(shift))
        if not wherever_inside:
            moved[~same] = 0
        return moved

    def at(self, size_wh: Any) -> tuple[np.ndarray, np.ndarray]:
        """The shift and the cells that are the same, on a grid of any size."""
        height, width = self.same.shape
        if size_wh == (width, height):
            return self.shift, self.same
        scale = np.diag(np.array([size_wh[0] / width, size_wh[1] / height, 1], np.float32))
        return cv2.resize(cv2.transform(self.shift, scale), size_wh), self.covered(size_wh)


def inverted(shift: np.ndarray) -> np.ndarray:
    """The shift from the earlier view to the current one. It is wrong where either hides what the other shows."""
    inverse = -shift
    for _ in range(_INVERSION_ROUNDS):
        inverse = -pull(shift, positions(inverse))
    return inverse


@kernel
def positions(shift: np.ndarray) -> np.ndarray:
    result = np.empty((shift.shape[0], shift.shape[1], 2), np.float32)
    for row in range(shift.shape[0]):
        for column in range(shift.shape[1]):
            result[row, column, 0] = column + shift[row, column, 0]
            result[row, column, 1] = row + shift[row, column, 1]
    return result


@kernel
def _exposure_gain(rgb: np.ndarray, shift: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """What auto-exposure and white balance did to each channel. A median, so that a passer-by does not count."""
    height, width, _ = rgb.shape
    stride = max(height // _GAIN_SAMPLE_ROWS, 1)
    ratios = np.ones((3, (height // stride + 1) * (width // stride + 1)), np.float32)
    count = 0
    for row in range(0, height, stride):
        for column in range(0, width, stride):
            x = column + shift[row, column, 0] + 0.5
            y = row + shift[row, column, 1] + 0.5
            if 0 <= x < width and 0 <= y < height:
                for channel in range(3):
                    before = earlier[int(y), int(x), channel] + _BLACK_LEVELS
                    now = rgb[row, column, channel] + _BLACK_LEVELS
                    ratios[channel, count] = before / now
                count += 1
    gain = np.empty(3)
    for channel in range(3):
        median = np.median(ratios[channel, : max(count, 1)])
        gain[channel] = min(max(median, _LEAST_GAIN), _MOST_GAIN)
    return gain


@kernel
def _compare(
    rgb: np.ndarray,
    depth_m: np.ndarray,
    shift: np.ndarray,
    earlier: np.ndarray,
    darkest: np.ndarray,
    brightest: np.ndarray,
    nearest: np.ndarray,
    farthest: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    height, width = depth_m.shape
    inside = np.zeros((height, width), np.bool_)
    same = np.zeros((height, width), np.bool_)
    lowest, highest = _tolerated_levels(_exposure_gain(rgb, shift, earlier))
    half = np.float32(0.5)
    two = np.float32(2)
    for row in range(height):
        for column in range(width):
            at_x = np.float32(column) + shift[row, column, 0] + half
            at_y = np.float32(row) + shift[row, column, 1] + half
            if not (0 <= at_x < width and 0 <= at_y < height):
                continue
            x = np.uint32(at_x)
            y = np.uint32(at_y)
            agrees = True
            for channel in range(3):
                level = rgb[row, column, channel]
                agrees &= darkest[y, x, channel] <= highest[channel, level]
                agrees &= brightest[y, x, channel] >= lowest[channel, level]
            if depth_m[row, column] > 0 and farthest[y, x] > 0:
                change = shift[row, column, 2]
                expected = depth_m[row, column] * (two + change) / (two - change)  # exp(change), near enough
                slack = expected * (np.float32(DEPTH_TOLERANCE) + np.float32(DEPTH_TOLERANCE_PER_M) * expected)
                agrees &= (nearest[y, x] - slack <= expected) & (expected <= farthest[y, x] + slack)
            inside[row, column] = True
            same[row, column] = agrees
    return inside, same


@kernel
def _tolerated_levels(gain: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each channel and level now, the lowest and highest that it may have had."""
    lowest = np.empty((3, 256), np.int32)
    highest = np.empty((3, 256), np.int32)
    for channel in range(3):
        for level in range(256):
            before = min(level * gain[channel], 255)
            slack = COLOUR_TOLERANCE + COLOUR_TOLERANCE_SHARE * before
            lowest[channel, level] = np.ceil(before - slack)
            highest[channel, level] = np.floor(before + slack)
    return lowest, highest


@kernel
def _add_moved(scores: np.ndarray, shift: np.ndarray, weights: np.ndarray, total: np.ndarray) -> None:
    height, width, channels = scores.shape
    zero = np.float32(0)
    one = np.float32(1)
    # Just short of the last cell, so that there is always a next one to blend with.
    last_x = np.float32(width - 1.001)
    last_y = np.float32(height - 1.001)
    for row in range(height):
        for column in range(width):
            weight = weights[row, column]
            if weight > 0:
                x = min(max(np.float32(column) + shift[row, column, 0], zero), last_x)
                y = min(max(np.float32(row) + shift[row, column, 1], zero), last_y)
                left = np.uint32(x)
                top = np.uint32(y)
                across = x - np.float32(left)
                down = y - np.float32(top)
                top_left = weight * (one - across) * (one - down)
                top_right = weight * across * (one - down)
                bottom_left = weight * (one - across) * down
                bottom_right = weight * across * down
                for channel in range(channels):
                    total[row, column, channel] += (
                        top_left * scores[top, left, channel]
                        + top_right * scores[top, left + 1, channel]
                        + bottom_left * scores[top + 1, left, channel]
                        + bottom_right * scores[top + 1, left + 1, channel]
                    )
