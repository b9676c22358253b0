"""A person who walks to and fro while it is filmed."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree
from transforms3d.axangles import axangle2aff

from densegt_ros.synthetic.finishes import BLACK, bright, fabric
from densegt_ros.synthetic.furnished import FurnishedRoom, Item
from densegt_ros.synthetic.mesh import Mesh, Pattern, cushion, join
from densegt_ros.synthetic.viewpoints import CELL_M, HELD_OBSTACLE_M, RATE_HZ, clearance_map
from densegt_ros.util.errors import DensegtError

SPEED_M_PER_S = 0.8
STRIDE_S = 1.2
SWING_RAD = 0.35
HIP_M = 0.88
SHOULDER_M = 1.42
# Of so many straight walks, the one is taken that is long, much in view and never too near the camera.
WALKS_TRIED = 300
CLEARANCE_M = 0.25
SHORTEST_M = 0.3
LONG_ENOUGH_M = 2.5
NEAREST_M = 1.3
IN_VIEW_SLOPE = 0.55
_SKIN = ((0.78, 0.57, 0.45), Pattern.PLAIN)


class Walker:
    def __init__(self, furnished: FurnishedRoom, camera_poses: list[np.ndarray], random: Generator) -> None:
        # One more, to give the last its heading.
        distances_m = SPEED_M_PER_S * np.arange(len(camera_poses) + 1) / RATE_HZ
        walks = [_to_and_fro(start, end, distances_m) for start, end in _clear_lines(furnished, random)]
        if not walks:
            raise DensegtError(f"nobody can walk in this {furnished.description}; ask for less --furniture")
        to_cameras = np.linalg.inv(camera_poses)
        self._path = max(walks, key=lambda walk: _appeal(walk, to_cameras))
        # Patterns are fixed in the room, and would slide over clothes.
        self._shirt = bright(random)
        self._trousers = fabric(random)[0], Pattern.PLAIN

    def at(self, frame: int) -> Item:
        step_x, step_y = self._path[frame + 1] - self._path[frame]
        swing_rad = SWING_RAD * np.sin(2 * np.pi * frame / RATE_HZ / STRIDE_S)
        # Models face -y.
        heading = np.arctan2(step_y, step_x) + np.pi / 2
        return Item("person", self._body(swing_rad).called("person"), np.r_[self._path[frame], heading])

    def _body(self, swing_rad: float) -> Mesh:
        parts = [
            cushion((0, 0, HIP_M - 0.06), (0.4, 0.24, 0.68), self._shirt, 0.55),
            cushion((0, 0, 1.46), (0.1, 0.1, 0.12), _SKIN),
            cushion((0, -0.01, 1.52), (0.17, 0.2, 0.23), _SKIN, 0.1),
            cushion((0, 0.02, 1.61), (0.185, 0.2, 0.16), BLACK, 0.1),
        ]
        for side in (-1, 1):
            leg = cushion((0.1 * side, 0, 0.05), (0.17, 0.18, HIP_M), self._trousers, 0.6)
            shoe = cushion((0.1 * side, -0.05, 0), (0.11, 0.27, 0.09), BLACK)
            sleeve = cushion((0.24 * side, 0, 0.88), (0.1, 0.11, 0.58), self._shirt, 0.6)
            hand = cushion((0.24 * side, 0, 0.76), (0.06, 0.09, 0.15), _SKIN, 0.3)
            parts.append(_swung(join([leg, shoe]), HIP_M, side * swing_rad))
            parts.append(_swung(join([sleeve, hand]), SHOULDER_M, -side * swing_rad))
        return join(parts)


def _swung(limb: Mesh, joint_m: float, angle_rad: float) -> Mesh:
    return limb.moved(axangle2aff((1, 0, 0), angle_rad, point=(0, 0, joint_m)))


def _clear_lines(furnished: FurnishedRoom, random: Generator) -> Iterator[np.ndarray]:
    """Each is its two ends."""
    spots, clearance_m = clearance_map(furnished, HELD_OBSTACLE_M)
    free = spots[clearance_m > CLEARANCE_M]
    if not len(free):
        return
    nearest_free = KDTree(free)
    for ends in random.choice(free, (WALKS_TRIED, 2)):
        gaps_m, _ = nearest_free.query(np.linspace(*ends))
        if gaps_m.max() < CELL_M and np.linalg.norm(ends[1] - ends[0]) > SHORTEST_M:
            yield ends


def _to_and_fro(start: np.ndarray, end: np.ndarray, distances_m: np.ndarray) -> np.ndarray:
    laps = distances_m / np.linalg.norm(end - start)
    shares = 1 - np.abs(laps % 2 - 1)
    return np.asarray(start + shares[:, None] * (end - start))


def _appeal(walk: np.ndarray, to_cameras: np.ndarray) -> float:
    hips = np.column_stack([walk[:-1], np.tile((HIP_M, 1), (len(to_cameras), 1))])
    right, _, ahead, _ = np.einsum("nij,nj->in", to_cameras, hips)
    is_in_view = np.abs(right) < IN_VIEW_SLOPE * ahead
    is_too_near = np.hypot(right, ahead) < NEAREST_M
    length_m = min(np.linalg.norm(np.ptp(walk, axis=0)), LONG_ENOUGH_M)
    return float(is_in_view.mean() * length_m / LONG_ENOUGH_M - 3 * is_too_near.mean())
