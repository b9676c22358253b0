"""A recording's 3D world, as far as it has been seen."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densegt_ros.geometry.poses import transformed
from densegt_ros.scene.cloud import Cloud
from densegt_ros.scene.objects.scene_object import SceneObject
from densegt_ros.scene.room.floor_plan import close_room
from densegt_ros.scene.room.room import Room
from densegt_ros.scene.room.survey import Survey
from densegt_ros.scene.trajectory.trajectory import Stretch, Trajectory
from densegt_ros.scene.voxels import Voxels

# A voxel that one far point fell in is more likely noise than surface.
MIN_POINT_WEIGHT = 0.6


@dataclass(frozen=True, eq=False)
class Block:
    """The voxels of one stretch of the trajectory. `object_ids` has each one's object, or 0."""

    voxels: Voxels
    object_ids: np.ndarray


@dataclass(frozen=True, eq=False)
class Scene:
    """`SceneBuilder` grows one. Its fields are on the map, which never jumps.

    Its properties, like `trajectory.poses`, are of the main world as that is after the last loop closure.
    channel_ids: the class of each of the voxels' scores.
    surveys: the walls, floor and ceiling of each world that has any.
    """

    trajectory: Trajectory
    channel_ids: np.ndarray
    blocks: dict[Stretch, Block]
    surveys: dict[int, Survey]
    objects_on_map: tuple[SceneObject, ...]

    @property
    def survey(self) -> Survey | None:
        survey = self.surveys.get(self.trajectory.main_world)
        return None if survey is None else survey.moved(self._to_world)

    @cached_property
    def room(self) -> Room | None:
        """With no clicks."""
        survey = self.survey
        return None if survey is None else close_room(survey)

    @property
    def objects(self) -> list[SceneObject]:
        return [each.moved(self._to_world) for each in self.objects_on_map]

    def cloud(self) -> Cloud:
        class_ids = np.zeros(max((each.id for each in self.objects_on_map), default=0) + 1, np.uint8)
        class_ids[[each.id for each in self.objects_on_map]] = [each.class_id for each in self.objects_on_map]
        parts = []
        for block in self._main_blocks:
            voxels = block.voxels
            solid = voxels.weights >= MIN_POINT_WEIGHT
            positions = transformed(self._to_world, voxels.points[solid])
            object_ids = block.object_ids[solid]
            labels = np.where(object_ids, class_ids[object_ids], self.channel_ids[voxels.scores[solid].argmax(1)])
            parts.append(Cloud(positions, voxels.colours[solid], labels, object_ids))
        return Cloud.joined(parts)

    @property
    def _to_world(self) -> np.ndarray:
        return self.trajectory.to_worlds[-1]

    @property
    def _main_blocks(self) -> list[Block]:
        return [block for stretch, block in self.blocks.items() if stretch.world == self.trajectory.main_world]
