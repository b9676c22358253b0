"""From frames to evidence: motion, the room's bounds, and class scores from the keyframes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from densegt_ros.core.frame import Frame, Instances
from densegt_ros.geometry.bounds import Bounds, find_bounds
from densegt_ros.geometry.view import View
from densegt_ros.pipeline.evidence.networks import PLAIN_LOOK
from densegt_ros.pipeline.evidence.sources import Evidence, Sources
from densegt_ros.pipeline.evidence.store import EvidenceStore
from densegt_ros.pipeline.measuring import Measured
from densegt_ros.pipeline.objects.carried import Carried
from densegt_ros.pipeline.objects.tracks import Tracks
from densegt_ros.pipeline.temporal.carrying import Visit
from densegt_ros.pipeline.temporal.keyframes import Keyframes
from densegt_ros.pipeline.temporal.lookahead import Lookahead, Span
from densegt_ros.pipeline.temporal.motion import Landmark, Match
from densegt_ros.pipeline.temporal.tracker import Tracker
from densegt_ros.rig.up_tracker import UpTracker
from densegt_ros.settings import Settings
from densegt_ros.util.prefetch import prefetch
from densegt_ros.util.timing import Stopwatch

_MIRRORED_LOOK = range(3, 4)


@dataclass(frozen=True, eq=False)
class Observation:
    """All that is known of a frame before its labels are chosen.

    step: how it maps onto the frame before; None after a cut.
    scores: (h, w, channels) on the fine grid.
    instances: a detector's. objects: those of the keyframes on either side.
    """

    measured: Measured
    step: Match | None
    bounds: Bounds
    scores: np.ndarray
    keyframe: bool
    instances: Instances | None
    objects: tuple[Carried, ...]

    @property
    def frame(self) -> Frame:
        return self.measured.frame

    @property
    def view(self) -> View:
        return self.measured.view


@dataclass(frozen=True, eq=False)
class Skimmed:
    """Only a keyframe has `evidence`."""

    view: View
    step: Match | None
    up: np.ndarray
    evidence: Evidence | None


@dataclass(frozen=True, eq=False)
class _Visit(Visit):
    measured: Measured
    bounds: Bounds

    def with_evidence(self, evidence: Evidence, keyframe: bool) -> Observation:
        return Observation(
            self.measured, self.step, self.bounds, evidence.scores, keyframe, evidence.instances, evidence.objects
        )


class Observer:
    """Of one sequence of frames. The network is not asked about those that `store` has."""

    def __init__(
        self,
        sources: Sources,
        settings: Settings,
        live: bool,
        stopwatch: Stopwatch,
        store: EvidenceStore | None,
        first_id: int,
    ) -> None:
        self.tracker = Tracker(settings.use_poses)
        self._sources = sources
        self._settings = settings
        self._stopwatch = stopwatch
        self._store = store
        self._still_views = 1 if live else settings.still_views
        self._keyframes = Keyframes(sources.unknown, settings.keyframe_change, live, sources.worker)
        self._up = UpTracker()
        self._agreement = sources.new_agreement()
        self._mirrors = self._still_views > 1
        self._was_mirrored = False
        self._tracks = Tracks(sources.channels, first_id, wraps=live)

    @property
    def problems(self) -> list[str]:
        of_up = [self._up.problem] if self._up.problem else []
        return of_up + self.tracker.problems + self._tracks.problems

    def observe(self, measured: Measured) -> Observation:
        """From this frame and those before it."""
        visit = self._visit(measured)
        with self._stopwatch("keyframes"):
            evidence, keyframe = self._keyframes.evidence(visit)
        if keyframe:
            self._note_floor(visit, evidence)
        return visit.with_evidence(evidence, keyframe)

    def observe_all(self, frames: Iterable[Measured]) -> Iterator[Observation]:
        """From the frames on both sides of each."""
        lookahead = self._lookahead()
        for span in prefetch(self._spans(lookahead, frames), depth=1):
            for visit, evidence in lookahead.emptied(span):
                yield visit.with_evidence(evidence, keyframe=evidence is span.evidence)

    def skim(self, frames: Iterable[Measured]) -> Iterator[Skimmed]:
        """The keyframes of `observe_all`, with nothing carried to the frames between."""
        for span in prefetch(self._spans(self._lookahead(), frames), depth=1):
            visits = span.visits
            for visit in visits:
                evidence = span.evidence if visit is visits[-1] else None
                yield Skimmed(visit.here.view, visit.step, visit.bounds.up, evidence)

    def _lookahead(self) -> Lookahead[_Visit]:
        self._keyframes.forget()
        # Frames then weigh a mirrored keyframe against a plain one.
        self._mirrors |= self._settings.keyframe_change > 0
        # A 3D map gains from each further view of a surface.
        many_views = self._settings.map_weight > 0
        return Lookahead(self._sources.unknown, self._settings.keyframe_change, many_views, self._stopwatch)

    def _spans(self, lookahead: Lookahead[_Visit], frames: Iterable[Measured]) -> Iterator[Span[_Visit]]:
        for span in lookahead.spans(map(self._visit, frames)):
            last = span.visits[-1]
            # What came before a cut says nothing of the floor after it.
            if span.evidence and last.here is self.tracker.previous:
                self._note_floor(last, span.evidence)
            yield span

    def _visit(self, measured: Measured) -> _Visit:
        with self._stopwatch("motion"):
            here = Landmark(measured.view)
            step = self.tracker.step(here)
        with self._stopwatch("layout"):
            up = self._up.guess(measured.view.frame, after_cut=step is None)
            bounds = find_bounds(measured.view, measured.planes, up)
        pose = measured.frame.pose if self._settings.use_poses and not self.tracker.problems else None
        ask = partial(self._ask, measured, bounds, here, step, pose)
        return _Visit(here, step, measured.fine, ask, measured, bounds)

    def _ask(
        self,
        measured: Measured,
        bounds: Bounds,
        here: Landmark,
        step: Match | None,
        pose: np.ndarray | None,
        focus: np.ndarray | None,
        to_keyframe: Match | None,
    ) -> Evidence:
        looks = self._looks(after_cut=step is None)
        self._was_mirrored = looks == _MIRRORED_LOOK
        ask = partial(self._sources, measured, bounds, looks, self._agreement, focus)
        evidence = self._store.observed(measured.frame.stem, ask) if self._store else ask()
        if evidence.segments is None:
            return evidence
        # Where every frame is a keyframe, the step leads to the last one.
        named = self._tracks.named(evidence.segments, measured.view, pose, to_keyframe or step)
        return replace(evidence, objects=(Carried(Match.identity(here), named),))

    def _note_floor(self, visit: _Visit, evidence: Evidence) -> None:
        floor_scores = self._sources.channels.floor_share(evidence.scores)
        self._up.observe(visit.measured.frame, visit.measured.planes, floor_scores)

    def _looks(self, after_cut: bool) -> range:
        if after_cut:
            return range(self._still_views)
        # In video the keyframes are each other's further views, so it is enough to mirror every second one.
        return _MIRRORED_LOOK if self._mirrors and not self._was_mirrored else PLAIN_LOOK
