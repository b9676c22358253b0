"""A keyframe's segments, drawn again from SAM's masks."""

import cv2
import numpy as np
from scipy.special import expit

from densegt_ros.pipeline.objects.prompting import Reading

PIXELS_PER_CELL = 4
# A segment keeps its own outline if SAM's mask is less like it than this.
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


def redrawn(cells: np.ndarray, readings: dict[int, Reading]) -> np.ndarray:
    """Their numbers at four times the grid's size. The room's surfaces, 0, lie behind them all."""
    logits = {number: each.logits for number, each in readings.items() if each.iou >= LEAST_IOU}
    # Smaller things lie on larger ones, whose masks often take them in.
    present, sizes = np.unique(cells[cells > 0], return_counts=True)
    front_to_back = present[np.argsort(sizes, kind="stable")].tolist()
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
