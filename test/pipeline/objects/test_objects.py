from dataclasses import replace

import numpy as np
import pytest
from helpers import texture, wall_frame
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from densegt_ros import Labeler, Settings
from densegt_ros.core.classes import load_classes
from densegt_ros.core.frame import MOST_OBJECTS
from densegt_ros.geometry.polygons import planar_pose
from densegt_ros.geometry.regions import patches
from densegt_ros.geometry.view import View
from densegt_ros.pipeline.evidence.channels import Channels
from densegt_ros.pipeline.objects.along_labels import objects_along
from densegt_ros.pipeline.objects.carried import Carried
from densegt_ros.pipeline.objects.drawing import objects_drawn
from densegt_ros.pipeline.objects.grouping import parts_by_outlines
from densegt_ros.pipeline.objects.segments import Segments
from densegt_ros.pipeline.objects.tracks import Tracks
from densegt_ros.pipeline.temporal.motion import Landmark, Match

CLASSES = load_classes("nyu40")
WALL, CHAIR, TABLE, PERSON = (CLASSES.named(name).id for name in ("wall", "chair", "table", "person"))
VIEW = View.of(wall_frame())
STILL = Match.identity(Landmark(VIEW))


def segments(*things):
    """Each thing is a class and the columns that it takes, in front of a wall."""
    parts = np.zeros((120, 160), np.int32)
    probabilities = np.zeros((120, 160, 40), np.float32)
    probabilities[..., WALL - 1] = 1
    for number, (class_id, left, right) in enumerate(things, 1):
        parts[40:80, left:right] = number
        probabilities[40:80, left:right] = np.eye(40)[class_id - 1]
    return Segments.of(parts, probabilities, CLASSES)


def tracks(first_id=1, wraps=False):
    return Tracks(Channels(CLASSES, CLASSES), first_id, wraps)


def ids(named):
    return [each.id for each in named.objects[1:]]


@given(arrays(np.uint8, (3, 4), elements=st.integers(0, 3)))
def test_parts_are_the_patches_of_one_embedding(blocks):
    true = blocks.repeat(10, 0).repeat(10, 1)
    is_border = (np.abs(np.gradient(true.astype(float))) > 0).any(0)
    outlines = np.dstack([np.where(is_border, 4, -4), 5 * np.eye(4)[true]]).astype(np.float32)
    parts = parts_by_outlines(np.ones((30, 40, 1), np.float32), outlines)
    middles = np.s_[5::10, 5::10]
    pairs = set(zip(parts[middles].ravel(), patches(true + 1)[middles].ravel(), strict=True))
    assert len({true_part for _, true_part in pairs}) == len(pairs)
    assert all(len(set(true[middles][parts[middles] == each])) == 1 for each in set(parts[middles].ravel()))


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([(CHAIR, 10, 40), (CHAIR, 40, 70)], [(CHAIR, 42, 70), (CHAIR, 10, 42)], [2, 1]),
        ([(CHAIR, 10, 40)], [(CHAIR, 100, 130)], [2]),
        ([(TABLE, 10, 110)], [(TABLE, 10, 60), (CHAIR, 60, 80), (TABLE, 80, 110)], [1, 2, 1]),
        ([(CHAIR, 10, 70)], [(CHAIR, 10, 45), (CHAIR, 45, 70)], [1, 2]),
        ([(PERSON, 10, 25), (PERSON, 100, 115)], [(PERSON, 75, 90), (PERSON, 30, 45)], [2, 1]),
    ],
    ids=["twins", "another", "parted by a chair", "found to be twins", "people walk"],
)
def test_ids_from_one_keyframe_to_the_next(before, after, expected):
    followed = tracks()
    followed.named(segments(*before), VIEW, None, None)
    assert ids(followed.named(segments(*after), VIEW, None, STILL)) == expected


@pytest.mark.parametrize(
    ("pose", "class_id", "expected"),
    [(np.eye(4), CHAIR, 1), (np.eye(4), TABLE, 2), (planar_pose(2, 0, 0, 0), CHAIR, 2), (None, CHAIR, 2)],
    ids=["same place", "other class", "other place", "no pose"],
)
def test_an_object_that_returns_is_known_by_its_place(pose, class_id, expected):
    followed = tracks()
    followed.named(segments((CHAIR, 10, 40)), VIEW, np.eye(4), None)
    followed.named(segments(), VIEW, planar_pose(0, 0, 0, 2), None)
    assert ids(followed.named(segments((class_id, 10, 40)), VIEW, pose, None)) == [expected]


def test_ids_begin_again_live_and_end_offline():
    two = segments((CHAIR, 10, 40), (TABLE, 60, 90))
    assert ids(tracks(MOST_OBJECTS, wraps=True).named(two, VIEW, None, None)) == [MOST_OBJECTS, 1]
    offline = tracks(MOST_OBJECTS)
    source = Carried(STILL, offline.named(two, VIEW, None, None))
    labels, instances = objects_drawn(np.full((240, 320), WALL, np.uint8), VIEW.frame.rgb, [source], CLASSES)
    assert set(np.unique(instances.mask)) == {0, MOST_OBJECTS} and TABLE in labels
    assert "60,000 objects" in offline.problems[0]


@given(arrays(np.uint8, (5, 7), elements=st.sampled_from([0, WALL, CHAIR, TABLE])))
def test_an_object_takes_only_pixels_of_its_own_label(blocks):
    labels = blocks.repeat(48, 0).repeat(46, 1)[:, :320].copy()
    named = tracks().named(segments((CHAIR, 10, 60), (CHAIR, 60, 90), (TABLE, 100, 150)), VIEW, None, None)
    instances = objects_along(labels, VIEW, [Carried(STILL, named)], CLASSES)
    assert {each.id for each in instances.objects} == set(np.unique(instances.mask)) - {0}
    for each in instances.objects:
        assert set(labels[instances.mask == each.id]) == {each.class_id} <= {CHAIR, TABLE}


def test_a_drawn_outline_follows_the_image_where_the_motion_is_a_little_out():
    def picture(left):
        rgb = np.full((240, 320, 3), 220, np.uint8)
        rgb[80:160, left : left + 60] = 40
        return rgb

    view = View.of(wall_frame(picture(20)))
    named = tracks().named(segments((CHAIR, 10, 40)), view, None, None)
    source = Carried(Match.identity(Landmark(view)), named)
    _, instances = objects_drawn(np.full((240, 320), WALL, np.uint8), picture(23), [source], CLASSES)
    columns = np.flatnonzero(instances.mask[120])
    assert abs(columns[0] - 23) <= 1 and abs(columns[-1] - 82) <= 1


@pytest.mark.parametrize("settings", [{}, {"keyframe_change": 0}], ids=["keyframes", "every frame"])
@pytest.mark.parametrize("live", [False, True])
def test_ids_last_while_an_object_is_in_view(video, settings, live):
    labeler = Labeler(Settings(**settings), live=live)
    first, *_, last = (labeler.label(replace(frame, pose=None)).instances for frame in video[:5])
    largest = np.bincount(first.mask.ravel())[1:].argmax() + 1
    assert 0.7 < np.mean(last.mask == largest) / np.mean(first.mask == largest) < 1.4


def test_objects_can_be_left_out(labeler, video):
    without = Labeler(Settings(objects="none")).label(video[0])
    assert without.instances is None and np.mean(without.labels == labeler.label(video[0]).labels) > 0.9


def test_a_cut_gives_new_ids(labeler, video):
    first = labeler.label(replace(video[0], pose=None)).instances
    labeler.label(wall_frame(texture(1)))
    again = labeler.label(replace(video[0], pose=None)).instances
    assert min(each.id for each in again.objects) > max(each.id for each in first.objects)
