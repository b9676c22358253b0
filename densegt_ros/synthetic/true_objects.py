"""The objects of a generated room, as a run would list them."""

from collections.abc import Iterator

import numpy as np

from densegt_ros.core.classes import load_classes
from densegt_ros.geometry.boxes import Box, as_vector
from densegt_ros.scene.objects.scene_object import SceneObject
from densegt_ros.synthetic.furnished import FurnishedRoom


def true_objects(furnished: FurnishedRoom) -> Iterator[SceneObject]:
    """Those of its items, by their ids in the pictures, with boxes along each item's own axes."""
    names = load_classes("nyu40").names
    first = sum(len(part.triangles) for part in furnished.shell)
    for item in furnished.items:
        model = item.model
        ids = furnished.instances[first : first + len(model.triangles)]
        first += len(ids)
        for number in np.unique(ids).tolist():
            corners = model.vertices[model.triangles[ids == number].ravel()]
            middle = (corners.min(0) + corners.max(0)) / 2
            own_box = Box(as_vector(middle), as_vector(np.ptp(corners, axis=0)), tuple(map(as_vector, np.eye(3))))
            box = own_box.moved(item.pose)
            class_id = int(model.labels[ids == number][0])
            yield SceneObject(number, class_id, names[class_id - 1], 1.0, box.centre, box)
