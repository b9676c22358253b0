"""The tree of coordinate frames over time, from /tf, /tf_static, and pose or odometry topics."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from densegt_ros.geometry.poses import Trajectory, pose_from_row, row_from_pose
from densegt_ros.messages.codec import TF, header, make, stamp_ns

MAX_GAP_NS = 1_000_000_000
_BASE_FRAMES = ("base_link", "base_footprint")


def row_of(translation: Any, rotation: Any) -> tuple[float, ...]:
    return translation.x, translation.y, translation.z, rotation.x, rotation.y, rotation.z, rotation.w


@dataclass
class _Link:
    parent: str
    fixed: np.ndarray | None = None
    moving: Trajectory = field(default_factory=lambda: Trajectory(MAX_GAP_NS))

    def at(self, stamp: int, hold: bool = False) -> np.ndarray | None:
        """With `hold`, the last value stands where none can be interpolated."""
        if self.fixed is not None:
            return self.fixed
        pose = self.moving.at(stamp)
        return self.moving.latest(stamp) if pose is None and hold else pose


class TransformTree:
    """`history_ns` bounds the memory of a live node; a bag keeps everything."""

    def __init__(self, history_ns: int | None = None) -> None:
        self._history_ns = history_ns
        self._links: dict[str, _Link] = {}
        self._topic: tuple[str, _Link] | None = None
        self._overruled = False

    def add_tf(self, message: Any, static: bool) -> None:
        for each in message.transforms:
            row = row_of(each.transform.translation, each.transform.rotation)
            self.add(each.header.frame_id, each.child_frame_id, row, None if static else stamp_ns(each))

    def add(self, parent: str, child: str, row: tuple[float, ...], stamp: int | None) -> None:
        # ROS 1 allowed a leading slash.
        parent, child = parent.lstrip("/"), child.lstrip("/")
        link = self._links.get(child)
        if link is None or link.parent != parent or (link.fixed is None) != (stamp is not None):
            link = self._links[child] = _Link(parent)
        if stamp is None:
            link.fixed = pose_from_row(row)
        else:
            self._record(link, stamp, row)

    def add_pose(self, message: Any, overrule_tf: bool = False) -> None:
        """An Odometry or a PoseStamped, used where /tf does not move the camera."""
        self._overruled = overrule_tf
        pose = getattr(message.pose, "pose", message.pose)
        parent, child = message.header.frame_id.lstrip("/"), getattr(message, "child_frame_id", "").lstrip("/")
        if self._topic is None or (self._topic[0], self._topic[1].parent) != (child, parent):
            self._topic = child, _Link(parent)
        self._record(self._topic[1], stamp_ns(message), row_of(pose.position, pose.orientation))

    def _record(self, link: _Link, stamp: int, row: tuple[float, ...]) -> None:
        if self._history_ns and link.moving.stamps_ns and stamp < link.moving.stamps_ns[-1] - MAX_GAP_NS:
            # Time went backwards: a bag has looped, or a simulator has been reset.
            link.moving = Trajectory(MAX_GAP_NS)
        link.moving.add(stamp, row)
        if self._history_ns and link.moving.stamps_ns[0] < stamp - 2 * self._history_ns:
            link.moving.forget_before(stamp - self._history_ns)

    def ancestry(self, frame: str) -> list[str]:
        """`frame`, its parent, and so on up to the root."""
        line = [frame.lstrip("/")]
        while (link := self._links.get(line[-1])) and link.parent not in line:
            line.append(link.parent)
        return line

    def lookup(self, target: str, source: str, stamp: int, hold: bool = False) -> np.ndarray | None:
        """The 4x4 that takes points from `source` to `target`."""
        lines = self.ancestry(source), self.ancestry(target)
        common = next((frame for frame in lines[0] if frame in lines[1]), None)
        if common is None:
            return None
        upwards = [np.eye(4), np.eye(4)]
        for side, line in enumerate(lines):
            for frame in line[: line.index(common)]:
                if (step := self._links[frame].at(stamp, hold)) is None:
                    return None
                upwards[side] = step @ upwards[side]
        return np.linalg.inv(upwards[1]) @ upwards[0]

    def world_of(self, camera: str, wanted: str | None = None) -> tuple[str, str] | None:
        """The frames for odometry and for the map (REP 105), if anything moves the camera in them."""
        line = self.ancestry(camera)
        moving = [index + 1 for index, frame in enumerate(line[:-1]) if self._links[frame].fixed is None]
        named = {frame.rpartition("/")[2]: frame for frame in line[moving[0] :]} if moving else {}
        # A tree that ends at the robot's base moves only its head or arm, and says nothing of where the robot is.
        if moving and not self._overruled and line[-1].rpartition("/")[2] not in _BASE_FRAMES:
            return named.get("odom", line[-1]), wanted or named.get("map", line[-1])
        return (self._topic[1].parent, wanted or self._topic[1].parent) if self._topic else None

    def camera_poses(
        self, camera: str, stamp: int, world_frame: str | None = None, pose_frame: str | None = None
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Camera-to-map and camera-to-odometry."""
        if not (frames := self.world_of(camera, world_frame)):
            return None, None
        odometry = None if self._overruled else self.lookup(frames[0], camera, stamp)
        if odometry is None and self._topic and self._topic[1].parent == frames[0]:
            child, link = self._topic
            base = next((frame for frame in self.ancestry(camera) if frame.rpartition("/")[2] in _BASE_FRAMES), camera)
            body, mounting = link.at(stamp), self.lookup(child or pose_frame or base, camera, stamp)
            odometry = None if body is None or mounting is None else body @ mounting
        # A localiser corrects the map seldom, and the last correction holds until the next.
        correction = self.lookup(frames[1], frames[0], stamp, hold=True)
        return None if odometry is None or correction is None else correction @ odometry, odometry


def tf_message(stamp: int, parent: str, child: str, pose: np.ndarray) -> Any:
    row = row_from_pose(pose)
    transform = {
        "translation": dict(zip("xyz", row[:3], strict=True)),
        "rotation": dict(zip("xyzw", row[3:], strict=True)),
    }
    return make(TF, transforms=[{"header": header(stamp, parent), "child_frame_id": child, "transform": transform}])
