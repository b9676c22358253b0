"""The scene on its own, from exact labels."""

import json
from dataclasses import replace

import numpy as np
import pytest
from helpers import refuses, wall_frame
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from densegt_ros import open_recording
from densegt_ros.core.classes import load_classes
from densegt_ros.geometry.polygons import planar_pose
from densegt_ros.geometry.poses import transformed
from densegt_ros.geometry.view import View
from densegt_ros.io.recordings.truth import LabelFolder
from densegt_ros.pipeline.evidence.channels import Channels
from densegt_ros.pipeline.temporal.motion import Landmark
from densegt_ros.pipeline.temporal.tracker import Tracker
from densegt_ros.scene.builder import SceneBuilder, VoxelPlan
from densegt_ros.scene.cubes import CubeSet, PointSet
from densegt_ros.scene.file import DamagedSceneError, load_scene, save_scene
from densegt_ros.scene.keyframe import Keyframe, with_unlabelled
from densegt_ros.scene.recall import Recall
from densegt_ros.scene.trajectory.following import EstimatedPoses, GivenPoses

CLASSES = load_classes("nyu40")
PLAN = VoxelPlan(0.05, Channels(with_unlabelled(CLASSES), CLASSES))


def filled(name):
    return np.full((120, 160), CLASSES.named(name).id, np.uint8)


def grown(views, builder=None):
    """`views` are frames, each with its labels."""
    builder = builder or SceneBuilder(GivenPoses(), PLAN)
    tracker = Tracker(use_poses=False)
    for frame, labels in views:
        builder.follow(frame, tracker.step(Landmark(View.of(frame))))
        builder.add(Keyframe.of_labels(frame, CLASSES, labels))
    return builder


def of_a_wall(*sightings):
    """Each sighting is a depth, and the class of all that is seen there."""
    return grown((wall_frame(depth_m=depth_m, pose=np.eye(4)), filled(name)) for depth_m, name in sightings).scene()


def recalled(scene, pose):
    [block] = scene.blocks.values()
    scores = Recall(block.voxels).seen_from(View.of(wall_frame()), pose)
    return scene.channel_ids[scores.argmax(2)]


@pytest.fixture(scope="module")
def views(room_folder):
    truth = LabelFolder(room_folder)
    return [(frame, truth[frame.stem]) for frame in open_recording(room_folder).frames(range(0, 72, 2))]


@pytest.fixture(scope="module")
def scene(views):
    return grown(views).scene()


@given(st.lists(arrays(np.int64, st.tuples(st.integers(0, 40), st.just(3)), elements=st.integers(-3, 3)), max_size=4))
def test_cubes_are_numbered_in_the_order_that_they_come(batches):
    cubes = CubeSet()
    points = PointSet(1)
    expected = {}
    for batch in batches:
        rows = [expected.setdefault(tuple(cube), len(expected)) for cube in batch.tolist()]
        assert cubes.add(batch).tolist() == rows
        points.add(batch + 0.5)
    assert list(map(tuple, cubes.cubes.tolist())) == list(expected)
    assert np.array_equal(points.points, cubes.cubes + 0.5)


@given(arrays(np.bool_, (4, 4, 4)))
def test_groups_are_the_cubes_that_touch(solid):
    cubes = CubeSet()
    cubes.add(np.argwhere(solid))
    expected = ndimage.label(solid, np.ones((3, 3, 3)))[0][solid] - 1
    assert np.array_equal(cubes.groups(np.zeros(len(cubes), np.int64)), expected)


def test_later_views_outvote_an_earlier_one_and_the_voxels_do_not_grow():
    once = of_a_wall((2, "bed"))
    often = of_a_wall((2, "bed"), *[(2, "sofa")] * 3)
    assert (recalled(often, np.eye(4)) == filled("sofa")).all()
    assert len(often.cloud()) == len(once.cloud())
    assert [each.name for each in often.objects] == ["sofa"]


def test_people_and_things_that_move_away_leave_no_trail():
    assert not len(of_a_wall((1.5, "person")).cloud())
    [block] = of_a_wall((1, "chair"), *[(3, "wall")] * 3).blocks.values()
    assert np.mean(block.voxels.points[:, 2] > 2.9) > 0.99


def test_voxels_far_from_the_origin_are_as_sharp():
    pose = planar_pose(4.1e5, 5.6e6, 0, 0)
    halves = np.hstack([filled("bed")[:, :80], filled("sofa")[:, 80:]])
    scene = grown([(wall_frame(pose=pose), halves)]).scene()
    assert np.mean(recalled(scene, pose) == halves) > 0.99


def test_reading_a_scene_while_it_grows_changes_nothing(views, scene):
    builder = grown(views[:12])
    early = builder.scene()
    points = early.cloud().as_ply()
    late = grown(views[12:], builder).scene()
    assert early.room and len(early.trajectory.poses) == 12 and early.cloud().as_ply() == points
    assert late.cloud().as_ply() == scene.cloud().as_ply() and late.objects == scene.objects


def test_all_of_a_scene_follows_a_loop_closure(views, scene):
    jump = planar_pose(0.4, -0.3, 0, 0.1)
    closed = []
    for place, (frame, labels) in enumerate(views):
        pose = jump @ frame.pose if place >= 20 else frame.pose
        closed.append((replace(frame, pose=pose, odometry=frame.pose), labels))
    moved = grown(closed).scene()
    first = views[0][0]
    assert moved.trajectory.poses[first.stem] == pytest.approx(jump @ first.pose)
    assert moved.room.corners == pytest.approx(transformed(jump, scene.room.corners), abs=0.01)
    assert moved.cloud().positions.mean(0) == pytest.approx(
        transformed(jump, scene.cloud().positions.mean(0)), abs=0.01
    )
    [bed] = [each for each in moved.objects if each.id == scene.objects[0].id]
    assert bed.centre == pytest.approx(transformed(jump, np.array(scene.objects[0].centre)), abs=0.01)


def test_estimated_poses_follow_the_true_ones_and_a_cut_begins_another_world(video, views):
    frames = [*video, *(replace(frame, stem=f"later {frame.stem}") for frame in [views[20][0], *video[:3]])]
    unposed = [(replace(frame, pose=None), filled("bed")) for frame in frames]
    scene = grown(unposed, SceneBuilder(EstimatedPoses(), PLAN)).scene()
    trajectory = scene.trajectory
    assert list(trajectory.poses) == [frame.stem for frame in video]
    assert trajectory.poses[video[-1].stem] == pytest.approx(np.linalg.inv(video[0].pose) @ video[-1].pose, abs=0.03)
    assert len(scene.blocks) == 2 and trajectory.in_world_of(video[0].stem, frames[-1].stem) is None


def test_a_saved_scene_is_the_same(scene, tmp_path):
    save_scene(scene, {"by": "a test"}, tmp_path / "scene.npz")
    loaded, made_from = load_scene(tmp_path / "scene.npz")
    assert made_from == {"by": "a test"}
    assert loaded.room.as_json() == scene.room.as_json()
    assert loaded.objects == scene.objects and loaded.cloud().as_ply() == scene.cloud().as_ply()
    for stem, scan in scene.trajectory.scans.items():
        assert loaded.trajectory.scans[stem].camera == scan.camera
        assert np.array_equal(loaded.trajectory.poses[stem], scene.trajectory.poses[stem])


def test_a_scene_that_is_cut_short_or_of_a_later_release_is_refused(scene, tmp_path):
    file = tmp_path / "scene.npz"
    save_scene(scene, {}, file)
    content = file.read_bytes()
    for length in (0, 3, len(content) // 2):
        file.write_bytes(content[:length])
        with pytest.raises(DamagedSceneError):
            load_scene(file)
    np.savez(file, index=np.frombuffer(json.dumps({"version": 3}).encode(), np.uint8))
    with refuses("upgrade"):
        load_scene(file)
