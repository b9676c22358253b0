"""Objects summed up from their sightings."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
from scipy import sparse

from densegt_ros.geometry.boxes import as_vector, upright_box
from densegt_ros.geometry.object_points import evenly
from densegt_ros.geometry.poses import transformed
from densegt_ros.scene.cubes import cubes_of
from densegt_ros.scene.objects.completing import completed, floor_among
from densegt_ros.scene.objects.scene_object import SceneObject
from densegt_ros.scene.objects.sightings import CUBE_M, Sighting, Sightings
from densegt_ros.scene.room.survey import Survey

BEST_FRAMES = 3
MOST_BOX_POINTS = 2000


class Catalogue:
    """A cube belongs to the object that most keyframes saw in it."""

    def __init__(self, sightings: Sightings) -> None:
        self._sightings = sightings
        self._by_id = sightings.by_id()
        self._unplaced = {number: _summed(seen) for number, seen in self._by_id.items()}
        by_world = sightings.by_world()
        self.ids_by_world = {
            world: sorted({each.instance.id for each in seen} - {0}) for world, seen in by_world.items()
        }
        self._owners = {world: _owners(seen, len(sightings.spaces[world].cubes)) for world, seen in by_world.items()}

    def ids_at(self, world: int, points: np.ndarray) -> np.ndarray:
        """The object at each of (n, 3) points, or 0."""
        if world not in self._owners:
            return np.zeros(len(points), np.int32)
        rows = self._sightings.spaces[world].cubes.rows(cubes_of(points, CUBE_M))
        return np.where(rows >= 0, self._owners[world][rows], 0).astype(np.int32)

    def objects(self, world: int = 0, survey: Survey | None = None) -> tuple[SceneObject, ...]:
        """Those that were seen in `world` get a place. Its `survey` knows best which way is up."""
        objects = dict(self._unplaced)
        if world not in self._owners:
            return tuple(objects.values())
        to_world = survey.to_world if survey else self._sightings.spaces[world].to_world
        to_upright = np.linalg.inv(to_world)
        points = {number: self.points(world, number) for number in self.ids_by_world[world]}
        boxes = {
            number: upright_box(transformed(to_upright, evenly(its, MOST_BOX_POINTS))) for number, its in points.items()
        }
        names = {number: each.name for number, each in objects.items()}
        for number, box in completed(boxes, names, self._floor_m(world, survey, to_upright)).items():
            centre = as_vector(points[number].mean(0))
            objects[number] = replace(objects[number], centre=centre, box=box.moved(to_world))
        return tuple(objects.values())

    def points(self, world: int, number: int) -> np.ndarray:
        """One for each of an object's own cubes, in a world where it has a place."""
        space = self._sightings.spaces[world]
        cubes = np.concatenate([each.cubes for each in self._by_id[number] if each.world == world])
        owned = cubes[self._owners[world][cubes] == number]
        is_compact = self._unplaced[number].name == "chair"
        return space.points(space.bulk(owned if len(owned) else cubes, is_compact))

    def _floor_m(self, world: int, survey: Survey | None, to_upright: np.ndarray) -> float | None:
        if survey:
            return 0.0 if survey.floor_seen else None
        surfaces = self._sightings.spaces[world].points(np.flatnonzero(self._owners[world] == 0))
        return floor_among(transformed(to_upright, surfaces)[:, 2]) if len(surfaces) else None


def _summed(seen: list[Sighting]) -> SceneObject:
    """With no place yet."""
    best_first = sorted(seen, key=lambda each: each.worth, reverse=True)
    best_frames = tuple(dict.fromkeys(each.stem for each in best_first))[:BEST_FRAMES]
    return SceneObject(seen[0].instance.id, *_voted(seen), best_frames=best_frames)


def _owners(seen: list[Sighting], count: int) -> np.ndarray:
    """Of two that tie, the later object wins, and any object over the room's surfaces."""
    cubes = np.concatenate([each.cubes for each in seen])
    ids = np.repeat(np.array([each.instance.id for each in seen], np.int32), [len(each.cubes) for each in seen])
    highest = int(ids.max())
    votes = sparse.csr_array((np.ones(len(cubes), np.int32), (cubes, highest - ids)), (count, highest + 1))
    return np.asarray(highest - votes.argmax(1))


def _voted(seen: list[Sighting]) -> tuple[int, str, float]:
    """Its class, name and score. A larger view counts for more."""
    weights = [np.sqrt(each.worth) + 1e-6 for each in seen]
    by_class: defaultdict[int, float] = defaultdict(float)
    for each, weight in zip(seen, weights, strict=True):
        by_class[each.instance.class_id] += weight * each.instance.score
    class_id = max(by_class, key=lambda each: by_class[each])
    names = Counter(each.instance.name for each in seen if each.instance.class_id == class_id)
    [(name, _)] = names.most_common(1)
    return class_id, name, round(float(by_class[class_id] / sum(weights)), 3)
