"""Ids that last from keyframe to keyframe: by motion while an object is in view, and by its place when it returns."""

from dataclasses import dataclass, replace

import numpy as np

from densegt_ros.core.frame import MOST_OBJECTS, Instance, Instances
from densegt_ros.geometry.regions import ious_from, pair_counts
from densegt_ros.geometry.view import View
from densegt_ros.pipeline.evidence.channels import Channels
from densegt_ros.pipeline.objects.places import Places
from densegt_ros.pipeline.objects.segments import Segments, likeness
from densegt_ros.pipeline.temporal.motion import Match
from densegt_ros.util.sampling import nearest_resize

# A segment takes the id of an earlier one if their IoU, lowered where their classes differ, is at least this.
LEAST_MATCH = 0.25
# What is left of the IoU when the classes have nothing in common.
UNLIKE_SHARE = 0.4
# A segment with this share in an earlier object of its class is a piece of that, if something else parts the two.
PIECE_SHARE = 0.7
PIECE_LIKENESS = 0.6
# A segment has moved if it is a person, or if this share of its place has changed.
MOVED_SHARE = 0.6
# It may then be this share of the view's width from where it is expected, if it is this like what it was.
STRIDE_SHARE = 0.3
MOVED_LIKENESS = 0.35


@dataclass(frozen=True, eq=False)
class Named:
    """A keyframe's segments, with the object that each is. `objects[0]` stands for the room's surfaces.

    memory: (segments, native classes) each object's votes, summed over the keyframes so far.
    to_earlier: how this keyframe maps onto the one before, unless there was a cut.
    """

    segments: Segments
    objects: tuple[Instance, ...]
    memory: np.ndarray
    to_earlier: Match | None = None

    def instances(self, view: View) -> Instances:
        """On the view's grid. These ids may need more than 16 bits."""
        ids = np.array([each.id for each in self.objects], np.int32)
        distinct = {each.id: each for each in self.objects if each.id}
        return Instances(ids.take(nearest_resize(self.segments.numbers, view.camera.size_wh)), tuple(distinct.values()))

    def votes_by_id(self) -> dict[int, np.ndarray]:
        return {each.id: votes.copy() for each, votes in zip(self.objects, self.memory, strict=True)}

    def renamed(self, objects: dict[int, Instance]) -> "Named":
        return replace(self, objects=tuple(objects.get(each.id, each) for each in self.objects))


class Tracks:
    """Ids count from `first_id`. With `wraps` they begin again when a mask can hold no more."""

    def __init__(self, channels: Channels, first_id: int, wraps: bool) -> None:
        self._channels = channels
        self._is_person = np.array([each.members == {"person"} for each in channels.native.classes])
        self._places = Places()
        self._wraps = wraps
        self._next_id = first_id
        self._latest: Named | None = None

    @property
    def problems(self) -> list[str]:
        if self._next_id <= MOST_OBJECTS + 1:
            return []
        return [f"a run has ids for {MOST_OBJECTS:,} objects, and later ones have none; label the input in parts"]

    def named(self, segments: Segments, view: View, pose: np.ndarray | None, match: Match | None) -> Named:
        """`match` is how this keyframe maps onto the one before, unless there was a cut."""
        cells = nearest_resize(segments.numbers, view.camera.size_wh)
        ids = np.zeros(len(segments), np.int64)
        memory = segments.votes * np.sqrt(np.bincount(cells.ravel(), minlength=len(segments)))[:, None]
        if match and (earlier := self._latest):
            followed = self._followed(segments, cells, match, earlier)
            ids = np.array([earlier.objects[each].id for each in followed])
            memory += earlier.memory[followed]
        stays = ~self._is_person[segments.votes.argmax(1)]
        seen = [] if pose is None else self._places.seen(segments, cells, view, pose, stays)
        for number, known in self._places.recognised(seen, ids).items():
            ids[number] = known.id
            memory[number] += known.memory
        for number in np.flatnonzero(ids == 0)[1:]:
            ids[number] = self._new_id()
        # Pieces of one object must agree on its class.
        memory = np.array([memory[ids == each].mean(0) for each in ids])
        self._places.remember(seen, ids, memory)
        objects = (self._channels.instance(int(each), votes) for each, votes in zip(ids, memory, strict=True))
        self._latest = Named(segments, tuple(objects), memory, match)
        return self._latest

    def _new_id(self) -> int:
        if self._wraps and self._next_id > MOST_OBJECTS:
            self._next_id = 1
        self._next_id += 1
        return self._next_id - 1

    def _followed(self, segments: Segments, cells: np.ndarray, match: Match, earlier: Named) -> np.ndarray:
        """The earlier segment that each one goes on from, or 0."""
        _, firsts, places = np.unique([each.id for each in earlier.objects], return_index=True, return_inverse=True)
        earlier_cells = firsts[places].astype(np.uint16)[nearest_resize(earlier.segments.numbers, cells.shape[::-1])]
        moved = match.moved_ids(earlier_cells, wherever_inside=True)
        shape = len(segments), len(earlier.segments)
        shared = pair_counts(cells[match.inside], moved[match.inside], shape)
        sizes = shared.sum(1, keepdims=True)
        alike = likeness(segments.votes[:, None], earlier.segments.votes)
        scores = ious_from(shared) * (UNLIKE_SHARE + (1 - UNLIKE_SHARE) * alike)
        changed = match.inside & ~match.same
        nearness = _nearness(self._moved(segments, cells, changed), self._moved(earlier.segments, moved, changed))
        for pair, share in nearness.items():
            if alike[pair] >= MOVED_LIKENESS:
                scores[pair] = max(scores[pair], LEAST_MATCH * (1 + share))
        followed = _best_pairs(scores, LEAST_MATCH)

        is_piece = (shared >= PIECE_SHARE * sizes.clip(1)) & (alike >= PIECE_LIKENESS)
        touches = _touching(cells, len(segments))
        for number, whole in np.argwhere(is_piece):
            if not followed[number] and not touches[number, followed == whole].any():
                followed[number] = whole
        return followed

    def _moved(self, segments: Segments, cells: np.ndarray, changed: np.ndarray) -> dict[int, np.ndarray]:
        """The middle of each segment that has moved, in widths of the view."""
        sizes = np.bincount(cells.ravel(), minlength=len(segments))
        has_changed = np.bincount(cells[changed], minlength=len(segments)) > MOVED_SHARE * sizes
        has_moved = (has_changed | self._is_person[segments.votes.argmax(1)]) & (sizes > 0)
        numbers = 1 + np.flatnonzero(has_moved[1:])
        return {each: np.argwhere(cells == each).mean(0) / cells.shape[1] for each in numbers.tolist()}


def _nearness(now: dict[int, np.ndarray], before: dict[int, np.ndarray]) -> dict[tuple[int, int], float]:
    """For each two: 1 in one place, and 0 a stride apart."""
    return {
        (number, other): 1 - float(np.linalg.norm(here - there)) / STRIDE_SHARE
        for number, here in now.items()
        for other, there in before.items()
    }


def _best_pairs(scores: np.ndarray, least: float) -> np.ndarray:
    """For each row a column, best first and none twice; or else 0. Row and column 0 stand for nothing."""
    chosen = np.zeros(len(scores), np.int64)
    candidates = 1 + np.argwhere(scores[1:, 1:] >= least)
    for row, column in candidates[np.argsort(-scores[tuple(candidates.T)], kind="stable")]:
        if not chosen[row] and column not in chosen:
            chosen[row] = column
    return chosen


def _touching(cells: np.ndarray, count: int) -> np.ndarray:
    across = pair_counts(cells[:, :-1], cells[:, 1:], (count, count))
    down = pair_counts(cells[:-1], cells[1:], (count, count))
    return np.asarray(across + across.T + down + down.T > 0)
