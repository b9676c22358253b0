"""The labeler node on cameras that are mounted, timed or discovered in awkward ways."""

import socket
import subprocess
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from helpers import real, rolled, saved
from launching import launched

from densegt_ros import open_recording
from densegt_ros.io.bags.bag import Bag
from densegt_ros.io.images import millimetres
from densegt_ros.io.messages.camera_info import info_message
from densegt_ros.io.messages.codec import IMAGE, TF, header, stamp_ns
from densegt_ros.io.messages.images import image_message
from densegt_ros.io.messages.transforms import tf_message
from densegt_ros.io.recordings import ReadOptions
from densegt_ros.nodes.diagnostics import OK
from densegt_ros.nodes.labeler import LabelerNode
from densegt_ros.nodes.recorder import RecorderNode

PERIOD_S = 0.05


def send(probe, frame, stamp, depth_skew_ns=0):
    head = header(stamp, "eye_optical")
    probe.send("color/camera_info", info_message(head, frame.camera))
    probe.send("color/image", image_message(head, frame.rgb, "rgb8"))
    depth_head = header(stamp + depth_skew_ns, "eye_optical")
    probe.send("depth/image", image_message(depth_head, millimetres(frame.depth_m), "16UC1"))


def array_of(message):
    return np.asarray(message.data).reshape(message.height, -1)


def test_an_upside_down_camera_is_stood_upright_and_said_to_be(probe, labeler):
    frame = open_recording(real("sun3d/studyroom"))[0]
    labels = probe.listen("densegt/labels", IMAGE)
    with probe.running(LabelerNode):
        said = probe.says("upside down")
        probe.until(lambda: labels and said(), lambda: send(probe, rolled(frame, 2), time.time_ns()))
    assert np.mean(np.rot90(array_of(labels[0]), 2) == labeler.label(frame).labels) > 0.9


def test_depth_on_another_clock_is_paired_by_arrival(probe, video):
    labels = probe.listen("densegt/labels", IMAGE)
    with probe.running(LabelerNode):
        said = probe.says("60 s behind")
        probe.until(lambda: labels and said(), lambda: send(probe, video[0], time.time_ns(), -60 * 10**9), PERIOD_S)
    assert "pair_by" in probe.status().message


def test_late_poses_are_used(probe, video):
    stamps = []

    def send_with_an_earlier_pose():
        stamps.append(time.time_ns())
        send(probe, video[0], stamps[-1])
        for stamp in stamps[-3:-2]:
            probe.send("/tf", tf_message(stamp, "odom", "eye_optical", video[0].pose))

    with probe.running(LabelerNode):
        probe.until(lambda: probe.value("poses") == "yes", send_with_an_earlier_pose, PERIOD_S)
    assert int(probe.value("pose delay (ms)")) > 50


def test_a_slow_labeler_is_blamed_and_not_the_camera(probe, video, monkeypatch):
    with probe.running(LabelerNode) as node:
        observe = node._labeler.observe
        monkeypatch.setattr(node._labeler, "observe", lambda frame: time.sleep(0.5) or observe(frame))
        probe.until(probe.says("too slow, and drops"), lambda: send(probe, video[0], time.time_ns()), PERIOD_S)
    assert probe.status().level != bytes([OK]) and "camera," not in probe.status().message


def test_a_replay_raises_no_alarm_and_applies_its_flags_once(probe, labeler, video, tmp_path):
    folder = saved(tmp_path / "quarters", [replace(frame, pose=None) for frame in video], units_per_metre=4000)
    labels = probe.listen("densegt/labels", IMAGE)
    with launched("replay.launch.xml", tmp_path, input=folder, depth_scale=4000, rate=0.1, wireframe="false") as nodes:
        probe.until(lambda: len(labels) > 6)
        assert {each.level for each in probe.statuses()} == {bytes([OK])}
        nodes["player"].wait(60)
    frame = open_recording(folder, ReadOptions(depth_scale=4000))[round((stamp_ns(labels[0]) - 1e9) * 30 / 1e9)]
    assert np.mean(array_of(labels[0]) == labeler.label(frame).labels) > 0.97


@pytest.fixture
def discovery_server(monkeypatch):
    """Fast DDS's own, on loopback. Its clients are told only of topics that they have an endpoint on."""
    with closing(socket.socket(type=socket.SOCK_DGRAM)) as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = ["fast-discovery-server", "--server-id", "0", "--udp-address", "127.0.0.1", "--udp-port", str(port)]
    with subprocess.Popen(command) as server:
        monkeypatch.setenv("ROS_DISCOVERY_SERVER", f"127.0.0.1:{port}")
        yield server
        server.terminate()


def test_every_node_hears_the_others_under_a_discovery_server(discovery_server, video_folder, tmp_path):
    """There is no probe, as Fast DDS would keep this process a client for good."""
    with launched("replay.launch.xml", tmp_path, input=video_folder, rate=0.06, record=tmp_path / "bag") as nodes:
        nodes["player"].wait(120)
    recorded = {record.topic.name for record in Bag(list(tmp_path.glob("bag/*.mcap"))).records()}
    assert discovery_server.poll() is None and {"/color/image", "/tf", "/densegt/labels", "/densegt/room"} <= recorded


def test_a_silent_publisher_is_subscribed_to_again_and_then_heard_once(probe, tmp_path):
    publisher = probe.publisher("/tf", TF)
    with probe.running(RecorderNode, record=tmp_path / "bag"):
        probe.until(lambda: publisher.get_subscription_count() > 1)
        for stamp in range(3):
            probe.send("/tf", tf_message(stamp, "odom", "eye", np.eye(4)))
        probe.until(lambda: publisher.get_subscription_count() == 1 and probe.value("received") not in (None, "0"))
    assert len(list(Bag(list(tmp_path.glob("bag/*.mcap"))).records())) == 3
