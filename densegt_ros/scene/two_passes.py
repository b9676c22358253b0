"""Labels with hindsight: a first pass builds the scene, and a second decides each frame with that as its memory."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from densegt_ros.core.frame import Instance, Labelled
from densegt_ros.geometry.holes import fill_holes
from densegt_ros.geometry.view import View
from densegt_ros.io.recordings import Recording
from densegt_ros.pipeline.evidence.networks import stretched
from densegt_ros.pipeline.evidence.store import EvidenceStore
from densegt_ros.pipeline.labeler import Labeler
from densegt_ros.pipeline.objects.carried import Carried
from densegt_ros.pipeline.objects.tracks import Named
from densegt_ros.pipeline.observer import Observation
from densegt_ros.scene.builder import SceneBuilder, VoxelPlan
from densegt_ros.scene.keyframe import Keyframe
from densegt_ros.scene.objects.joining import joined
from densegt_ros.scene.objects.reconciling import reconciled
from densegt_ros.scene.objects.sightings import SURFACES
from densegt_ros.scene.recall import Recall
from densegt_ros.scene.room.floor_plan import close_room
from densegt_ros.scene.room.room_parts import parts_on_room
from densegt_ros.scene.scene import Scene
from densegt_ros.scene.trajectory.following import EstimatedPoses, Follower, GivenPoses
from densegt_ros.scene.trajectory.trajectory import Stretch
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.progress import track
from densegt_ros.util.sampling import nearest_resize


class TwoPasses:
    """`scratch` is a folder for the keyframes' evidence. What it holds from an earlier try is not worked out again."""

    def __init__(self, labeler: Labeler, recording: Recording, scratch: Path) -> None:
        if labeler.settings.model == "none":
            raise DensegtError("a 3D label map needs a network; set a model, or map_weight: 0")
        self._labeler = labeler
        self._recording = recording
        self._store = EvidenceStore(scratch)
        self._objects: dict[int, Instance] = {}

    def build_scene(self) -> Scene:
        """The first pass: the network on every keyframe, and a place for every frame."""
        if self._labeler.settings.use_poses and self._recording.has_poses:
            scene = self._observed(GivenPoses())
            if self._recording.options.trust_poses or not self._labeler.rejects_poses:
                return scene
        return self._observed(EstimatedPoses())

    def label(self, scene: Scene) -> Iterator[Labelled]:
        """The second pass: every frame, in order."""
        labeler = self._labeler
        labeler.forget_frames(self._store)
        memory = _Memory(scene, labeler, self._objects)
        for observation in labeler.observe_all(self._recording):
            with labeler.stopwatch("scene"):
                scores = memory.revised(observation)
                objects = tuple(map(memory.with_hindsight, observation.objects))
            yield labeler.decide(replace(observation, scores=scores, objects=objects))

    def _observed(self, follower: Follower) -> Scene:
        labeler = self._labeler
        labeler.forget_frames(self._store)
        builder = SceneBuilder(follower, VoxelPlan(labeler.settings.voxel_m, labeler.channels))
        votes: dict[int, np.ndarray] = {}
        for frame in track(labeler.skim(self._recording), "First pass", len(self._recording)):
            with labeler.stopwatch("scene"):
                builder.follow(frame.view.frame, frame.step)
                if frame.evidence is None:
                    continue
                assert frame.evidence.native is not None
                keyframe = Keyframe.of_probabilities(frame.view, labeler.channels.native, frame.evidence.native)
                for own in frame.evidence.objects:
                    keyframe = replace(keyframe, instances=own.named.instances(frame.view), up=frame.up)
                    votes |= own.named.votes_by_id()
                builder.add(keyframe)
        builder.end()
        with labeler.stopwatch("scene"):
            self._objects = joined(builder.sightings, votes, labeler.channels)
            is_listed = labeler.classes.is_thing
            listed = {track: each if is_listed[each.class_id] else SURFACES for track, each in self._objects.items()}
            builder.sightings = builder.sightings.renamed(listed)
            return builder.scene()


class _Memory:
    """What the scene adds to a frame's own scores."""

    def __init__(self, scene: Scene, labeler: Labeler, objects: dict[int, Instance]) -> None:
        self._scene = scene
        self._labeler = labeler
        self._objects = objects
        self._rooms = {world: close_room(survey) for world, survey in scene.surveys.items()}
        self._recalls: dict[Stretch, Recall] = {}
        self._mended: WeakKeyDictionary[Named, Named] = WeakKeyDictionary()
        self._latest: Named | None = None

    def revised(self, observation: Observation) -> np.ndarray:
        view = observation.view
        scores = observation.scores
        recalled = self._recalled(view)
        if recalled is None:
            return scores
        size_wh = scores.shape[1], scores.shape[0]
        weight = np.float32(self._labeler.settings.map_weight)
        scores = _normalised(scores + weight * stretched(recalled, size_wh))
        trajectory = self._scene.trajectory
        if room := self._rooms.get(trajectory.places[view.frame.stem].world):
            parts = nearest_resize(parts_on_room(room, view, trajectory.on_map(view.frame.stem)), size_wh)
            scores = self._labeler.bounds_scores.favoured(scores, parts)
        return scores

    def with_hindsight(self, carried: Carried) -> Carried:
        """A keyframe's segments as the scene's objects. Keyframes must first come in order."""
        if carried.named not in self._mended:
            self._latest = self._reconciled(carried.named.renamed(self._objects), carried.match.landmark.view)
            self._mended[carried.named] = self._latest
        return replace(carried, named=self._mended[carried.named])

    def _reconciled(self, named: Named, view: View) -> Named:
        recalled = self._recalled(view) if named.to_earlier else None
        if recalled is None or self._latest is None:
            return named
        return reconciled(named, self._latest, recalled, view.frame.picture, self._labeler.channels)

    def _recalled(self, view: View) -> np.ndarray | None:
        place = self._scene.trajectory.places.get(view.frame.stem)
        if place is None or not (block := self._scene.blocks.get(place.stretch)) or not len(block.voxels):
            return None
        if place.stretch not in self._recalls:
            # The stretches before this one are done with.
            self._recalls = {place.stretch: Recall(block.voxels)}
        without_holes = replace(view, depth_m=fill_holes(view.depth_m, view.grey))
        return self._recalls[place.stretch].seen_from(without_holes, self._scene.trajectory.on_map(view.frame.stem))


def _normalised(scores: np.ndarray) -> np.ndarray:
    totals = np.einsum("hwc->hw", scores).clip(1e-6)
    normalised: np.ndarray = scores / totals[..., None]
    return normalised
