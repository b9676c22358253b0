"""The second unary of Reza et al., equation 3: the mean of the last three frames' first unaries."""

import numpy as np

from densegt_ros.geometry.view import View
from densegt_ros.pipeline.temporal.motion import Match


class RecentFrames:
    def __init__(self, count: int) -> None:
        self._count = count
        self._unaries: list[np.ndarray] = []
        self._matches: list[Match] = []

    def mean_then_add(self, view: View, step: Match | None, first_unary: np.ndarray, alike: bool = False) -> np.ndarray:
        """The mean of the remembered frames, moved to this one, which is then remembered too.

        A frame adds nothing to a cell that it did not see, and a cut forgets them all. If they are known to be
        `alike`, the latest stands for them all.
        """
        count = min(self._count, 1) if alike else self._count
        if step is None:
            self._unaries = []
            self._matches = []
        else:
            still_wanted = self._matches[: max(count - 1, 0)]
            older = [Match(each.landmark, view, each.followed(step.shift)) for each in still_wanted]
            self._matches = [step, *older][:count]
        mean = np.zeros_like(first_unary)
        for match, unary in zip(self._matches, self._unaries, strict=False):
            match.add_scores(unary, mean, 1 / len(self._matches))
        self._unaries = [first_unary, *self._unaries][: self._count]
        return mean
