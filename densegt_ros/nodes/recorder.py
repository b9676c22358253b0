"""The recorder node: the camera's topics and the results, into a bag that can be labelled again."""

import queue
import threading
from pathlib import Path

from pydantic import Field
from rclpy.node import Node

from densegt_ros.bags.storage import Topic
from densegt_ros.bags.writer import BagWriter
from densegt_ros.errors import DensegtError
from densegt_ros.messages import results
from densegt_ros.messages.codec import CAMERA_INFO, ODOMETRY, POSE, TF
from densegt_ros.nodes.parameters import Parameters, TransportSettings
from densegt_ros.nodes.running import run, steady_timer
from densegt_ros.nodes.topics import Input

OTHER_TOPICS = {"color/camera_info": CAMERA_INFO, "depth/camera_info": CAMERA_INFO, "/tf": TF, "/tf_static": TF}
OTHER_TOPICS |= {"pose": POSE, "odom": ODOMETRY, **results.TOPICS}
# About ten seconds of everything, for the disk to catch up in.
BACKLOG = 2500


class RecorderSettings(TransportSettings):
    record: str | None = Field(None, description="The new bag's folder.")


class RecorderNode(Node):
    def __init__(self) -> None:
        super().__init__("recorder")
        settings = Parameters(self, RecorderSettings).get(RecorderSettings)
        if not settings.record:
            raise DensegtError("There is nowhere to record; set the parameter `record` to a new folder.")
        self._writer = BagWriter(Path(settings.record).expanduser())
        self._queue: queue.Queue[tuple[Topic, int, bytes] | None] = queue.Queue(BACKLOG)
        self._failure: OSError | None = None
        self._inputs = [
            Input.image(self, name, settings.transport, self._add, 60) for name in ("color/image", "depth/image")
        ]
        self._inputs += [Input.of(self, name, type_name, self._add, 200) for name, type_name in OTHER_TOPICS.items()]
        self._thread = threading.Thread(target=self._write, name="writer", daemon=True)
        self._thread.start()
        steady_timer(self, 0.2, self._refresh)
        self.get_logger().info(f"Recording to {settings.record}.")

    def _refresh(self) -> None:
        if self._failure:
            raise DensegtError(f"Recording stopped: {self._failure}. What was written before can still be read.")
        for each in self._inputs:
            each.refresh()

    def _add(self, topic: Topic, data: bytes) -> None:
        try:
            self._queue.put_nowait((topic, self.get_clock().now().nanoseconds, data))
        except queue.Full:
            self.get_logger().error("Messages are being lost, as the disk is too slow.", throttle_duration_sec=5)

    def _write(self) -> None:
        try:
            with self._writer:
                while item := self._queue.get():
                    self._writer.add_bytes(*item)
        except OSError as error:
            self._failure = error

    def destroy_node(self) -> None:
        if self._thread.is_alive():
            self._queue.put(None)
            self._thread.join()
        super().destroy_node()


def main() -> None:
    run(RecorderNode)
