"""Clicked lines in 3D, and which of them belong together."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from scipy.sparse.csgraph import connected_components

from densegt_ros.core.frame import Frame
from densegt_ros.geometry.poses import transformed
from densegt_ros.scene.room.lifting import MIN_LENGTH_PX, extended, lift

SAME_LINE_M = 0.2
SAME_DIRECTION_COSINE = np.cos(np.radians(10))
# Of the angle between a line and the floor.
MIN_UPRIGHT_SINE = 0.93
MAX_LEVEL_SINE = 0.25
# By what share of the image's size a click may miss it.
OUTSIDE_SHARE = 0.02

Keyframes = list[tuple[Frame, list[list[float]]]]
Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Line:
    """points: (n, 3) where depth bears it out. ends: (2, 3) as far as it may run. camera: where it was seen from."""

    name: str
    points: np.ndarray
    ends: np.ndarray
    camera: np.ndarray

    def moved(self, transform: np.ndarray) -> "Line":
        return replace(
            self,
            points=transformed(transform, self.points),
            ends=transformed(transform, self.ends),
            camera=transformed(transform, self.camera),
        )

    @property
    def direction(self) -> np.ndarray:
        run: np.ndarray = self.ends[1] - self.ends[0]
        return run / np.linalg.norm(run)

    @property
    def middle(self) -> np.ndarray:
        middle: np.ndarray = self.points.mean(0)
        return middle

    @property
    def height_m(self) -> float:
        return float(self.middle[2])

    @property
    def above_camera_m(self) -> float:
        return self.height_m - float(self.camera[2])

    @property
    def is_upright(self) -> bool:
        return bool(abs(self.direction[2]) > MIN_UPRIGHT_SINE)

    @property
    def is_level(self) -> bool:
        return bool(abs(self.direction[2]) < MAX_LEVEL_SINE)

    @property
    def facing(self) -> np.ndarray:
        """On the plan, its unit normal towards the camera."""
        x, y, _ = self.direction
        normal: np.ndarray = np.array([-y, x]) / np.hypot(x, y)
        to_camera = (self.camera - self.middle)[:2]
        return normal if normal @ to_camera > 0 else -normal


def lifted_lines(keyframes: Keyframes) -> tuple[list[Line], list[str]]:
    """The lines in the poses' world, and why any is missing."""
    lines = []
    notes = []
    for frame, rows in keyframes:
        if frame.pose is None:
            notes.append(f"frame {frame.stem} has no pose, so its lines are ignored; click them on another frame")
            continue
        segments = np.array(rows)
        reaches = extended(segments, frame.camera.size_wh)
        for number, (segment, reach) in enumerate(zip(segments, reaches, strict=True), 1):
            name = f"line {number} of frame {frame.stem}"
            if not _is_usable(segment, frame.camera.size_wh):
                notes.append(f"{name} is too short or leaves the image, and is ignored; click both its ends again")
                continue
            lifted = lift(frame, segment, reach, np.random.default_rng(0))
            if lifted is None:
                notes.append(f"{name} has no depth along it, and is ignored; click that edge on a nearer frame")
                continue
            in_camera = Line(name, lifted.points, lifted.ends, camera=np.zeros(3))
            lines.append(in_camera.moved(frame.pose))
    return lines, notes


def _is_usable(segment: np.ndarray, size_wh: tuple[int, int]) -> bool:
    ends = segment.reshape(2, 2)
    shares = ends / size_wh
    is_inside = np.all((shares > -OUTSIDE_SHARE) & (shares < 1 + OUTSIDE_SHARE))
    return bool(is_inside and np.linalg.norm(ends[1] - ends[0]) >= MIN_LENGTH_PX)


def junctures_of(uprights: list[Line]) -> np.ndarray:
    """(n, 2) where walls meet on the plan."""
    groups = _groups(uprights, _stand_together)
    junctures = [np.median([line.middle[:2] for line in group], axis=0) for group in groups]
    return np.reshape(junctures, (-1, 2))


def lines_by_wall(floor_lines: list[Line], ceiling_lines: list[Line]) -> list[list[Line]]:
    """Floor and ceiling are associated apart, and then paired."""
    edges = _lines_by_edge(floor_lines) + _lines_by_edge(ceiling_lines)
    walls = _groups(edges, _share_a_wall)
    return [[line for edge in wall for line in edge] for wall in walls]


def _lines_by_edge(lines: list[Line]) -> list[list[Line]]:
    """First by direction, and then by distance."""
    return [edge for alike in _groups(lines, _run_alike) for edge in _groups(alike, _lie_together)]


def _groups(items: list[Item], linked: Callable[[Item, Item], bool]) -> list[list[Item]]:
    """Connected components."""
    if not items:
        return []
    links = np.array([[linked(a, b) for b in items] for a in items])
    count, numbers = connected_components(links, directed=False)
    groups: list[list[Item]] = [[] for _ in range(count)]
    for item, number in zip(items, numbers, strict=True):
        groups[number].append(item)
    return groups


def _stand_together(a: Line, b: Line) -> bool:
    return bool(np.linalg.norm((a.middle - b.middle)[:2]) < SAME_LINE_M)


def _run_alike(a: Line, b: Line) -> bool:
    return bool(a.facing @ b.facing > SAME_DIRECTION_COSINE)


def _lie_together(a: Line, b: Line) -> bool:
    facing = (a.facing + b.facing) / 2
    return bool(abs(facing @ (a.middle - b.middle)[:2]) < SAME_LINE_M)


def _share_a_wall(edge: list[Line], other: list[Line]) -> bool:
    return _run_alike(edge[0], other[0]) and any(_lie_together(a, b) for a in edge for b in other)
