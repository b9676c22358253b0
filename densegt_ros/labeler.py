"""The per-frame method, in the order of Figure 4 of Reza et al. (2020)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from densegt_ros.classes import load_classes
from densegt_ros.crf.edges import enlarge
from densegt_ros.crf.inference import confidence, cut_superpixels
from densegt_ros.crf.superpixels import Superpixels, slic
from densegt_ros.evidence.appearance import Appearance
from densegt_ros.evidence.channels import Channels
from densegt_ros.evidence.layout import LayoutScores
from densegt_ros.frame import Frame, Labelled
from densegt_ros.geometry.gravity import UpTracker
from densegt_ros.geometry.layout import find_layout
from densegt_ros.geometry.planes import Planes, fit_planes
from densegt_ros.geometry.view import View
from densegt_ros.prefetch import prefetch
from densegt_ros.settings import Settings
from densegt_ros.temporal.keyframes import Keyframes
from densegt_ros.temporal.motion import Landmark
from densegt_ros.temporal.recent import RecentFrames
from densegt_ros.temporal.tracker import Tracker
from densegt_ros.timing import Stopwatch


@dataclass(frozen=True, eq=False)
class _Measured:
    """What a frame yields with no memory of others, and so can be worked out ahead."""

    view: View
    superpixels: Superpixels
    planes: Planes


class Labeler:
    """Labels frames in order, remembering earlier ones. Cuts need no warning.

    Offline, the same frames always give the same labels. With `live`, the network runs beside the calls, and only a
    frame that earlier evidence covers poorly waits for it.
    """

    def __init__(self, settings: Settings | None = None, live: bool = False) -> None:
        self.settings = settings = settings or Settings()
        self.classes = load_classes(settings.classes)
        self._live = live
        self._appearance = Appearance(settings)
        self.versions = self._appearance.versions
        self._channels = Channels(self._appearance.classes, self.classes)
        self._layout_scores = LayoutScores(self._channels, settings.layout_score, settings.layout_support)
        self.reset()

    def reset(self) -> None:
        """Forget every earlier frame."""
        self.stopwatch = Stopwatch()
        self._tracker, self._up = Tracker(self.settings.use_poses), UpTracker()
        self._recent = RecentFrames(self.settings.temporal_frames)
        unknown = (self._channels.live / self._channels.live.sum()).astype(np.float32)
        self._keyframes = Keyframes(self._observe, unknown, self._tracker, self.settings.keyframe_change, self._live)

    def label(self, frame: Frame) -> Labelled:
        return self._label(self._measure(frame))

    def label_all(self, frames: Iterable[Frame]) -> Iterator[Labelled]:
        """The same as `label` on each frame, but faster: the next frames are read and measured meanwhile."""
        return map(self._label, prefetch(map(self._measure, frames)))

    @property
    def steps(self) -> dict[str, int]:
        """How many frames followed the one before by pose, by flow or after a cut."""
        return self._tracker.steps

    @property
    def problems(self) -> list[str]:
        """What has looked wrong with the input so far."""
        return ([self._up.problem] if self._up.problem else []) + self._tracker.problems

    def _measure(self, frame: Frame) -> _Measured:
        with self.stopwatch("superpixels"):
            view = View.of(frame)
            superpixels = slic(view, self.settings.superpixels)
        with self.stopwatch("planes"):
            return _Measured(view, superpixels, fit_planes(view.depth_m, view.camera.rays))

    def _label(self, measured: _Measured) -> Labelled:
        view, timed, here = measured.view, self.stopwatch, Landmark(measured.view)
        with timed("motion"):
            step = self._tracker.step(here)
            if step is None:
                self._up.forget_view()
        with timed("keyframes"):
            objects, keyframe = self._keyframes.scores(here, step)
        with timed("layout"):
            layout = find_layout(view, measured.planes, self._up.guess(view.frame))
            first_unary = self._layout_scores.added_to(objects, layout.visible_parts)
        with timed("temporal term"):
            scores = self._recent.mean_then_add(view, step, first_unary)
            scores += first_unary
        with timed("graph cut"):
            if self.settings.crf == "off":
                winners = scores.argmax(2).astype(np.uint8)
            else:
                winners = cut_superpixels(scores, measured.superpixels, self.settings.smoothness)
        with timed("full size"):
            labels = enlarge(winners, scores, view, self._channels.ids)
            sureness = cv2.resize(confidence(scores, winners), view.frame.camera.size_wh)
        return Labelled(view.frame, labels, sureness, keyframe)

    def _observe(self, view: View) -> np.ndarray:
        evidence = self._appearance(view)
        self._up.observe(view.frame, evidence.floor_normal)
        return self._channels.merged(evidence.scores)
