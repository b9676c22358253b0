"""Notices when the poses' world jumps, as at a loop closure, so that one wall is not mapped twice."""

import numpy as np

from densegt_ros.frame import Frame
from densegt_ros.geometry.view import View, depth_agreement

JUMP_M, JUMP_RAD = 0.1, 0.05


class JumpTracker:
    def __init__(self) -> None:
        self.map_to_world = np.eye(4)
        self._previous: Frame | None = None
        self._last_step = np.eye(4)

    def restart(self) -> None:
        """The recording starts again, in the world that it first had."""
        self.map_to_world, self._previous, self._last_step = np.eye(4), None, np.eye(4)

    def steadied(self, frame: Frame) -> np.ndarray | None:
        """The frame's pose in the first frame's world."""
        if frame.pose is None:
            return None
        previous, self._previous = self._previous, frame
        if previous is not None and previous.pose is not None:
            step = np.linalg.inv(previous.pose) @ frame.pose
            if (true_step := self._step_if_jumped(previous, frame, step)) is not None:
                self.map_to_world = frame.pose @ np.linalg.inv(previous.pose @ true_step) @ self.map_to_world
            self._last_step = step if true_step is None else true_step
        return np.linalg.inv(self.map_to_world) @ frame.pose

    def _step_if_jumped(self, previous: Frame, frame: Frame, step: np.ndarray) -> np.ndarray | None:
        if frame.odometry is not None and previous.odometry is not None:
            driven = np.linalg.inv(previous.odometry) @ frame.odometry
            if _differ(driven, step):
                return np.asarray(driven)
        # With no odometry to ask, a sudden step is a jump if depth fits the camera's carrying on much better.
        if _differ(self._last_step, step):
            views = View.of(frame, (40, 30)), View.of(previous, (40, 30))
            turned_only = step.copy()
            turned_only[:3, 3] = self._last_step[:3, 3]
            reported, *others = (depth_agreement(*views, each) for each in (step, self._last_step, turned_only))
            if max(others) > max(0.8, reported + 0.15):
                return self._last_step if others[0] > others[1] else turned_only
        return None


def _differ(one: np.ndarray, other: np.ndarray) -> bool:
    return bool(np.linalg.norm((one - other)[:3, 3]) > JUMP_M or np.abs(one - other)[:3, :3].max() > JUMP_RAD)
