import json

import numpy as np
import pytest
from helpers import copy_of, densegt
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from densegt_ros.core.classes import load_classes
from densegt_ros.runs.scoring.objects import ObjectScore, Partition
from densegt_ros.runs.scoring.tracks import TrackScore

CLASSES = load_classes("nyu40")
BY_LETTER = {".": 0, "w": CLASSES.named("wall").id, "c": CLASSES.named("chair").id, "t": CLASSES.named("table").id}


def strip(letters, ids=None):
    """A frame of blocks in a row, ten pixels each."""
    labels = np.uint8([[BY_LETTER[each] for each in letters]]).repeat(10, 0).repeat(10, 1)
    objects = None if ids is None else np.int32([list(map(int, ids))]).repeat(10, 0).repeat(10, 1)
    return Partition.of(labels, objects, CLASSES)


def scores(true, found):
    score = ObjectScore(CLASSES)
    score.add(true, found)
    return score.summary()


@pytest.mark.parametrize(
    ("true", "found", "quality", "objects"),
    [
        (["wwcccc"], ["wwcccc"], 100, 100),
        (["wwcccc"], ["wwwccc"], (200 / 3 + 75) / 2, 75),
        (["wwcccc"], ["wwtttt"], 50, 100),
        (["wwcccc", "001122"], ["wwcccc"], 50, 0),
        (["ccwccw"], ["ccwwww"], (0 + 200 / 3) / 2, 200 / 3),
        (["cc...."], ["cccc.t"], 100, 100),
    ],
    ids=["same", "smaller", "other class", "twins joined", "one missed", "on the void"],
)
def test_panoptic_quality(true, found, quality, objects):
    figures = scores(strip(*true), strip(*found))
    assert figures["panoptic_quality"] == pytest.approx(quality)
    assert figures["objects"] == pytest.approx(objects)


def test_an_outline_counts_within_three_pixels():
    labels = np.full((40, 40), BY_LETTER["w"], np.uint8)
    labels[:, 20:] = BY_LETTER["c"]
    true = Partition.of(labels, None, CLASSES)
    shifted = (Partition.of(labels[:, np.minimum(np.arange(40) + by, 39)], None, CLASSES) for by in (3, 4))
    assert [scores(true, each)["outlines"] for each in shifted] == [100, 0]


@given(arrays(np.uint8, (4, 5), elements=st.integers(1, 6)))
def test_the_truth_scores_in_full(blocks):
    true = Partition.of(blocks.repeat(8, 0).repeat(8, 1), None, CLASSES)
    assert scores(true, true)["panoptic_quality"] == pytest.approx(100)


def test_an_id_is_chosen_where_its_object_is_largest_and_scored_in_every_frame():
    score = TrackScore()
    score.add(strip("ccww", "1100"), strip("ccww", "8800"))
    score.add(strip("cccw", "1110"), strip("cccw", "7770"))
    score.add(strip("wwww", "0000"), strip("cwww", "7000"))
    assert score.ious() == {1: pytest.approx(50)}


def test_evaluate_scores_objects_by_instances_or_by_finer_labels(room_run, room_folder, tmp_path):
    run = copy_of(room_run.path, tmp_path / "run")
    status, said = densegt("evaluate", run, room_folder)
    by_instances = json.loads((run / "evaluation.json").read_text())["pooled"]
    assert status == 0 and "Panoptic quality" in said
    assert min(by_instances[each] for each in ("panoptic_quality", "objects", "outlines", "track_iou")) > 30
    densegt("evaluate", run, room_folder, "--fine", room_folder / "labels")
    by_patches = json.loads((run / "evaluation.json").read_text())["pooled"]
    assert by_patches["track_iou"] is None and by_patches["objects"] != by_instances["objects"]
    assert "not a folder of id images" in densegt("evaluate", run, room_folder, "--fine", tmp_path / "none")[1]
