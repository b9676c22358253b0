"""Everything that is worked out only for keyframes: the network and the detector."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from densegt_ros.classes import ClassSet, load_classes
from densegt_ros.crf.superpixels import Superpixels
from densegt_ros.evidence.channels import Channels
from densegt_ros.evidence.detectors import Detection, load_detector
from densegt_ros.evidence.networks import load_segmentation
from densegt_ros.evidence.objects import ObjectScores
from densegt_ros.frame import Instances
from densegt_ros.geometry.layout import Layout
from densegt_ros.geometry.upright import quarter_turns, turned_frame, turned_image, turned_vector
from densegt_ros.geometry.view import View
from densegt_ros.settings import Settings


@dataclass(frozen=True, eq=False)
class Evidence:
    """scores: (h, w, channels)."""

    scores: np.ndarray
    instances: Instances | None = None

    @property
    def sureness(self) -> float:
        return float(self.scores[::4, ::4].max(2).mean())


class Observer:
    def __init__(self, settings: Settings, classes: ClassSet) -> None:
        self._network = None if settings.model == "none" else load_segmentation(settings)
        self.channels = Channels(self._network.classes if self._network else load_classes("sun3d9"), classes)
        self._detector = None if settings.detector == "none" else load_detector(settings)
        self._objects = ObjectScores(self.channels, settings.detector_threshold)
        self._detector_weight = np.float32(settings.detector_weight)
        self.versions = {k: v for part in (self._network, self._detector) if part for k, v in part.versions.items()}
        self.needs_colour = bool(self._detector or (self._network and self._network.needs_colour))
        # What a cell scores that no keyframe has seen: any class alike, or for a detector, no object.
        self.unknown = (self.channels.live / self.channels.live.sum() * bool(self._network)).astype(np.float32)

    def __call__(self, view: View, fine: View, superpixels: Superpixels, layout: Layout) -> Evidence:
        """Scores at the size of `fine`. Networks have learned from upright pictures, and are shown one."""
        turns = quarter_turns(layout.up)
        upright = View.of(turned_frame(view.frame, turns)) if turns else view
        if self._network:
            merged = self.channels.merged(self._network(upright, turned_vector(layout.up, turns)))
            scores = _stretched(turned_image(merged, -turns), fine.camera.size_wh)
        else:
            scores = np.zeros((*fine.depth_m.shape, len(self.channels)), np.float32)
        if not self._detector:
            return Evidence(scores)
        detections = [_turned_back(each, turns) for each in self._detector(upright.frame.picture)]
        detected, instances = self._objects(detections, fine, superpixels, layout)
        return Evidence(scores + self._detector_weight * detected, instances)


def _stretched(scores: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    if scores.shape[1::-1] == size_wh:
        return scores
    # OpenCV takes at most 128 channels at a time.
    return np.dstack([cv2.resize(scores[..., k : k + 128], size_wh) for k in range(0, scores.shape[2], 128)])


def _turned_back(detection: Detection, turns: int) -> Detection:
    left, top, right, bottom = detection.box
    for _ in range(turns):
        left, top, right, bottom = 1 - bottom, left, 1 - top, right
    mask = None if detection.mask is None else turned_image(detection.mask, -turns)
    return replace(detection, box=np.array([left, top, right, bottom]), mask=mask)
