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
SCORE_POWER = 1.0
LOGIT_SCALE = 1.5
# How far SAM may move an outline: the spread of a segment's influence, and its power.
REACH_CELLS = 3.0
REACH_POWER = 0.5
# What a segment keeps where SAM gives it nothing.
OWN_SHARE = 0.15
_PROMPT = (Point.TOP_LEFT, Point.BOTTOM_RIGHT, Point.INSIDE)


def redrawn(segments: Segments, view: View, sam: Sam) -> np.ndarray:
    """Its numbers at four times the grid's size."""
    cells = segments.numbers
    sizes = np.bincount(cells.ravel(), minlength=len(segments))
    largest_first = 1 + np.argsort(-sizes[1:], kind="stable")
    asked = largest_first[:MOST_PROMPTS].tolist()
    logits = {}
    if asked:
        prompts = np.array([_prompt(cells == number) for number in asked])
        readings = sam.read(sam.encoded(view.frame.picture), prompts, _PROMPT)
        for number, *reading in zip(asked, *readings, strict=True):
            logits[number] = _chosen(cells == number, *reading)

    size_wh = PIXELS_PER_CELL * cells.shape[1], PIXELS_PER_CELL * cells.shape[0]
    parts = np.zeros(size_wh[::-1], np.uint16)
    best = np.zeros(parts.shape, np.float32)
    # Smaller things lie on larger ones, whose masks often take them in.
    free = np.ones(parts.shape, np.float32)
    for number in [*largest_first[::-1].tolist(), 0]:
        own = (cells == number).astype(np.float32)
        near = cv2.resize(cv2.GaussianBlur(own, (0, 0), REACH_CELLS) ** REACH_POWER, size_wh)
        own = cv2.resize(cv2.GaussianBlur(own, (3, 3), 0.7), size_wh)
        if number == 0:
            claim = np.ones_like(own)
        elif logits.get(number) is None:
            claim = own
        else:
            claim = expit(cv2.resize(logits[number], size_wh) / LOGIT_SCALE)
        score = claim * free * near + OWN_SHARE * own
        free *= 1 - claim * (near > 0.1)
        parts[score > best] = number
        np.maximum(best, score, out=best)
    return parts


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
    best = (ious * scores**SCORE_POWER).argmax()
    return logits[best] if ious[best] >= LEAST_IOU else None
