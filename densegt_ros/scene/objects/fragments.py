"""Furniture that no view shows whole: a back and a seat, or a table and its legs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from densegt_ros.geometry.boxes import Box, upright_box
from densegt_ros.pipeline.objects.segments import likeness

TABLES = {"table", "desk"}
FURNITURE = TABLES | {"chair", "bed", "sofa", "cabinet", "counter", "dresser", "night stand", "bookshelf"}
# A fragment has at most this share of its whole's surface, and is within this of it.
MOST_SHARE = 0.5
MOST_GAP_M = 0.45
LEAST_LIKENESS = 0.3
# It is this thin seen from above, or else it lies under its whole, give or take this.
THIN_M = 0.2
MARGIN_M = 0.1
# Two pieces are in one place if this share of the smaller is this near the other.
SAME_SHARE = 0.5
SAME_M = 0.06
# Pieces that together are no longer than this are one chair. Two chairs need more.
CHAIR_M = 0.72
# Nothing is furniture if its two longest sides are not both longer than this.
LEAST_SIDE_M = 0.12
FARTHEST_MIDDLE_M = 2.5


@dataclass(frozen=True, eq=False)
class Piece:
    """`points` are (n, 3) with z up, one for each cube. `shares` are its votes, which sum to 1.

    `kinds` are the nyu40 classes that it stands for.
    """

    points: np.ndarray
    shares: np.ndarray
    kinds: frozenset[str]

    @cached_property
    def box(self) -> Box:
        return upright_box(self.points)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points)

    @property
    def top_m(self) -> float:
        return self.box.centre[2] + self.box.size[2] / 2

    @property
    def is_scrap(self) -> bool:
        return sorted(self.box.size)[1] < LEAST_SIDE_M

    def gaps_m(self, other: "Piece") -> np.ndarray:
        """From each of its points."""
        gaps_m, _ = other._tree.query(self.points)
        return np.asarray(gaps_m)

    def taking_in(self, other: "Piece") -> "Piece":
        return replace(self, points=np.vstack([self.points, other.points]))


def assembled(pieces: list[Piece]) -> list[list[int]]:
    """The places of each thing's pieces. What is too small to be furniture, and is part of none, is left out."""
    if not pieces:
        return []
    middles = KDTree([each.box.centre for each in pieces])
    things = dict(enumerate(pieces))
    members = {place: [place] for place in things}
    for place in sorted(things, key=lambda each: len(pieces[each].points)):
        piece = things[place]
        nearby = things.keys() & middles.query_ball_point(piece.box.centre, FARTHEST_MIDDLE_M)
        wholes = [each for each in sorted(nearby - {place}) if _belong_together(piece, things[each])]
        if wholes:
            whole = min(wholes, key=lambda each: piece.gaps_m(things[each]).mean())
            things[whole] = things[whole].taking_in(things.pop(place))
            members[whole] += members.pop(place)
    return [places for place, places in members.items() if not things[place].is_scrap]


def _belong_together(piece: Piece, whole: Piece) -> bool:
    if likeness(piece.shares, whole.shares) < LEAST_LIKENESS:
        return False
    gaps_m = piece.gaps_m(whole)
    if gaps_m.min() > MOST_GAP_M:
        return False
    if np.mean(gaps_m < SAME_M) > SAME_SHARE:
        return True
    if "chair" in whole.kinds:
        return whole.taking_in(piece).box.size[0] < CHAIR_M
    return _is_fragment(piece, whole)


def _is_fragment(piece: Piece, whole: Piece) -> bool:
    if len(piece.points) > MOST_SHARE * len(whole.points):
        return False
    offset = np.array(whole.box.axes) @ np.subtract(piece.box.centre, whole.box.centre)
    is_in_footprint = (np.abs(offset) < np.array(whole.box.size) / 2 + MARGIN_M)[:2].all()
    is_lower = piece.top_m < whole.top_m - MARGIN_M
    return bool(piece.box.size[1] < THIN_M or (is_lower and is_in_footprint))
