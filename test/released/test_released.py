"""Runs that earlier releases really made, opened by today's code. README.md says how they were made."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import copy_of, densegt
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from scipy.spatial import KDTree

from densegt_ros import open_recording, open_run
from densegt_ros.annotate.session import Session
from densegt_ros.core.masks import decoded
from densegt_ros.datasets import LayoutDataset
from densegt_ros.io.bags.bag import Bag
from densegt_ros.runs.exports.index import Export
from densegt_ros.runs.exports.people import People
from densegt_ros.runs.run_folder import RunFolder

RELEASED = Path(__file__).parent
STEMS = [f"{number:06d}" for number in range(6)]
CLASSES = ["ground", "wall", "ceiling", "bed", "storage", "seat"]
OWN_CLASSES = {"0.1.0": [], "0.2.0": ["wardrobe", "headboard"]}
MARKS = ("clicks.json", "corrections.json")
VOC = Path("VOCdevkit", "VOC2012")
VOC_IGNORE = 255
PLY_ROW = np.dtype([("position", "<f8", 3), ("colour", "u1", 3), ("label", "u1"), ("instance", "<i4")])

both_releases = pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
second_release = pytest.mark.parametrize("release", ["0.2.0"])


@pytest.fixture
def folder(release, tmp_path, monkeypatch):
    """A copy of the release's run, beside a copy of its recording."""
    monkeypatch.setattr(People, "_labeler", None)
    copy_of(RELEASED / "room", tmp_path / "room")
    return copy_of(RELEASED / release, tmp_path / release) / "run"


def image(path):
    """Read with none of today's code."""
    return np.asarray(Image.open(path))


def document(path):
    return json.loads(path.read_text())


def files_in(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def marks_in(folder):
    return {name: document(folder / name) for name in MARKS if (folder / name).exists()}


def labels_by_release(release, stem):
    """With the corrections, as the release itself applied them."""
    if release == "0.1.0":
        return image(RELEASED / release / "run" / "labels" / f"{stem}.png")
    labels = image(RELEASED / release / "voc" / VOC / "SegmentationClass" / f"1-run-{stem}.png")
    return np.where(labels == VOC_IGNORE, 0, labels)


def corner_error_m(corners, true_corners):
    """From the worst of the true corners to the nearest that was found."""
    return np.linalg.norm(np.array(true_corners)[:, None] - corners, axis=2).min(1).max()


def heights_m(run, name):
    """Above the room's floor, of the points of a class."""
    positions = run.points.positions[run.points.labels == run.classes.named(name).id]
    floor = run.room.planes[0]
    return positions @ floor[:3] + floor[3]


def holds(now, before):
    """Whether a JSON value has all that it had. It may have gained keys."""
    if isinstance(before, dict):
        return all(key in now and holds(now[key], value) for key, value in before.items())
    return now == before


def label(folder, *flags):
    """The command that made the run."""
    arguments = ["--classes", folder.parent / "mine.yaml"]
    if (folder.parent / "settings.yaml").exists():
        arguments += ["--config", folder.parent / "settings.yaml"]
    return densegt("label", folder.parents[1] / "room", "-o", folder, *arguments, *flags)


def exported(folder, kind):
    output = folder.parents[1] / kind
    status, said = densegt("export", folder, "--format", kind, "-o", output)
    assert status == 0, said
    return output


@both_releases
def test_every_frame_is_as_stored(folder, release):
    (folder / "corrections.json").unlink(missing_ok=True)
    run = open_run(folder)
    assert run.record.densegt == release
    assert run.classes.names == CLASSES
    assert [each.frame.stem for each in run] == STEMS
    for stem in STEMS:
        result = run[stem]
        assert np.array_equal(result.labels, image(folder / "labels" / f"{stem}.png"))
        assert np.array_equal(result.confidence, image(folder / "confidence" / f"{stem}.png"))
        if release == "0.1.0":
            assert result.instances is None
        else:
            objects = document(folder / "instances" / f"{stem}.json")["objects"]
            assert np.array_equal(result.instances.mask, image(folder / "instances" / f"{stem}.png"))
            assert [vars(each) for each in result.instances.objects] == objects


@second_release
def test_corrections_give_the_masks_that_the_release_gave(folder, release):
    run = open_run(folder)
    assert run.classes.names == CLASSES + OWN_CLASSES[release]
    for stem in STEMS:
        assert np.array_equal(run[stem].labels, labels_by_release(release, stem)), stem
    # The wardrobe was marked in frame 3 and the headboard in frame 1.
    assert (run["000002"].labels == run.classes.named("wardrobe").id).any()
    assert (run["000000"].labels == run.classes.named("headboard").id).any()


@both_releases
def test_the_room_poses_and_points_are_in_the_recordings_world(folder):
    run = open_run(folder)
    assert np.allclose(run.room.corners, document(folder / "wireframe.json")["corners"], atol=1e-3)
    assert list(run.poses) == STEMS
    for frame in open_recording(RELEASED / "room"):
        assert np.allclose(run.poses[frame.stem], frame.pose, atol=1e-3)
    ceiling_m = heights_m(run, "ceiling")
    assert np.median(np.abs(ceiling_m - run.room.height_m)) < 0.05
    assert "bed" in {each.name for each in run.objects}


@both_releases
def test_the_points_have_the_classes_of_the_corrected_frames(folder, release):
    run = open_run(folder)
    assert np.median(np.abs(heights_m(run, "ground"))) < 0.03
    # The class file leaves out the lamp and the blinds, among other things.
    assert set(run.points.labels.tolist()) == {0, *run.classes.ids.tolist()}
    assert set(OWN_CLASSES[release]) <= {each.name for each in run.objects}


@second_release
def test_the_points_agree_with_the_stored_cloud(folder):
    (folder / "corrections.json").unlink()
    _, _, rows = (folder / "cloud.ply").read_bytes().partition(b"end_header\n")
    stored = np.frombuffer(rows, PLY_ROW)
    points = open_run(folder).points
    distances_m, nearest = KDTree(points.positions).query(stored["position"])
    assert len(points) == pytest.approx(len(stored), rel=0.02)
    assert np.mean(distances_m < 0.01) > 0.95
    assert np.mean(points.labels[nearest] == stored["label"]) > 0.9


@both_releases
def test_the_clicks_load_and_alone_give_the_room(folder):
    marks = marks_in(folder)
    run = RunFolder(folder)
    page = Session(run, run.open_input()).describe_room()
    assert page["lines"] == marks["clicks.json"]["lines"]
    assert page["has_room"]
    status, said = densegt("wireframe", folder, "--clicks-only")
    assert status == 0, said
    room = open_run(folder).room
    assert len(room.walls) == 4
    assert corner_error_m(room.corners, document(RELEASED / "room" / "wireframe.json")["corners"]) < 0.2
    assert marks_in(folder) == marks


@both_releases
def test_the_bag_opens_as_a_recording_and_holds_the_labels(folder, release):
    in_bag = list(open_recording(folder / "bag"))
    originals = list(open_recording(RELEASED / "room"))
    for frame, original in zip(in_bag, originals, strict=True):
        assert np.abs(frame.rgb.astype(int) - original.rgb).mean() < 1
        assert np.allclose(frame.depth_m, original.depth_m, atol=1e-3)
        assert np.allclose(frame.camera.matrix, original.camera.matrix)
        assert np.allclose(frame.pose, original.pose, atol=1e-3)
    records = Bag(list(folder.glob("bag/*.mcap"))).records()
    messages = [each.topic.decode(each.data) for each in records if each.topic.name == "/densegt/labels"]
    for stem, message in zip(STEMS, messages, strict=True):
        assert np.array_equal(message.data, labels_by_release(release, stem).ravel())


@pytest.mark.parametrize(
    ("release", "kind"), [("0.1.0", "coco"), ("0.2.0", "voc"), ("0.2.0", "cvat"), ("0.2.0", "yolo")]
)
def test_labels_export_as_the_release_had_them(folder, release, kind):
    export = Export(exported(folder, kind))
    assert export.classes.names == CLASSES + OWN_CLASSES[release]
    # Specks are left out.
    for stem, (_, labels) in zip(STEMS, export.pairs("train"), strict=True):
        assert np.mean(labels == labels_by_release(release, stem)) >= 0.99


@second_release
def test_objects_export_as_the_release_exported_them(folder):
    name = Path("annotations", "instances_train.json")
    now, then = (COCO(each / name) for each in (exported(folder, "coco-rle"), folder.parent / "coco"))
    large = [each for each in then.anns.values() if each["area"] >= 100]
    assert large and now.cats == then.cats
    for each in large:
        alike = [other["segmentation"] for other in now.loadAnns(now.getAnnIds(each["image_id"], each["category_id"]))]
        assert coco_mask.iou([each["segmentation"]], alike, [0] * len(alike)).max() > 0.9


@second_release
def test_the_releases_own_export_opens(folder):
    export = Export(folder.parent / "voc")
    run = open_run(folder)
    for stem, (_, labels) in zip(STEMS, export.pairs("train"), strict=True):
        assert np.array_equal(labels, run[stem].labels)


@both_releases
def test_layouts_export_as_the_release_exported_them(folder):
    output = exported(folder, "layout")
    expected = folder.parent / "layout"
    dataset = LayoutDataset(output)
    assert dataset.names == document(expected / "index.json")["names"]
    for name in dataset.names:
        assert np.array_equal(image(output / "planes" / f"{name}.png"), image(expected / "planes" / f"{name}.png"))
        assert document(output / "annotations" / f"{name}.json") == document(expected / "annotations" / f"{name}.json")
    assert dataset[0]["depth_m"].any()


@both_releases
def test_reading_changes_no_stored_file(folder, tmp_path):
    before = files_in(tmp_path)
    run = open_run(folder)
    assert list(run) and run.room and run.poses and run.points and run.objects
    session = Session(RunFolder(folder), run.recording)
    assert session.describe() and session.describe_room()
    assert list(open_recording(folder / "bag"))
    exported(folder, "coco")
    after = files_in(tmp_path)
    assert [name for name, content in before.items() if after.get(name) != content] == []


@both_releases
def test_labelling_again_keeps_the_clicks_and_corrections(folder, release):
    marks = marks_in(folder)
    status, said = label(folder, "--redo")
    assert status == 0, said
    run = open_run(folder)
    assert run.record.complete and run.record.generation == 1
    assert run.stems == STEMS
    assert run.classes.names == CLASSES + OWN_CLASSES[release]
    assert RunFolder(folder).clicks(run.recording).lines == marks["clicks.json"]["lines"]
    assert marks_in(folder) == marks
    for made in marks.get("corrections.json", {}).get("made", []):
        assert (run[made["stem"]].labels[decoded(made["mask"])] == run.classes.named(made["name"]).id).all()


@pytest.mark.parametrize("release", ["0.1.0"])
def test_a_run_of_another_model_is_not_finished_without_redo_and_loses_nothing(folder):
    """The fast preset has had other weights since 0.1.0."""
    (folder / "labels" / "000005.png").unlink()
    before = files_in(folder)
    status, said = label(folder)
    assert status == 1
    assert "(model)" in said and "--redo" in said
    after = files_in(folder)
    record = Path("run.json")
    assert holds(json.loads(after.pop(record)), json.loads(before.pop(record)))
    assert [name for name, content in before.items() if after.get(name) != content] == []
    assert not (folder / "labels" / "000005.png").exists()
