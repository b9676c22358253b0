import json
import shutil

import cv2
import numpy as np
import pytest
from helpers import contents, copy_of, copy_of_run, densegt, refuses, saved

from densegt_ros import Labeler, Settings, open_recording, open_run
from densegt_ros.annotate.review import Review, worst_first
from densegt_ros.geometry.polygons import planar_pose
from densegt_ros.io.bags.bag import Bag
from densegt_ros.io.recordings.truth import LabelFolder
from densegt_ros.jobs.label import label_recording
from densegt_ros.rig.rig import Rig
from densegt_ros.runs.corrections.applying import Corrected
from densegt_ros.runs.corrections.file import Corrections
from densegt_ros.runs.corrections.viewpoints import Viewpoints
from densegt_ros.runs.run_folder import RunFolder

NAME = '<dock> "A"/../b'


def bed_in(folder, stem):
    truth = LabelFolder(folder)
    return truth[stem] == truth.classes.named("bed").id


def deepest_in(mask):
    return cv2.minMaxLoc(cv2.distanceTransform(np.pad(mask.view(np.uint8), 1), cv2.DIST_L2, 3)[1:-1, 1:-1])[3]


def outline_of(mask):
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return max(contours, key=len)[:, 0].tolist()


def mark_the_bed(run, recording, name=NAME, outline=False):
    frame = max(recording.sample(12), key=lambda each: bed_in(recording.path, each.stem).sum())
    bed = bed_in(recording.path, frame.stem).view(np.uint8)
    review = Review(run, recording)
    points = outline_of(bed) if outline else [deepest_in(bed)]
    return review, review.correct(frame, points, name, review.describe()["revision"])


def bed_iou(labels_of, number, recording, step=1):
    frames = recording.frames(range(0, len(recording), step))
    pairs = [(labels_of(frame).labels == number, bed_in(recording.path, frame.stem)) for frame in frames]
    return sum((a & b).sum() for a, b in pairs) / sum((a | b).sum() for a, b in pairs)


@pytest.fixture
def recording(room_folder):
    return open_recording(room_folder)


@pytest.fixture
def run(room_run, recording, tmp_path):
    return copy_of_run(room_run, recording, tmp_path / "run")


@pytest.mark.parametrize("outline", [False, True])
def test_one_mark_fixes_the_object_in_every_frame_and_leaves_the_stored_labels(run, recording, outline):
    before = contents(run.path)
    mark_the_bed(run, recording, outline=outline)
    corrected = Corrected.of(run, recording)
    assert corrected.classes.named(NAME).id == 14 and bed_iou(corrected, 14, recording) > 0.7
    assert contents(run.path) == before


def test_a_mark_reaches_the_points_and_objects(run, recording):
    before = open_run(run.path).points
    mark_the_bed(run, recording)
    after = open_run(run.path)
    marked = after.points.labels == after.classes.named(NAME).id
    was_bed = before.labels == run.classes.named("bed").id
    assert (marked & was_bed).sum() > 0.7 * (marked | was_bed).sum()
    [found] = [each for each in after.objects if each.name == NAME]
    assert found.centre == pytest.approx(before.positions[was_bed].mean(0), abs=0.2)


def test_a_mark_holds_across_a_loop_closure(room_folder, labeler, tmp_path):
    frames = list(open_recording(room_folder))
    middle = max(range(2, 70), key=lambda index: bed_in(room_folder, frames[index].stem).sum())
    frames = frames[middle - 2 : middle + 2]
    jump = planar_pose(1.5, -1, 0, 0)
    # The camera pauses, so that depth can tell the jump from its own motion.
    frames = [frames[0], frames[0], *(each.with_poses(lambda pose: jump @ pose) for each in [frames[0], *frames])]
    recording = open_recording(saved(tmp_path / "in", frames), rig=Rig())
    run = label_recording(recording, tmp_path / "run", labeler)
    bed = bed_in(room_folder, frames[0].stem)
    review = Review(run, recording)
    review.correct(recording[0], outline_of(bed), NAME, review.describe()["revision"])
    before, after = (open_run(run.path)[index].labels == 14 for index in (0, 2))
    assert (before & after).sum() > 0.9 * (before | after).sum() > 0


def test_without_poses_a_mark_follows_the_flow_and_then_the_scene(room_folder, labeler, tmp_path):
    (copy_of(room_folder, tmp_path / "in") / "poses.txt").unlink()
    recording = open_recording(tmp_path / "in")
    run = label_recording(recording, tmp_path / "run", labeler)
    mark_the_bed(run, recording)
    [correction] = Corrections.load(run.path).made
    followed = [recording[stem] for stem in correction.followed]
    Corrections([correction.model_copy(update={"followed": {}})]).save(run.path)
    by_scene_alone = Corrected.of(run, recording)
    for file in recording.path.glob(f"*/{correction.stem}.*"):
        file.unlink()
    without_the_marked_frame = Corrected.of(run, run.open_input())
    by_flow = Corrected(run, Corrections([correction]), Viewpoints())
    for corrected in (by_flow, by_scene_alone, without_the_marked_frame):
        right = [bed_in(room_folder, frame.stem)[corrected(frame).labels == 14] for frame in followed]
        assert sum(map(np.any, right)) >= 5 and np.concatenate(right).mean() > 0.8


def test_undo_redo_and_a_stale_page(run, recording):
    review, status = mark_the_bed(run, recording, " SOFA ")
    assert status["made"][0][0] == "sofa" and len(status["classes"]) == 13
    undone = review.undo(status["revision"])
    assert not undone["made"] and not Corrected.of(run, recording).corrections.made
    with refuses("another window"):
        review.redo(status["revision"])
    assert review.redo(undone["revision"]) == status


def test_corrections_survive_labelling_again_with_other_settings_and_reach_the_bag(run, recording):
    mark_the_bed(run, recording)
    shutil.rmtree(run.path / "labels")
    label_recording(recording, run.path, Labeler(Settings(classes="nyu40", map_weight=3)), bag=True)
    corrected = Corrected.of(RunFolder(run.path), recording)
    assert bed_iou(corrected, 41, recording) > 0.7
    last = {}
    for record in Bag(list(run.path.glob("bag/*.mcap"))).records():
        if record.topic.name.startswith("/densegt/label"):
            last.setdefault(record.topic.name, []).append(record.topic.decode(record.data))
    assert last["/densegt/label_info"][0].class_map[-1].class_name == NAME
    assert (np.asarray(last["/densegt/labels"][0].data) == corrected(recording[0]).labels.ravel()).all()


def test_training_with_no_marks_says_how_to_make_them(run, tmp_path):
    assert "densegt annotate" in densegt("train", "classes", run.path, "-o", tmp_path / "m.safetensors")[1]


def test_a_damaged_file_is_named_and_kept(run):
    text = json.dumps({"format": "densegt corrections", "version": 1, "made": [{"name": "x"}]})
    (run.path / "corrections.json").write_text(text)
    with refuses("corrections.json", "damaged"):
        Corrections.load(run.path)


def test_frames_are_listed_worst_first_and_one_bad_stretch_does_not_fill_the_list():
    stems = list(map(str, range(6000)))
    listed = worst_first(stems, {stem: 0.1 if 100 <= int(stem) < 200 else 0.9 for stem in stems})
    assert listed[0] == (100, 0.1) and listed[1][1] == 0.9
