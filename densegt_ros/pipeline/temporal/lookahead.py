"""Keyframes for a recording: frames wait for the next one, and take their evidence from both sides.

No strip is then left unseen, so keyframes can be much farther apart than when evidence only goes forward.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Generic, TypeVar

import numpy as np

from densegt_ros.pipeline.evidence.sources import Evidence
from densegt_ros.pipeline.temporal.carrying import Source, Visit, carried, observed
from densegt_ros.pipeline.temporal.flow import Flow
from densegt_ros.pipeline.temporal.gaps import Gap, History
from densegt_ros.pipeline.temporal.motion import Match, inverted
from densegt_ros.util.timing import Stopwatch

# Frames wait in memory: no more than these, or than have this many pixels, but always the few.
MOST_WAITING = 64
MOST_WAITING_PIXELS = 48_000_000
FEW_WAITING = 8
# An object that enters a still view gets its keyframe after this many frames, and is carried back from there.
NEWCOMER_FRAMES = 8
# Keyframes are this many times the allowed gap apart: more if that took many frames, as slow motion is followed best.
LEAST_REACH = 2.0
MOST_REACH = 4.5
FRAMES_FOR_MOST_REACH = 40
# Past this gap, two keyframes no longer cover all that lies between them.
WIDEST_GAP = 0.5

Visited = TypeVar("Visited", bound=Visit)


@dataclass(frozen=True, eq=False)
class _Waiting(Generic[Visited]):
    """`before` is the last keyframe as this frame sees it. There is none after a cut."""

    visit: Visited
    before: Source | None
    gap: Gap | None


@dataclass(frozen=True, eq=False)
class Span(Generic[Visited]):
    """The frames since a keyframe. If the last one is a keyframe too, `evidence` is its own."""

    frames: deque[_Waiting[Visited]]
    evidence: Evidence | None

    @property
    def visits(self) -> list[Visited]:
        return [each.visit for each in self.frames]


class Lookahead(Generic[Visited]):
    """`new_share` is the largest gap that a frame is left with. With `many_views`, the reach stays at its least."""

    def __init__(self, unknown: np.ndarray, new_share: float, many_views: bool, stopwatch: Stopwatch) -> None:
        self._unknown = unknown
        self._new_share = new_share
        self._most_reach = LEAST_REACH if many_views else MOST_REACH
        self._stopwatch = stopwatch
        self._flow = Flow()
        self._flow_back = Flow()
        self._waiting: deque[_Waiting[Visited]] = deque()
        self._last: Source | None = None
        self._history = History()

    def spans(self, visits: Iterable[Visited]) -> Iterator[Span[Visited]]:
        """The network is asked as they are made."""
        for visit in visits:
            if visit.step is None or not self._new_share:
                yield from self._ended()
            with self._stopwatch("carrying"):
                frame = self._followed(visit)
            if self._leaps(frame):
                yield self._closed()
                frame = self._followed(visit)
            self._waiting.append(frame)
            if self._is_due(frame):
                yield self._closed()
        yield from self._ended()

    def emptied(self, span: Span[Visited]) -> Iterator[tuple[Visited, Evidence]]:
        """Each frame with its evidence, in order. The span lets go of them, so that the next can take their memory."""
        count = len(span.frames)
        with self._stopwatch("carrying"):
            matches = self._matches_back(span.visits) if span.evidence else []
        for number in range(1, count + 1):
            frame = span.frames.popleft()
            if span.evidence and number == count:
                yield frame.visit, span.evidence
                return
            assert frame.before
            sources = [frame.before]
            if span.evidence:
                progress = number / count
                sources = [replace(frame.before, weight=1 - progress), Source(matches.pop(), span.evidence, progress)]
            with self._stopwatch("carrying"):
                evidence = carried(sources, frame.visit.fine, self._unknown)
            yield frame.visit, evidence

    def _followed(self, visit: Visited) -> _Waiting[Visited]:
        if self._last is None or visit.step is None:
            return _Waiting(visit, None, None)
        latest = self._waiting[-1].before if self._waiting else self._last
        assert latest
        match = self._flow.followed(latest.match, visit.here.view, visit.step.shift)
        return _Waiting(visit, Source(match, self._last.evidence), Gap.of(match))

    def _leaps(self, frame: _Waiting[Visited]) -> bool:
        """Whether one step has changed so much that the frames before it could not take their evidence from here."""
        previous = self._waiting[-1].gap if self._waiting else None
        if previous is None or frame.gap is None:
            return False
        return frame.gap.size - previous.size > LEAST_REACH * self._new_share and previous.size >= self._new_share

    def _is_due(self, frame: _Waiting[Visited]) -> bool:
        if frame.gap is None:
            return True
        self._history.add(frame.gap)
        has_newcomer = self._history.newcomer_frames >= NEWCOMER_FRAMES
        # A passer-by may be gone again before the gap calls for a keyframe.
        has_passer_by = self._history.sudden_size >= self._new_share
        is_full = len(self._waiting) >= _room_for(frame.visit)
        return frame.gap.size >= self._spacing() or has_newcomer or has_passer_by or is_full

    def _spacing(self) -> float:
        """The gap that calls for a keyframe now."""
        reach = np.interp(len(self._waiting), (0, FRAMES_FOR_MOST_REACH), (LEAST_REACH, self._most_reach))
        return max(min(float(reach) * self._new_share, WIDEST_GAP), self._new_share)

    def _ended(self) -> Iterator[Span[Visited]]:
        """No later frame will show what these do."""
        if self._waiting:
            gap = self._waiting[-1].gap
            assert gap
            needs_keyframe = gap.size >= self._new_share or gap.has_newcomer
            yield self._closed() if needs_keyframe else Span(self._waiting, None)
        self._waiting = deque()
        self._last = None

    def _closed(self) -> Span[Visited]:
        """Make the latest frame a keyframe."""
        frames = self._waiting
        keyframe = frames[-1]
        with self._stopwatch("network"):
            evidence = observed(keyframe.visit, keyframe.before, self._unknown)
        self._last = Source(Match.identity(keyframe.visit.here), evidence)
        self._waiting = deque()
        self._history = History()
        return Span(frames, evidence)

    def _matches_back(self, visits: list[Visited]) -> list[Match]:
        """How each of the others maps onto the last, latest first."""
        match = Match.identity(visits[-1].here)
        matches = []
        for later, visit in pairwise(reversed(visits)):
            assert later.step
            match = self._flow_back.followed(match, visit.here.view, inverted(later.step.shift))
            matches.append(match)
        return matches


def _room_for(visit: Visit) -> int:
    """How many frames of this size may wait."""
    camera = visit.here.view.frame.camera
    fitting = MOST_WAITING_PIXELS // (camera.width * camera.height)
    return max(min(fitting, MOST_WAITING), FEW_WAITING)
