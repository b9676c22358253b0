"""SAM's reading of each of a keyframe's segments, and of their parts where they may be several things."""

from typing import NamedTuple

import cv2
import numpy as np

from densegt_ros.geometry.regions import filled_from_nearest, pair_counts
from densegt_ros.models.sam import Point, Sam

MOST_SEGMENTS = 48
# A part may be a thing of its own if it has this many cells, and this share of its segment.
LEAST_PART_CELLS = 30
LEAST_PART_SHARE = 0.12
# A segment is split if such parts cover this much of it, and SAM's masks fit them this well, and nearly as well as it.
LEAST_COVER = 0.7
LEAST_FIT = 0.7
FIT_SLACK = 0.03
_PROMPT = (Point.TOP_LEFT, Point.BOTTOM_RIGHT, Point.INSIDE)


class Reading(NamedTuple):
    """`iou` is with the mask that prompted it, and `fit` is that times SAM's own score."""

    logits: np.ndarray
    iou: float
    fit: float


def read_segments(
    cells: np.ndarray, parts: np.ndarray, may_be_several: np.ndarray, rgb: np.ndarray, sam: Sam
) -> tuple[np.ndarray, dict[int, Reading]]:
    """`cells` with new numbers where a segment is split into its finer `parts`, and the readings by number."""
    sizes = np.bincount(cells.ravel(), minlength=len(may_be_several))
    asked = (1 + np.argsort(-sizes[1:], kind="stable"))[:MOST_SEGMENTS].tolist()
    if not asked:
        return cells, {}
    encoded = sam.encoded(rgb)
    readings = dict(zip(asked, _read([cells == each for each in asked], encoded, sam), strict=True))
    shared = pair_counts(cells, parts, (len(sizes), int(parts.max()) + 1))
    split = cells.copy()
    for number in asked:
        large = np.flatnonzero(shared[number] >= max(LEAST_PART_CELLS, LEAST_PART_SHARE * sizes[number]))
        part_sizes = shared[number, large]
        if not may_be_several[number] or len(large) < 2 or part_sizes.sum() < LEAST_COVER * sizes[number]:
            continue
        whole = cells == number
        masks = [whole & (parts == each) for each in large]
        of_parts = _read(masks, encoded, sam)
        fit = np.average([each.fit for each in of_parts], weights=part_sizes)
        if fit > max(LEAST_FIT, readings[number].fit - FIT_SLACK):
            del readings[number]
            numbers = np.zeros_like(cells)
            for new, (mask, reading) in enumerate(zip(masks, of_parts, strict=True), int(split.max()) + 1):
                numbers[mask] = new
                readings[new] = reading
            split[whole] = filled_from_nearest(numbers)[whole]
    return split, readings


def _read(masks: list[np.ndarray], encoded: list[np.ndarray], sam: Sam) -> list[Reading]:
    logits, scores = sam.read(encoded, np.array(list(map(_prompt, masks))), _PROMPT)
    return list(map(_fittest, masks, logits, scores))


def _prompt(mask: np.ndarray) -> np.ndarray:
    """Its box's corners and its innermost point, as shares of the picture."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    depths = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)
    row, column = np.unravel_index(depths.argmax(), depths.shape)
    points = np.array([(left, top), (left + width, top + height), (column - 0.5, row - 0.5)])
    return np.asarray(points / mask.shape[::-1])


def _fittest(mask: np.ndarray, logits: np.ndarray, scores: np.ndarray) -> Reading:
    found = np.array([cv2.resize(each, mask.shape[::-1]) > 0 for each in logits])
    ious = (found & mask).sum((1, 2)) / (found | mask).sum((1, 2))
    best = (ious * scores).argmax()
    return Reading(logits[best], float(ious[best]), float(ious[best] * scores[best]))
