"""With hindsight, which tracks are one object: those that most keyframes that see both find in one segment.

The idea is the view consensus of Yan et al. (2024).
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from densegt_ros.core.frame import Instance
from densegt_ros.geometry.poses import transformed
from densegt_ros.pipeline.evidence.channels import Channels
from densegt_ros.pipeline.objects.segments import likeness
from densegt_ros.scene.objects.catalogue import Catalogue
from densegt_ros.scene.objects.fragments import FURNITURE, Piece, assembled
from densegt_ros.scene.objects.sightings import SURFACES, Sighting, Sightings

# A keyframe has a track's place in one of its segments if that holds this share of the track's cubes.
LEAST_HELD = 0.4
LEAST_CONSENSUS = 0.55
LEAST_LIKENESS = 0.3
# A track is a mistake if it is in under this share of the keyframes around it that see its place.
LEAST_PRESENCE = 0.26
AROUND_KEYFRAMES = 5


@dataclass(eq=False)
class _Group:
    """holders: by keyframe, the track that has its place there; 0 for the room's surfaces."""

    tracks: set[int]
    votes: np.ndarray
    holders: dict[int, int]


def joined(sightings: Sightings, votes: Mapping[int, np.ndarray], channels: Channels) -> dict[int, Instance]:
    """The object that each track is, with ids from 1 in order of appearance. `votes` are each track's sums."""
    holders = _holders(sightings)
    groups = {track: _Group({track}, votes[track], holders[track]) for track in sightings.by_id()}
    pairs = {(track, other) for track, held in holders.items() for other in held.values() if other not in (0, track)}
    for track, other in sorted(pairs, key=lambda pair: (-_consensus(groups[pair[0]], groups[pair[1]]), pair)):
        first = groups[track]
        second = groups[other]
        if first is not second and _are_alike(first, second) and _consensus(first, second) >= LEAST_CONSENSUS:
            _merge(first, second, groups)

    usual = {group: _usual_holder(group) for group in groups.values()}
    real = [group for group, holder in usual.items() if holder is None]
    scraps = _join_fragments(real, groups, sightings, channels)
    real = [group for group in real if group not in scraps and groups[min(group.tracks)] is group]

    objects: dict[int, Instance] = {}
    for number, group in enumerate(real, 1):
        objects |= dict.fromkeys(group.tracks, channels.instance(number, group.votes))
    mistakes = {track: usual[group] for track, group in groups.items() if track not in objects}
    return objects | {track: objects.get(holder or 0, SURFACES) for track, holder in mistakes.items()}


def _join_fragments(
    real: list[_Group], groups: dict[int, _Group], sightings: Sightings, channels: Channels
) -> set[_Group]:
    """Returns the furniture that is too small to be any, and is part of none."""
    instances = {group: channels.instance(min(group.tracks), group.votes) for group in groups.values()}
    catalogue = Catalogue(sightings.renamed({track: instances[group] for track, group in groups.items()}))
    kinds = {group: channels.native.classes[group.votes.argmax()].members for group in real}
    waiting = {min(group.tracks): group for group in real if kinds[group] <= FURNITURE}
    scraps = set()
    for world, numbers in catalogue.ids_by_world.items():
        to_upright = np.linalg.inv(sightings.spaces[world].to_world)
        pieces = {}
        for number in numbers:
            if group := waiting.pop(number, None):
                points = transformed(to_upright, catalogue.points(world, number))
                pieces[group] = Piece(points, group.votes / group.votes.sum(), kinds[group])
        furniture = list(pieces)
        scraps |= set(furniture)
        for places in assembled(list(pieces.values())):
            first, *rest = (furniture[each] for each in places)
            scraps -= {first, *rest}
            for other in rest:
                _merge(other, groups[min(first.tracks)], groups)
    return scraps


def _holders(sightings: Sightings) -> dict[int, dict[int, int]]:
    holders: dict[int, dict[int, int]] = defaultdict(dict)
    for world, seen in sightings.by_world().items():
        for track, holder in _held_by(seen, len(sightings.spaces[world].cubes)):
            holders[track][holder.keyframe] = holder.instance.id
    # Where a track itself is seen, poses need not be trusted.
    for track, seen in sightings.by_id().items():
        holders[track] |= {each.keyframe: track for each in seen}
    return holders


def _held_by(seen: list[Sighting], cube_count: int) -> Iterator[tuple[int, Sighting]]:
    """Each track with the sightings that hold much of its place; those that hold most come last."""
    starts = np.cumsum([0, *(len(each.cubes) for each in seen)], dtype=np.int32)
    cubes = np.concatenate([each.cubes for each in seen])
    in_sighting = sparse.csr_array((np.ones(len(cubes), np.float32), cubes, starts), (len(seen), cube_count))
    by_cube = in_sighting.T.tocsr()
    rows_of = defaultdict(list)
    for row, each in enumerate(seen):
        if each.instance.id:
            rows_of[each.instance.id].append(row)
    for track, rows in rows_of.items():
        place = np.unique(in_sighting[rows].indices)
        holding, counts = np.unique(by_cube[place].indices, return_counts=True)
        for order in np.argsort(counts, kind="stable"):
            if counts[order] >= LEAST_HELD * len(place):
                yield track, seen[holding[order]]


def _consensus(first: _Group, second: _Group) -> float:
    both = first.holders.keys() & second.holders.keys()
    together = sum(first.holders[each] == second.holders[each] != 0 for each in both)
    return together / max(len(both), 1)


def _are_alike(first: _Group, second: _Group) -> bool:
    shares = [each.votes / each.votes.sum() for each in (first, second)]
    return bool(likeness(*shares) >= LEAST_LIKENESS)


def _merge(first: _Group, second: _Group, groups: dict[int, _Group]) -> None:
    """The one that was seen better says who holds their place, where both do."""
    lesser, greater = sorted((first, second), key=lambda each: each.votes.sum())
    greater.tracks |= lesser.tracks
    greater.votes = greater.votes + lesser.votes
    greater.holders = lesser.holders | greater.holders
    groups.update(dict.fromkeys(lesser.tracks, greater))


def _usual_holder(group: _Group) -> int | None:
    """What a mistaken group really is: another's track, or 0. None if it is no mistake."""
    own = [keyframe for keyframe, holder in group.holders.items() if holder in group.tracks]
    around = {keyframe + step for keyframe in own for step in range(-AROUND_KEYFRAMES, AROUND_KEYFRAMES + 1)}
    others = Counter(group.holders[each] for each in sorted(around & group.holders.keys() - set(own)))
    if len(own) >= LEAST_PRESENCE * (len(own) + others.total()):
        return None
    [(holder, _)] = others.most_common(1)
    return holder
