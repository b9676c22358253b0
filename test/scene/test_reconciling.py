import numpy as np
import pytest
from helpers import wall_frame

from densegt_ros.core.classes import load_classes
from densegt_ros.core.frame import Instance
from densegt_ros.geometry.view import View
from densegt_ros.pipeline.evidence.channels import Channels
from densegt_ros.pipeline.objects.segments import Segments
from densegt_ros.pipeline.objects.tracks import Named
from densegt_ros.pipeline.temporal.motion import Landmark, Match
from densegt_ros.scene.objects.reconciling import reconciled
from densegt_ros.scene.objects.sightings import SURFACES

CLASSES = load_classes("nyu40")
CHANNELS = Channels(CLASSES, CLASSES)
DOOR = Instance(7, CLASSES.named("door").id, "door", 1.0)
RGB = np.full((240, 320, 3), 200, np.uint8)
RGB[:, :120] = 60
STILL = Match.identity(Landmark(View.of(wall_frame(RGB))))


def with_door(width_px, match=STILL):
    numbers = np.zeros((240, 320), np.uint16)
    numbers[:, :width_px] = 1
    votes = np.zeros((2, 40), np.float32)
    return Named(Segments(numbers, votes), (SURFACES, DOOR), votes, match)


def door_after(earlier, now, door_share):
    recalled = np.zeros((120, 160, len(CHANNELS)), np.float32)
    recalled[..., CHANNELS.channel_of("door")] = door_share
    recalled[..., CHANNELS.channel_of("wall")] = 1 - door_share
    named = reconciled(now, earlier, recalled, RGB, CHANNELS)
    return np.array([each.id for each in named.objects])[named.segments.numbers] == DOOR.id


@pytest.mark.parametrize(
    ("earlier_px", "now_px", "door_share", "expected_px"),
    [(120, 0, 0.5, 120), (120, 0, 0.1, 0), (0, 120, 0.5, 0), (0, 120, 0.9, 120), (116, 120, 0.1, 120)],
    ids=["lost on a toss-up", "rightly lost", "found on a toss-up", "rightly found", "an outline that moved"],
)
def test_a_region_changes_class_only_if_the_scene_agrees(earlier_px, now_px, door_share, expected_px):
    door = door_after(with_door(earlier_px), with_door(now_px), door_share)
    assert np.abs(door.sum(1) - expected_px).max() <= 1


def test_what_has_changed_in_the_picture_is_left_as_it_is_found():
    changed = Match(STILL.landmark, View.of(wall_frame(RGB, depth_m=1.0)), STILL.shift)
    assert door_after(with_door(0), with_door(120, changed), 0.1)[:, :120].all()


def test_a_small_thing_is_never_overruled():
    small = with_door(120)
    small.segments.numbers[20:] = 0
    assert door_after(with_door(0), small, 0.1)[:20, :120].all()
