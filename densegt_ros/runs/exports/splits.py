"""Dividing frames between training and validation, so that no place is on both sides."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.csgraph import connected_components

from densegt_ros.core.frame import Frame
from densegt_ros.geometry.polygons import depth_inside
from densegt_ros.geometry.poses import transformed
from densegt_ros.geometry.view import View
from densegt_ros.io.recordings import Recording
from densegt_ros.runs.exports.kinship import Tie, find_ties
from densegt_ros.runs.exports.likeness import TWIN, Album
from densegt_ros.runs.exports.overview import Glimpse, Overview
from densegt_ros.runs.run_folder import RunFolder
from densegt_ros.scene.room.room import Room
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.textfiles import read_yaml

# The share of a view that must lie in a room for it to count as seen.
SEEN_SHARE = 0.02
VIEW_WH = (40, 30)
# A point may be this far outside a room's walls, or its floor and ceiling, and still be in it.
BEYOND_WALL_M = 0.04
BEYOND_LEVEL_M = 0.2
# Two spaces are one if this share of either lies in the other, as measured on a grid of so many spots a side.
OVERLAP_SHARE = 0.1
SPOTS_ACROSS = 20
ON_BOTH_SIDES = "on neither side of the split alone"
SEEN_IN_TRAINING = "validation frames that repeat a training frame"
TIES_NAMED = 5
IN_THE_GAP = "in the gap between training and validation"
# The gap of a split by time is this share of a recording, up to ten seconds of video.
GAP_SHARE = 0.1
MOST_GAP_FRAMES = 300
LEAST_FRAMES = 3


@dataclass(frozen=True)
class Split:
    """For each run, by stem: `train`, `val`, or why the frame is left out. `ties` say which runs are one recording."""

    sides: list[dict[str, str]]
    ties: list[str]


def split(runs: list[RunFolder], recordings: list[Recording], by: str, share: float, groups: Path | None) -> Split:
    """Whole units go to a side. A frame with units on both sides, or with none, is left out."""
    if by == "none":
        return Split([dict.fromkeys(each.stems, "train") for each in recordings], [])
    rooms_seen = _rooms_seen(runs) if by == "location" else None
    names = _groups_of(runs, groups) if groups else []
    overviews = [Overview.of(run, recording, rooms_seen) for run, recording in zip(runs, recordings, strict=True)]
    ties = find_ties(overviews) if by in ("recording", "time") else []
    if by in ("recording", "time"):
        names = _recordings_of(overviews, ties)
    sides = _sides_by_time(overviews, names, share) if by == "time" else _sides_by_unit(overviews, names, share)
    if sides is None:
        raise DensegtError(_why_not(by, ties))
    sides |= dict.fromkeys(_seen_in_training(sides), SEEN_IN_TRAINING)
    if "val" not in sides.values() and SEEN_IN_TRAINING in sides.values():
        raise DensegtError(f"with --split {by}, all validation frames repeat training frames; add another recording")
    by_stem = [{each.stem: sides[each] for each in overview.glimpses} for overview in overviews]
    return Split(by_stem, list(map(str, ties)))


def _sides_by_unit(overviews: list[Overview], names: list[str], share: float) -> dict[Glimpse, str] | None:
    """A frame's units are its run's name or, with none, the rooms that it sees. None if there is only one unit."""
    units: dict[Glimpse, set[str]] = {}
    for number, overview in enumerate(overviews):
        for glimpse in overview.glimpses:
            units[glimpse] = {names[number]} if names else glimpse.rooms
    sizes = Counter(unit for each in units.values() for unit in each)
    if len(sizes) < 2:
        return None
    val = _nearest_share(sizes, share)
    return {glimpse: _side(each, val) for glimpse, each in units.items()}


def _sides_by_time(overviews: list[Overview], names: list[str], share: float) -> dict[Glimpse, str] | None:
    """The end of each recording is for validation. Runs with one name are one recording, in the order of its stamps."""
    by_name: defaultdict[str, list[Glimpse]] = defaultdict(list)
    for name, overview in zip(names, overviews, strict=True):
        by_name[name] += overview.glimpses
    sides: dict[Glimpse, str] = {}
    for glimpses in by_name.values():
        if all(each.stamp_ns is not None for each in glimpses):
            glimpses.sort(key=lambda each: each.stamp_ns or 0)
        # A frame that two runs share has one moment.
        moments = {digest: place for place, digest in enumerate(dict.fromkeys(each.digest for each in glimpses))}
        if len(moments) < LEAST_FRAMES:
            return None
        gap = min(math.ceil(GAP_SHARE * len(moments)), MOST_GAP_FRAMES)
        training = int(np.clip(round((1 - share) * (len(moments) - gap)), 1, len(moments) - gap - 1))
        in_order = ["train"] * training + [IN_THE_GAP] * gap + ["val"] * (len(moments) - gap - training)
        sides |= {each: in_order[moments[each.digest]] for each in glimpses}
    return sides


def _why_not(by: str, ties: list[Tie]) -> str:
    if by == "time":
        return f"--split time needs {LEAST_FRAMES} different frames in each recording"
    refusal = f"these runs are all one {by}, so they cannot be split by it; add another, or use --split time"
    if not ties:
        return refusal
    return f"{refusal}. {'; '.join(map(str, ties[:TIES_NAMED]))}. To choose the sides yourself, use --split group"


def _side(units: set[str], val: set[str]) -> str:
    sides = {"val" if unit in val else "train" for unit in units}
    return sides.pop() if len(sides) == 1 else ON_BOTH_SIDES


def _seen_in_training(sides: dict[Glimpse, str]) -> list[Glimpse]:
    training: Album[Glimpse] = Album()
    for glimpse, side in sides.items():
        if side == "train":
            training.add(glimpse.thumbnail, glimpse)
    return [each for each, side in sides.items() if side == "val" and training.most_like(each.thumbnail, TWIN)]


def _nearest_share(sizes: Counter[str], share: float) -> set[str]:
    """Some units but not all, largest first while they bring the total nearer to `share`."""
    chosen: set[str] = set()
    left = share * sizes.total()
    ordered = sorted(sizes, key=lambda unit: (-sizes[unit], unit))
    for unit in ordered:
        brings_nearer = sizes[unit] / 2 < left
        if brings_nearer and len(chosen) < len(sizes) - 1:
            chosen.add(unit)
            left -= sizes[unit]
    return chosen or {ordered[-1]}


def _recordings_of(overviews: list[Overview], ties: list[Tie]) -> list[str]:
    """A name for each run's recording, which does not depend on the runs' order."""
    kin = DisjointSet(overviews)
    for tie in ties:
        kin.merge(tie.first, tie.second)
    return [min(_fingerprint(each.run) for each in kin.subset(overview)) for overview in overviews]


def _fingerprint(run: RunFolder) -> str:
    return str(run.record.input.fingerprint)


def _groups_of(runs: list[RunFolder], groups: Path) -> list[str]:
    fingerprints = list(map(_fingerprint, runs))
    group_of: dict[str, str] = {}
    listed = {group: _run_names(names) for group, names in read_yaml(groups).items()}
    for run, fingerprint in zip(runs, fingerprints, strict=True):
        found = [group for group, names in listed.items() if run.path.resolve().name in names]
        if len(found) != 1 or group_of.setdefault(fingerprint, found[0]) != found[0]:
            raise DensegtError(
                f"{groups}: must put the run {run.path.resolve().name}, and any other of its recording, in exactly one "
                "group, as in `kitchen: [monday, tuesday]`"
            )
    return [group_of[each] for each in fingerprints]


def _run_names(listed: Any) -> list[str]:
    names = listed.split(",") if isinstance(listed, str) else listed
    return [str(name).strip() for name in names]


def _rooms_seen(runs: list[RunFolder]) -> Callable[[Frame], set[str]]:
    """Each space of each run's wireframe is a unit, and those that overlap in the poses' world are one."""
    rooms = []
    for run in runs:
        room = run.room
        if room is None:
            raise DensegtError(f"{run.path}: has no rooms to split by; run `densegt wireframe` on it")
        if not run.has_given_room:
            raise DensegtError(f"{run.path}: its poses are estimated, so its room has no place beside other runs'")
        rooms.append(room)
    spaces = [(room, outline) for room in rooms for outline in room.outlines]
    spots = [_spots(*space) for space in spaces]
    overlaps = np.zeros((len(spaces), len(spaces)), bool)
    for number, (room, outline) in enumerate(spaces):
        overlaps[number] = [_inside(room, outline, each, 0).mean() > OVERLAP_SHARE for each in spots]
    _, units = connected_components(overlaps, directed=False)

    def seen(frame: Frame) -> set[str]:
        if frame.pose is None:
            return set()
        view = View.of(frame, VIEW_WH)
        points = view.world_points(frame.pose)[view.depth_m > 0]
        shown = set()
        for unit, (room, outline) in zip(units, spaces, strict=True):
            if _inside(room, outline, points, -BEYOND_WALL_M).sum() > SEEN_SHARE * len(points):
                shown.add(str(unit))
        return shown

    return seen


def _spots(room: Room, outline: np.ndarray) -> np.ndarray:
    """Points in the world, spread over a space at half its height."""
    xs, ys = np.linspace(outline.min(0), outline.max(0), SPOTS_ACROSS).T
    grid = np.dstack(np.meshgrid(xs, ys)).reshape(-1, 2)
    grid = grid[depth_inside(outline, grid) > 0]
    return transformed(room.to_world, np.c_[grid, np.full(len(grid), room.height_m / 2)])


def _inside(room: Room, outline: np.ndarray, points: np.ndarray, margin_m: float) -> np.ndarray:
    on_plan = transformed(np.linalg.inv(room.to_world), points)
    level = np.abs(on_plan[:, 2] - room.height_m / 2) < room.height_m / 2 + BEYOND_LEVEL_M
    inside: np.ndarray = level & (depth_inside(outline, on_plan[:, :2]) > margin_m)
    return inside
