import json
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
import supervision
from helpers import copy_of, copy_of_run, densegt, real
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools.coco import COCO
from torchvision.datasets import VOCSegmentation

from densegt_ros import DensegtError, Labeler, Settings, open_recording, open_run
from densegt_ros.annotate.review import Review
from densegt_ros.core.classes import load_classes
from densegt_ros.geometry.polygons import planar_pose
from densegt_ros.geometry.regions import patches
from densegt_ros.io.plain_folder import PlainFolderWriter
from densegt_ros.io.recordings.truth import LabelFolder
from densegt_ros.jobs.label import label_recording
from densegt_ros.runs.exports.index import Export
from densegt_ros.runs.exports.outlines import filled, joined_polygon, polygons
from densegt_ros.runs.exports.people import People
from densegt_ros.runs.exports.tidying import tidied
from densegt_ros.training.student_data import export_pairs

NAME = '../<dock> & "co": 1'


@pytest.fixture(scope="module")
def run(video_folder, tmp_path_factory, _fast):
    recording = open_recording(video_folder)
    run = label_recording(recording, tmp_path_factory.mktemp("runs") / 'my "run" <1>', _fast)
    review = Review(run, recording)
    review.correct(recording[0], [[60, 60], [140, 60], [140, 120], [60, 120]], NAME, review.describe()["revision"])
    return run


@pytest.fixture(scope="module")
def expected(run, video):
    read = open_run(run.path)
    result = read[video[0].stem]
    labels = tidied(result.labels, result.instances.mask, result.labels == 14, read.classes).labels
    assert np.mean(labels == result.labels) > 0.99
    return labels


@pytest.fixture(autouse=True)
def nobody_seen(request, monkeypatch):
    """Spares the network, but for tests that ask for `real_people`."""
    if "real_people" not in request.fixturenames:
        monkeypatch.setattr(People, "_labeler", None)


@pytest.fixture
def real_people():
    return open_recording(real("nyuv2/val")), LabelFolder(real("nyuv2/val"))


def exported(output, *arguments, kind="voc"):
    status, said = densegt("export", *arguments, "--format", kind, "-o", output)
    assert status == 0, said
    return json.loads((output / "export.json").read_text())


def test_coco_has_polygons_and_tracks(run, expected, tmp_path):
    exported(tmp_path, run.path, kind="coco")
    coco = COCO(tmp_path / "annotations/instances_train.json")
    classes_of_tracks = defaultdict(list)
    for each in coco.anns.values():
        assert all(len(ring) >= 6 and len(ring) % 2 == 0 for ring in each["segmentation"])
        assert int(coco.annToMask(each).sum()) == pytest.approx(each["area"], rel=0.1, abs=15)
        classes_of_tracks[each.get("track_id")].append(each["category_id"])
    del classes_of_tracks[None]
    assert all(len(set(each)) == 1 for each in classes_of_tracks.values())
    assert max(map(len, classes_of_tracks.values())) == 12 == coco.imgs[12]["frame_id"] + 1


def test_pycocotools_reads_coco_with_run_lengths(run, expected, tmp_path):
    exported(tmp_path, run.path, kind="coco-rle")
    coco = COCO(tmp_path / "annotations/instances_train.json")
    labels = np.zeros_like(expected)
    for each in coco.loadAnns(coco.getAnnIds(imgIds=1)):
        mask = coco.annToMask(each)
        assert each["area"] == mask.sum() and tuple(each["bbox"]) == cv2.boundingRect(mask.copy())
        labels += mask * each["category_id"]
    assert (labels == expected).all() and coco.cats[14]["name"] == NAME
    assert (tmp_path / "images/train" / coco.imgs[1]["file_name"]).exists()


def test_supervision_reads_yolo(run, expected, tmp_path):
    exported(tmp_path, run.path, kind="yolo")
    paths = (str(tmp_path / name) for name in ("images/train", "labels/train", "data.yaml"))
    dataset = supervision.DetectionDataset.from_yolo(*paths, force_masks=True)
    labels = np.zeros_like(expected)
    found = dataset.annotations[min(dataset.image_paths)]
    for mask, number in zip(found.mask, found.class_id, strict=True):
        labels[mask] = number + 1
    assert np.mean(labels == expected) > 0.97 and dataset.classes[13] == NAME
    assert "val: images/train" in (tmp_path / "data.yaml").read_text()


def test_torchvision_reads_voc(run, expected, tmp_path):
    exported(tmp_path, run.path, "--min-confidence", 0.5)
    image, target = VOCSegmentation(tmp_path, image_set="train")[0]
    doubtful = (run.confidence("000000") < 128) & (expected != 14)
    assert doubtful.any() and (np.asarray(target) == np.where(doubtful, 255, expected)).all()
    assert image.size == (320, 240)


def test_cvat_has_only_polygons_as_its_project_import_needs(run, tmp_path):
    exported(tmp_path, run.path, kind="cvat")
    root = ElementTree.parse(tmp_path / "annotations.xml").getroot()
    assert {shape.tag for image in root.iter("image") for shape in image} == {"polygon"}
    polygon = next(each for each in root.find("image") if each.get("label") == NAME)
    assert set(polygon.get("points").split(";")) == {"60,60", "60,121", "141,121", "141,60"}
    assert NAME in [each.text for each in root.iter("name")]


def test_datumaro_reads_cvat_voc_and_panoptic(run, expected, tmp_path):
    for kind in ("cvat", "voc", "coco-panoptic"):
        exported(tmp_path / kind, run.path, "--min-confidence", 0.1, kind=kind)
    script = Path(__file__).with_name("datumaro_side.py")
    subprocess.run([sys.executable, script], cwd=tmp_path, env={"PYTHONPATH": f"{sys.prefix}/datumaro"}, check=True)
    is_sure = (run.confidence("000000") >= 26) | (expected == 14)
    for kind in ("cvat", "voc", "coco-panoptic"):
        read = np.load(tmp_path / f"{kind}.npz")
        assert np.mean((read["labels"] == expected)[is_sure]) > 0.99, kind
        assert read["count"] == 12 and "<dock>" in read["names"][13]


@pytest.mark.parametrize("kind", ["coco", "coco-rle", "coco-panoptic", "yolo", "voc", "cvat"])
def test_every_format_reads_back_stays_in_its_folder_and_names_no_path(run, expected, tmp_path, kind):
    index = exported(tmp_path / "set", run.path, kind=kind)
    least = 0.99 if kind in ("coco", "yolo", "cvat") else 1
    assert np.mean(next(Export(tmp_path / "set").pairs("train"))[1] == expected) >= least
    assert index["limits"] and [each.name for each in tmp_path.iterdir()] == ["set"]
    texts = [each.read_text() for each in tmp_path.rglob("*") if each.suffix in (".json", ".yaml", ".xml", ".txt")]
    assert not any(str(tmp_path.parent) in text for text in texts)


@given(arrays(bool, (4, 5)).filter(np.any))
def test_polygons_keep_parts_and_holes(blocks):
    mask = blocks.repeat(12, 0).repeat(12, 1)
    for outlines in (polygons(mask), [joined_polygon(mask)]):
        assert (filled([each.ravel().tolist() for each in outlines], (60, 48)) == mask).all()


@given(st.integers(0, 2**32 - 1))
def test_tidied_labels_have_no_specks_but_those_that_were_marked(seed):
    random = np.random.default_rng(seed)
    labels = random.integers(1, 14, (4, 4), np.uint8).repeat(60, 0).repeat(80, 1)
    clean = labels.copy()
    labels[random.integers(240, size=30), random.integers(320, size=30)] = 4
    labels[20, 10:70] = 1 + labels[19, 10] % 13
    marked = np.zeros(labels.shape, bool)
    classes = load_classes("nyu13")
    tidy = tidied(labels, None, marked, classes)
    assert np.bincount(patches(tidy.segments).ravel())[1:].min() > 1000 and np.mean(tidy.labels != clean) < 1e-3
    assert (tidied(clean, None, marked, classes).labels == clean).all()
    marked[20, 30] = True
    assert tidied(labels, None, marked, classes).labels[20, 30] == labels[20, 30]


def test_a_split_by_time_leaves_a_gap(room_run, tmp_path):
    index = exported(tmp_path, room_run.path, "--split", "time", "--val-share", 0.25, kind="yolo")
    assert [each["split"] for each in index["frames"]] == ["train"] * 48 + ["val"] * 16
    assert index["frames"][48]["stem"] == "000056" and "val: images/val" in (tmp_path / "data.yaml").read_text()


def test_frames_with_no_object_can_be_left_out(room_run, tmp_path):
    (tmp_path / "beds.yaml").write_text("base: nyu13\nclasses: {bed: [bed], wall: [wall]}")
    index = exported(tmp_path / "set", room_run.path, "--classes", tmp_path / "beds.yaml", "--drop-empty")
    assert index["left_out"]["with no object"] > 5
    assert all(1 in labels for _, labels in Export(tmp_path / "set").pairs("train"))


@pytest.mark.parametrize(
    "flags", [("coco", "--val-share", 0.3), ("layout", "--min-confidence", 0.5), ("layout", "--classes", "nyu13")]
)
def test_a_flag_that_would_do_nothing_is_refused(room_run, tmp_path, flags):
    status, said = densegt("export", room_run.path, "-o", tmp_path / "set", "--format", *flags)
    assert status == 1 and f"{flags[1]} does nothing" in said and not (tmp_path / "set").exists()


def test_runs_merge_and_split_with_no_recording_on_both_sides(run, room_run, video_folder, tmp_path):
    again = copy_of_run(run, open_recording(video_folder), tmp_path / "again" / run.path.name)
    frames = exported(tmp_path / "set", run.path, again.path, room_run.path, "--split", "recording")["frames"]
    assert len({each["name"] for each in frames}) == 96
    assert {(each["run"], each["split"]) for each in frames} == {(run.path.name, "val"), ("bedroom", "train")}
    (tmp_path / "groups.yaml").write_text(f"all: [bedroom, '{run.path.name}']")
    grouped = "--split", "group", "--groups", tmp_path / "groups.yaml", "--format", "voc", "-o", tmp_path / "no"
    assert "all one group" in densegt("export", run.path, room_run.path, *grouped)[1]


def test_location_joins_two_visits_to_one_room(room_run, room_folder, labeler, tmp_path):
    away = planar_pose(50, 0, 0, 0)
    writer = PlainFolderWriter(tmp_path / "far")
    for frame in open_recording(room_folder).frames(range(4)):
        writer.add(replace(frame, rgb=255 - frame.rgb, pose=away @ frame.pose))
    far = label_recording(open_recording(writer.folder), tmp_path / "far-run", labeler)
    room_run.room.moved(away).save(far.path / "wireframe.json")
    again = copy_of_run(room_run, open_recording(room_folder), tmp_path / "again")
    frames = exported(tmp_path / "set", room_run.path, again.path, far.path, "--split", "location")["frames"]
    sides = {(each["run"], each["split"]) for each in frames}
    assert sides == {("bedroom", "train"), ("again", "train"), ("far-run", "val")}


def test_near_duplicates_are_dropped(run, tmp_path):
    index = exported(tmp_path, run.path, "--drop-duplicates")
    assert 1 <= len(index["frames"]) <= 8 and index["left_out"] == {"near duplicates": 12 - len(index["frames"])}


def test_duplicates_are_sought_across_runs(run, video_folder, tmp_path):
    again = copy_of_run(run, open_recording(video_folder), tmp_path / "again")
    frames = exported(tmp_path / "set", run.path, again.path, "--drop-duplicates")["frames"]
    assert {each["run"] for each in frames} == {run.path.name}


def test_a_frame_dropped_for_its_people_does_not_push_out_the_next(run, tmp_path, monkeypatch):
    monkeypatch.setattr(People, "mask", lambda _, frame, labelled: labelled | (frame.stem == "000000"))
    index = exported(tmp_path, run.path, "--drop-duplicates", "--people", "drop")
    assert index["frames"][0]["stem"] == "000001" and index["left_out"]["with people"] == 1


def test_an_export_goes_on_uncounted_without_the_network(real_people, run, tmp_path, monkeypatch):
    def unavailable(_):
        raise DensegtError("no connection")

    monkeypatch.setattr("densegt_ros.runs.exports.people.Labeler", unavailable)
    assert exported(tmp_path / "keep", run.path)["frames_with_people"] is None
    assert densegt("export", run.path, "--format", "voc", "-o", tmp_path / "blur", "--people", "blur")[0] == 1


def test_a_folder_and_its_own_bag_are_one_recording(run, video_folder, labeler, tmp_path):
    assert densegt("convert", video_folder, "-o", tmp_path / "bag")[0] == 0
    of_bag = label_recording(open_recording(tmp_path / "bag"), tmp_path / "run", labeler)
    flags = "--split", "recording", "--format", "voc", "-o", tmp_path / "set"
    assert "share frames" in densegt("export", run.path, of_bag.path, *flags)[1]


@pytest.mark.parametrize("kind", ["voc", "coco"])
def test_classes_left_out_are_background_and_doubtful_pixels_stay_ignored(run, expected, tmp_path, kind):
    (tmp_path / "walls.yaml").write_text("classes: {wall: [wall, door]}")
    flags = "--classes", tmp_path / "walls.yaml", "--min-confidence", 0.5, "--drop-duplicates"
    index = exported(tmp_path / "set", run.path, *flags, kind=kind)
    options = {"classes": "walls.yaml", "min_confidence": 0.5, "drop_duplicates": True, "people": "keep"}
    assert index["background"] and options.items() <= index["options"].items()
    export = Export(tmp_path / "set")
    doubtful = (run.confidence("000000") < 128) & (expected != 14)
    places = np.select([doubtful, expected == 12, expected == 14], [0, 1, 2], 3)
    assert np.mean(next(export_pairs(export, export.classes, "train"))[1] == places) > 0.99
    if kind == "voc":
        assert np.mean(np.asarray(VOCSegmentation(tmp_path / "set")[0][1]) == np.array([255, 1, 2, 0])[places]) > 0.99


def test_an_export_of_version_1_opens_and_one_with_turns_is_stood_upright(run, expected, tmp_path):
    index = exported(tmp_path, run.path, "--drop-duplicates")
    frame = {key: index["frames"][0][key] for key in ("name", "split", "run", "stem")}
    old = {key: index[key] for key in ("format", "kind", "limits", "left_out")} | {"version": 1, "frames": [frame]}
    for content, turns in ((old, 0), (index | {"frames": [frame | {"turns": 1}]}, 1)):
        (tmp_path / "export.json").write_text(json.dumps(content))
        export = Export(tmp_path)
        assert (next(export_pairs(export, export.classes, "train"))[1] == np.rot90(expected, turns)).all()


def test_a_moved_recording_is_named_with_input(run, video_folder, tmp_path):
    source = copy_of(video_folder, tmp_path / "here")
    copy = copy_of_run(run, open_recording(source), tmp_path / "run")
    moved = source.rename(tmp_path / "there")
    assert "--input" in densegt("export", copy.path, "--format", "voc", "-o", tmp_path / "set")[1]
    assert exported(tmp_path / "set", copy.path, "--input", moved, "--drop-duplicates")["frames"]


def test_people_are_blurred_or_dropped_though_the_run_has_no_such_class(real_people, labeler, tmp_path):
    source, truth = real_people
    person = truth.classes.named("person").id
    writer = PlainFolderWriter(tmp_path / "in")
    stem = next(stem for stem in source.stems if np.mean(truth[stem] == person) > 0.05)
    for frame in (source[stem], source[0]):
        writer.add(frame)
    assert People().mask(source[stem], truth[stem] < 0)[truth[stem] == person].mean() > 0.97
    run = label_recording(open_recording(writer.folder), tmp_path / "run", labeler)
    assert exported(tmp_path / "drop", run.path, "--people", "drop")["left_out"] == {"with people": 1}
    kept = exported(tmp_path / "keep", run.path)
    assert kept["frames_with_people"] == 1 and [each["people"] for each in kept["frames"]] == [False, True]
    assert exported(tmp_path / "blur", run.path, "--people", "blur")["frames_with_people"] == 1
    rgb, labels = list(Export(tmp_path / "blur").pairs("train"))[1]
    detail = [np.abs(cv2.Laplacian(each, cv2.CV_32F))[truth[stem] == person].mean() for each in (rgb, source[stem].rgb)]
    assert detail[0] < 0.25 * detail[1] and labels[truth[stem] == person].mean() < 0.1


def test_unfinished_runs_and_used_folders_are_refused(run, video_folder, tmp_path):
    unfinished = copy_of_run(run, open_recording(video_folder), tmp_path / "run")
    assert "never overwritten" in densegt("export", run.path, "--format", "voc", "-o", unfinished.path)[1]
    with unfinished.changing_record() as record:
        record.complete = False
    assert "not wholly labelled" in densegt("export", unfinished.path, "--format", "voc", "-o", tmp_path / "set")[1]


def test_a_student_learns_an_export_and_labels_with_its_classes(run, video, expected, tmp_path):
    exported(tmp_path / "set", run.path, kind="coco")
    assert densegt("train", "student", tmp_path / "set", "-o", tmp_path / "s.onnx", "--steps", 30, "--batch", 2)[0] == 0
    model = copy_of(tmp_path, tmp_path / "moved") / "s.onnx"
    student = Labeler(Settings(model=str(model)))
    assert student.classes.names[-1] == NAME and np.mean(student.label(video[0]).labels == expected) > 0.6
    assert b"densegt_ros/" not in model.read_bytes()
