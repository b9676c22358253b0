import io
import json
import shutil
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import contents, copy_of, densegt, real, refuses, saved
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from densegt_ros import open_recording
from densegt_ros.core.classes import load_classes
from densegt_ros.io.pictures import png
from densegt_ros.jobs.bench import played_once
from densegt_ros.jobs.label import label_recording
from densegt_ros.jobs.wireframe import wireframe_recording
from densegt_ros.rig.rig import Rig
from densegt_ros.runs.run_folder import RunFolder
from densegt_ros.runs.scoring.confusion import Confusion


@pytest.fixture(scope="module")
def run(video_folder, tmp_path_factory):
    status, output = densegt("label", video_folder, "-o", folder := tmp_path_factory.mktemp("label") / "run")
    assert status == 0 and "12 synthetic frames" in output
    return RunFolder(folder)


def test_the_run_folder_is_whole_and_a_second_run_is_identical(run, video_folder, tmp_path):
    assert run.record.complete and run.record.version == 2 and run.classes.classes == load_classes("nyu13").classes
    for kind in ("labels", "confidence"):
        image = cv2.imread(str(run.file(kind, "000011")), cv2.IMREAD_UNCHANGED)
        assert (image.shape, image.dtype) == ((240, 320), np.uint8)
    report = (run.path / "report.html").read_text("utf-8")
    assert "synthetic" in report and "second unary" in report and "http" not in report.replace("http-equiv", "")
    densegt("label", video_folder, "-o", tmp_path / "again")
    assert contents(tmp_path / "again") == contents(run.path)


def test_corrupt_frames_are_skipped_counted_and_named(video_folder, tmp_path):
    folder = copy_of(video_folder, tmp_path / "<b>in")
    (folder / "rgb/000000.jpg").write_bytes((folder / "rgb/000000.jpg").read_bytes()[:3000])
    (folder / "depth/000005.png").write_bytes(b"")
    (folder / "depth/000007.png").unlink()
    (tmp_path / "c.yaml").write_text("classes: {'<script>alert(1)</script>': [wall]}")
    status, output = densegt("label", folder, "-o", tmp_path / "run", "--classes", tmp_path / "c.yaml")
    assert status == 0 and "Labelled 9" in output and "skipped 3" in output and "000005.png" in output
    assert list(RunFolder(tmp_path / "run").record.skipped) == ["000000", "000005", "000007"]
    report = (tmp_path / "run/report.html").read_text("utf-8")
    assert (
        "<script>" not in report and "<b>" not in report and "&lt;script&gt;" in report and str(tmp_path) not in report
    )


def test_nothing_else_is_ever_overwritten(run, video_folder, room_folder, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(run.path)
    for arguments, cause in [
        ((video_folder, "-o", tmp_path), "never overwritten"),
        ((video_folder, "-o", tmp_path / "notes.txt"), "never overwritten"),
        ((video_folder, "-o", video_folder), "never overwritten"),
        ((room_folder, "-o", run.path), "another recording"),
        ((video_folder, "-o", run.path, "--classes", "nyu40"), "other settings"),
    ]:
        status, output = densegt("label", *arguments)
        assert status == 1 and cause in output
    assert [each.name for each in tmp_path.iterdir()] == ["notes.txt"] and contents(run.path) == before


def test_a_second_writer_is_refused(run, video_folder):
    recording = open_recording(video_folder)
    with RunFolder.writing(run.path, recording), refuses("another densegt"), RunFolder.writing(run.path, recording):
        pass


def test_an_interrupted_run_is_finished_even_if_its_input_has_moved(run, video_folder, tmp_path):
    folder = copy_of(run.path, tmp_path / "run")
    for stem in ("000009", "000010", "000011"):
        (folder / f"labels/{stem}.png").unlink()
    kept = (folder / "labels/000003.png").stat().st_ino
    assert densegt("label", copy_of(video_folder, tmp_path / "moved"), "-o", folder)[0] == 0
    assert contents(folder) == contents(run.path) and (folder / "labels/000003.png").stat().st_ino == kept
    assert RunFolder(folder).open_input().path == tmp_path / "moved"


def test_later_commands_read_the_input_as_the_run_did(video_folder, tmp_path):
    assert densegt("label", video_folder, "-o", tmp_path, "--depth-scale", 990)[0] == 0
    assert densegt("wireframe", video_folder, "-o", tmp_path)[0] == 0
    assert RunFolder(tmp_path).open_input().options.depth_scale == 990


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=40)))
def test_label_files_are_png_to_other_readers(image):
    assert (np.asarray(Image.open(io.BytesIO(png(image)))) == image).all()


def test_several_inputs_get_a_folder_each_and_a_bad_one_stops_no_other(video_folder, tmp_path):
    inputs = [tmp_path / "missing", *(copy_of(video_folder, tmp_path / name / "walk") for name in "ab")]
    status, output = densegt("label", *inputs, "-o", tmp_path / "out")
    assert status == 1 and "missing" in output
    assert sorted(each.name for each in (tmp_path / "out").iterdir()) == ["a-walk", "b-walk"]


def test_scores_follow_the_protocol():
    confusion = Confusion(load_classes("sun3d9"))
    confusion.add(np.array([[1, 1, 1, 2, 0]], np.uint8), np.array([[1, 0, 2, 2, 3]], np.uint8))
    summary = confusion.summary()
    assert list(summary["classes"]) == ["bed", "ceiling"]
    assert [summary[key] for key in ("pixel_accuracy", "mean_accuracy", "mean_iou")] == pytest.approx(
        [50, 200 / 3, 250 / 6]
    )


def test_evaluate_reads_truth_in_any_class_set(run, video_folder, tmp_path):
    status, output = densegt("evaluate", run.path, video_folder)
    assert status == 0 and "nyu40" in output and (run.path / "confusion.png").exists()
    (run.path / "confusion.png").unlink()
    assert json.loads((run.path / "evaluation.json").read_text())["pooled"]["pixel_accuracy"] > 80
    shutil.copytree(run.path / "labels", tmp_path / "truth")
    densegt("evaluate", copy := copy_of(run.path, tmp_path / "run"), tmp_path / "truth", "--truth-classes", "nyu13")
    assert json.loads((copy / "evaluation.json").read_text())["pooled"]["mean_iou"] == 100


def test_a_folder_with_no_colour_is_labelled_by_the_depth_preset(video_folder, tmp_path):
    shutil.rmtree(copy_of(video_folder, tmp_path / "dark") / "rgb")
    assert "--preset depth" in densegt("label", tmp_path / "dark", "-o", tmp_path / "run")[1]
    assert densegt("label", tmp_path / "dark", "-o", tmp_path / "run", "--preset", "depth", "--bag")[0] == 0
    assert open_recording(tmp_path / "run/bag")[3].rgb is None


def test_inspect_describes_a_recording(video_folder):
    status, output = densegt("inspect", video_folder)
    assert status == 0 and all(
        words in output for words in ("320x240", "12 of 12 frames", "11 follow by pose", "none found")
    )


def test_the_benchmark_plays_its_parts_in_order_and_no_frame_twice(video_folder, video, tmp_path):
    parts = [open_recording(saved(tmp_path / name, frames)) for name, frames in (("a", video[:5]), ("b", video[5:]))]
    joined = open_recording(played_once(parts, 600, tmp_path / "joined"))
    assert len(joined) == 12 and all((joined[k].depth_m == video[k].depth_m).all() for k in range(12))
    assert joined[9].pose == pytest.approx(video[9].pose, abs=1e-6)
    assert len(open_recording(played_once(parts, 7, tmp_path / "short"))) == 7
    assert played_once([open_recording(video_folder)], 600, tmp_path / "unused") == video_folder


def test_a_mistake_exits_with_no_traceback(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "densegt_ros", "inspect", tmp_path / "[red]x"], capture_output=True, text=True
    )
    assert done.returncode == 1 and "[red]x: no such file" in done.stderr and "Traceback" not in done.stderr


def test_flicker_follows_surfaces_and_leaves_out_what_depth_does_not_confirm():
    from helpers import wall_frame

    from densegt_ros.geometry.polygons import planar_pose
    from densegt_ros.runs.scoring.flicker import Flicker

    stripes = np.tile(np.arange(340, dtype=np.uint16) // 2, (240, 1)).astype(np.uint8)
    flicker = Flicker()
    second = wall_frame(pose=planar_pose(20 * 2 / 260, 0, 0, 0))
    labels = stripes[:, 20:].copy()
    second.depth_m[120:] = 1.9
    labels[:30] = 255
    flicker.add(wall_frame(pose=np.eye(4)), stripes[:, :320].copy())
    flicker.add(second, labels)
    assert flicker.percent == pytest.approx(25)


def test_a_real_kitchen_without_its_poses_gives_a_floor_and_two_walls(labeler, tmp_path):
    kitchen = open_recording(real("7scenes/redkitchen"))
    frames = [replace(frame, pose=None) for frame in kitchen.frames(range(0, 150, 3))]
    recording = open_recording(saved(tmp_path / "in", frames), rig=Rig())
    run = wireframe_recording(recording, label_recording(recording, tmp_path / "run", labeler).path)
    seen = [run.room.plane_kind(plane) for plane in range(len(run.room.planes)) if plane not in run.room.inferred]
    assert "floor" in seen and seen.count("wall") >= 2
    assert run.record.wireframe.poses == "estimated" and run.record.wireframe.frames == len(frames)
