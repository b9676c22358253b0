"""The wireframe node: labels, depth and poses in, the room out."""

import threading
import time
from pathlib import Path
from typing import Any

import cv2
from pydantic import Field
from rclpy.node import Node
from std_srvs.srv import Trigger

from densegt_ros.core.classes import ClassSet, load_classes
from densegt_ros.core.frame import Frame
from densegt_ros.io.bags.storage import Topic
from densegt_ros.io.messages import results
from densegt_ros.io.messages.codec import header
from densegt_ros.nodes.inputs import Inputs
from densegt_ros.nodes.label_feed import LabelFeed
from densegt_ros.nodes.parameters import CameraSettings, Parameters
from densegt_ros.nodes.running import run
from densegt_ros.nodes.topics import Outputs
from densegt_ros.scene.builder import SceneBuilder
from densegt_ros.scene.keyframe import Keyframe
from densegt_ros.scene.room.messages import room_messages
from densegt_ros.scene.room.roles import roles_of
from densegt_ros.scene.room.room import Room
from densegt_ros.scene.trajectory.following import GivenPoses
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.prefetch import yield_to_other_threads

OUTPUTS = {"densegt/room": results.ROOM, "densegt/wireframe": results.MARKERS}
# Closing the room may take at most this share of the time, however large the site grows.
BUSY_SHARE = 0.05
MIN_PERIOD_S = 1.0


class WireframeSettings(CameraSettings):
    room_file: str = Field("wireframe.json", description="Where the save and load services keep the room.")
    max_rate: float = Field(6.0, gt=0, description="The most frames a second to take planes from.")
    pose_wait: float = Field(2.0, ge=0, le=5, description="The most seconds that a frame waits for its pose.")
    classes: str | None = Field(None, description="The labeler's class file, if it renames wall, floor or ceiling.")


class WireframeNode(Node):
    def __init__(self) -> None:
        super().__init__("wireframe")
        cv2.setNumThreads(1)
        settings = Parameters(self, WireframeSettings).get(WireframeSettings)
        self._settings = settings
        self._outputs = Outputs(self, OUTPUTS)
        self._lock = threading.RLock()
        self._classes: ClassSet | None = None
        self._unknown_classes: str | None = None
        self._world = settings.world_frame or "map"
        self._file_is_ours = False
        self._start(None)
        Inputs(self, self._on_label_info).add("classes", "densegt/label_info", results.LABEL_INFO, depth=1)
        self._feed = LabelFeed(self, settings, self, settings.max_rate)
        for name, action in (("save_room", self._save), ("load_room", self._load), ("reset_room", self._reset)):
            self.create_service(Trigger, f"densegt/{name}", self._service(action))

    def _start(self, room: Room | None) -> None:
        """Map afresh, or on from a room that was loaded."""
        poses = GivenPoses()
        builder = SceneBuilder(poses)
        if room:
            builder.start_from(room)
        with self._lock:
            self._poses = poses
            self._builder = builder
            self._loaded = room
            self._next_s = 0.0
            self._is_stale = False
            self._publish(room)

    def _publish(self, room: Room | None) -> None:
        self._room = room
        self._outputs.publish(room_messages(header(self.get_clock().now().nanoseconds, self._world), room))

    def _on_label_info(self, _: str, topic: Topic, data: bytes) -> None:
        names = {each.class_id: each.class_name for each in topic.decode(data).class_map if each.class_id}
        try:
            classes = _classes_named(names, self._settings.classes)
            roles_of(classes)
            self._classes = classes
            self._unknown_classes = None
        except DensegtError as error:
            self._classes = None
            self._unknown_classes = str(error)

    def problems(self) -> list[str]:
        return [self._unknown_classes] if self._unknown_classes else self._poses.problems

    def on_rewind(self) -> None:
        # A looping bag shows the same room again, but its first frame is no step from its last.
        with self._lock:
            self._poses.restart()

    def on_new_axes(self) -> None:
        self._start(self._loaded)

    def on_frame(self, frame: Frame, image: Any) -> None:
        classes = self._classes
        if classes is None:
            return
        frames = self._feed.tree.world_of(image.header.frame_id, self._settings.world_frame)
        with self._lock:
            if frames:
                self._world = frames[1]
            worlds = len(self._poses.to_worlds)
            self._poses.forget_frames()
            self._builder.follow(frame)
            self._is_stale |= len(self._poses.to_worlds) > worlds
            if self._builder.is_new_view(frame):
                self._builder.add(Keyframe.of_labels(frame, classes, results.labels_of(image)))
                self._is_stale = True
            if self._is_stale and time.monotonic() >= self._next_s:
                self._update_room()

    def _update_room(self) -> None:
        started = time.monotonic()
        self._is_stale = False
        if room := self._builder.scene().room:
            self._publish(room)
        busy_s = time.monotonic() - started
        self._next_s = started + max(MIN_PERIOD_S, busy_s / BUSY_SHARE)

    def _service(self, action: Any) -> Any:
        def serve(_: Any, response: Any) -> Any:
            try:
                response.message = action(Path(self._settings.room_file).expanduser().resolve())
                response.success = True
            except (DensegtError, OSError) as error:
                response.message = str(error)
                response.success = False
            return response

        return serve

    def _save(self, path: Path) -> str:
        with self._lock:
            room = self._builder.scene().room or self._room
        if room is None:
            raise DensegtError("There is no room to save yet.")
        if path.exists() and not self._file_is_ours:
            raise DensegtError(f"{path} exists, and is kept; load it first, or set room_file to another name.")
        room.save(path)
        self._file_is_ours = True
        return f"Saved {path}"

    def _load(self, path: Path) -> str:
        self._start(Room.load(path))
        self._file_is_ours = True
        return f"Loaded {path}"

    def _reset(self, _: Path) -> str:
        self._start(None)
        self._file_is_ours = False
        return "The room is forgotten."

    def destroy_node(self) -> None:
        self._feed.close()
        super().destroy_node()


def _classes_named(names: dict[int, str], class_file: str | None) -> ClassSet:
    """LabelInfo gives only names, so the set is recognised by them."""
    for classes in map(load_classes, filter(None, (class_file, "nyu13", "nyu40", "sun3d9"))):
        # A model's own classes come on top of the set's.
        if {each.id: each.name for each in classes.with_own(names.values()).classes} == names:
            return classes
    raise DensegtError("The labeler's classes are not built in; set this node's `classes` to the same file.")


def main() -> None:
    # The room can wait, and labels cannot.
    yield_to_other_threads()
    run(WireframeNode)
