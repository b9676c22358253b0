"""These tests need a built workspace, as `make test` provides. A missing rclpy is a failure and not a skip."""

import time
from collections import defaultdict

import pytest
import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from densegt_ros.messages.codec import serialise
from densegt_ros.nodes.topics import ros_type


class Probe:
    """A user's node: it sends and receives ordinary rclpy messages."""

    def __init__(self):
        self.node, self.got, self.publishers = rclpy.create_node("probe"), defaultdict(list), {}

    def listen(self, topic, type_name, latched=False):
        durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        self.node.create_subscription(
            ros_type(type_name), topic, self.got[topic].append, QoSProfile(depth=100, durability=durability)
        )
        return self.got[topic]

    def send(self, topic, message, reliable=True):
        kind = ros_type(message.__msgtype__)
        if topic not in self.publishers:
            reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
            self.publishers[topic] = self.node.create_publisher(
                kind, topic, QoSProfile(depth=10, reliability=reliability)
            )
        self.publishers[topic].publish(deserialize_message(serialise(message), kind))

    def unplug(self):
        while self.publishers:
            self.node.destroy_publisher(self.publishers.popitem()[1])

    def until(self, condition, meanwhile=None, timeout_s=120):
        deadline, next_s = time.monotonic() + timeout_s, 0
        while not condition():
            assert time.monotonic() < deadline, "timed out"
            if meanwhile and time.monotonic() > next_s:
                meanwhile()
                next_s = time.monotonic() + 0.3
            rclpy.spin_once(self.node, timeout_sec=0.02)

    def call(self, service, type_name, **fields):
        client = self.node.create_client(ros_type(type_name), service)
        assert client.wait_for_service(180)
        # A reply can be lost if the server has not yet discovered this client.
        time.sleep(0.5)
        future = client.call_async(ros_type(type_name).Request(**fields))
        self.until(future.done)
        return future.result()


@pytest.fixture
def probe():
    rclpy.init()
    probe = Probe()
    yield probe
    probe.node.destroy_node()
    rclpy.shutdown()
