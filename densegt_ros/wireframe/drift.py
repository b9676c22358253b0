"""Corrects pose drift, frame by frame, against the finished room."""

import cv2
import numpy as np

from densegt_ros.frame import Frame
from densegt_ros.geometry.view import View
from densegt_ros.wireframe.projection import render_room
from densegt_ros.wireframe.room import Room


class DriftCorrector:
    """Nudges each pose until its depth lies on the room's planes, starting from the last frame's nudge."""

    def __init__(self, room: Room) -> None:
        self._room, self._nudge = room, np.eye(4)

    def corrected(self, frame: Frame, pose: np.ndarray) -> np.ndarray:
        view, best = View.of(frame, (40, 30)), self._nudge @ pose
        points = view.camera.rays * view.depth_m[..., None]
        for gate_m in (0.12, 0.06, 0.03):
            planes = render_room(self._room, view.camera, best)[0].astype(int) - 1
            usable = (view.depth_m > 0) & (planes >= 0) & ~np.isin(planes, list(self._room.inferred))
            equations, near = self._room.planes[planes[usable]] @ best, points[usable]
            gaps = np.einsum("nk,nk->n", equations[:, :3], near) + equations[:, 3]
            # Furniture is in front of the room's planes, so it is let in more warily than what is behind them.
            reach = (gate_m + 0.004 * near[:, 2] ** 2) * np.where(gaps > 0, 1, 1.5)
            weights = (1 - (gaps / reach) ** 2).clip(0) ** 2 / near[:, 2].clip(1.5) ** 2
            slopes = np.c_[np.cross(near, equations[:, :3]), equations[:, :3]]
            # What depth leaves open, such as sliding along one wall, is drawn gently back to the pose as given.
            given = np.linalg.inv(best) @ pose
            pull = np.diag([3, 3, 3, 0.6, 0.6, 0.6])
            home = np.r_[cv2.Rodrigues(given[:3, :3])[0].ravel(), given[:3, 3]]
            change = np.linalg.solve(
                slopes.T * weights @ slopes + pull, 0.1 * pull @ home - slopes.T @ (weights * gaps)
            )
            step = np.eye(4)
            step[:3, :3], step[:3, 3] = cv2.Rodrigues(change[:3])[0], change[3:]
            best = best @ step
        self._nudge = best @ np.linalg.inv(pose)
        return best
