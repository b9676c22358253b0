"""Labels at the image's full size, with their edges moved onto the image's."""

import cv2
import numpy as np

from densegt_ros.geometry.view import View
from densegt_ros.util.jit import kernel
from densegt_ros.util.sampling import nearest_resize

# What it is worth to match one side's colour and not the other's, against scores that sum to one.
COLOUR_PULL = 0.35
# Colour differences below this, in 8-bit levels, are noise and shading.
COLOUR_NOISE = 25.0
# The CRF's choice keeps a share, so that it stands where the scores say nothing.
WINNER_BONUS = 0.1
_MAX_RIVALS = 4
# The column of `means`, after the three colours, that counts cells.
_CELLS = 3


def enlarge(winners: np.ndarray, scores: np.ndarray, view: View, ids: np.ndarray) -> np.ndarray:
    """Class ids for every pixel, from the winning channel of every cell; 0 where no class scores at all."""
    rgb = np.ascontiguousarray(view.frame.picture)
    known = _has_evidence(scores)
    cell_labels = ids.take(winners)
    cell_labels[~known] = 0
    labels = nearest_resize(cell_labels, view.frame.camera.size_wh)
    if labels.shape == winners.shape:
        return labels
    square = np.ones((4, 4), np.uint8)
    contested = cv2.dilate(winners, square, anchor=(1, 1)) != cv2.erode(winners, square, anchor=(1, 1))
    _redraw(labels, rgb, winners, scores, view.rgb, contested & known, ids, COLOUR_PULL, COLOUR_NOISE)
    return labels


@kernel
def _has_evidence(scores: np.ndarray) -> np.ndarray:
    known = np.zeros(scores.shape[:2], np.bool_)
    for row in range(scores.shape[0]):
        for column in range(scores.shape[1]):
            for channel in range(scores.shape[2]):
                if scores[row, column, channel] > 0:
                    known[row, column] = True
                    break
    return known


@kernel
def _rivals(
    winners: np.ndarray, colours: np.ndarray, top: int, left: int, rivals: np.ndarray, means: np.ndarray
) -> int:
    """Fill in the classes of the 4x4 cells around a square, nearest first, with their mean colours there."""
    count = 0
    means[:] = 0
    for down in (0, 1, -1, 2):
        for across in (0, 1, -1, 2):
            y = min(max(top + down, 0), winners.shape[0] - 1)
            x = min(max(left + across, 0), winners.shape[1] - 1)
            place = 0
            while place < count and rivals[place] != winners[y, x]:
                place += 1
            if place < _MAX_RIVALS:
                rivals[place] = winners[y, x]
                count = max(count, place + 1)
                for channel in range(3):
                    means[place, channel] += colours[y, x, channel]
                means[place, _CELLS] += 1
    for place in range(count):
        for channel in range(3):
            means[place, channel] /= means[place, _CELLS]
    return count


@kernel
def _first_pixel(cell: int, pixels_per_cell: float) -> int:
    """The first pixel whose centre is not before the cell's."""
    return int(np.ceil((cell + 0.5) * pixels_per_cell - 0.5))


@kernel
def _redraw(
    labels: np.ndarray,
    rgb: np.ndarray,
    winners: np.ndarray,
    scores: np.ndarray,
    colours: np.ndarray,
    contested: np.ndarray,
    ids: np.ndarray,
    colour_pull: float,
    colour_noise: float,
) -> None:
    """Between the centres of four cells near a label edge, each pixel weighs interpolated scores against colour."""
    rows, columns = winners.shape
    step_y = labels.shape[0] / rows
    step_x = labels.shape[1] / columns
    rivals = np.zeros(_MAX_RIVALS, np.int64)
    means = np.zeros((_MAX_RIVALS, 4), np.float32)
    corners = np.zeros((_MAX_RIVALS, 4), np.float32)
    for top in range(rows - 1):
        for left in range(columns - 1):
            if not contested[top, left]:
                continue
            count = _rivals(winners, colours, top, left, rivals, means)
            for corner in range(4):
                y = top + corner // 2
                x = left + corner % 2
                total = 0.0
                for place in range(count):
                    bonus = WINNER_BONUS if winners[y, x] == rivals[place] else 0.0
                    corners[place, corner] = scores[y, x, rivals[place]] + bonus
                    total += corners[place, corner]
                for place in range(count):
                    corners[place, corner] /= total + 1e-6
            spread = colour_noise**2
            for place in range(1, count):
                for channel in range(3):
                    spread += (means[place, channel] - means[0, channel]) ** 2 / (count - 1)
            first_x = _first_pixel(left, step_x)
            end_x = _first_pixel(left + 1, step_x)
            pull = np.float32(colour_pull / spread)
            for y in range(_first_pixel(top, step_y), _first_pixel(top + 1, step_y)):
                down = np.float32((y + 0.5) / step_y - 0.5 - top)
                for x in range(first_x, end_x):
                    across = np.float32((x + 0.5) / step_x - 0.5 - left)
                    red = np.float32(rgb[y, x, 0])
                    green = np.float32(rgb[y, x, 1])
                    blue = np.float32(rgb[y, x, 2])
                    best = np.float32(-np.inf)
                    choice = 0
                    for place in range(count):
                        upper = corners[place, 0] + across * (corners[place, 1] - corners[place, 0])
                        lower = corners[place, 2] + across * (corners[place, 3] - corners[place, 2])
                        unlike = (red - means[place, 0]) ** 2 + (green - means[place, 1]) ** 2
                        unlike += (blue - means[place, 2]) ** 2
                        score = upper + down * (lower - upper) - min(pull * unlike, np.float32(colour_pull))
                        if score > best:
                            choice = place
                            best = score
                    labels[y, x] = ids[rivals[choice]]
