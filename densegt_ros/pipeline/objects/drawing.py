"""Keyframes' outlines drawn into a frame at its full size. Near a border, colour decides which side a pixel is on."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from densegt_ros.core.classes import ClassSet
from densegt_ros.core.frame import MOST_OBJECTS, Instances
from densegt_ros.geometry.view import shrink
from densegt_ros.pipeline.objects.carried import Carried, numbered
from densegt_ros.pipeline.temporal.motion import positions
from densegt_ros.util.jit import kernel

# A pixel asks those around its place in each keyframe: so many steps to each side, of so many of the mask's pixels.
STEPS = 2
STEP_PX = 2
# Their votes fall off over this distance, and are halved by this difference in colour, in 8-bit levels.
SPREAD_PX = 2.0
COLOUR_LEVELS = 14.0
# How much a keyframe counts where it shows something else, or nothing.
CHANGED_SHARE = 0.05
UNSEEN_SHARE = 0.001
WEIGHT_BLUR_CELLS = 1.5
# Halfway between two keyframes that disagree, rounding alone would choose for each pixel.
TIE_BREAK = 1.01


class _Seen(NamedTuple):
    """The first three are over a keyframe's mask. Over the frame, `spots` lead there, and `weights` say how surely."""

    places: np.ndarray
    colours: np.ndarray
    is_near_border: np.ndarray
    spots: np.ndarray
    weights: np.ndarray


def objects_drawn(
    surfaces: np.ndarray, rgb: np.ndarray, sources: Sequence[Carried], classes: ClassSet
) -> tuple[np.ndarray, Instances]:
    """The labels and the objects. `surfaces` are the labels for the pixels that are in none."""
    objects, lookups = numbered(sources)
    size_wh = rgb.shape[1::-1]
    seen = [_seen(source, lookup, size_wh) for source, lookup in zip(sources, lookups, strict=True)]
    places = _drawn(_smoothed(rgb), (seen[0], seen[-1]), len(objects))

    class_ids = np.array([each.class_id for each in objects], np.uint8)
    labels = np.where(places > 0, class_ids.take(places), surfaces)
    ids = np.array([each.id for each in objects])
    is_shown = np.bincount(places.ravel(), minlength=len(objects)) > 0
    is_kept = classes.is_thing[class_ids] & is_shown & (ids > 0) & (ids <= MOST_OBJECTS)
    mask = np.where(is_kept, ids, 0).astype(np.uint16).take(places)
    return labels, Instances(mask, tuple(objects[place] for place in np.flatnonzero(is_kept)))


def _seen(source: Carried, lookup: np.ndarray, size_wh: tuple[int, int]) -> _Seen:
    match = source.match
    places = lookup.take(source.named.segments.numbers)
    height, width = places.shape
    colours = _smoothed(shrink(match.landmark.view.frame.picture, (width, height)))
    window = np.ones((2 * STEPS * STEP_PX + 1,) * 2, np.uint8)
    is_near_border = cv2.dilate(places, window) != cv2.erode(places, window)

    shift, _ = match.at(size_wh)
    scale_x = width / size_wh[0]
    scale_y = height / size_wh[1]
    to_mask = np.array([[scale_x, 0, (scale_x - 1) / 2], [0, scale_y, (scale_y - 1) / 2]])
    spots = cv2.transform(positions(shift), to_mask)
    shares = np.select([match.same, match.inside], [1, CHANGED_SHARE], UNSEEN_SHARE)
    weights = cv2.GaussianBlur((source.weight * shares).astype(np.float32), (0, 0), WEIGHT_BLUR_CELLS)
    return _Seen(places, colours, is_near_border, spots, cv2.resize(weights, size_wh))


def _smoothed(rgb: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(rgb, (3, 3), 0)


@kernel
def _drawn(rgb: np.ndarray, sides: tuple[_Seen, _Seen], count: int) -> np.ndarray:
    """From two keyframes, which may be the same one."""
    height, width, _ = rgb.shape
    drawn = np.zeros((height, width), np.uint16)
    votes = np.zeros(count, np.float32)
    other_votes = np.zeros(count, np.float32)
    first, second = sides
    for row in range(height):
        for column in range(width):
            y = _within(first.spots[row, column, 1], first.places.shape[0])
            x = _within(first.spots[row, column, 0], first.places.shape[1])
            other_y = _within(second.spots[row, column, 1], second.places.shape[0])
            other_x = _within(second.spots[row, column, 0], second.places.shape[1])
            drawn[row, column] = first.places[y, x]
            is_near_border = first.is_near_border[y, x] or second.is_near_border[other_y, other_x]
            if is_near_border or first.places[y, x] != second.places[other_y, other_x]:
                _vote(votes, rgb, row, column, first)
                _vote(other_votes, rgb, row, column, second)
                other_votes *= np.float32(TIE_BREAK)
                votes += other_votes
                drawn[row, column] = votes.argmax()
    return drawn


@kernel
def _vote(votes: np.ndarray, rgb: np.ndarray, row: int, column: int, seen: _Seen) -> None:
    """Sets `votes` to one keyframe's, which sum to its weight however near its colours are."""
    votes[:] = 0
    height, width = seen.places.shape
    middle_y = _within(seen.spots[row, column, 1], height)
    middle_x = _within(seen.spots[row, column, 0], width)
    off_y = min(max(seen.spots[row, column, 1] - middle_y, -0.5), 0.5)
    off_x = min(max(seen.spots[row, column, 0] - middle_x, -0.5), 0.5)
    for down in range(-STEPS * STEP_PX, STEPS * STEP_PX + 1, STEP_PX):
        y = min(max(middle_y + down, 0), height - 1)
        for across in range(-STEPS * STEP_PX, STEPS * STEP_PX + 1, STEP_PX):
            x = min(max(middle_x + across, 0), width - 1)
            unlike = 0.0
            for primary in range(3):
                unlike += (np.int32(seen.colours[y, x, primary]) - np.int32(rgb[row, column, primary])) ** 2
            far = ((down - off_y) ** 2 + (across - off_x) ** 2) / SPREAD_PX**2
            votes[seen.places[y, x]] += 1 / ((1 + unlike / (3 * COLOUR_LEVELS**2)) * (1 + far) ** 2)
    votes *= seen.weights[row, column] / votes.sum()


@kernel
def _within(position: float, size: int) -> int:
    return int(min(max(position + 0.5, 0), size - 1))
