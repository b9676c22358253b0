"""Growing a scene, a keyframe at a time."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from densegt_ros.core.frame import Frame
from densegt_ros.pipeline.evidence.channels import Channels
from densegt_ros.pipeline.temporal.motion import Match
from densegt_ros.rig.up_tracker import guessed_up
from densegt_ros.scene.keyframe import Keyframe
from densegt_ros.scene.objects.catalogue import Catalogue
from densegt_ros.scene.objects.scene_object import SceneObject
from densegt_ros.scene.objects.sightings import Sightings
from densegt_ros.scene.objects.touching import touching_objects
from densegt_ros.scene.room.mapping import Mapper
from densegt_ros.scene.room.room import Room
from densegt_ros.scene.room.survey import Survey
from densegt_ros.scene.scene import Block, Scene
from densegt_ros.scene.trajectory.following import EstimatedPoses, Follower
from densegt_ros.scene.trajectory.trajectory import Place, Stretch
from densegt_ros.scene.voxels import Voxels, VoxelSums

# In metres, or about as many radians.
NEW_VIEW = 0.05


@dataclass(frozen=True)
class VoxelPlan:
    """Keyframes must be in the `channels`' native classes. Where they have no objects, touching voxels make them."""

    side_m: float
    channels: Channels
    first_object_id: int = 1


class SceneBuilder:
    """Give `follow` every frame in order, and `add` some of them just after that. Read `scene` at any moment.

    With no `plan`, the scene has a trajectory and a room, but no voxels or objects.
    """

    def __init__(self, follower: Follower, plan: VoxelPlan | None = None) -> None:
        self.follower = follower
        self._plan = plan
        self._mappers: defaultdict[int, Mapper] = defaultdict(Mapper)
        self.sightings = Sightings()
        self._finished: dict[Stretch, Voxels] = {}
        self._growing: tuple[Stretch, VoxelSums] | None = None
        self._unplaced: Keyframe | None = None
        self._last_added: Place | None = None

    def start_from(self, room: Room) -> None:
        """Take a saved room as if it had just been seen."""
        self._mappers[0].start_from(room)

    def follow(self, frame: Frame, step: Match | None = None) -> None:
        """`step` leads to the frame before. Only estimated poses need it."""
        self.follower.follow(frame, step)
        waiting = self._unplaced
        self._unplaced = None
        # It may have become the first frame of a new world.
        if waiting and waiting.view.frame.stem in self.follower.places:
            self.add(waiting)
        elif waiting:
            self._add_sightings(waiting, None)

    def is_new_view(self, frame: Frame) -> bool:
        """Whether a frame that has just been followed is worth adding."""
        place = self.follower.places.get(frame.stem)
        last = self._last_added
        if place is None:
            return False
        if last is None or last.world != place.world:
            return True
        change = self.follower.on_map(place) - self.follower.on_map(last)
        return bool(np.abs(change).max() >= NEW_VIEW)

    def add(self, keyframe: Keyframe) -> None:
        place = self.follower.places.get(keyframe.view.frame.stem)
        if place is None:
            self._unplaced = keyframe
            return
        self._last_added = place
        pose = self.follower.on_map(place)
        self._add_planes(keyframe, place.world, pose)
        self._add_sightings(keyframe, pose, place.world)
        if self._plan:
            sums = self._sums_of(place.stretch, pose, self._plan)
            sums.add(keyframe.view, pose, keyframe.probabilities, keyframe.stays())

    def end(self) -> None:
        """No frame follows the last keyframe, so if that has no place it never will."""
        if self._unplaced:
            self._add_sightings(self._unplaced, None)
        self._unplaced = None

    def scene(self) -> Scene:
        surveys = {world: survey for world, mapper in self._mappers.items() if (survey := mapper.survey())}
        channel_ids = self._plan.channels.ids if self._plan else np.zeros(0, np.uint8)
        trajectory = self.follower.trajectory()
        world = trajectory.main_world
        blocks, objects = self._sighted(world, surveys.get(world)) if self.sightings.all else self._touching(world)
        return Scene(trajectory, channel_ids, blocks, surveys, objects)

    def _add_sightings(self, keyframe: Keyframe, pose: np.ndarray | None, world: int = 0) -> None:
        if keyframe.instances:
            up = guessed_up(keyframe.view.frame) if keyframe.up is None else keyframe.up
            self.sightings.add(keyframe.view, keyframe.instances, up, pose, world)

    def _add_planes(self, keyframe: Keyframe, world: int, pose: np.ndarray) -> None:
        roles = keyframe.roles()
        if roles is None:
            return
        frame = keyframe.view.frame
        if isinstance(self.follower, EstimatedPoses):
            frame = replace(frame, world_up=None)
        self._mappers[world].add(frame, pose, roles)

    def _sums_of(self, stretch: Stretch, pose: np.ndarray, plan: VoxelPlan) -> VoxelSums:
        """A trajectory never returns to a stretch, so only the latest needs its sums."""
        if self._growing is None or self._growing[0] != stretch:
            self._finished = self._voxels()
            self._growing = stretch, VoxelSums(plan.side_m, plan.channels, pose[:3, 3])
        return self._growing[1]

    def _voxels(self) -> dict[Stretch, Voxels]:
        if self._growing is None:
            return {}
        stretch, sums = self._growing
        return self._finished | {stretch: sums.means()}

    def _sighted(self, world: int, survey: Survey | None) -> tuple[dict[Stretch, Block], tuple[SceneObject, ...]]:
        catalogue = Catalogue(self.sightings)
        blocks = {}
        for stretch, voxels in self._voxels().items():
            blocks[stretch] = Block(voxels, catalogue.ids_at(stretch.world, voxels.points))
        return blocks, catalogue.objects(world, survey)

    def _touching(self, world: int) -> tuple[dict[Stretch, Block], tuple[SceneObject, ...]]:
        blocks = {}
        objects: list[SceneObject] = []
        for stretch, voxels in self._voxels().items():
            assert self._plan
            ids, found = touching_objects(voxels, self._plan.channels, self._plan.first_object_id + len(objects))
            blocks[stretch] = Block(voxels, ids)
            if stretch.world == world:
                objects += found
        return blocks, tuple(objects)
