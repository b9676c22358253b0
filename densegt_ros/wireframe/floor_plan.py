"""Closes surveyed walls into a Room.

The walls' lines cut the plan into cells. A graph cut then chooses the cells that are indoors: those that were seen
through and lie in front of walls, with as little unseen boundary as will do.
"""

import maxflow
import numpy as np
from scipy import ndimage

from densegt_ros.geometry.polygons import area, depth_inside
from densegt_ros.wireframe.arrangement import BORDER, Side, corners_of, cut_into_cells, outlines_of
from densegt_ros.wireframe.free_space import FreeSpace
from densegt_ros.wireframe.openings import find_openings
from densegt_ros.wireframe.room import CEILING, FIRST_WALL, FLOOR, Room
from densegt_ros.wireframe.survey import STEP_M, Survey, Wall

MAX_WALLS = 80
DOORWAY_M, WALL_THICKNESS_M = 1.3, 0.1
MIN_ROOM_M2, MIN_WALL_M = 1.5, 0.12
# Per square metre: the reward for taking in floor that was seen to be free, and the price of floor that was not.
FREE_REWARD, UNSEEN_PRICE = 3.0, 0.1
# Per metre: the reward for having a seen wall's front indoors and its back outdoors; then the price of boundary
# where a seen wall is carried on, where a guessed one stands, and on the back of either.
WALL_REWARD, EXTENDED_PRICE, GUESSED_PRICE, BACKWARDS_PRICE = 1.5, 0.3, 0.6, 1.0


def close_room(survey: Survey) -> Room | None:
    """None if nothing encloses any floor."""
    walls = sorted(survey.walls, key=lambda wall: -wall.strength)[:MAX_WALLS]
    seen = [wall for wall in walls if len(wall.points)]
    if not seen or not survey.sights:
        return None
    free = FreeSpace(survey.sights, np.vstack([wall.points for wall in seen]))
    if not len(free.points):
        return None
    lines = walls + _guesses(seen, free)
    coverage = [_Coverage(line) for line in lines]
    cells = cut_into_cells(free.low, free.high, lines)
    cameras = np.array([sight[0] for sight in survey.sights])
    outlines, inferred = [], []
    for loop in outlines_of(_indoor_cells(cells, lines, coverage, free)):
        loop = _without_slivers(loop, lines)
        unseen = [not _faces_in(side, lines) or coverage[side.line].length_in(side) < 0.15 for side in loop]
        outline = corners_of(loop)
        # A room that was only glimpsed through a doorway is left out.
        if area(outline) > MIN_ROOM_M2 and (depth_inside(outline, cameras) > 0).any():
            outlines.append(outline)
            inferred += unseen
    if not outlines:
        return None
    planes = {FLOOR: not survey.floor_seen, CEILING: not survey.ceiling_seen} | dict(enumerate(inferred, FIRST_WALL))
    room = Room(survey.to_world, survey.height_m, tuple(outlines), (), frozenset(k for k, unseen in planes.items() if unseen))
    return find_openings(room, survey, free)


class _Coverage:
    """The stretches of a line where its wall was seen, with doorways bridged."""

    def __init__(self, wall: Wall) -> None:
        self._direction = wall.direction
        bins = np.rint(wall.points @ wall.direction / STEP_M).astype(int)
        reach = round(DOORWAY_M / STEP_M) | 1
        first = bins.min(initial=0) - reach
        seen = ndimage.binary_closing(np.bincount(bins - first, minlength=bins.max(initial=0) + reach - first + 1), np.ones(reach))
        self._edges = (np.arange(len(seen) + 1) + first - 0.5) * STEP_M
        self._running = np.r_[0, np.cumsum(seen)] * STEP_M

    def length_in(self, side: Side) -> float:
        start, end = np.interp(np.array(side[:2]) @ self._direction, self._edges, self._running)
        return float(abs(end - start))


def _faces_in(side: Side, lines: list[Wall]) -> bool:
    return side.line != BORDER and bool(np.subtract(side.end, side.start) @ lines[side.line].direction > 0)


def _guesses(walls: list[Wall], free: FreeSpace) -> list[Wall]:
    """Lines where an unseen wall might be: round all that was seen, behind partitions, and across their ends."""
    guesses: list[Wall] = []

    def guess(normal: np.ndarray, point: np.ndarray, apart_m: float) -> None:
        line = Wall(normal, -normal @ point)
        if not any(line.faces_like(other) and abs(other.distance(point)) < apart_m for other in walls + guesses):
            guesses.append(line)

    extent = np.vstack([free.points[::7], *(wall.points for wall in walls)])
    for normal in (walls[0].normal, -walls[0].normal, walls[0].direction, -walls[0].direction):
        guess(normal, extent[(extent @ normal).argmin()] - 0.05 * normal, 0.3)
    for wall in walls:
        start, end = wall.span
        if free.holds(wall.at(np.arange(start, end + 0.01, STEP_M), -0.6)).sum() * STEP_M > 0.6 and wall.two_sided:
            guess(-wall.normal, wall.at((start + end) / 2, -WALL_THICKNESS_M), 0.35)
        for along, outwards in ((start, -1), (end, 1)):
            if free.holds(wall.at(along + outwards * np.array([0.4, 0.9]), -0.3)).all():
                guess(outwards * wall.direction, wall.at(along), 0.4)
    return guesses


def _indoor_cells(cells: list[list[Side]], lines: list[Wall], coverage: list[_Coverage], free: FreeSpace) -> list[list[Side]]:
    owners = {side[:2]: number for number, cell in enumerate(cells) for side in cell}
    graph = maxflow.GraphFloat()
    nodes = graph.add_nodes(len(cells))
    for number, cell in enumerate(cells):
        polygon = corners_of(cell)
        free_m2 = min(free.area_in(polygon), area(polygon))
        reward = FREE_REWARD * free_m2 - UNSEEN_PRICE * (area(polygon) - free_m2)
        for side in cell:
            if side.line == BORDER:
                reward -= 1e6
                continue
            length, covered = float(np.hypot(*np.subtract(side.end, side.start))), coverage[side.line].length_in(side)
            if _faces_in(side, lines):
                reward += WALL_REWARD * covered
                price = (EXTENDED_PRICE if len(lines[side.line].points) else GUESSED_PRICE) * max(length - covered, 0)
            else:
                reward -= WALL_REWARD * covered
                price = BACKWARDS_PRICE * length
            # Paid when this cell is indoors, on the source's side, and its neighbour is not.
            graph.add_edge(number, owners[side.end, side.start], price, 0)
        graph.add_tedge(number, max(reward, 0), max(-reward, 0))
    graph.maxflow()
    return [cell for cell, outdoors in zip(cells, graph.get_grid_segments(nodes), strict=True) if not outdoors]


def _without_slivers(loop: list[Side], lines: list[Wall]) -> list[Side]:
    """Three lines that nearly meet leave a tiny wall. Its neighbours are run on to their own crossing."""
    for index, side in enumerate(loop if len(loop) > 3 else []):
        before, after = loop[index - 1], loop[(index + 1) % len(loop)]
        normals = np.array([lines[each.line].normal for each in (before, after)])
        if np.hypot(*np.subtract(side.end, side.start)) < MIN_WALL_M and abs(np.linalg.det(normals)) > 0.3:
            x, y = np.linalg.solve(normals, [-lines[each.line].offset for each in (before, after)])
            joined = {before: before._replace(end=(x, y)), after: after._replace(start=(x, y))}
            return _without_slivers([joined.get(each, each) for each in loop if each != side], lines)
    return loop
