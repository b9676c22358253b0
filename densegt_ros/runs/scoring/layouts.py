"""How close a room is to the true one: in images, after ScanNet-Layout, and in 3D."""

from typing import Any

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from densegt_ros.core.frame import Frame
from densegt_ros.geometry.poses import transformed
from densegt_ros.geometry.regions import pair_counts
from densegt_ros.io.pictures import outlines
from densegt_ros.scene.room.projection import FrameLayout, render_room
from densegt_ros.scene.room.room import FIRST_WALL, Room
from densegt_ros.util.sampling import nearest_resize

UNMATCHED_M = 0.5
WALL_END_M = 0.15
MIN_SEEN = 0.2
# Walls whose ends are further apart than this are all alike to the matching.
FAR_WALL_M = 1
# A wall is seen where the measured depth is this near to it.
BARE_M = 0.15
_BINS = 20
_SAMPLED = np.s_[::4, ::4]
_IMAGE_FIGURES = ("iou", "pixel_error", "edge_error_px", "depth_rmse_m")


class LayoutScore:
    def __init__(self, truth: Room) -> None:
        self._truth = truth
        self._frames: list[tuple[float, ...]] = []
        self._seen = np.zeros((len(truth.walls), _BINS), bool)

    def add(self, frame: Frame, true_pose: np.ndarray, layout: FrameLayout) -> None:
        planes, depth_m = render_room(self._truth, frame.camera, true_pose)
        iou, pixel_error = _plane_figures(planes, layout.planes)
        edge_error_px = _edge_error_px(planes, layout.planes)
        self._frames.append((iou, pixel_error, edge_error_px, _rmse_m(depth_m, layout.depth_m)))
        self._mark_seen(frame, true_pose, planes, depth_m)

    def _mark_seen(self, frame: Frame, pose: np.ndarray, planes: np.ndarray, depth_m: np.ndarray) -> None:
        measured_m = nearest_resize(frame.depth_m, frame.camera.size_wh)[_SAMPLED]
        # A plane image counts from 1.
        walls = planes[_SAMPLED].astype(int) - 1 - FIRST_WALL
        depth_m = depth_m[_SAMPLED]
        bare = (walls >= 0) & (np.abs(measured_m - depth_m) < BARE_M)
        in_camera = frame.camera.rays[_SAMPLED][bare] * depth_m[bare, None]
        on_plan = transformed(np.linalg.inv(self._truth.to_world) @ pose, in_camera)[:, :2]
        start = self._truth.walls[walls[bare], 0]
        along = self._truth.walls[walls[bare], 1] - start
        share = np.sum((on_plan - start) * along, 1) / np.sum(along**2, 1)
        bins = (share * _BINS).astype(int).clip(0, _BINS - 1)
        self._seen[walls[bare], bins] = True

    def summary(self, room: Room) -> dict[str, Any]:
        """In 3D it counts true walls seen along a fifth of their length, and found walls that are not inferred."""
        images = {}
        for name, column in zip(_IMAGE_FIGURES, np.array(self._frames).T, strict=True):
            known = column[~np.isnan(column)]
            images[name] = float(known.mean()) if len(known) else None
        true_walls = np.flatnonzero(self._seen.mean(1) >= MIN_SEEN)
        found_walls = np.array([k for k in range(len(room.walls)) if FIRST_WALL + k not in room.inferred], int)
        return {"frames": len(self._frames), **images, **compare_rooms(room, found_walls, self._truth, true_walls)}


def _plane_figures(true: np.ndarray, found: np.ndarray) -> tuple[float, float]:
    """IoU and pixel error in per cent, with the planes paired as well as they can be."""
    overlap = pair_counts(true, found, (256, 256))
    overlap = overlap[overlap.any(1)][:, overlap.any(0)]
    iou = overlap / (overlap.sum(1, keepdims=True) + overlap.sum(0) - overlap)
    pairs = linear_sum_assignment(-iou)
    wrong = 1 - overlap[pairs].sum() / true.size
    return 100 * iou[pairs].sum() / max(iou.shape), 100 * wrong


def _edge_error_px(true: np.ndarray, found: np.ndarray) -> float:
    """From each image's edges to the other's. NaN if either has none."""
    true_edges = outlines(true)
    found_edges = outlines(found)
    if not true_edges.any() or not found_edges.any():
        return np.nan
    to_true = _distances_to(true_edges)[found_edges].mean()
    to_found = _distances_to(found_edges)[true_edges].mean()
    return np.mean([to_true, to_found])


def _distances_to(edges: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~edges).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def _rmse_m(true_m: np.ndarray, found_m: np.ndarray) -> float:
    both = (true_m > 0) & (found_m > 0)
    if not both.any():
        return np.nan
    return np.mean((true_m - found_m)[both] ** 2) ** 0.5


def compare_rooms(room: Room, found_walls: np.ndarray, truth: Room, true_walls: np.ndarray) -> dict[str, float]:
    found_ends = room.corners[room.edges[found_walls]]
    true_ends = truth.corners[truth.edges[true_walls]]
    gaps = np.linalg.norm(found_ends[:, None] - true_ends, axis=3).max(2)
    pairs = linear_sum_assignment(gaps.clip(max=FAR_WALL_M))
    right = np.sum(gaps[pairs] < WALL_END_M)
    found_floor, found_ceiling = _corners(room, found_walls)
    true_floor, true_ceiling = _corners(truth, true_walls)
    return {
        "wall_f1": float(100 * 2 * right / max(len(found_walls) + len(true_walls), 1)),
        "corner_error_m": _corner_error_m(
            np.vstack([found_floor, found_ceiling]), np.vstack([true_floor, true_ceiling])
        ),
        "floor_corner_error_m": _corner_error_m(found_floor, true_floor),
    }


def _corners(room: Room, walls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of these walls: on the floor, and on the ceiling."""
    numbers = np.unique(room.edges[walls]).astype(int)
    return room.corners[numbers], room.corners[numbers + len(room.walls)]


def _corner_error_m(found: np.ndarray, true: np.ndarray) -> float:
    distances = np.linalg.norm(found[:, None] - true, axis=2)
    # A pair too far apart to be one corner is two unmatched ones.
    too_far_m = 2 * UNMATCHED_M
    matched = distances[linear_sum_assignment(distances.clip(max=too_far_m))]
    matched = matched[matched < too_far_m]
    unmatched = len(found) + len(true) - 2 * len(matched)
    return float((matched.sum() + UNMATCHED_M * unmatched) / max(len(matched) + unmatched, 1))
