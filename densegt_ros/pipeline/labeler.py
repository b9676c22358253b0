"""The per-frame method of Figure 4 of Reza et al. (2020): observe a frame, and then decide its labels."""

from collections.abc import Iterable, Iterator

from densegt_ros.core.frame import Frame, Labelled
from densegt_ros.pipeline.decider import Decider
from densegt_ros.pipeline.evidence.bounds import BoundsScores
from densegt_ros.pipeline.evidence.sources import Sources
from densegt_ros.pipeline.evidence.store import EvidenceStore
from densegt_ros.pipeline.measuring import Measured
from densegt_ros.pipeline.observer import Observation, Observer, Skimmed
from densegt_ros.settings import Settings
from densegt_ros.util.prefetch import prefetch
from densegt_ros.util.timing import Stopwatch


class Labeler:
    """Labels frames in order, remembering earlier ones. Cuts need no warning.

    Offline, the same frames always give the same labels. With `live`, the network runs beside the calls, and only a
    frame that earlier evidence covers poorly waits for it.
    """

    def __init__(self, settings: Settings | None = None, live: bool = False) -> None:
        self.settings = settings or Settings()
        self._live = live
        self._sources = Sources(self.settings, live)
        self.classes = self._sources.classes
        self.channels = self._sources.channels
        self.versions = self._sources.versions
        self.needs_colour = self._sources.needs_colour
        self.bounds_scores = BoundsScores(self.channels, self.settings)
        self.reset()

    def reset(self, first_id: int = 1) -> None:
        """Start afresh. Objects are numbered from `first_id`."""
        self.stopwatch = Stopwatch()
        self.forget_frames(first_id=first_id)

    def forget_frames(self, store: EvidenceStore | None = None, first_id: int = 1) -> None:
        """For another pass, which is timed with the one before. The network is not asked about frames in `store`."""
        self._observer = Observer(self._sources, self.settings, self._live, self.stopwatch, store, first_id)
        self._decider = Decider(self.classes, self.channels, self.bounds_scores, self.settings, self.stopwatch)

    def label(self, frame: Frame) -> Labelled:
        return self.decide(self.observe(frame))

    def label_all(self, frames: Iterable[Frame]) -> Iterator[Labelled]:
        """Several times as fast as `label` on each frame, as frames take evidence from the next keyframe too."""
        return map(self.decide, self.observe_all(frames))

    def observe(self, frame: Frame) -> Observation:
        return self._observer.observe(self._measure(frame))

    def observe_all(self, frames: Iterable[Frame]) -> Iterator[Observation]:
        return prefetch(self._observer.observe_all(prefetch(map(self._measure, frames))))

    def skim(self, frames: Iterable[Frame]) -> Iterator[Skimmed]:
        return self._observer.skim(prefetch(map(self._measure, frames)))

    def decide(self, observation: Observation) -> Labelled:
        """Observations must come in order, with none left out."""
        return self._decider.decide(observation)

    def gflop(self) -> float | None:
        """All the work of this labeler's networks so far, where that can be counted."""
        return self._sources.gflop()

    @property
    def steps(self) -> dict[str, int]:
        """How many frames followed the one before by pose, by flow or after a cut."""
        return self._observer.tracker.steps

    @property
    def rejects_poses(self) -> bool:
        return bool(self._observer.tracker.problems)

    @property
    def problems(self) -> list[str]:
        """What has looked wrong with the input so far."""
        return self._observer.problems

    def _measure(self, frame: Frame) -> Measured:
        return Measured(frame, self.settings, self.needs_colour, self.stopwatch)
