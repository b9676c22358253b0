import itertools
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import contents, copy_of, copy_of_run, real, saved
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from densegt_ros import Labeler, Settings, open_recording
from densegt_ros.geometry.regions import regions
from densegt_ros.io.images import read_labels
from densegt_ros.io.recordings.truth import LabelFolder
from densegt_ros.jobs.evaluate import evaluate
from densegt_ros.jobs.label import label_recording
from densegt_ros.jobs.wireframe import wireframe_recording
from densegt_ros.runs.objects_file import load_objects
from densegt_ros.runs.run_folder import RunFolder
from densegt_ros.runs.scoring.flicker import Flicker
from densegt_ros.scene.builder import SceneBuilder


@pytest.fixture(scope="module")
def fused():
    """The two passes, on the quick network."""
    return Labeler(Settings(map_weight=3))


@pytest.fixture(scope="module")
def run(fused, room_folder, tmp_path_factory):
    return label_recording(open_recording(room_folder), tmp_path_factory.mktemp("fused") / "run", fused)


def accuracy_and_flicker(run, folder):
    truth = LabelFolder(folder)
    flicker = Flicker()
    right = []
    for frame in open_recording(folder):
        flicker.add(frame, run.labels(frame.stem))
        right.append(np.mean(truth.classes.lookup_into(run.classes)[truth[frame.stem]] == run.labels(frame.stem)))
    return np.mean(right), flicker.percent


def test_hindsight_is_more_accurate_and_steadier_than_one_pass(run, room_run, room_folder):
    (accuracy, flicker), (one_accuracy, one_flicker) = (accuracy_and_flicker(r, room_folder) for r in (run, room_run))
    assert accuracy > one_accuracy and flicker < 0.7 * one_flicker
    assert run.record.map.poses == "given" and not (run.path / ".evidence").exists()


def test_an_object_keeps_its_id_and_the_cloud_has_it(run, room_folder):
    import open3d

    recording = open_recording(room_folder)
    truth = LabelFolder(room_folder)
    votes = []
    bed = truth.classes.named("bed").id
    for stem in recording.stems:
        instances = run.instances(stem)
        labels = run.labels(stem)
        assert all((labels[instances.mask == each.id] == each.class_id).all() for each in instances.objects)
        votes.append(instances.mask[(truth[stem] == bed) & (read_labels(room_folder / f"instances/{stem}.png") > 0)])
    counts = np.bincount(np.concatenate(votes))
    assert counts.argmax() > 0 and counts.max() > 0.7 * counts.sum()
    cloud = open3d.t.io.read_point_cloud(str(run.path / "cloud.ply")).point
    on_bed = cloud.instance.numpy() == counts.argmax()
    assert np.mean(cloud.label.numpy()[on_bed] == run.classes.named("bed").id) > 0.95
    assert len(cloud.positions) == run.record.map.points


@pytest.mark.parametrize("poses", ["none", "wrong"])
def test_missing_or_wrong_poses_are_estimated(fused, video_folder, video, tmp_path, poses):
    folder = copy_of(video_folder, tmp_path / "in")
    rows = [f"{frame.stem} {k % 3} 0 0 0 0 0 1" for k, frame in enumerate(video)]
    (folder / "poses.txt").write_text("\n".join(rows)) if poses == "wrong" else (folder / "poses.txt").unlink()
    run = label_recording(open_recording(folder), tmp_path / "run", fused)
    assert run.record.map.poses == "estimated" and run.record.map.frames == 12
    assert accuracy_and_flicker(run, video_folder)[0] > 0.8


def test_the_command_exits_cleanly_after_estimating_poses(video_folder, tmp_path):
    (copy_of(video_folder, tmp_path / "in") / "poses.txt").unlink()
    (tmp_path / "c.yaml").write_text("map_weight: 3")
    command = [sys.executable, "-m", "densegt_ros", "label", "in", "-o", "run", "--config", "c.yaml"]
    assert subprocess.run(command, cwd=tmp_path).returncode == 0 and (tmp_path / "run/cloud.ply").exists()


class Interrupted(Exception):
    pass


def failing_after(count, function):
    calls = itertools.count()

    def counted(*arguments):
        if next(calls) == count:
            raise Interrupted
        return function(*arguments)

    return counted


def test_a_finished_run_is_left_alone(run, fused, room_folder, tmp_path, monkeypatch):
    folder = copy_of(run.path, tmp_path / "run")
    monkeypatch.setattr(fused, "observe_all", None)
    label_recording(open_recording(room_folder), folder, fused)
    assert contents(folder) == contents(run.path)


def test_a_run_that_is_interrupted_in_each_pass_asks_the_network_nothing_twice(
    fused, room_folder, tmp_path, monkeypatch
):
    recording = open_recording(saved(tmp_path / "in", open_recording(room_folder).frames(range(10))))
    whole = label_recording(recording, tmp_path / "whole", fused)
    asked = []
    network = fused._sources._network

    def listening(view, *arguments):
        asked.append(view.frame.stem)
        return network(view, *arguments)

    listening.needs_colour = True
    monkeypatch.setattr(fused._sources, "_network", listening)
    folder = tmp_path / "resumed"
    for owner, method in ((SceneBuilder, "follow"), (RunFolder, "save")):
        with monkeypatch.context() as patch, pytest.raises(Interrupted):
            patch.setattr(owner, method, failing_after(5, getattr(owner, method)))
            label_recording(recording, folder, fused)
        assert asked and not RunFolder(folder).record.complete
    kept = {file: file.stat().st_ino for file in folder.glob("labels/*")}
    label_recording(recording, folder, fused)
    assert len(kept) == 5 and all(file.stat().st_ino == inode for file, inode in kept.items())
    assert len(asked) == len(set(asked)) == whole.record.counts.keyframes
    assert contents(folder) == contents(whole.path)


def test_the_wireframe_takes_the_scene_that_labelling_built(run, room_folder, tmp_path, monkeypatch):
    recording = open_recording(room_folder)
    folder = copy_of_run(run, recording, tmp_path / "run").path
    monkeypatch.setattr(SceneBuilder, "follow", None)
    wireframe_recording(recording, folder)
    scores = evaluate(folder, room_folder)["layouts"]["run"]
    assert scores["wall_f1"] == 100 and scores["corner_error_m"] < 0.05
    assert (folder / "cloud.ply").read_bytes() == (run.path / "cloud.ply").read_bytes()


@pytest.mark.parametrize("quicker", [{"still_views": 1}, {"model": "small", "int8": True}], ids=["network", "looks"])
def test_the_best_preset_labels_a_still(video, video_folder, quicker):
    best = Labeler(Settings(preset="best", objects="network", **quicker))
    truth = LabelFolder(video_folder)
    labels = best.label(replace(video[0], pose=None)).labels
    assert np.mean(truth.classes.lookup_into(best.classes)[truth[video[0].stem]] == labels) > 0.8


def test_sam_outlines_a_real_mug_and_keeps_its_id(tmp_path):
    kitchen = open_recording(real("7scenes/redkitchen"))
    recording = open_recording(saved(tmp_path / "in", kitchen.frames(range(0, 36, 6))))
    labeler = Labeler(Settings(preset="best", model="small", still_views=1))
    run = label_recording(recording, tmp_path / "run", labeler)
    assert labeler.gflop() is None
    masks = [run.instances(stem).mask for stem in recording.stems]
    mug = masks[0][185, 385]
    box = cv2.boundingRect((masks[0] == mug).view(np.uint8))
    assert box == pytest.approx((365, 164, 37, 40), abs=7)
    assert all(800 < np.sum(each == mug) < 2000 for each in masks)
    listed = {each.id: each for each in load_objects(run.path)}
    assert 0.04 < max(listed[mug].box.size) < 0.25
    assert sum(each.name == "table" for each in listed.values()) == 1
    for each in run.instances(recording.stems[3]).objects:
        assert set(run.labels(recording.stems[3])[masks[3] == each.id]) == {listed[each.id].class_id}


@given(arrays(np.uint8, (6, 7), elements=st.integers(0, 2)))
def test_regions_are_the_connected_patches_of_each_label(labels):
    ids = regions(labels, np.ones(labels.shape, np.float32), np.zeros_like(labels))
    patches = sum(ndimage.label(labels == k)[0] * 100**k for k in range(3))
    assert len(np.unique(ids)) == len(np.unique(patches)) == len(set(zip(ids.ravel(), patches.ravel(), strict=True)))
