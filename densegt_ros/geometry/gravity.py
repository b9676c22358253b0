"""Which way is up."""

import numpy as np

from densegt_ros.frame import Frame
from densegt_ros.geometry.planes import Planes
from densegt_ros.geometry.poses import AXES
from densegt_ros.geometry.sampling import nearest_resize
from densegt_ros.geometry.upright import quarter_turns
from densegt_ros.jit import kernel

# Cameras look down more often than up, so the first guess leans 15 degrees.
CAMERA_UP = np.array([0, -np.cos(np.radians(15)), -np.sin(np.radians(15))])
# Floor seen, in whole images, before it is believed over a pose's stated up axis.
_FLOOR_TO_OVERRULE = 0.3
_FLOOR_TO_GUESS = 0.01
_VOTES_TO_SETTLE = 4


@kernel
def refine_up(start: np.ndarray, normals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The direction most along level surfaces' normals and across upright ones' (Gupta et al., 2013).

    `start` must be within 45 degrees. Along any direction that the normals leave open, it is kept.
    """
    up = start.copy()
    for limit in (45, 45, 45, 45, 45, 15, 15, 15, 15, 15):
        scatter, total = np.zeros((3, 3)), 1e-9
        for index in range(len(normals)):
            normal = normals[index]
            along = abs(normal[0] * up[0] + normal[1] * up[1] + normal[2] * up[2])
            sign = 1 if along > np.cos(np.radians(limit)) else -1 if along < np.sin(np.radians(limit)) else 0
            total += abs(sign) * weights[index]
            for row in range(3):
                for column in range(3):
                    scatter[row, column] += sign * weights[index] * normal[row] * normal[column]
        # Power iteration towards the top eigenvector, which, unlike eigh, stays put where eigenvalues tie.
        for _ in range(12):
            up = up + (scatter * up).sum(axis=1) / (1.05 * total)
            up /= np.sqrt((up * up).sum())
    return up


class UpTracker:
    """Guesses up for each frame from its pose, and from floors that the network has recognised.

    A stated up axis may be wrong, so one that would turn the image on its side is tried against the image as it is.
    """

    def __init__(self) -> None:
        self._floor_in_world = np.zeros(3)
        self._floor_in_camera: np.ndarray | None = None
        self._votes_for_turning = 0
        self.problem: str | None = None

    def guess(self, frame: Frame, after_cut: bool) -> np.ndarray:
        if after_cut:
            self._floor_in_camera = None
        if frame.pose is not None and frame.world_up is not None and self._agrees(frame.world_up):
            stated: np.ndarray = frame.pose[:3, :3].T @ frame.world_up
            return stated
        return CAMERA_UP if self._floor_in_camera is None else self._floor_in_camera

    def doubts(self, up: np.ndarray) -> bool:
        return quarter_turns(up) != 0 and self._votes_for_turning < _VOTES_TO_SETTLE

    def vote(self, turning_was_better: bool) -> None:
        self._votes_for_turning += 1 if turning_was_better else -1

    def observe(self, frame: Frame, planes: Planes, floor_scores: np.ndarray) -> None:
        """Learn from the planes that the network takes for floor."""
        owner = planes.owner[::2, ::2]
        floor = nearest_resize(floor_scores, owner.shape[::-1]) > 0.7
        shares = np.bincount(owner[floor] + 1, minlength=len(planes.normals) + 1)[1:] / owner.size
        normal = shares * (shares > 0.5 * planes.shares) @ planes.normals
        size = np.linalg.norm(normal)
        if size > _FLOOR_TO_GUESS:
            self._floor_in_camera = normal / size
            if frame.pose is not None:
                self._floor_in_world += frame.pose[:3, :3] @ normal

    def _agrees(self, world_up: np.ndarray) -> bool:
        size = np.linalg.norm(self._floor_in_world)
        enough = _FLOOR_TO_GUESS if self._votes_for_turning <= -_VOTES_TO_SETTLE else _FLOOR_TO_OVERRULE
        self.problem = None
        if size > enough and self._floor_in_world @ world_up < size * np.cos(np.radians(35)):
            axis = max(AXES, key=lambda name: float(AXES[name] @ self._floor_in_world))
            self.problem = (
                f"the poses' up axis disagrees with the floor in depth, which faces {axis}, and is not used; set up "
                f"(--up) to {axis}, or check that the poses are of the camera's optical frame and not of its body"
            )
        return self.problem is None
