"""A person who walks about a room while it is filmed."""

import numpy as np
from numpy.random import Generator
from transforms3d.axangles import axangle2aff

from densegt_ros.geometry.poses import transformed
from densegt_ros.synthetic.finishes import BLACK, bright, fabric
from densegt_ros.synthetic.furnished import FurnishedRoom, Item
from densegt_ros.synthetic.mesh import Mesh, Pattern, cushion, join
from densegt_ros.synthetic.viewpoints import HELD_OBSTACLE_M, RATE_HZ, tour

SPEED_M_PER_S = 0.8
STRIDE_S = 1.2
SWING_RAD = 0.35
HIP_M = 0.88
SHOULDER_M = 1.42
# Of so many walks, the one is taken that is longest in view and least often too near the camera.
WALKS_TRIED = 12
LONGEST_HEAD_START_M = 12
NEAREST_M = 1.0
IN_VIEW_SLOPE = 0.55
_SKIN = ((0.78, 0.57, 0.45), Pattern.PLAIN)


class Walker:
    def __init__(self, furnished: FurnishedRoom, camera_poses: list[np.ndarray], random: Generator) -> None:
        # One more, to give the last its heading.
        distances_m = SPEED_M_PER_S * np.arange(len(camera_poses) + 1) / RATE_HZ
        head_starts_m = random.uniform(0, LONGEST_HEAD_START_M, WALKS_TRIED)
        walks = [tour(furnished, HELD_OBSTACLE_M, start + distances_m, random) for start in head_starts_m]
        self._path = max(walks, key=lambda walk: _appeal(walk, camera_poses))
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


def _appeal(walk: np.ndarray, camera_poses: list[np.ndarray]) -> float:
    hips = np.column_stack([walk, np.full(len(walk), HIP_M)])
    seen = np.array([transformed(np.linalg.inv(pose), hip) for pose, hip in zip(camera_poses, hips, strict=False)])
    is_in_view = np.abs(seen[:, 0]) < IN_VIEW_SLOPE * seen[:, 2]
    is_too_near = np.hypot(seen[:, 0], seen[:, 2]) < NEAREST_M
    return float(is_in_view.sum() - 3 * is_too_near.sum())
