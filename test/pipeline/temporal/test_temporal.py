import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest
from helpers import texture, wall_frame
from hypothesis import given, settings
from hypothesis import strategies as st

from densegt_ros.geometry.view import View
from densegt_ros.pipeline.evidence.sources import Evidence
from densegt_ros.pipeline.temporal.carrying import Visit
from densegt_ros.pipeline.temporal.keyframes import Keyframes
from densegt_ros.pipeline.temporal.lookahead import MOST_WAITING, Lookahead
from densegt_ros.pipeline.temporal.motion import Landmark, inverted
from densegt_ros.pipeline.temporal.recent import RecentFrames
from densegt_ros.pipeline.temporal.tracker import Tracker
from densegt_ros.util.timing import Stopwatch

WIDE = texture(1, (960, 240))


def panned(pixels, posed=False):
    pose = np.eye(4)
    pose[0, 3] = pixels * 2 / 260
    return wall_frame(WIDE[:, pixels : pixels + 320].copy(), pose=pose if posed else None)


def steps(frames):
    tracker = Tracker(use_poses=True)
    for frame in frames:
        here = Landmark(View.of(frame))
        yield here, tracker.step(here), tracker


@pytest.mark.parametrize("method", ["flow", "pose"])
def test_a_pan_is_followed(method):
    *_, (_, step, tracker) = steps([panned(0, method == "pose"), panned(6, method == "pose")])
    assert np.median(step.shift[..., 0]) == pytest.approx(3, abs=0.2)
    assert tracker.steps[method] == 1


def test_wrong_poses_are_reported_and_flow_is_used():
    frames = [replace(panned(4 * k), pose=panned(60 * k % 400, posed=True).pose) for k in range(6)]
    *_, (_, step, tracker) = steps(frames)
    assert np.median(step.shift[..., 0]) == pytest.approx(2, abs=0.2)
    assert "poses disagree" in tracker.problems[0]


def test_a_pose_that_is_a_frame_late_gives_way_to_flow_and_is_no_cut():
    fine = cv2.resize(np.random.default_rng(0).integers(118, 138, (60, 90, 3), np.uint8), (360, 240))
    frames = [replace(panned(0, posed=True), rgb=fine[:, left : left + 320].copy()) for left in (0, 6)]
    *_, (_, step, tracker) = steps(frames)
    assert np.median(step.shift[..., 0]) == pytest.approx(3, abs=0.3) and not tracker.steps["cut"]


def test_a_shift_and_its_inverse_cancel():
    rows, columns = np.indices((120, 160), np.float32)
    zoom = np.dstack([0.1 * (columns - 80), 0.1 * (rows - 60), np.full_like(rows, 0.1)])
    assert inverted(zoom)[20, 25] == pytest.approx([5, 40 / 11, -0.1], abs=0.05)


@pytest.mark.parametrize("after", [wall_frame(texture(9)), replace(panned(0), depth_m=np.ones((240, 320), np.float32))])
def test_other_colour_or_other_depth_is_a_cut(after):
    assert list(steps([panned(0), after]))[1][1] is None


@pytest.mark.parametrize("posed", [False, True])
@pytest.mark.parametrize("change", ["colour", "depth"])
def test_nothing_is_carried_onto_something_that_comes_into_view(posed, change):
    after = panned(2, posed)
    if change == "colour":
        after.rgb[80:160, 100:160] = (255, 0, 255)
    else:
        after.depth_m[80:160, 100:160] = 1.5
    same = list(steps([panned(0, posed), after]))[1][1].same
    assert same[43:77, 53:77].mean() < 0.05
    assert same[:, 100:150].mean() > 0.95


def test_the_second_unary_is_the_mean_of_three_frames_each_moved_here():
    recent = RecentFrames(3)
    for index, (here, step, _) in enumerate(steps(panned(4 * k) for k in range(5))):
        unary = np.zeros((120, 160, 8), np.float32)
        unary[:, 80 - 2 * index : 100 - 2 * index, index] = 1
        mean = recent.mean_then_add(here.view, step, unary)
    assert mean[60, 74:90].mean(0) == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3, 0, 0, 0, 0], abs=0.02)
    assert mean[60, :69].max() < 0.05


def evidence(channel):
    return Evidence(np.tile(np.eye(8, dtype=np.float32)[channel], (120, 160, 1)))


def asked(observe, view, focus, _):
    return observe(view, focus)


def visits(frames, observe=lambda view, focus: evidence(0)):
    for here, step, _ in steps(frames):
        yield Visit(here, step, here.view, partial(asked, observe, here.view))


def forwards(live=False):
    return Keyframes(np.zeros(8, np.float32), 0.15, live, ThreadPoolExecutor(1))


def keyframes_of(frames):
    keyframes = forwards()
    return [keyframes.evidence(visit)[1] for visit in visits(frames)]


def test_keyframes_follow_how_much_is_new():
    assert keyframes_of([panned(0)] * 20) == [True] + [False] * 19
    assert np.flatnonzero(keyframes_of(panned(10 * k) for k in range(12))).tolist() == [0, 5, 10]
    assert all(keyframes_of(wall_frame(texture(k)) for k in range(4)))


def test_live_frames_go_on_while_the_network_works_and_then_get_its_answer(monkeypatch):
    monkeypatch.setattr("densegt_ros.pipeline.temporal.keyframes.IDLE_S", float("inf"))
    keyframes = forwards(live=True)
    release = threading.Event()
    seen = []

    def slow(*_):
        assert release.wait(30)
        return evidence(1)

    for index, (here, step, _) in enumerate(steps(panned(10 * k) for k in range(9))):
        if index == 8:
            release.set()
            keyframes._pending.evidence.result()
        found, _ = keyframes.evidence(Visit(here, step, here.view, slow if index else lambda *_: evidence(0)))
        seen.append(int(found.scores[60, 40].argmax()))
    assert seen == [0] * 8 + [1]


def by_colour(view, focus=None):
    """Channel 1 where the picture is pure magenta, and 0 elsewhere."""
    is_magenta = (view.rgb == (255, 0, 255)).all(2)
    return Evidence(np.eye(8, dtype=np.float32)[is_magenta.astype(int)])


def looked_ahead(frames):
    """Each frame's scores, and the keyframes' numbers."""
    lookahead = Lookahead(np.zeros(8, np.float32), 0.1, False, Stopwatch())
    scores = []
    keyframes = []
    for span in lookahead.spans(visits(frames, by_colour)):
        scores += [found.scores for _, found in lookahead.emptied(span)]
        if span.evidence:
            keyframes.append(len(scores) - 1)
    return scores, keyframes


def test_looking_ahead_leaves_no_strip_unseen_with_half_the_keyframes():
    frames = [panned(4 * k) for k in range(60)]
    scores, keyframes = looked_ahead(frames)
    assert len(keyframes) <= 4 < sum(keyframes_of(frames))
    assert all(np.mean(each.sum(2) > 0.99) > 0.97 for each in scores[: keyframes[-1]])


@settings(max_examples=15)
@given(st.lists(st.sampled_from([0, 2, 12, 40, "cut"]), max_size=14))
def test_looking_ahead_gives_every_frame_once_and_leaves_none_poorly_covered(moves):
    frames = [panned(0)]
    left = 0
    for number, move in enumerate(moves):
        left += 0 if move == "cut" else move
        frames.append(wall_frame(texture(10 + number)) if move == "cut" else panned(left))
    scores, _ = looked_ahead(frames)
    assert len(scores) == len(frames) and all(np.mean(each.sum(2) > 0.99) > 0.85 for each in scores)


def test_a_still_view_does_not_hold_frames_for_ever():
    assert looked_ahead([panned(0)] * (MOST_WAITING + 5))[1] == [0, MOST_WAITING]


def with_newcomer(before, after):
    """A still view, and then a thing that covers half a per cent of it."""
    entered = panned(0)
    entered.rgb[100:120, 140:160] = (255, 0, 255)
    return [panned(0)] * before + [entered] * after


@pytest.mark.parametrize("stays", [3, 40])
def test_an_object_that_enters_a_still_view_is_labelled_from_its_first_frame(stays):
    scores, _ = looked_ahead(with_newcomer(5, stays))
    assert [int(each[55, 75].argmax()) for each in scores] == [0] * 5 + [1] * stays


def test_live_an_object_that_enters_a_still_view_gets_a_look_of_its_own_at_once(monkeypatch):
    monkeypatch.setattr("densegt_ros.pipeline.temporal.keyframes.IDLE_S", float("inf"))
    keyframes = forwards(live=True)
    looks = []

    def observe(view, focus):
        looks.append(focus)
        return by_colour(view)

    seen = []
    for visit in visits(with_newcomer(5, 6), observe):
        seen.append(int(keyframes.evidence(visit)[0].scores[55, 75].argmax()))
        if keyframes._pending:
            keyframes._pending.evidence.result()
    first, focus, afterwards = looks
    assert first is afterwards is None
    assert seen == [0] * 7 + [1] * 4 and focus[55, 75] and focus.mean() < 0.01


def test_a_passer_by_is_labelled_while_the_camera_moves():
    frames = [panned(2 * k, posed=True) for k in range(24)]
    for frame in frames[10:14]:
        frame.rgb[80:160, 120:190] = (255, 0, 255)
    scores, _ = looked_ahead(frames)
    assert [int(each[60, 78].argmax()) for each in scores] == [0] * 10 + [1] * 4 + [0] * 10
