"""The wireframe node: labels, depth and poses in, the room out."""

import threading
import time
from pathlib import Path
from typing import Any

import cv2
from pydantic import Field
from rclpy.node import Node
from std_srvs.srv import Trigger

from densegt_ros.classes import ClassSet, load_classes
from densegt_ros.errors import DensegtError
from densegt_ros.frame import Frame
from densegt_ros.messages import results
from densegt_ros.messages.codec import header
from densegt_ros.nodes.camera_feed import CameraFeed
from densegt_ros.nodes.health import DIAGNOSTICS
from densegt_ros.nodes.parameters import CameraSettings, Parameters
from densegt_ros.nodes.running import run, steady_timer
from densegt_ros.nodes.topics import Input, Outputs
from densegt_ros.wireframe.floor_plan import close_room
from densegt_ros.wireframe.mapping import Mapper
from densegt_ros.wireframe.roles import roles_of
from densegt_ros.wireframe.room import Room

OUTPUTS = {"densegt/room": results.ROOM, "densegt/wireframe": results.MARKERS, "/diagnostics": DIAGNOSTICS}
# Closing the room may take at most this share of the time, however large the site grows.
BUSY_SHARE = 0.05


class WireframeSettings(CameraSettings):
    room_file: str = Field("wireframe.json", description="Where the save and load services keep the room.")
    max_rate: float = Field(6.0, gt=0, description="The most frames a second to take planes from.")
    classes: str | None = Field(None, description="The labeler's class file, if it renames wall, floor or ceiling.")


class WireframeNode(Node):
    def __init__(self) -> None:
        super().__init__("wireframe")
        cv2.setNumThreads(1)
        self._settings = settings = Parameters(self, WireframeSettings).get(WireframeSettings)
        self._outputs, self._lock = Outputs(self, OUTPUTS), threading.RLock()
        self._roles: Any = None
        self._problems: list[str] = []
        self._world, self._file_is_ours = settings.world_frame or "map", False
        self._start(Mapper())
        self._label_info = Input.of(self, "densegt/label_info", results.LABEL_INFO, self._on_label_info, 1)
        period_ns = int(1e9 / settings.max_rate)
        self._feed = CameraFeed(self, settings, self._add, self._on_rewind, "densegt/labels", min_period_ns=period_ns)
        for name, action in (("save_room", self._save), ("load_room", self._load), ("reset_room", self._reset)):
            self.create_service(Trigger, f"densegt/{name}", self._service(action))
        steady_timer(self, 0.5, self._tick)

    def _start(self, mapper: Mapper, room: Room | None = None) -> None:
        with self._lock:
            self._mapper, self._frames_in_room, self._next_s, self._moved = mapper, 0, 0.0, False
            self._publish(room)

    def _publish(self, room: Room | None) -> None:
        self._room = room
        self._outputs.publish(results.room_messages(header(self.get_clock().now().nanoseconds, self._world), room))

    def _on_label_info(self, topic: Any, data: bytes) -> None:
        names = {each.class_id: each.class_name for each in topic.decode(data).class_map if each.class_id}
        try:
            self._roles = roles_of(_classes_named(names, self._settings.classes))
        except DensegtError as error:
            self._problems = [str(error)]

    def _on_rewind(self) -> None:
        # A looping bag shows the same room again, but its first frame is no step from its last.
        with self._lock:
            self._mapper.jumps.restart()

    def _add(self, frame: Frame, head: Any) -> None:
        if self._roles is None:
            return
        frames = self._feed.tree.world_of(head.frame_id, self._settings.world_frame)
        self._problems = [] if frame.pose is not None else ["There are no camera poses; publish /tf, odom or pose."]
        with self._lock:
            self._world, before = frames[1] if frames else self._world, self._mapper.jumps.map_to_world
            if (pose := self._mapper.follow(frame)) is not None:
                self._mapper.add(frame, pose, self._roles[frame.picture[::2, ::2, 0]])
            self._moved |= self._mapper.jumps.map_to_world is not before
            changed = self._moved or self._mapper.frames_used > self._frames_in_room
            if changed and (started := time.monotonic()) >= self._next_s:
                survey, self._frames_in_room, self._moved = self._mapper.survey(), self._mapper.frames_used, False
                if room := survey and close_room(survey):
                    self._publish(room)
                self._next_s = started + max(1.0, (time.monotonic() - started) / BUSY_SHARE)

    def _tick(self) -> None:
        self._label_info.refresh()
        # While no labels come, it is the labeler that can say why.
        if self._feed.health.is_arriving("colour"):
            self._outputs.publish({"/diagnostics": self._feed.health.report(self._problems, False)})

    def _service(self, action: Any) -> Any:
        def serve(_: Any, response: Any) -> Any:
            try:
                response.message, response.success = action(Path(self._settings.room_file).expanduser().resolve()), True
            except (DensegtError, OSError) as error:
                response.message, response.success = str(error), False
            return response

        return serve

    def _save(self, path: Path) -> str:
        with self._lock:
            survey = self._mapper.survey()
            room = (survey and close_room(survey)) or self._room
        if room is None:
            raise DensegtError("There is no room to save yet.")
        if path.exists() and not self._file_is_ours:
            raise DensegtError(f"{path} exists, and is kept; load it first, or set room_file to another name.")
        room.save(path)
        self._file_is_ours = True
        return f"Saved {path}"

    def _load(self, path: Path) -> str:
        room, mapper = Room.load(path), Mapper()
        mapper.start_from(room)
        self._start(mapper, room)
        self._file_is_ours = True
        return f"Loaded {path}"

    def _reset(self, _: Path) -> str:
        self._start(Mapper())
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
    run(WireframeNode)
