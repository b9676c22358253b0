"""What each keyframe saw of each object."""

from collections import defaultdict
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, replace

import numpy as np

from densegt_ros.core.frame import Instance, Instances
from densegt_ros.geometry.object_points import points_by_number
from densegt_ros.geometry.view import View
from densegt_ros.scene.cubes import CubeSet, cubes_of, with_rows
from densegt_ros.scene.room.survey import plan_axes
from densegt_ros.util.sampling import nearest_resize

CUBE_M = 0.05
MOST_POINTS = 3000
# Cubes that touch at this many times their size make a clump. One that weighs under this share of the most is stray.
BULK_CUBES = 2
LEAST_CLUMP_SHARE = 0.4
COMPACT_M = 0.8
# A view that cuts an object off is worth this much of one that shows it whole.
CUT_OFF_SHARE = 0.4
# What stands for wall, floor and ceiling.
SURFACES = Instance(0, 0, "", 0.0)
_NO_CUBES = np.zeros(0, np.int32)


@dataclass(frozen=True, eq=False, slots=True)
class Sighting:
    """`keyframe` counts from 0. `worth` is about its share of the view. `cubes` are rows of its world's `Space`."""

    keyframe: int
    stem: str
    instance: Instance
    worth: float
    world: int | None
    cubes: np.ndarray


@dataclass
class Space:
    """The cubes of one world that any keyframe saw, with the sum of their points, and of the keyframes' ups."""

    cubes: CubeSet = field(default_factory=CubeSet)
    sums: np.ndarray = field(default_factory=lambda: np.zeros((1, 4)))
    up: np.ndarray = field(default_factory=lambda: np.zeros(3))

    @property
    def to_world(self) -> np.ndarray:
        """From axes in which z is up."""
        return plan_axes(self.up / np.linalg.norm(self.up), 0)

    def add(self, points: np.ndarray) -> np.ndarray:
        """The rows of their cubes, each once."""
        rows = self.cubes.add(cubes_of(points, CUBE_M))
        self.sums = with_rows(self.sums, len(self.cubes))
        distinct, firsts = np.unique(rows, return_index=True)
        self.sums[distinct, :3] += points[firsts]
        self.sums[distinct, 3] += 1
        return np.asarray(distinct, np.int32)

    def bulk(self, rows: np.ndarray, is_compact: bool = False) -> np.ndarray:
        """An object's cubes, from those of all its sightings, less what was seen through its gaps.

        One that `is_compact` keeps only what is near its heaviest clump.
        """
        distinct, counts = np.unique(rows, return_counts=True)
        coarse = CubeSet()
        places = coarse.add(self.cubes.cubes[distinct] // BULK_CUBES)
        clumps = coarse.groups(np.zeros(len(coarse), np.int64))[places]
        # What lies behind a gap differs from view to view.
        weights = np.bincount(clumps, counts**2)
        is_kept = weights[clumps] >= LEAST_CLUMP_SHARE * weights.max()
        if is_compact:
            points = self.points(distinct)
            middle = points[clumps == weights.argmax()].mean(0)
            is_near = is_kept & (np.linalg.norm(points - middle, axis=1) < COMPACT_M)
            # A ring of chairs has nothing at its middle.
            if is_near.any():
                is_kept = is_near
        return np.asarray(distinct[is_kept])

    def points(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self.sums[rows, :3] / self.sums[rows, 3:])


class Sightings:
    def __init__(self) -> None:
        self.all: list[Sighting] = []
        self.spaces: defaultdict[int, Space] = defaultdict(Space)
        self._keyframes = 0

    def add(self, view: View, instances: Instances, up: np.ndarray, pose: np.ndarray | None, world: int = 0) -> None:
        """`up` is in the camera's axes. People move, and so get no cubes."""
        objects = [SURFACES, *instances.objects]
        ids = nearest_resize(instances.mask, view.camera.size_wh)
        places = np.zeros(max(each.id for each in objects) + 1, np.uint16)
        places[[each.id for each in objects]] = np.arange(len(objects))
        cells = places.take(ids)
        worths = np.bincount(cells.ravel(), minlength=len(objects)) / cells.size
        worths[np.unique(_rim(cells))] *= CUT_OFF_SHARE
        points = {}
        if pose is not None:
            points = points_by_number(cells, view, pose, MOST_POINTS)
            self.spaces[world].up += pose[:3, :3] @ up
        for place, each in enumerate(objects):
            is_placed = place in points and each.name != "person"
            cubes = self.spaces[world].add(points[place]) if is_placed else _NO_CUBES
            its_world = world if is_placed else None
            self.all.append(Sighting(self._keyframes, view.frame.stem, each, worths[place], its_world, cubes))
        self._keyframes += 1

    def renamed(self, objects: Mapping[int, Instance]) -> "Sightings":
        """`objects` has what each id becomes. The two share their spaces."""
        renamed = copy(self)
        renamed.all = [replace(each, instance=objects.get(each.instance.id, each.instance)) for each in self.all]
        return renamed

    def by_world(self) -> dict[int, list[Sighting]]:
        """Those that have a place, the room's surfaces too."""
        grouped = defaultdict(list)
        for each in self.all:
            if each.world is not None:
                grouped[each.world].append(each)
        return dict(grouped)

    def by_id(self) -> dict[int, list[Sighting]]:
        """In order of id, and with the room's surfaces left out."""
        grouped = defaultdict(list)
        for each in self.all:
            if each.instance.id:
                grouped[each.instance.id].append(each)
        return dict(sorted(grouped.items()))


def _rim(cells: np.ndarray) -> np.ndarray:
    return np.concatenate([cells[0], cells[-1], cells[:, 0], cells[:, -1]])
