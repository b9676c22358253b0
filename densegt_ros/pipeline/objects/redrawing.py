"""A keyframe's segments, drawn again by SAM from a box and a point on each."""

import cv2
import numpy as np
from scipy.special import expit

from densegt_ros.geometry.view import View
from densegt_ros.models.sam import Point, Sam
from densegt_ros.pipeline.objects.segments import Segments

PIXELS_PER_CELL = 4
MOST_PROMPTS = 48
# Of SAM's readings, the one is taken that is most like the segment and that SAM is surest of, if it is this like it.
LEAST_IOU = 0.5
# Logits are softened by this, so that two masks meet smoothly.
LOGIT_SCALE = 1.5
# SAM moves an outline by a few times this at most.
REACH_CELLS = 2.0
# What a segment scores on its own cells, beside SAM's 1.
OWN_SHARE = 0.3
OWN_BLUR_CELLS = 0.7
# A mask hides larger things only where it is at least this near its segment.
LEAST_NEARNESS = 0.1
_PROMPT = (Point.TOP_LEFT, Point.BOTTOM_RIGHT, Point.INSIDE)


def redrawn(segments: Segments, view: View, sam: Sam) -> np.ndarray:
    """Its numbers at four times the grid's size."""
    cells = segments.numbers
    sizes = np.bincount(cells.ravel(), minlength=len(segments))
    largest_first = 1 + np.argsort(-sizes[1:], kind="stable")
    asked = largest_first[:MOST_PROMPTS].tolist()
    logits: dict[int, np.ndarray] = {}
    if asked:
        prompts = np.array([_prompt(cells == number) for number in asked])
        readings = sam.read(sam.encoded(view.frame.picture), prompts, _PROMPT)
        for number, its_logits, scores in zip(asked, readings.logits, readings.scores, strict=True):
            if (chosen := _chosen(cells == number, its_logits, scores)) is not None:
                logits[number] = chosen
    # Smaller things lie on larger ones, whose masks often take them in.
    return _layered(cells, largest_first[::-1].tolist(), logits)


def _layered(cells: np.ndarray, front_to_back: list[int], logits: dict[int, np.ndarray]) -> np.ndarray:
    """The room's surfaces lie behind them all. A segment with no logits keeps its own outline."""
    size_wh = PIXELS_PER_CELL * cells.shape[1], PIXELS_PER_CELL * cells.shape[0]
    numbers = np.zeros(size_wh[::-1], np.uint16)
    best = np.zeros(numbers.shape, np.float32)
    free = np.ones(numbers.shape, np.float32)
    for number in [*front_to_back, 0]:
        its_cells = (cells == number).astype(np.float32)
        nearness = cv2.resize(np.sqrt(cv2.GaussianBlur(its_cells, (0, 0), REACH_CELLS)), size_wh)
        own = cv2.resize(cv2.GaussianBlur(its_cells, (3, 3), OWN_BLUR_CELLS), size_wh)
        if number in logits:
            claim = expit(cv2.resize(logits[number], size_wh) / LOGIT_SCALE)
        else:
            claim = own if number else np.ones_like(own)
        score = claim * free * nearness + OWN_SHARE * own
        free *= 1 - claim * (nearness > LEAST_NEARNESS)
        numbers[score > best] = number
        np.maximum(best, score, out=best)
    return numbers


def _prompt(mask: np.ndarray) -> np.ndarray:
    """Its box's corners and its innermost point, as shares of the picture."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    depths = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)
    row, column = np.unravel_index(depths.argmax(), depths.shape)
    points = np.array([(left, top), (left + width, top + height), (column - 0.5, row - 0.5)])
    return np.asarray(points / mask.shape[::-1])


def _chosen(mask: np.ndarray, logits: np.ndarray, scores: np.ndarray) -> np.ndarray | None:
    found = np.array([cv2.resize(each, mask.shape[::-1]) > 0 for each in logits])
    ious = (found & mask).sum((1, 2)) / (found | mask).sum((1, 2))
    best = (ious * scores).argmax()
    return logits[best] if ious[best] >= LEAST_IOU else None
