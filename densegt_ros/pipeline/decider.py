"""From evidence to labels: the two unaries of Reza et al. (2020), and the graph cut."""

import cv2
import numpy as np

from densegt_ros.core.classes import ClassSet
from densegt_ros.core.frame import Labelled
from densegt_ros.core.stages import Stages
from densegt_ros.pipeline.crf.edges import enlarge
from densegt_ros.pipeline.crf.inference import choose_channels, confidence
from densegt_ros.pipeline.evidence.bounds import BoundsScores
from densegt_ros.pipeline.evidence.channels import Channels
from densegt_ros.pipeline.objects.along_labels import objects_along
from densegt_ros.pipeline.objects.drawing import objects_drawn
from densegt_ros.pipeline.observer import Observation
from densegt_ros.pipeline.temporal.recent import RecentFrames
from densegt_ros.settings import Settings
from densegt_ros.util.sampling import nearest_resize
from densegt_ros.util.timing import Stopwatch


class Decider:
    """Of one sequence of observations."""

    def __init__(
        self,
        classes: ClassSet,
        channels: Channels,
        bounds_scores: BoundsScores,
        settings: Settings,
        stopwatch: Stopwatch,
    ) -> None:
        self._classes = classes
        self._ids = channels.ids
        self._channel_of = channels.by_id
        self._is_surface = channels.is_surface.astype(np.float32)
        self._bounds_scores = bounds_scores
        self._settings = settings
        self._stopwatch = stopwatch
        self._recent = RecentFrames(settings.temporal_frames)

    def decide(self, observation: Observation) -> Labelled:
        view = observation.view
        step = observation.step
        fine = observation.measured.fine
        superpixels = observation.measured.superpixels()
        size_wh = observation.frame.camera.size_wh
        with self._stopwatch("layout"):
            first_unary, parts = self._bounds_scores.added_to(
                observation.scores, view, fine, superpixels, observation.bounds
            )
        with self._stopwatch("temporal term"):
            # Between keyframes, the frames before hold the same keyframes' scores.
            second_unary = self._recent.mean_then_add(view, step, first_unary, alike=not observation.keyframe)
            scores = first_unary + second_unary
        has_sam_outlines = self._settings.objects == "sam" and bool(observation.objects)
        # SAM's outlines leave only the room's own surfaces to be decided.
        contested = scores * self._is_surface if has_sam_outlines else scores
        with self._stopwatch("graph cut"):
            winners = choose_channels(contested, superpixels, self._settings.crf, self._settings.smoothness)
        with self._stopwatch("full size"):
            labels = enlarge(winners, contested, fine, self._ids)
        with self._stopwatch("objects"):
            instances = observation.instances.resized(size_wh) if observation.instances else None
            if has_sam_outlines:
                labels, instances = objects_drawn(labels, observation.frame.picture, observation.objects, self._classes)
                winners = self._channel_of.take(nearest_resize(labels, fine.camera.size_wh))
            elif observation.objects:
                instances = objects_along(labels, view, observation.objects, self._classes)
        with self._stopwatch("full size"):
            sureness = cv2.resize(confidence(scores, winners), size_wh)
        stages = Stages(
            channel_ids=self._ids,
            objects=observation.scores,
            superpixels=superpixels.ids,
            parts=parts,
            first_unary=first_unary,
            shift=step.shift if step else None,
            carried=step.same if step else None,
            second_unary=second_unary,
            up=observation.bounds.up,
        )
        return Labelled(observation.frame, labels, sureness, observation.keyframe, instances, stages)
