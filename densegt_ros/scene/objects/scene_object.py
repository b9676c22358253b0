"""One object of a recording."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from densegt_ros.geometry.boxes import Box, Vector, as_vector
from densegt_ros.geometry.poses import transformed
from densegt_ros.scene.cloud import Cloud


@dataclass(frozen=True)
class SceneObject:
    """`name` is the network's own class, and `class_id` the label that this maps to.

    score: that label's share of the votes.
    centre: the mean of its surface, in metres. Like `box`, it is None for one that has no place in the main world.
    best_frames: the stems of the frames that show it best, best first.
    """

    id: int
    class_id: int
    name: str
    score: float
    centre: Vector | None = None
    box: Box | None = None
    best_frames: tuple[str, ...] = ()

    @classmethod
    def from_document(cls, fields: dict[str, Any]) -> "SceneObject":
        centre = fields["centre"] and as_vector(fields["centre"])
        box = fields.get("box") and Box.from_document(fields["box"])
        best_frames = tuple(fields.get("best_frames", ()))
        return cls(fields["id"], fields["class_id"], fields["name"], fields["score"], centre, box, best_frames)

    def moved(self, transform: np.ndarray) -> "SceneObject":
        centre = self.centre and as_vector(transformed(transform, np.array(self.centre)))
        return replace(self, centre=centre, box=self.box and self.box.moved(transform))


def centres_in(cloud: Cloud) -> dict[int, Vector]:
    """The centre of each object that has points, by id."""
    ids, places, sizes = np.unique(cloud.object_ids, return_inverse=True, return_counts=True)
    sums = np.column_stack([np.bincount(places, axis) for axis in cloud.positions.T])
    centres = sums / sizes[:, None]
    return {number: as_vector(centre) for number, centre in zip(ids.tolist(), centres, strict=True) if number}
