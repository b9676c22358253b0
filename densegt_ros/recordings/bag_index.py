"""One pass over a bag: where each image is, and all that says where the cameras were."""

import re
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from densegt_ros.bags.bag import Bag
from densegt_ros.bags.storage import Record, Topic
from densegt_ros.errors import CorruptFrameError, DensegtError
from densegt_ros.geometry.poses import pose_from_row, row_from_pose
from densegt_ros.messages.camera_info import calibration_key
from densegt_ros.messages.codec import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, ODOMETRY, POSE, TF, stamp_ns
from densegt_ros.messages.images import encoding_of, is_depth
from densegt_ros.messages.transforms import TransformTree, row_of
from densegt_ros.progress import track

# RealSense's SDK gives each stream a folder of topics and no frame id, so the folder stands in for one.
_SDK_STREAM = re.compile(r"/device_\d+/sensor_\d+/\w+")
_NOT_A_CAMERA = re.compile(r"(^|/)densegt/|confidence|disparity")
_INFRARED = re.compile(r"(?i)infra|(^|[/_])ir([/_\d]|$)")


class Picture(NamedTuple):
    stamp_ns: int
    topic: Topic
    place: Any


@dataclass
class Stream:
    """An image topic."""

    name: str
    frame_id: str
    encoding: str
    is_depth: bool
    pictures: list[Picture] = field(default_factory=list)


def frame_of(topic: str, message: Any) -> str:
    return sdk[0][1:] if (sdk := _SDK_STREAM.match(topic)) else str(message.header.frame_id).lstrip("/")


class BagIndex:
    def __init__(self, path: Path, bag: Bag, pose_topic: str | None) -> None:
        self._path = path
        self.streams: dict[str, Stream] = {}
        self.tree = TransformTree()
        self.malformed: Counter[str] = Counter()
        self.depth_units_per_metre: float | None = None
        self._infos: dict[str, list[tuple[int, Any]]] = {}
        self._poses: dict[str, list[tuple[Topic, bytes]]] = {}
        for record in track(bag.records(), "Indexing"):
            try:
                self._add(record)
            except CorruptFrameError:
                self.malformed[record.topic.name] += 1
        self._wanted_pose_topic = pose_topic

    def _add(self, record: Record) -> None:
        topic, kind = record.topic, record.topic.ros2_type
        if kind in (IMAGE, COMPRESSED_IMAGE):
            message = topic.decode(record.data)
            first = Stream(topic.name, frame_of(topic.name, message), encoding_of(message), is_depth(message))
            picture = Picture(stamp_ns(message) or record.time_ns, topic, record.place)
            self.streams.setdefault(topic.name, first).pictures.append(picture)
        elif kind == CAMERA_INFO:
            message, changes = topic.decode(bytes(record.data)), self._infos.setdefault(topic.name, [])
            if not changes or calibration_key(changes[-1][1]) != calibration_key(message):
                changes.append((stamp_ns(message) or record.time_ns, message))
        elif kind == TF:
            self.tree.add_tf(topic.decode(record.data), static=topic.name.endswith("static"))
        elif kind in (POSE, ODOMETRY) and "goal" not in topic.name:
            self._poses.setdefault(topic.name, []).append((topic, bytes(record.data)))
        elif kind == "geometry_msgs/msg/Transform" and (sdk := _SDK_STREAM.match(topic.name)):
            message = topic.decode(record.data)
            # The SDK stores the transform from its reference stream to this one.
            if (from_reference := pose_from_row(row_of(message.translation, message.rotation))) is not None:
                self.tree.add("device", sdk[0], tuple(row_from_pose(np.linalg.inv(from_reference))), None)
        elif topic.name.endswith("/option/Depth Units/value"):
            self.depth_units_per_metre = round(1 / max(topic.decode(record.data).data, 1e-9))

    def choose_streams(self, colour_topic: str | None, depth_topic: str | None) -> tuple[Stream | None, Stream]:
        cameras = [each for each in self.streams.values() if not _NOT_A_CAMERA.search(each.name)]
        colours = _prefer([s for s in cameras if not s.is_depth and "depth" not in s.name.lower()], _has_colour)
        colour = self._one("colour", "--color-topic", colour_topic, colours) if colours or colour_topic else None
        depths = [each for each in cameras if each.is_depth and not _INFRARED.search(each.name)]
        depths = _prefer(depths, lambda each: bool(colour and each.frame_id == colour.frame_id))
        return colour, self._one("depth", "--depth-topic", depth_topic, depths)

    def _one(self, kind: str, flag: str, wanted: str | None, candidates: list[Stream]) -> Stream:
        if wanted:
            candidates = [each for each in self.streams.values() if each.name.lstrip("/") == wanted.lstrip("/")]
        # Of one image in several transports, the raw one is taken, or else the lossless one.
        names = {each.name for each in candidates}
        candidates = [each for each in candidates if not names & _better_transports(each.name)]
        if len(candidates) == 1:
            return candidates[0]
        cause = f"several {kind} topics" if candidates else f"no image topic {wanted}" if wanted else f"no {kind} topic"
        listed = ", ".join(f"{each.name} ({each.encoding})" for each in candidates or self.streams.values())
        fix = f"choose with {flag} from: {listed}" if listed else "it has no images at all, so record it again"
        raise DensegtError(f"{self._path}: the bag has {cause}; {fix}")

    def info_topic(self, stream: Stream) -> str | None:
        """The camera info in the namespace nearest around the image's, or else the only one of its frame."""
        spaces = {name: re.sub("(/info)?/[^/]*$", "", name) + "/" for name in self._infos}
        if around := [name for name, space in spaces.items() if ("/" + stream.name.lstrip("/")).startswith(space)]:
            return max(around, key=lambda name: (len(spaces[name]), self._info_frame(name) == stream.frame_id))
        same_frame = [name for name in self._infos if self._info_frame(name) == stream.frame_id]
        return same_frame[0] if len(same_frame) == 1 else None

    def _info_frame(self, topic: str) -> str:
        return frame_of(topic, self._infos[topic][0][1])

    def info_at(self, topic: str | None, stamp: int) -> Any:
        changes = self._infos[topic] if topic else [(0, None)]
        return changes[max(bisect_right(changes, stamp, key=lambda change: change[0]) - 1, 0)][1]

    def use_pose_topic(self, camera_frame: str) -> str | None:
        """Add a pose or odometry topic to the tree, unless /tf already moves the camera. Returns its name."""
        wanted, names = self._wanted_pose_topic, list(self._poses)
        if not wanted and (self.tree.world_of(camera_frame) or not names):
            return None
        chosen = [name for name in names if not wanted or name.lstrip("/") == wanted.lstrip("/")]
        if len(chosen) != 1:
            cause = "several pose topics" if chosen else f"no pose topic {wanted}"
            raise DensegtError(f"{self._path}: the bag has {cause}; choose with --pose-topic from: {', '.join(names)}")
        for topic, data in self._poses.pop(chosen[0]):
            try:
                self.tree.add_pose(topic.decode(data), overrule_tf=bool(wanted))
            except CorruptFrameError:
                self.malformed[topic.name] += 1
        return chosen[0]


def _better_transports(topic: str) -> set[str]:
    return {re.sub("/compressed(Depth)?$", "", topic), topic + "Depth"} - {topic}


def _has_colour(stream: Stream) -> bool:
    return stream.encoding not in ("mono8", "8UC1")


def _prefer(streams: list[Stream], test: Any) -> list[Stream]:
    return list(filter(test, streams)) or streams
