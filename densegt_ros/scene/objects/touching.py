"""Objects for labels that have none of their own: the voxels of one class that touch."""

import numpy as np

from densegt_ros.pipeline.evidence.channels import Channels
from densegt_ros.scene.objects.scene_object import SceneObject
from densegt_ros.scene.voxels import FULL, Voxels

MIN_AREA_M2 = 0.03


def touching_objects(voxels: Voxels, channels: Channels, first_id: int) -> tuple[np.ndarray, list[SceneObject]]:
    """Each voxel's object or 0, and the objects."""
    is_object = np.array([each.id != 0 and not each.is_stuff for each in channels.native.classes])
    kinds = np.where(is_object[voxels.natives], voxels.natives.astype(np.int64), -1)
    # From 1, so that 0 stands for the voxels of no object.
    groups = voxels.cube_set().groups(kinds) + 1
    sizes = np.bincount(groups, minlength=1)
    sizes[0] = 0
    large = np.flatnonzero(sizes * voxels.side_m**2 >= MIN_AREA_M2)
    id_of_group = np.zeros(len(sizes), np.int32)
    id_of_group[large] = first_id + np.arange(len(large))

    channel_of = channels.merge.argmax(1)
    native_of_group = np.zeros(len(sizes), np.int64)
    native_of_group[groups] = voxels.natives
    own_scores = voxels.scores[np.arange(len(voxels)), channel_of[voxels.natives]]
    score_sums = np.bincount(groups, own_scores) / FULL
    position_sums = np.column_stack([np.bincount(groups, axis) for axis in voxels.points.T])
    objects = []
    for group in large:
        native = native_of_group[group]
        class_id = int(channels.ids[channel_of[native]])
        score = round(float(score_sums[group] / sizes[group]), 3)
        x, y, z = (position_sums[group] / sizes[group]).tolist()
        objects.append(SceneObject(int(id_of_group[group]), class_id, channels.native.names[native], score, (x, y, z)))
    return id_of_group[groups], objects
