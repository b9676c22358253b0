"""Where objects were last seen, to know them again."""

from collections import OrderedDict
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from densegt_ros.geometry.object_points import evenly, points_by_number
from densegt_ros.geometry.view import View
from densegt_ros.pipeline.objects.segments import Segments, likeness, means_within

# The objects that were seen longest ago are forgotten.
MOST_KNOWN = 2000
POINTS_A_VIEW = 48
MOST_POINTS = 240
# Two points are in one place within this, plus this share of the object's size.
NEAR_M = 0.08
NEAR_SHARE = 0.05
# An object is known again if this share of it is in the place of one that is like it in class and colour.
LEAST_SHARE = 0.5
LEAST_LIKENESS = 0.5
MOST_COLOUR_LEVELS = 60


@dataclass(frozen=True, eq=False)
class Known:
    """points: (n, 3) in the poses' world. memory: its votes, summed. colour: its mean."""

    id: int
    points: np.ndarray
    memory: np.ndarray
    colour: np.ndarray


class Places:
    def __init__(self) -> None:
        self._known: OrderedDict[int, Known] = OrderedDict()
        self._bounds: dict[int, np.ndarray] = {}

    def seen(
        self, segments: Segments, cells: np.ndarray, view: View, pose: np.ndarray, stays: np.ndarray
    ) -> list[Known]:
        """The things that have depth and that `stays` marks, with their segments' numbers for ids."""
        colours, _ = means_within(cells, view.rgb, len(segments))
        return [
            Known(number, points, segments.votes[number], colours[number])
            for number, points in points_by_number(cells, view, pose, POINTS_A_VIEW).items()
            if number and stays[number]
        ]

    def recognised(self, seen: list[Known], ids: np.ndarray) -> dict[int, Known]:
        """By number, the segments with no id yet that are objects known from before."""
        absent = sorted(self._known.keys() - set(ids.tolist()))
        lowest, highest = np.reshape([self._bounds[each] for each in absent], (-1, 2, 3)).transpose(1, 0, 2)
        matches = []
        for new in seen:
            if ids[new.id]:
                continue
            overlaps = (new.points.max(0) >= lowest - NEAR_M) & (new.points.min(0) <= highest + NEAR_M)
            for place in np.flatnonzero(overlaps.all(1)):
                matches.append((_share_in_place(new, self._known[absent[place]]), new.id, absent[place]))
        recognised: dict[int, Known] = {}
        for share, number, known_id in sorted(matches, reverse=True):
            known = self._known[known_id]
            if share >= LEAST_SHARE and number not in recognised and known not in recognised.values():
                recognised[number] = known
        return recognised

    def remember(self, seen: list[Known], ids: np.ndarray, memory: np.ndarray) -> None:
        for each in seen:
            lasting_id = int(ids[each.id])
            points = each.points
            if earlier := self._known.pop(lasting_id, None):
                points = np.vstack([points, evenly(earlier.points, MOST_POINTS - len(points))])
            self._known[lasting_id] = replace(each, id=lasting_id, points=points, memory=memory[each.id])
            self._bounds[lasting_id] = np.array([points.min(0), points.max(0)])
        while len(self._known) > MOST_KNOWN:
            oldest, _ = self._known.popitem(last=False)
            del self._bounds[oldest]


def _share_in_place(new: Known, known: Known) -> float:
    """0 for two that are unlike."""
    alike = likeness(new.memory, known.memory / known.memory.sum())
    if alike < LEAST_LIKENESS or np.abs(new.colour - known.colour).mean() > MOST_COLOUR_LEVELS:
        return 0.0
    near_m = NEAR_M + NEAR_SHARE * np.linalg.norm(np.ptp(known.points, axis=0))
    gaps_m = cdist(new.points, known.points).min(1)
    # Of two that both fit, the nearer is taken.
    return float(np.mean(gaps_m < near_m) - 0.1 * np.mean(gaps_m.clip(max=near_m)) / near_m)
