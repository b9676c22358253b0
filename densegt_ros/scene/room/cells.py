"""The convex cells that a set of lines cuts a rectangle into, and the outlines of a choice among them."""

import math
from collections import defaultdict
from typing import NamedTuple, TypeVar

import numpy as np

from densegt_ros.geometry.polygons import area
from densegt_ros.scene.room.survey import Wall

BORDER = -1
NUDGE_M = 1e-7
Point = tuple[float, float]
Item = TypeVar("Item")


class Side(NamedTuple):
    """A cell's edge, with the cell on its left, along line number `line`."""

    start: Point
    end: Point
    line: int

    @property
    def length_m(self) -> float:
        return math.dist(self.start, self.end)


class _Cut(NamedTuple):
    """A line in Python's own floats, which are quicker than NumPy's for one point at a time."""

    number: int
    normal_x: float
    normal_y: float
    offset: float

    def distance(self, point: Point) -> float:
        return self.normal_x * point[0] + self.normal_y * point[1] + self.offset

    def crossing(self, side: Side) -> Point:
        # Worked out in one order, so that the cell on the other side of this edge gets the very same point.
        first, second = sorted([side.start, side.end])
        share = self.distance(first) / (self.distance(first) - self.distance(second))
        x = first[0] + share * (second[0] - first[0])
        y = first[1] + share * (second[1] - first[1])
        return x, y


def cut_into_cells(low: np.ndarray, high: np.ndarray, lines: list[Wall]) -> list[list[Side]]:
    left, bottom = low.tolist()
    right, top = high.tolist()
    corners = [(left, top), (left, bottom), (right, bottom), (right, top)]
    cells = [[Side(start, end, BORDER) for start, end in zip(corners, rotated(corners, 1), strict=True)]]
    for number, line in enumerate(lines):
        # Uneven nudges keep a line from passing exactly through the crossing of two others.
        nudge_m = NUDGE_M * (1 + number**1.5)
        normal_x, normal_y = line.normal.tolist()
        cut = _Cut(number, normal_x, normal_y, float(line.offset) + nudge_m)
        cells = [piece for cell in cells for piece in _split(cell, cut)]
    return cells


def _split(cell: list[Side], cut: _Cut) -> list[list[Side]]:
    in_front = [cut.distance(side.start) > 0 for side in cell]
    if all(in_front) or not any(in_front):
        return [cell]
    behind = [not each for each in in_front]
    return [_piece(cell, in_front, cut), _piece(cell, behind, cut)]


def _piece(cell: list[Side], is_kept: list[bool], cut: _Cut) -> list[Side]:
    """The part of a cell that has the kept corners."""
    sides = []
    corners = []
    for side, keeps_start, keeps_end in zip(cell, is_kept, rotated(is_kept, 1), strict=True):
        if keeps_start:
            sides.append(side)
            corners.append(side.start)
        if keeps_start != keeps_end:
            sides.append(side if keeps_end else side._replace(line=cut.number))
            corners.append(cut.crossing(side))
    return with_corners(sides, corners)


def rotated(items: list[Item], first: int) -> list[Item]:
    """The same ring, starting from another item."""
    return items[first:] + items[:first]


def corners_of(sides: list[Side]) -> np.ndarray:
    return np.array([side.start for side in sides])


def with_corners(sides: list[Side], corners: list[Point]) -> list[Side]:
    """A loop along the same lines, whose sides start at `corners`."""
    ends = rotated(corners, 1)
    return [Side(start, end, side.line) for side, start, end in zip(sides, corners, ends, strict=True)]


def turning_sides(loop: list[Side]) -> list[Side]:
    """The first side of each straight run."""
    return [side for before, side in zip(rotated(loop, -1), loop, strict=True) if side.line != before.line]


def outlines_of(cells: list[list[Side]]) -> list[list[Side]]:
    """The anticlockwise outer boundaries of the cells' union, with one side for each straight run."""
    sides = {(side.start, side.end): side for cell in cells for side in cell}
    leaving: dict[Point, list[Side]] = defaultdict(list)
    for side in sides.values():
        is_shared = (side.end, side.start) in sides
        if not is_shared:
            leaving[side.start].append(side)
    loops = []
    for start in list(leaving):
        turns = turning_sides(_take_loop(leaving, start))
        if len(turns) >= 3 and area(corners_of(turns)) > 0:
            loops.append(with_corners(turns, [side.start for side in turns]))
    return loops


def _take_loop(leaving: dict[Point, list[Side]], start: Point) -> list[Side]:
    """Follow sides from `start` back to it, and use them up."""
    loop = []
    corner = start
    while leaving[corner]:
        side = leaving[corner].pop(0)
        loop.append(side)
        corner = side.end
        if corner == start:
            break
    return loop
