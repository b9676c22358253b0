"""A keyframe's segments, from its class probabilities and whatever the settings add."""

import numpy as np

from densegt_ros.core.classes import ClassSet
from densegt_ros.geometry.view import View
from densegt_ros.models.sam import Sam
from densegt_ros.pipeline.evidence.networks import PLAIN_LOOK, Answer, Segmentation, load_segmentation, stretched
from densegt_ros.pipeline.objects.grouping import parts_by_class, parts_by_outlines
from densegt_ros.pipeline.objects.prompting import read_segments
from densegt_ros.pipeline.objects.redrawing import redrawn
from densegt_ros.pipeline.objects.segments import Segments, means_within
from densegt_ros.settings import Settings

# How far a cell's probabilities are moved to the mean of its part.
EVENING = 0.75
# SAM may split a segment of these classes into its parts at this fineness. A cabinet's would be its doors.
_IN_ROWS = {"otherprop", "chair", "pillow", "picture", "box", "paper", "books", "bag", "towel"}
FINER = 2.2


class SegmentFinder:
    def __init__(self, settings: Settings, network: Segmentation) -> None:
        self._native: ClassSet = network.outputs
        self._comes_in_rows = np.array([each.is_own or each.members <= _IN_ROWS for each in self._native.classes])
        self._sam = Sam(settings) if settings.objects == "sam" else None
        # SAM is worth good prompts, so a network that cannot give them gets `fast`'s beside it.
        self._prompter = None
        if self._sam and not network.has_outlines:
            self._prompter = load_segmentation(settings.model_copy(update={"model": "small", "backbone": None}))
        self.uses_sam = self._sam is not None
        self.versions = {"sam_digest": self._sam.digest} if self._sam else {}

    def __call__(self, view: View, up: np.ndarray, answer: Answer) -> tuple[Segments, np.ndarray]:
        """The segments of an upright view, and its probabilities, made more even within each part."""
        probabilities = stretched(answer.probabilities, view.camera.size_wh)
        outlines = self._prompter(view, up, PLAIN_LOOK, None).outlines if self._prompter else answer.outlines
        if outlines is None:
            parts = parts_by_class(probabilities, view.depth_m)
            return Segments.of(parts, probabilities, self._native), answer.probabilities
        parts = parts_by_outlines(probabilities, outlines)
        segments = Segments.of(parts, probabilities, self._native)
        if self._sam:
            finer = parts_by_outlines(probabilities, outlines, FINER)
            may_be_several = segments.votes[:, self._comes_in_rows].sum(1) > 0.5
            cells, readings = read_segments(segments.numbers, finer, may_be_several, view.frame.picture, self._sam)
            segments = Segments.of(redrawn(cells, readings), probabilities, self._native)
        means, _ = means_within(parts, probabilities, int(parts.max()) + 1)
        return segments, probabilities + np.float32(EVENING) * (means.take(parts, axis=0) - probabilities)
