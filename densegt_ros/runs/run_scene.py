"""A run's scene: the one that it has stored, or else one that is built from its frames and labels, and stored."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from enum import IntEnum
from functools import cache
from hashlib import sha256

from densegt_ros.core.frame import MASK_IDS, Frame
from densegt_ros.geometry.view import View
from densegt_ros.io.recordings import Recording
from densegt_ros.pipeline.evidence.channels import Channels
from densegt_ros.pipeline.labeler import Labeler
from densegt_ros.pipeline.temporal.motion import Landmark, Match
from densegt_ros.pipeline.temporal.tracker import Tracker
from densegt_ros.runs.run_folder import SCENE, RunFolder
from densegt_ros.scene.builder import SceneBuilder, VoxelPlan
from densegt_ros.scene.file import DamagedSceneError, load_scene, save_scene
from densegt_ros.scene.keyframe import Keyframe, with_unlabelled
from densegt_ros.scene.scene import Scene
from densegt_ros.scene.trajectory.following import EstimatedPoses, GivenPoses
from densegt_ros.settings import Settings
from densegt_ros.util.prefetch import prefetch
from densegt_ros.util.progress import track


class Labels(IntEnum):
    """What a scene's classes come from. Each serves wherever those before it would."""

    NONE = 0
    STAND_IN = 1
    OWN = 2


def scene_of(run: RunFolder, recording: Recording, with_room: bool = True) -> Scene:
    """Of a run that is not wholly labelled, it has no voxels; and unless `with_room`, only its trajectory."""
    if run.is_labelled and run.record.complete:
        labels = Labels.OWN
    elif with_room:
        labels = Labels.STAND_IN
    else:
        labels = Labels.NONE
    scene = _stored(run, recording, labels)
    if scene is None:
        scene = _built(run, recording, labels)
        # A run that cannot be written to can still be read.
        with suppress(OSError):
            store_scene(run, recording, scene, labels)
    return scene


def store_scene(run: RunFolder, recording: Recording, scene: Scene, labels: Labels = Labels.OWN) -> None:
    # Open3D did not load, and may do next time.
    if scene.trajectory.is_estimated and scene.trajectory.problems:
        return
    save_scene(scene, {"input": _digest(run, recording), "labels": labels}, run.path / SCENE)


def uses_given_poses(run: RunFolder, recording: Recording) -> bool:
    """Not so if there are none, or if labelling found that the images contradict them."""
    if not recording.has_poses:
        return False
    return bool(recording.options.trust_poses) or not run.record.rejects_poses


def _stored(run: RunFolder, recording: Recording, labels: Labels) -> Scene | None:
    try:
        scene, made_from = load_scene(run.path / SCENE)
    except (FileNotFoundError, DamagedSceneError):
        return None
    if made_from["labels"] < labels or made_from["input"] != _digest(run, recording):
        return None
    # A run may have been labelled with `use_poses` off, but its room belongs in its poses' world.
    if scene.trajectory.is_estimated and uses_given_poses(run, recording):
        return None
    return scene


def _digest(run: RunFolder, recording: Recording) -> str:
    """Follows the content of the frames, so that a run and its recording may be copied."""
    frames = {stem: each._replace(stamp=None) for stem, each in run.against(recording).changes.now.items()}
    options = recording.options
    mends = recording.rig.model_dump(exclude={"problems"})
    causes = [run.record.generation, frames, mends, options.up, options.trust_poses, options.depth_scale]
    return sha256(json.dumps(causes).encode()).hexdigest()


def _built(run: RunFolder, recording: Recording, labels: Labels) -> Scene:
    are_given = uses_given_poses(run, recording)
    follower = GivenPoses() if are_given else EstimatedPoses()
    builder = SceneBuilder(follower, _voxel_plan(run) if labels is Labels.OWN else None)
    keyframe_of = _keyframes(run, recording, labels)
    tracker = Tracker(use_poses=False)

    def with_step(frame: Frame) -> tuple[Frame, Match | None]:
        return frame, None if are_given else tracker.step(Landmark(View.of(frame)))

    frames = recording.frames(range(len(recording)), need_colour=not are_given or labels is Labels.STAND_IN)
    for frame, step in track(prefetch(map(with_step, frames)), "Building the scene", len(recording)):
        builder.follow(frame, step)
        if labels is Labels.NONE or not builder.is_new_view(frame):
            continue
        if keyframe := keyframe_of(frame):
            builder.add(keyframe)
    return builder.scene()


def _voxel_plan(run: RunFolder) -> VoxelPlan:
    side_m = (run.record.settings or {}).get("voxel_m", Settings.model_fields["voxel_m"].default)
    # Where the run's masks have ids that do not last, those must not be taken for its objects'.
    first_object_id = MASK_IDS if run.has_instances else 1
    return VoxelPlan(side_m, Channels(with_unlabelled(run.classes), run.classes), first_object_id)


def _keyframes(run: RunFolder, recording: Recording, labels: Labels) -> Callable[[Frame], Keyframe | None]:
    @cache
    def stand_in(has_colour: bool) -> Labeler:
        # These labels are not stored, so that `densegt label` can still fill the folder with any settings.
        return Labeler(Settings(preset="fast" if has_colour else "depth", objects="none"))

    def keyframe_of(frame: Frame) -> Keyframe | None:
        if run.is_labelled and run.has(frame.stem):
            if frame.rgb is None:
                frame = next(recording.frames([recording.position(frame.stem)]), frame)
            keyframe = Keyframe.of_labels(frame, run.classes, run.labels(frame.stem))
            lists_objects = labels is Labels.OWN and run.tracks_objects
            return replace(keyframe, instances=run.instances(frame.stem)) if lists_objects else keyframe
        if labels is Labels.OWN:
            return None
        labeler = stand_in(frame.rgb is not None)
        return Keyframe.of_labels(frame, labeler.classes, labeler.label(frame).labels)

    return keyframe_of
