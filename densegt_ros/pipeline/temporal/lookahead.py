"""Keyframes for a recording: frames wait for the next one, and take their evidence from both sides.

No strip is then left unseen, so keyframes can be much farther apart than when evidence only goes forward.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from densegt_ros.pipeline.evidence.sources import Evidence
from densegt_ros.pipeline.temporal.carrying import Source, Visit, carried, observed
from densegt_ros.pipeline.temporal.flow import Flow
from densegt_ros.pipeline.temporal.gaps import Gap, Schedule
from densegt_ros.pipeline.temporal.motion import Match, inverted
from densegt_ros.util.timing import Stopwatch

# Frames wait in memory: no more than these, or than have this many pixels, but always the few.
MOST_WAITING = 64
MOST_WAITING_PIXELS = 48_000_000
FEW_WAITING = 8
# An object that enters a still view gets its keyframe after this many frames, and is carried back from there.
NEWCOMER_FRAMES = 8
WIDEST_SPACING = 0.5
PATIENT = 3.0


@dataclass(frozen=True, eq=False)
class _Waiting:
    """`before` is the last keyframe as this frame sees it. There is none after a cut."""

    visit: Visit
    before: Source | None
    gap: Gap | None


@dataclass(frozen=True, eq=False)
class Span:
    """The frames since a keyframe. If the last one is a keyframe too, `evidence` is its own."""

    frames: list[_Waiting]
    evidence: Evidence | None

    @property
    def visits(self) -> list[Visit]:
        return [each.visit for each in self.frames]


class Lookahead:
    """`new_share` is the largest gap that a frame is left with. Keyframes are `reach` times that apart."""

    def __init__(self, unknown: np.ndarray, new_share: float, reach: float, stopwatch: Stopwatch) -> None:
        self._unknown = unknown
        self._new_share = new_share
        self._spacing = min(reach * new_share, max(new_share, WIDEST_SPACING))
        self._stopwatch = stopwatch
        self._flow = Flow()
        self._flow_back = Flow()
        self._waiting: list[_Waiting] = []
        self._last: Source | None = None
        self._schedule = Schedule(self._spacing)

    def spans(self, visits: Iterable[Visit]) -> Iterator[Span]:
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

    def evidence_in(self, span: Span) -> Iterator[Evidence]:
        """For each of its frames, in order."""
        if span.evidence is None:
            for frame in span.frames:
                assert frame.before
                yield carried([frame.before], frame.visit.fine, self._unknown)
            return
        with self._stopwatch("carrying"):
            matches = self._matches_back(span)
        for number, (frame, match) in enumerate(zip(span.frames, matches, strict=False), 1):
            assert frame.before
            progress = number / len(span.frames)
            sources = [replace(frame.before, weight=1 - progress), Source(match, span.evidence, progress)]
            with self._stopwatch("carrying"):
                evidence = carried(sources, frame.visit.fine, self._unknown)
            yield evidence
        yield span.evidence

    def _followed(self, visit: Visit) -> _Waiting:
        if self._last is None or visit.step is None:
            return _Waiting(visit, None, None)
        latest = self._waiting[-1].before if self._waiting else self._last
        assert latest
        match = self._flow.followed(latest.match, visit.here.view, visit.step.shift)
        return _Waiting(visit, Source(match, self._last.evidence), Gap.of(match))

    def _leaps(self, frame: _Waiting) -> bool:
        """Whether one step has changed so much that the frames before it could not take their evidence from here."""
        previous = self._waiting[-1].gap if self._waiting else None
        if previous is None or frame.gap is None:
            return False
        return frame.gap.size - previous.size > self._spacing and previous.size >= self._new_share

    def _is_due(self, frame: _Waiting) -> bool:
        if frame.gap is None or self._schedule.is_due(frame.gap):
            return True
        camera = frame.visit.here.view.frame.camera
        room = max(min(MOST_WAITING_PIXELS // (camera.width * camera.height), MOST_WAITING), FEW_WAITING)
        return len(self._waiting) >= room or self._schedule.newcomer_frames >= NEWCOMER_FRAMES

    def _ended(self) -> Iterator[Span]:
        """No later frame will show what these do."""
        if self._waiting:
            gap = self._waiting[-1].gap
            assert gap
            needs_keyframe = gap.size >= self._new_share or gap.has_newcomer
            yield self._closed() if needs_keyframe else Span(self._waiting, None)
        self._waiting = []
        self._last = None

    def _closed(self) -> Span:
        """Make the latest frame a keyframe."""
        frames = self._waiting
        keyframe = frames[-1]
        with self._stopwatch("network"):
            evidence = observed(keyframe.visit, keyframe.before, self._unknown)
        self._last = Source(Match.identity(keyframe.visit.here), evidence)
        self._waiting = []
        self._schedule = Schedule(self._spacing, PATIENT)
        return Span(frames, evidence)

    def _matches_back(self, span: Span) -> list[Match]:
        """How each frame before the span's keyframe maps onto that."""
        visits = span.visits
        match = Match.identity(visits[-1].here)
        matches = []
        for later, visit in pairwise(reversed(visits)):
            assert later.step
            match = self._flow_back.followed(match, visit.here.view, inverted(later.step.shift))
            matches.append(match)
        return matches[::-1]
