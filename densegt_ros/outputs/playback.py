"""A recording as a camera would have published it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from transforms3d.axangles import axangle2mat

from densegt_ros.frame import Frame
from densegt_ros.geometry.dha import DHA_WH, encode_dha
from densegt_ros.geometry.gravity import CAMERA_UP
from densegt_ros.geometry.poses import AXES
from densegt_ros.geometry.view import View
from densegt_ros.images import millimetres, to_metres
from densegt_ros.messages.camera_info import info_message
from densegt_ros.messages.codec import header
from densegt_ros.messages.images import image_message
from densegt_ros.messages.transforms import tf_message
from densegt_ros.recordings import Recording

CAMERA_FRAME, WORLD_FRAME = "camera_optical_frame", "odom"
# For recordings without stamps: 30 Hz, from one second, as time zero means "unset" to ROS.
START_NS, PERIOD_NS = 10**9, 33_333_333


class Playback:
    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.levelling = _levelling(recording)
        first = recording.sample(1)[0].stamp_ns
        self._offset_ns = START_NS if first is not None and first < START_NS else 0
        self._positions = {stem: index for index, stem in enumerate(recording.stems)}

    def stamp(self, frame: Frame) -> int:
        if frame.stamp_ns is None:
            return START_NS + PERIOD_NS * self._positions[frame.stem]
        return frame.stamp_ns + self._offset_ns

    def messages(self, frame: Frame) -> Iterator[tuple[str, Any]]:
        """Topics and messages, in an order that leaves a subscriber nothing to wait for."""
        stamp = self.stamp(frame)
        head = header(stamp, CAMERA_FRAME)
        if frame.pose is not None:
            yield "/tf", tf_message(stamp, WORLD_FRAME, CAMERA_FRAME, self.levelling @ frame.pose)
        if frame.rgb is not None:
            yield "color/camera_info", info_message(head, frame.camera)
        yield "depth/camera_info", info_message(head, frame.camera.resized(frame.depth_m.shape[::-1]))
        whole = millimetres(frame.depth_m)
        lossless = np.array_equal(to_metres(whole, 1000), frame.depth_m)
        yield "depth/image", image_message(head, *((whole, "16UC1") if lossless else (frame.depth_m, "32FC1")))
        if frame.rgb is not None:
            yield "color/image", image_message(head, frame.rgb, "rgb8")


def _levelling(recording: Recording) -> np.ndarray:
    """The turn of the recording's world that puts +z up, as ROS expects (REP 103)."""
    up = recording.world_up
    if up is None:
        posed = [(frame, frame.pose) for frame in recording.sample(12) if frame.pose is not None]
        ups = [pose[:3, :3] @ encode_dha(View.of(frame, DHA_WH), CAMERA_UP)[1] for frame, pose in posed]
        up = np.median(ups, axis=0) if ups else AXES["+z"]
        up = up / np.linalg.norm(up)
        up = next((axis for axis in AXES.values() if axis @ up > np.cos(np.radians(10))), up)
    turn, axis = np.eye(4), np.cross(up, AXES["+z"])
    turn[:3, :3] = axangle2mat(axis if axis.any() else AXES["+x"], np.arccos(up[2]))
    return turn
