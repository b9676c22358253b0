"""Camera poses from the images alone, by Open3D's RGB-D odometry (Park et al., 2017)."""

from typing import Any

import cv2
import numpy as np

from densegt_ros.geometry.motions import as_matrix, metres
from densegt_ros.geometry.view import View, depth_agreement
from densegt_ros.pipeline.temporal.motion import Match
from densegt_ros.util.extras import import_open3d

MAX_RANGE_M = 6.0
MIN_AGREEMENT = 0.7
# Frames are aligned to an anchor and not to each other, so that a slow camera does not drift.
ANCHOR_M = 0.1
ANCHOR_RAD = 0.1
# Of the alignment, on the half-size images and then on the whole ones.
ROUNDS = (4, 4)
MIN_FLOW_POINTS = 30
_EVERY_FIFTH_CELL = np.s_[2::5, 2::5]


class Odometry:
    """`anchors` counts those since the start: drift grows with it."""

    def __init__(self) -> None:
        self._open3d = import_open3d("estimating poses")
        self._anchor: View | None = None
        self._anchor_pose = np.eye(4)
        self._to_anchor = np.eye(4)
        self.anchors = 0

    def start(self, view: View) -> None:
        self._anchor_at(view, np.eye(4))
        self.anchors = 0

    def pose(self, view: View, step: Match) -> np.ndarray | None:
        """`step` leads to the view before. None if the camera is lost."""
        assert self._anchor
        by_flow = _moved_by_flow(view, step)
        if by_flow is None:
            return None
        to_anchor = self._aligned(view, self._anchor, self._to_anchor @ by_flow)
        if to_anchor is None or not depth_agreement(view, self._anchor, to_anchor) > MIN_AGREEMENT:
            return None
        pose: np.ndarray = self._anchor_pose @ to_anchor
        self._to_anchor = to_anchor
        turn_rad = np.abs(to_anchor[:3, :3] - np.eye(3)).max()
        if metres(to_anchor) > ANCHOR_M or turn_rad > ANCHOR_RAD:
            self._anchor_at(view, pose)
            self.anchors += 1
        return pose

    def _anchor_at(self, view: View, pose: np.ndarray) -> None:
        self._anchor = view
        self._anchor_pose = pose
        self._to_anchor = np.eye(4)

    def _aligned(self, view: View, anchor: View, guess: np.ndarray) -> np.ndarray | None:
        odometry = self._open3d.t.pipelines.odometry
        tensor = self._open3d.core.Tensor
        try:
            result = odometry.rgbd_odometry_multi_scale(
                self._image(view),
                self._image(anchor),
                tensor(view.camera.matrix),
                tensor(guess),
                depth_scale=1.0,
                depth_max=MAX_RANGE_M,
                criteria_list=[odometry.OdometryConvergenceCriteria(rounds) for rounds in ROUNDS],
            )
        except RuntimeError:  # Its equations are singular where there is nothing to hold on to.
            return None
        # A copy: Open3D fails the whole process if one of its tensors is alive at exit.
        return np.array(result.transformation.numpy())

    def _image(self, view: View) -> Any:
        geometry = self._open3d.t.geometry
        tensor = self._open3d.core.Tensor
        return geometry.RGBDImage(geometry.Image(tensor(view.rgb)), geometry.Image(tensor(view.depth_m)))


def _moved_by_flow(view: View, step: Match) -> np.ndarray | None:
    """A first guess at the transform into the earlier view's axes: odometry needs to start close."""
    depth_m = view.depth_m[_EVERY_FIFTH_CELL]
    usable = step.same[_EVERY_FIFTH_CELL] & (depth_m > 0) & (depth_m < MAX_RANGE_M)
    if usable.sum() < MIN_FLOW_POINTS:
        return None
    points = view.camera.rays[_EVERY_FIFTH_CELL][usable] * depth_m[usable, None]
    pixels = step.positions[_EVERY_FIFTH_CELL][usable]
    found, turn, shift, _ = cv2.solvePnPRansac(points, pixels, view.camera.matrix, np.zeros(4), reprojectionError=1.0)
    return as_matrix(np.concatenate([turn, shift]).ravel()) if found else None
