"""Everything that is worked out only for keyframes: the network and the detector."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from densegt_ros.core.classes import ClassSet, load_classes
from densegt_ros.core.frame import Instances
from densegt_ros.geometry.bounds import Bounds
from densegt_ros.geometry.upright import quarter_turns, turned_frame, turned_image, turned_vector
from densegt_ros.geometry.view import View
from densegt_ros.models.runtimes.loading import Network
from densegt_ros.pipeline.evidence.channels import Channels
from densegt_ros.pipeline.evidence.detectors import Detection, load_detector
from densegt_ros.pipeline.evidence.networks import load_segmentation, stretched
from densegt_ros.pipeline.evidence.objects import ObjectScores
from densegt_ros.pipeline.evidence.surfaces import SurfaceAgreement
from densegt_ros.pipeline.measuring import Measured
from densegt_ros.pipeline.objects.carried import Carried
from densegt_ros.pipeline.objects.finding import SegmentFinder
from densegt_ros.pipeline.objects.segments import Segments
from densegt_ros.settings import Settings
from densegt_ros.util.prefetch import yield_to_other_threads


@dataclass(frozen=True, eq=False)
class Evidence:
    """scores: (h, w, channels). instances: a detector's.

    native: a keyframe's probabilities before merging, at a size of their own. segments: a keyframe's, with no ids yet.
    objects: those of the keyframes that the scores come from.
    """

    scores: np.ndarray
    instances: Instances | None = None
    native: np.ndarray | None = None
    segments: Segments | None = None
    objects: tuple[Carried, ...] = ()


class Sources:
    def __init__(self, settings: Settings, live: bool) -> None:
        # The runtimes' threads take their priority from the one that loads them.
        self.worker = ThreadPoolExecutor(1, "network", yield_to_other_threads if live else None)
        self._network = None if settings.model == "none" else self.worker.submit(load_segmentation, settings).result()
        native = self._network.classes if self._network else load_classes("sun3d9")
        self.classes = _wanted(settings, native)
        self.channels = Channels(self._network.outputs if self._network else native, self.classes)
        self._detector = None if settings.detector == "none" else self.worker.submit(load_detector, settings).result()
        self._finder = None
        if self._network and settings.tracks_objects:
            self._finder = self.worker.submit(SegmentFinder, settings, self._network).result()
        self._objects = ObjectScores(self.channels, settings.detector_threshold)
        self._detector_weight = np.float32(settings.detector_weight)
        self.versions: dict[str, Any] = {}
        self.needs_colour = self._detector is not None
        # What a cell scores that no keyframe has seen: any class alike, or for a detector, no object.
        self.unknown = np.zeros(len(self.channels), np.float32)
        if self._network:
            self.versions |= self._network.versions
            self.needs_colour |= self._network.needs_colour
            self.unknown[self.channels.live] = 1 / self.channels.live.sum()
        if self._detector:
            self.versions |= self._detector.versions
        if self._finder:
            self.versions |= self._finder.versions
            self.needs_colour |= settings.objects == "sam"

    def gflop(self) -> float | None:
        """The networks' work so far. None with Mask R-CNN or SAM, whose work is not counted."""
        networks = [each.network for each in (self._network, self._detector) if each]
        uses_sam = self._finder and self._finder.uses_sam
        if uses_sam or not all(isinstance(each, Network) for each in networks):
            return None
        return sum(each.gflop() for each in networks)

    def new_agreement(self) -> SurfaceAgreement:
        return SurfaceAgreement(self.channels.native, sees_colour=bool(self._network and self._network.needs_colour))

    def __call__(
        self, measured: Measured, bounds: Bounds, looks: range, agreed: SurfaceAgreement, focus: np.ndarray | None
    ) -> Evidence:
        """Scores on the fine grid. Networks have learned from upright pictures, and are shown one."""
        view = measured.view
        fine = measured.fine
        turns = quarter_turns(bounds.up)
        upright = View.of(turned_frame(view.frame, turns)) if turns else view
        native = None
        segments = None
        if self._network:
            up = turned_vector(bounds.up, turns)
            answer = self._network(upright, up, looks, None if focus is None else turned_image(focus, turns))
            probabilities = agreed(answer.probabilities, upright, up)
            if self._finder:
                segments, probabilities = self._finder(upright, up, answer._replace(probabilities=probabilities))
                segments = replace(segments, numbers=turned_image(segments.numbers, -turns))
            native = turned_image(probabilities, -turns)
            scores = stretched(self.channels.merged(native), fine.camera.size_wh)
        else:
            scores = np.zeros((*fine.depth_m.shape, len(self.channels)), np.float32)
        if not self._detector:
            return Evidence(scores, None, native, segments)
        detections = [_turned_back(each, turns) for each in self._detector(upright.frame.picture)]
        detected, instances = self._objects(detections, fine, measured.superpixels(), bounds)
        return Evidence(scores + self._detector_weight * detected, instances, native, segments)


def _wanted(settings: Settings, native: ClassSet) -> ClassSet:
    """The chosen classes and the model's own. Unless told otherwise, a student keeps the classes that it learned."""
    if settings.model.lower().endswith(".onnx") and "classes" not in settings.model_fields_set:
        return native
    return load_classes(settings.classes).with_own(each.name for each in native.classes if each.is_own)


def _turned_back(detection: Detection, turns: int) -> Detection:
    left, top, right, bottom = detection.box
    for _ in range(turns):
        left, top, right, bottom = 1 - bottom, left, 1 - top, right
    mask = None if detection.mask is None else turned_image(detection.mask, -turns)
    return replace(detection, box=np.array([left, top, right, bottom]), mask=mask)
