import subprocess
import time
from dataclasses import replace
from itertools import count, islice

import numpy as np
import pytest
from helpers import DATA, ROOT, real
from launching import commands, launched
from lifecycle_msgs.msg import Transition
from rclpy.parameter import Parameter

from densegt_ros import Labeler, Settings, open_recording
from densegt_ros.core.classes import load_classes
from densegt_ros.io.images import millimetres
from densegt_ros.io.messages import results
from densegt_ros.io.messages.camera_info import info_message
from densegt_ros.io.messages.codec import COMPRESSED_IMAGE, IMAGE, header, make, stamp_ns
from densegt_ros.io.messages.images import image_message
from densegt_ros.io.pictures import png
from densegt_ros.models.model_file import ModelFile
from densegt_ros.models.pytorch.student import save_student
from densegt_ros.models.pytorch.unet import UNet
from densegt_ros.nodes.diagnostics import DIAGNOSTICS
from densegt_ros.scene.room.room import Room
from densegt_ros.training.own_classes import Example, fit_own_classes

SECONDS = count(100)


def array_of(message):
    return np.asarray(message.data).reshape(message.height, -1)


def send_frame(probe, frame, topics=("color/image", "color/camera_info", "depth/image"), depth_lag_ns=0, **options):
    stamp = next(SECONDS) * 10**9
    head = header(stamp, "eye")
    late = header(stamp + depth_lag_ns, "eye")
    depth = millimetres(frame.depth_m)
    for topic in sorted(topics, key=lambda name: "info" not in name):
        if "info" in topic:
            message = info_message(head, frame.camera)
        elif topic.endswith("compressed"):
            message = make(COMPRESSED_IMAGE, header=head, format="rgb8; png compressed bgr8", data=list(png(frame.rgb)))
        elif topic.endswith("compressedDepth"):
            message = make(
                COMPRESSED_IMAGE, header=late, format="16UC1; compressedDepth", data=list(bytes(12) + png(depth))
            )
        else:
            message = (
                image_message(late, depth, "16UC1") if "depth" in topic else image_message(head, frame.rgb, "rgb8")
            )
        probe.send(topic, message, **options)
    return stamp


def labels_for(probe, labels, frame, **options):
    """Keeps sending a frame, as a camera would, until one of those comes back labelled."""
    stamps = []
    probe.until(
        lambda: labels and stamp_ns(labels[-1]) in stamps, lambda: stamps.append(send_frame(probe, frame, **options))
    )
    # Later copies follow the frame itself, and not the one before it.
    return array_of(next(each for each in labels if stamp_ns(each) in stamps))


def says(diagnostics, words):
    diagnostics.clear()
    return lambda: any(words in status.message for message in diagnostics for status in message.status)


def test_frames_over_dds_come_back_with_the_offline_labels(probe, labeler, video, tmp_path):
    frames = open_recording(DATA / "sun3d/hv_c5_1").sample(4) if DATA.exists() else video[::4]
    labels = probe.listen("densegt/labels", IMAGE)
    info = probe.listen("densegt/label_info", results.LABEL_INFO, latched=True)
    types = {
        "confidence": IMAGE,
        "overlay": IMAGE,
        "cloud": results.CLOUD,
        "debug/layout": IMAGE,
        "wireframe": results.MARKERS,
    }
    others = {name: probe.listen(f"densegt/{name}", kind) for name, kind in types.items()}
    with launched("live.launch.xml", tmp_path, wireframe="false"):
        for frame in frames:
            assert np.mean(labels_for(probe, labels, frame) == labeler.label(frame).labels) > 0.9
            # A frame that comes straight after another may be answered without waiting for the network.
            time.sleep(0.5)
        probe.until(lambda: info and all(others.values()))
    assert (labels[0].encoding, labels[0].header.frame_id) == ("mono8", "eye")
    assert {each.class_id: each.class_name for each in info[0].class_map}[5] == "floor"
    assert (others["cloud"][0].height, others["overlay"][0].encoding) == (frames[0].camera.height, "rgb8")
    assert (
        any(message.markers[0].points for message in others["wireframe"])
        and others["wireframe"][0].markers[0].header.frame_id == "eye"
    )


def test_a_troublesome_camera_is_explained_and_survived(probe, video, tmp_path):
    labels = probe.listen("densegt/labels", IMAGE)
    diagnostics = probe.listen("/diagnostics", DIAGNOSTICS)
    frame = video[0]
    small = replace(
        frame,
        rgb=frame.rgb[::4, ::4].copy(),
        depth_m=frame.depth_m[::4, ::4].copy(),
        camera=frame.camera.resized((80, 60)),
    )
    with launched("live.launch.xml", tmp_path, wireframe="false") as processes:
        wrong = ("color/image", "color/camera_info", "cam/depth")
        probe.until(says(diagnostics, "nothing publishes /depth/image"), lambda: send_frame(probe, small, wrong))
        probe.until(says(diagnostics, "/cam/depth"), lambda: send_frame(probe, small, wrong))
        probe.until(says(diagnostics, "400 ms apart"), lambda: send_frame(probe, small, depth_lag_ns=4 * 10**8))
        probe.until(
            says(diagnostics, "depth_scale"), lambda: send_frame(probe, replace(small, depth_m=small.depth_m / 100))
        )
        assert not labels and labels_for(probe, labels, frame).shape == (240, 320)

        def send_malformed():
            head = header(next(SECONDS) * 10**9, "eye")
            probe.send(
                "color/image", make(IMAGE, header=head, height=240, width=320, encoding="rgb8", step=960, data=[1, 2])
            )
            probe.send("depth/image", image_message(head, frame.depth_m, "32FC1"))

        probe.until(says(diagnostics, "cannot be 2 bytes"), send_malformed)
        probe.until(lambda: int(probe.value("malformed")) > 1, send_malformed)
        probe.unplug()
        assert labels_for(probe, labels, small, reliable=False).shape == (60, 80)
        probe.unplug()
        squeezed = ("color/image/compressed", "color/camera_info", "depth/image/compressedDepth")
        assert labels_for(probe, labels, frame, topics=squeezed).shape == (240, 320)
        assert processes["labeler"].poll() is None


def test_the_lifecycle_checked_parameters_and_a_camera_with_no_colour(probe, video, tmp_path):
    (tmp_path / "p.yaml").write_text(
        "/**/labeler:\n  ros__parameters: {autostart: false, smoothness: 1, preset: paper, threads: 1}"
    )
    labels = probe.listen("densegt/labels", IMAGE)
    topics = ("depth/image", "depth/camera_info")

    def change(transition):
        return probe.call(
            "labeler/change_state", "lifecycle_msgs/srv/ChangeState", transition=Transition(id=transition)
        ).success

    def set_to(name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return probe.call("labeler/set_parameters", "rcl_interfaces/srv/SetParameters", parameters=parameters).results[
            0
        ]

    with launched("live.launch.xml", tmp_path, params_file=tmp_path / "p.yaml", preset="depth", wireframe="false"):
        assert "greater than or equal to 0" in set_to("smoothness", -1).reason
        assert set_to("classes", "nyu40").successful and not change(Transition.TRANSITION_CONFIGURE)
        assert set_to("classes", "nyu13").successful and change(Transition.TRANSITION_CONFIGURE)
        assert not set_to("smoothness", 2).successful
        [described] = probe.call(
            "labeler/describe_parameters", "rcl_interfaces/srv/DescribeParameters", names=["threads"]
        ).descriptors
        assert "threads" in described.description
        for _ in range(2):
            assert change(Transition.TRANSITION_ACTIVATE)
            assert labels_for(probe, labels, video[0], topics=topics).all()
            assert change(Transition.TRANSITION_DEACTIVATE)
        assert change(Transition.TRANSITION_CLEANUP)
    assert "cannot be merged" in (tmp_path / "labeler.log").read_text()


def test_a_detectors_instances_are_published(probe, tmp_path):
    frame = open_recording(real("sun3d/studyroom"))[0]
    found = probe.listen("densegt/instances", results.INSTANCES)
    with launched("live.launch.xml", tmp_path, detector="detr", wireframe="false"):
        probe.until(lambda: found, lambda: send_frame(probe, frame))
    chair = next(each for each in found[0].instances if each.name == "chair")
    assert chair.class_id == 4 and (array_of(found[0].mask).view(np.uint16) == chair.id).sum() > 500


@pytest.mark.parametrize("name", ["own.safetensors", "student.onnx"])
def test_a_users_model_runs_with_its_classes(probe, video, tmp_path, name):
    marks = np.zeros((240, 320), np.uint8)
    model = tmp_path / name
    marks[150:, 100:220] = 1
    if name.endswith(".onnx"):
        (tmp_path / "c.yaml").write_text("classes: {dock: [bed], ground: [floor]}")
        save_student(UNet(2, sees="rgb"), load_classes(tmp_path / "c.yaml"), model, {})
    else:
        fit_own_classes(ModelFile.open("small"), ["dock"], [Example(video[0], marks)], model, None)
    offline = Labeler(Settings(model=str(model)))
    labels = probe.listen("densegt/labels", IMAGE)
    info = probe.listen("densegt/label_info", results.LABEL_INFO, True)
    with launched("live.launch.xml", tmp_path, model=model, wireframe="false"):
        assert np.mean(labels_for(probe, labels, video[0]) == offline.label(video[0]).labels) > 0.9
        probe.until(lambda: info)
    assert {each.class_id: each.class_name for each in info[0].class_map}[offline.classes.named("dock").id] == "dock"


def test_a_looping_replay_in_a_namespace_finds_the_room_and_records_a_bag(probe, room_folder, room_run, tmp_path):
    truth = Room.load(room_folder / "wireframe.json")
    recording = open_recording(room_folder)
    labels = probe.listen("/r1/densegt/labels", IMAGE)
    rooms = probe.listen("/r1/densegt/room", results.ROOM, latched=True)

    def is_the_room():
        corners = np.reshape([(p.x, p.y, p.z) for p in rooms[-1].corners] if rooms else [], (-1, 3))
        return (
            len(corners) == len(truth.corners)
            and np.linalg.norm(corners[:, None] - truth.corners, axis=2).min(0).mean() < 0.1
        )

    def service(name):
        return probe.call(f"/r1/densegt/{name}_room", "std_srvs/srv/Trigger").success

    with launched(
        "replay.launch.xml", tmp_path, input=room_folder, namespace="r1", loop="true", rate=0.4, record=tmp_path / "bag"
    ) as processes:
        probe.until(lambda: is_the_room() and (np.diff(list(map(stamp_ns, labels))) < 0).any())
        assert rooms[-1].header.frame_id == "odom" and probe.node.count_publishers("/r1/tf") == 1
        processes["player"].send_signal(2), processes["player"].wait(30)
        assert not service("load") and service("save") and service("reset")
        probe.until(lambda: not rooms[-1].corners)
        assert not service("save") and service("load")
        probe.until(is_the_room)
    stems = [recording.stems[round((stamp_ns(message) - 1e9) * 30 / 1e9)] for message in labels]
    assert (
        np.mean([np.mean(array_of(m) == room_run.labels(stem)) for m, stem in zip(labels, stems, strict=True)]) > 0.88
    )
    assert min(array_of(message).min() for message in labels) > 0
    recorded = open_recording(tmp_path / "bag")
    assert len(recorded) == len(recording) and (tmp_path / "bag/metadata.yaml").exists()
    for one, other in islice(zip(recorded, recording, strict=True), 0, None, 20):
        assert (
            (one.rgb == other.rgb).all()
            and (one.depth_m == other.depth_m).all()
            and one.pose == pytest.approx(other.pose)
        )


def test_the_recorder_never_writes_over_a_bag(tmp_path):
    [command] = (command for name, command, _ in commands("live.launch.xml", record=tmp_path) if name == "recorder")
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1 and "never overwritten" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize("camera", ["realsense", "zed", "zed_5_0", "orbbec", "azure_kinect", "oak", "turtlebot4"])
def test_each_cameras_remappings_are_the_documented_ones(camera):
    documented = (ROOT / "docs/cameras.md").read_text()
    for _, command, _ in commands("live.launch.xml", camera=camera):
        remaps = dict(each.split(":=") for each in map(str, command) if each.startswith(("color/", "depth/")))
        assert len(remaps) == 4 and all(f"`{remaps[name]}`" in documented for name in ("color/image", "depth/image"))
