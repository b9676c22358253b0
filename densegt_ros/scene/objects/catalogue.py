"""Objects summed up from their sightings."""

from collections import Counter, defaultdict

import numpy as np
from scipy import sparse

from densegt_ros.geometry.boxes import Box, as_vector, upright_box
from densegt_ros.geometry.object_points import evenly
from densegt_ros.geometry.poses import transformed
from densegt_ros.scene.cubes import cubes_of
from densegt_ros.scene.objects.scene_object import SceneObject
from densegt_ros.scene.objects.sightings import CUBE_M, Sighting, Sightings
from densegt_ros.scene.room.survey import Survey

BEST_FRAMES = 3
MOST_BOX_POINTS = 2000
# These stand on the floor, however little of their legs is seen, if it is within this of what is.
_STANDING = {"chair", "table", "desk", "bed", "sofa", "toilet", "dresser", "night stand", "refrigerator"}
FARTHEST_FLOOR_M = 0.9


class Catalogue:
    """A cube belongs to the object that most keyframes saw in it."""

    def __init__(self, sightings: Sightings) -> None:
        self._sightings = sightings
        by_world = sightings.by_world()
        self._owners = {world: _owners(seen, len(sightings.spaces[world].cubes)) for world, seen in by_world.items()}

    def ids_at(self, world: int, points: np.ndarray) -> np.ndarray:
        """The object at each of (n, 3) points, or 0."""
        if world not in self._owners:
            return np.zeros(len(points), np.int32)
        rows = self._sightings.spaces[world].cubes.rows(cubes_of(points, CUBE_M))
        return np.where(rows >= 0, self._owners[world][rows], 0).astype(np.int32)

    def objects(self, world: int = 0, survey: Survey | None = None) -> tuple[SceneObject, ...]:
        """Those that were seen in `world` get a place. Its `survey` knows best which way is up."""
        return tuple(self._summed(seen, world, survey) for seen in self._sightings.by_id().values())

    def _summed(self, seen: list[Sighting], world: int, survey: Survey | None) -> SceneObject:
        class_id, name, score = _voted(seen)
        best_first = sorted(seen, key=lambda each: each.worth, reverse=True)
        best_frames = tuple(dict.fromkeys(each.stem for each in best_first))[:BEST_FRAMES]
        number = seen[0].instance.id
        placed = [each.cubes for each in seen if each.world == world]
        if not placed:
            return SceneObject(number, class_id, name, score, best_frames=best_frames)
        cubes = np.concatenate(placed)
        owned = cubes[self._owners[world][cubes] == number]
        space = self._sightings.spaces[world]
        points = space.points(space.bulk(owned if len(owned) else cubes))
        to_world = survey.to_world if survey else space.to_world
        box = upright_box(transformed(np.linalg.inv(to_world), evenly(points, MOST_BOX_POINTS)))
        if survey and survey.floor_seen and name in _STANDING:
            box = _down_to_the_floor(box)
        return SceneObject(number, class_id, name, score, as_vector(points.mean(0)), box.moved(to_world), best_frames)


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


def _down_to_the_floor(box: Box) -> Box:
    x, y, z = box.centre
    length, width, height = box.size
    top = z + height / 2
    if top <= 0 or top - height > FARTHEST_FLOOR_M:
        return box
    return Box(as_vector((x, y, top / 2)), as_vector((length, width, top)), box.axes)
