"""How fast a live view changes, against how long the network takes."""

import time
from concurrent.futures import Future
from typing import Any

import numpy as np

from densegt_ros.pipeline.temporal.motion import Match

# Steps count for less by 1/e once they are this old.
MEMORY_S = 0.3


class Pace:
    def __init__(self) -> None:
        self._recently_new = 0.0
        self._stepped_s = time.monotonic()
        self._look_s = 0.0

    def add(self, step: Match) -> None:
        now_s = time.monotonic()
        self._recently_new *= np.exp((self._stepped_s - now_s) / MEMORY_S)
        self._recently_new += 1 - np.count_nonzero(step.inside) / step.inside.size
        self._stepped_s = now_s

    def time_look(self, look: Future[Any]) -> None:
        """Of one that has just begun."""
        started_s = time.monotonic()

        def finished(_: object) -> None:
            self._look_s = time.monotonic() - started_s

        look.add_done_callback(finished)

    @property
    def new_during_a_look(self) -> float:
        """The share of the view that would come in while the network looked at all of it."""
        return self._recently_new / MEMORY_S * self._look_s
