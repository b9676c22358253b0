"""Keyframes for frames that come one at a time: what the network found is carried forward."""

import time
from concurrent.futures import Executor, Future
from dataclasses import dataclass

import numpy as np

from densegt_ros.pipeline.evidence.sources import Evidence
from densegt_ros.pipeline.temporal.carrying import Source, Visit, carried, observed
from densegt_ros.pipeline.temporal.flow import Flow
from densegt_ros.pipeline.temporal.gaps import Gap, History
from densegt_ros.pipeline.temporal.motion import Match
from densegt_ros.pipeline.temporal.pace import Pace

# With more than this missing, a live frame waits for the network.
POOR_COVER = 0.4
# So does a keyframe from a camera so slow that the loop has stood idle this long.
IDLE_S = 0.1
# An object in a still view is looked at once it has shown in this many frames, which noise does not.
NEWCOMER_FRAMES = 2
# A look at the whole view must be back before this much is missing, or the look is at the gap alone.
LATEST_RETURN = 0.3


@dataclass
class _Keyframe:
    match: Match
    evidence: Future[Evidence]

    @property
    def source(self) -> Source:
        return Source(self.match, self.evidence.result())


class Keyframes:
    """`unknown` is what a cell scores that no keyframe covers, and `new_share` the gap that calls for another.

    Evidence is worked out by `worker`. Offline, every keyframe waits for it.
    """

    def __init__(self, unknown: np.ndarray, new_share: float, live: bool, worker: Executor) -> None:
        self._unknown = unknown
        self._new_share = new_share
        self._live = live
        self._worker = worker
        self._flow = Flow()
        self._history = History()
        self._left_s = 0.0
        self._pace = Pace()
        self._owes_whole_look = False
        self.forget()

    def forget(self) -> None:
        self._ready: _Keyframe | None = None
        self._pending: _Keyframe | None = None

    def evidence(self, visit: Visit) -> tuple[Evidence, bool]:
        """This frame's evidence, and whether it became a keyframe."""
        if not self._new_share:
            return visit.observe(None, None), True
        hurried = self._live and time.monotonic() - self._left_s < IDLE_S
        result = self._evidence(visit, hurried)
        self._left_s = time.monotonic()
        return result

    def _evidence(self, visit: Visit, hurried: bool) -> tuple[Evidence, bool]:
        self._follow(visit)
        if self._ready is None:
            return self._waited_for(self._started(visit, None)), True
        gap = Gap.of(self._ready.match)
        if self._pending and (self._pending.evidence.done() or gap.missing > POOR_COVER):
            self._ready = self._pending
            self._pending = None
            gap = Gap.of(self._ready.match)
        before = self._ready.source
        self._history.add(gap)
        is_due = gap.size >= self._new_share or self._history.has_lasted(self._new_share)
        has_newcomer = self._history.newcomer_frames >= NEWCOMER_FRAMES
        has_time = gap.missing + self._pace.new_during_a_look < LATEST_RETURN
        if self._pending or not (is_due or has_newcomer or (self._owes_whole_look and has_time)):
            return carried([before], visit.fine, self._unknown), False
        if not hurried or gap.missing > POOR_COVER:
            return self._waited_for(self._started(visit, before)), True
        # A look at a part comes back in half the time or less, though its labels are rougher.
        focus = gap.cells if has_newcomer or not has_time else None
        self._pending = self._started(visit, before, focus)
        return carried([before], visit.fine, self._unknown), True

    def _started(self, visit: Visit, before: Source | None, focus: np.ndarray | None = None) -> _Keyframe:
        self._history = History()
        self._owes_whole_look = focus is not None
        evidence = self._worker.submit(observed, visit, before, self._unknown, focus)
        if focus is None:
            self._pace.time_look(evidence)
        return _Keyframe(Match.identity(visit.here), evidence)

    def _waited_for(self, keyframe: _Keyframe) -> Evidence:
        evidence = keyframe.evidence.result()
        self._ready = keyframe
        return evidence

    def _follow(self, visit: Visit) -> None:
        if visit.step is None:
            self.forget()
            return
        self._pace.add(visit.step)
        for keyframe in filter(None, (self._ready, self._pending)):
            keyframe.match = self._flow.followed(keyframe.match, visit.here.view, visit.step.shift)
