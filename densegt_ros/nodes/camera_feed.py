"""Turns a camera's topics into frames, and hands the freshest to a worker thread."""

import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from densegt_ros.bags.storage import Topic
from densegt_ros.errors import DensegtError
from densegt_ros.frame import Frame
from densegt_ros.images import check_depth_units
from densegt_ros.messages.codec import CAMERA_INFO, ODOMETRY, POSE, TF, stamp_ns
from densegt_ros.messages.pairing import Pairer
from densegt_ros.messages.transforms import TransformTree
from densegt_ros.nodes.health import Health
from densegt_ros.nodes.parameters import CameraSettings
from densegt_ros.nodes.running import steady_timer
from densegt_ros.nodes.topics import Input
from densegt_ros.recordings.assembly import Shot, assemble, locate

# How long a frame may wait for its pose or its turn. Past that, a newer one is worth more.
PATIENCE_S = 0.045
HISTORY_NS = 10 * 10**9
_UNIT_CHECKS = 5


@dataclass(frozen=True)
class _Waiting:
    stamp: int
    arrived_s: float
    colour: Shot | None
    depth: Shot


class CameraFeed:
    """Calls `on_frame` with each frame and its image's header, and `on_rewind` when earlier frames must be forgotten.

    `image_topic` may name another image in the colour camera's pixels. With `optional`, depth alone will do when
    nothing is published there.
    """

    def __init__(
        self,
        node: Any,
        settings: CameraSettings,
        on_frame: Callable[[Frame, Any], None],
        on_rewind: Callable[[], None],
        image_topic: str = "color/image",
        optional: bool = False,
        min_period_ns: int = 0,
    ) -> None:
        self._node, self._options, self._optional = node, settings.read_options(), optional
        self._on_frame, self._on_rewind, self._min_period_ns = on_frame, on_rewind, min_period_ns
        from_camera = image_topic == "color/image"
        # Labels come up to two seconds after their depth, from the slowest preset.
        self.tree, self._pairer = TransformTree(HISTORY_NS), Pairer[Shot](10 if from_camera else 60)
        self._infos: dict[str, Any] = {}
        self._waiting: deque[_Waiting] = deque()
        self._changed, self._closed = threading.Condition(), False
        self._last_stamp, self._plausible_frames, self._colour_seen_s = 0, 0, time.monotonic()
        self._colour_name = node.resolve_topic_name("color/image")
        transport = settings.transport if from_camera else "raw"
        self.inputs = {
            "colour": Input.image(node, image_topic, transport, partial(self._receive, "colour"), 5),
            "depth": Input.image(node, "depth/image", settings.transport, partial(self._receive, "depth"), 5),
        }
        others = [("colour info", "color/camera_info", CAMERA_INFO), ("depth info", "depth/camera_info", CAMERA_INFO)]
        others += [
            ("tf", "/tf", TF),
            ("static tf", "/tf_static", TF),
            ("pose", "pose", POSE),
            ("odom", "odom", ODOMETRY),
        ]
        for role, name, type_name in others:
            self.inputs[role] = Input.of(
                node, name, type_name, partial(self._receive, role), 2 if "info" in role else 100
            )
        self.health = Health(node, self.inputs)
        self._timer = steady_timer(node, 0.25, self._refresh)
        self._refresh()
        self._worker = threading.Thread(target=self._work, name="frames", daemon=True)
        self._worker.start()

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        for each in self.inputs.values():
            each.close()
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._worker.join()

    @property
    def depth_only(self) -> bool:
        return self._optional and time.monotonic() - self._colour_seen_s > 1

    def _refresh(self) -> None:
        for each in self.inputs.values():
            each.refresh()

    def _receive(self, role: str, topic: Topic, data: bytes) -> None:
        try:
            message = topic.decode(data)
        except DensegtError as error:
            self.health.refused(f"{topic.name}: {error}")
            return
        with self._changed:
            if role in ("colour", "depth"):
                self._add_image(role, topic, message)
            elif "info" in role:
                self._infos[role] = message
            elif "tf" in role:
                self.tree.add_tf(message, static=role == "static tf")
            elif role == "pose" or not self.health.is_arriving("pose"):
                self.tree.add_pose(message)
            self.health.received(role, stamp_ns(message) if role in ("colour", "depth") else 0)
            if self._waiting:
                self._changed.notify()

    def _add_image(self, role: str, topic: Topic, message: Any) -> None:
        stamp, now = stamp_ns(message), time.monotonic()
        shot = Shot(self._colour_name if role == "colour" else topic.name, message.header.frame_id.lstrip("/"), message)
        self._colour_seen_s = now if role == "colour" else self._colour_seen_s
        pairs = [(stamp, None, shot)] if self.depth_only else self._pairer.add(stamp, shot, role == "depth")
        self._waiting.extend(_Waiting(each, now, colour, depth) for each, colour, depth in pairs)
        self.health.paired(len(pairs))
        while len(self._waiting) > 4:
            self._waiting.popleft()
            self.health.dropped += 1

    def _next(self) -> _Waiting | None:
        """Under the lock: the next frame that is still fresh, once it has its pose or has waited long enough."""
        while not self._closed:
            now = time.monotonic()
            while len(self._waiting) > 1 and now - self._waiting[0].arrived_s > PATIENCE_S and self._is_ready(1, now):
                self._waiting.popleft()
                self.health.dropped += 1
            if self._waiting and self._is_ready(0, now):
                return self._waiting.popleft()
            self._changed.wait(0.01 if self._waiting else None)
        return None

    def _is_ready(self, place: int, now: float) -> bool:
        each = self._waiting[place]
        camera = (each.colour or each.depth).frame_id
        if now - each.arrived_s > PATIENCE_S:
            return True
        has_info = ("colour info" if each.colour else "depth info") in self._infos
        return has_info and (
            not self.tree.world_of(camera) or self.tree.camera_poses(camera, each.stamp)[1] is not None
        )

    def _work(self) -> None:
        while True:
            with self._changed:
                each = self._next()
            if each is None:
                return
            try:
                self._process(each)
            except DensegtError as error:
                self.health.refused(str(error))
            except Exception:  # Whatever one frame does, the robot keeps its node.
                if self._node.context.ok():
                    self.health.refused(traceback.format_exc())
                    self._on_rewind()

    def _process(self, each: _Waiting) -> None:
        if each.stamp < self._last_stamp:
            self._on_rewind()
        elif each.stamp < self._last_stamp + self._min_period_ns:
            return
        self._last_stamp = each.stamp
        depth = replace(each.depth, info=self._infos.get("depth info"))
        # With no colour camera, an image in "its" pixels is in the depth camera's.
        stand_in = depth.info if each.colour and each.colour.frame_id == depth.frame_id else None
        colour = each.colour and replace(each.colour, info=self._infos.get("colour info", stand_in))
        if (colour or depth).info is None:
            return
        with self._changed:
            placement = locate(each.stamp, colour, depth, self.tree, self._options)
        frame = assemble(each.stamp, colour, depth, placement, self._options)
        # Only the first frames are judged: later, a robot may well stand with its nose to a wall.
        if self._plausible_frames < _UNIT_CHECKS and self._options.depth_scale is None:
            check_depth_units([frame.depth_m], depth.topic)
            self._plausible_frames += 1
        self._on_frame(frame, (colour or depth).image.header)
        self.health.finished(time.monotonic() - each.arrived_s, frame.pose is not None)
