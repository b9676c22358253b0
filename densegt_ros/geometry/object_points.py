"""The 3D points of each object in a view."""

import cv2
import numpy as np

from densegt_ros.geometry.poses import transformed
from densegt_ros.geometry.view import View

# Depth is too rough beyond this to place an object.
FARTHEST_M = 8.0
# A cell is seen through a gap in its object if it is this much behind those near it, plus this share of their depth.
GAP_M = 0.1
GAP_SHARE = 0.05
GAP_CELLS = 7


def points_by_number(cells: np.ndarray, view: View, pose: np.ndarray, most: int) -> dict[int, np.ndarray]:
    """(n, 3) in the pose's world for each number in `cells` that has depth.

    A rim is left out where anything else remains, as its depth may be that of what lies behind. So are the gaps
    between slats, which masks take in.
    """
    has_depth = (view.depth_m > 0) & (view.depth_m < FARTHEST_M)
    square = np.ones((3, 3), np.uint8)
    is_inner = (cv2.erode(cells, square) == cv2.dilate(cells, square)) & has_depth
    inner_m = np.where(is_inner, view.depth_m, np.float32(FARTHEST_M))
    # An opening fills narrow gaps, and leaves a slope as it is.
    nearest_m = cv2.morphologyEx(inner_m, cv2.MORPH_OPEN, np.ones((GAP_CELLS, GAP_CELLS), np.uint8))
    is_inner &= (view.depth_m < GAP_M + (1 + GAP_SHARE) * nearest_m) | (cells == 0)
    has_inner = np.bincount(cells[is_inner], minlength=int(cells.max()) + 1) > 0
    used = is_inner | (has_depth & ~has_inner[cells])
    order = np.argsort(cells[used], kind="stable")
    points = (view.camera.rays[used] * view.depth_m[used, None])[order]
    numbers, firsts = np.unique(cells[used][order], return_index=True)
    parts = zip(numbers.tolist(), np.split(points, firsts[1:]), strict=False)
    return {number: transformed(pose, evenly(each, most).astype(float)) for number, each in parts}


def evenly(rows: np.ndarray, most: int) -> np.ndarray:
    if len(rows) <= most:
        return rows
    return np.asarray(rows[np.linspace(0, len(rows) - 1, most).astype(np.int64)])
