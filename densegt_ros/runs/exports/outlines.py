"""Masks as polygons."""

from functools import reduce

import cv2
import numpy as np
from pycocotools import mask as coco
from scipy.spatial import KDTree

from densegt_ros.core.masks import decoded

# A polygon may stray this far from the edges of the pixels, which takes out their steps.
TOLERANCE_PX = 0.75


def polygons(mask: np.ndarray) -> list[np.ndarray]:
    """One (n, 2) outline for each part, with a detour round each of its holes. A pixel's corners are whole numbers."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    # At twice the size, the border's pixels each touch one corner.
    doubled = mask[top : top + height, left : left + width].view(np.uint8).repeat(2, 0).repeat(2, 1)
    contours, family = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    corner = np.array([left, top])
    rings = [_simplified((each + 1) // 2) + corner for each in contours]
    # OpenCV gives each contour its next, previous, first child and parent. Only a hole has a parent.
    parents = [int(family[0, place, 3]) for place in range(len(rings))]
    outlines = {place: ring for place, ring in enumerate(rings) if parents[place] < 0}
    for hole, parent in zip(rings, parents, strict=True):
        if parent >= 0:
            outlines[parent] = _with_detour(outlines[parent], hole)
    return list(outlines.values())


def joined_polygon(mask: np.ndarray) -> np.ndarray:
    """One outline that takes in all its parts."""
    return reduce(_with_detour, polygons(mask))


def filled(outlines: list[list[float]], size_wh: tuple[int, int]) -> np.ndarray:
    """(h, w) bool, as COCO's readers draw lists of x, y, x, y and so on."""
    width, height = size_wh
    return decoded(coco.merge(coco.frPyObjects(outlines, height, width)))


def _simplified(ring: np.ndarray) -> np.ndarray:
    """A ring so thin that it would collapse stays as it is."""
    simple = cv2.approxPolyDP(ring, TOLERANCE_PX, closed=True)
    return np.asarray(simple if len(simple) >= 4 else ring)[:, 0]


def _with_detour(outline: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """The seam is where the two are nearest."""
    distances, nearest = KDTree(outline).query(hole)
    start = int(distances.argmin())
    at = int(nearest[start])
    return np.vstack([outline[: at + 1], hole[start:], hole[: start + 1], outline[at:]])
