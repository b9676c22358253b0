"""Dividing frames between training and validation, so that no place is on both sides."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.sparse.csgraph import connected_components

from densegt_ros.errors import DensegtError
from densegt_ros.frame import Frame
from densegt_ros.geometry.polygons import depth_inside
from densegt_ros.geometry.poses import transformed
from densegt_ros.geometry.view import View
from densegt_ros.outputs.run_folder import RunFolder
from densegt_ros.recordings import Recording
from densegt_ros.textfiles import read_yaml
from densegt_ros.wireframe.room import Room

# The units that a run's frame belongs to. A frame with units on both sides, or with none, is left out.
Units = Callable[[int, Frame], set[str]]
# The share of a view that must lie in a room for it to count as seen.
SEEN_SHARE = 0.02


def splitter(
    runs: list[RunFolder], recordings: list[Recording], by: str, share: float, groups: Path | None
) -> Callable[[int, Frame], str | None]:
    """A function from a run's number and a frame to `train`, `val` or None."""
    if by == "none":
        return lambda *_: "train"
    units = _by_location(runs) if by == "location" else _by_name(runs, groups if by == "group" else None)
    sizes: Counter[str] = Counter()
    for number, recording in enumerate(recordings):
        frames = recording.sample(40 if by == "location" else 1)
        for frame in frames:
            sizes.update(dict.fromkeys(units(number, frame), len(recording) // len(frames)))
    if len(sizes) < 2:
        raise DensegtError(f"these runs are all one {by}, so they cannot be split by it; add another, or do not split")
    val = _nearest_share(sizes, share)

    def side(number: int, frame: Frame) -> str | None:
        sides = {"val" if unit in val else "train" for unit in units(number, frame)}
        return sides.pop() if len(sides) == 1 else None

    return side


def _nearest_share(sizes: Counter[str], share: float) -> set[str]:
    """Some units but not all, largest first while they bring the total nearer to `share`."""
    chosen: set[str] = set()
    left = share * sizes.total()
    ordered = sorted(sizes, key=lambda unit: (-sizes[unit], unit))
    for unit in ordered:
        if sizes[unit] < 2 * left and len(chosen) < len(sizes) - 1:
            chosen.add(unit)
            left -= sizes[unit]
    return chosen or {ordered[-1]}


def _by_name(runs: list[RunFolder], groups: Path | None) -> Units:
    """Two runs of one recording are always one unit."""
    fingerprints = [run.record["input"]["fingerprint"] for run in runs]
    if groups is None:
        return lambda number, _: {fingerprints[number]}
    group_of: dict[str, str] = {}
    listed = {
        group: [str(name).strip() for name in (names.split(",") if isinstance(names, str) else names)]
        for group, names in read_yaml(groups).items()
    }
    for run, fingerprint in zip(runs, fingerprints, strict=True):
        found = [group for group, names in listed.items() if run.path.resolve().name in names]
        if len(found) != 1 or group_of.setdefault(fingerprint, found[0]) != found[0]:
            raise DensegtError(
                f"{groups}: must put the run {run.path.resolve().name}, and any other of its recording, in exactly one "
                "group, as in `kitchen: [monday, tuesday]`"
            )
    return lambda number, _: {group_of[fingerprints[number]]}


def _by_location(runs: list[RunFolder]) -> Units:
    """Each space of each run's wireframe is a unit, and those that overlap in the poses' world are one."""
    rooms = []
    for run in runs:
        if (room := run.room) is None:
            raise DensegtError(f"{run.path}: has no rooms to split by; run `densegt wireframe` on it")
        rooms.append(room)
    spaces = [(room, outline) for room in rooms for outline in room.outlines]
    spots = [_spots(*space) for space in spaces]
    overlaps = [[_inside(*space, each, 0).mean() > 0.1 for each in spots] for space in spaces]
    units = connected_components(np.array(overlaps), directed=False)[1]

    def seen(_: int, frame: Frame) -> set[str]:
        if frame.pose is None:
            return set()
        view = View.of(frame, (40, 30))
        points = view.world_points(frame.pose)[view.depth_m > 0]
        shown = (_inside(*space, points, -0.04).sum() > SEEN_SHARE * len(points) for space in spaces)
        return {str(unit) for unit, is_shown in zip(units, shown, strict=True) if is_shown}

    return seen


def _spots(room: Room, outline: np.ndarray) -> np.ndarray:
    """Points in the world, spread over a space at half its height."""
    grid = np.dstack(np.meshgrid(*np.linspace(outline.min(0), outline.max(0), 20).T)).reshape(-1, 2)
    grid = grid[depth_inside(outline, grid) > 0]
    return transformed(room.to_world, np.c_[grid, np.full(len(grid), room.height_m / 2)])


def _inside(room: Room, outline: np.ndarray, points: np.ndarray, margin_m: float) -> np.ndarray:
    on_plan = transformed(np.linalg.inv(room.to_world), points)
    level = np.abs(on_plan[:, 2] - room.height_m / 2) < room.height_m / 2 + 0.2
    inside: np.ndarray = level & (depth_inside(outline, on_plan[:, :2]) > margin_m)
    return inside
