"""Legs, bases and headboards that no view shows joined to their furniture."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from densegt_ros.geometry.boxes import Box, upright_box

FURNITURE = {"chair", "table", "desk", "bed", "sofa", "cabinet", "counter", "dresser", "night stand", "bookshelf"}
# A fragment has at most this share of its whole's surface, and is within this of it.
MOST_SHARE = 0.5
MOST_GAP_M = 0.45
LEAST_LIKENESS = 0.3
# It is this thin seen from above, or else it lies under its whole, give or take this.
THIN_M = 0.2
MARGIN_M = 0.1
# Nothing is furniture if its two longest sides are not both longer than this.
LEAST_SIDE_M = 0.12
FARTHEST_MIDDLE_M = 2.5


@dataclass(frozen=True, eq=False)
class Piece:
    """`points` are (n, 3) with z up, one for each cube. `shares` are its votes, which sum to 1.

    `stands_in_rows` is for a chair, where a thin piece of the same height is the back of the next one.
    """

    points: np.ndarray
    shares: np.ndarray
    stands_in_rows: bool = False

    @cached_property
    def box(self) -> Box:
        return upright_box(self.points)

    @property
    def top_m(self) -> float:
        return self.box.centre[2] + self.box.size[2] / 2

    @property
    def is_scrap(self) -> bool:
        return sorted(self.box.size)[1] < LEAST_SIDE_M


def fragments(pieces: list[Piece]) -> Iterator[tuple[int, int]]:
    """The places of each fragment and of its nearest whole, smallest fragment first."""
    if not pieces:
        return
    middles = KDTree([each.box.centre for each in pieces])
    for place in sorted(range(len(pieces)), key=lambda each: len(pieces[each].points)):
        piece = pieces[place]
        nearby = middles.query_ball_point(piece.box.centre, FARTHEST_MIDDLE_M)
        gaps_m = {each: _gap_m(piece, pieces[each]) for each in nearby if _could_be_part(piece, pieces[each])}
        if gaps_m and min(gaps_m.values()) <= MOST_GAP_M:
            yield place, min(gaps_m, key=lambda each: gaps_m[each])


def _could_be_part(piece: Piece, whole: Piece) -> bool:
    if len(piece.points) > MOST_SHARE * len(whole.points):
        return False
    if np.minimum(piece.shares, whole.shares).sum() < LEAST_LIKENESS:
        return False
    offset = np.array(whole.box.axes) @ np.subtract(piece.box.centre, whole.box.centre)
    is_in_footprint = (np.abs(offset) < np.array(whole.box.size) / 2 + MARGIN_M)[:2].all()
    is_lower = piece.top_m < whole.top_m - MARGIN_M
    if piece.box.size[1] < THIN_M:
        return is_lower or not whole.stands_in_rows
    return bool(is_lower and is_in_footprint)


def _gap_m(piece: Piece, whole: Piece) -> float:
    gaps_m, _ = KDTree(whole.points).query(piece.points)
    return float(gaps_m.min())
