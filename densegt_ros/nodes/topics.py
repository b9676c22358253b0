"""Publishing and subscribing. Messages cross as bytes, which skips rclpy's slow conversion of large arrays."""

import importlib
from collections.abc import Callable
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from densegt_ros.bags.storage import Topic
from densegt_ros.messages.codec import COMPRESSED_IMAGE, IMAGE, serialise
from densegt_ros.messages.results import LATCHED


def ros_type(name: str) -> Any:
    package, _, message = name.rpartition("/")
    return getattr(importlib.import_module(package.replace("/", ".")), message)


class Outputs:
    """Reliable publishers by topic name."""

    def __init__(self, node: Any, types: dict[str, str], depth: int = 5) -> None:
        self._node, self._publishers = node, {}
        for name, type_name in types.items():
            latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            qos = latched if name in LATCHED else QoSProfile(depth=depth)
            self._publishers[name] = node.create_publisher(ros_type(type_name), name, qos)

    def subscribers(self, name: str) -> int:
        return int(self._publishers[name].get_subscription_count())

    def publish(self, messages: dict[str, Any]) -> None:
        for name, message in messages.items():
            self._publishers[name].publish(serialise(message))

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)


class Input:
    """Subscribes to whichever of some topics is published, with its publishers' QoS. Call `refresh` now and then.

    A reliable subscriber gets nothing from a best-effort camera, and a best-effort one loses most large images.
    """

    def __init__(self, node: Any, choices: list[Topic], callback: Callable[[Topic, bytes], None], depth: int) -> None:
        self._node, self._callback, self._depth = node, callback, depth
        self.choices = choices
        self._subscription: Any = None
        self._matched: tuple[Topic, bool, bool] | None = None
        self.is_published = False

    @classmethod
    def of(cls, node: Any, name: str, type_name: str, callback: Callable[[Topic, bytes], None], depth: int) -> "Input":
        return cls(node, [Topic(node.resolve_topic_name(name), type_name)], callback, depth)

    @classmethod
    def image(
        cls, node: Any, name: str, transport: str, callback: Callable[[Topic, bytes], None], depth: int
    ) -> "Input":
        # A transport's topic hangs below the remapped name, as in image_transport.
        base = node.resolve_topic_name(name)
        if base.endswith(("/compressed", "/compressedDepth")):
            return cls(node, [Topic(base, COMPRESSED_IMAGE)], callback, depth)
        suffixes = ("/compressedDepth", "/compressed") if "depth" in name else ("/compressed",)
        raw, compressed = [Topic(base, IMAGE)], [Topic(base + suffix, COMPRESSED_IMAGE) for suffix in suffixes]
        return cls(node, {"auto": raw + compressed, "raw": raw, "compressed": compressed}[transport], callback, depth)

    @property
    def name(self) -> str:
        return (self._matched[0] if self._matched else self.choices[0]).name

    def refresh(self) -> None:
        self.is_published = False
        for topic in self.choices:
            publishers = self._node.get_publishers_info_by_topic(topic.name)
            if offers := [each.qos_profile for each in publishers if each.topic_type == topic.type]:
                reliable = all(each.reliability == ReliabilityPolicy.RELIABLE for each in offers)
                latched = all(each.durability == DurabilityPolicy.TRANSIENT_LOCAL for each in offers)
                self.is_published = True
                if self._matched != (topic, reliable, latched):
                    self._subscribe(topic, reliable, latched)
                return

    def _subscribe(self, topic: Topic, reliable: bool, latched: bool) -> None:
        self.close()
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        self._subscription = self._node.create_subscription(
            ros_type(topic.type), topic.name, lambda data: self._callback(topic, data), qos, raw=True
        )
        self._matched = topic, reliable, latched

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._matched = None
