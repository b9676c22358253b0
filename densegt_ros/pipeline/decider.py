"""From evidence to labels: the two unaries of Reza et al. (2020), and the graph cut."""

import cv2

from densegt_ros.core.frame import Labelled
from densegt_ros.core.stages import Stages
from densegt_ros.pipeline.crf.edges import enlarge
from densegt_ros.pipeline.crf.inference import choose_channels, confidence
from densegt_ros.pipeline.evidence.bounds import BoundsScores
from densegt_ros.pipeline.evidence.channels import Channels
from densegt_ros.pipeline.observer import Observation
from densegt_ros.pipeline.temporal.recent import RecentFrames
from densegt_ros.settings import Settings
from densegt_ros.util.timing import Stopwatch


class Decider:
    """Of one sequence of observations."""

    def __init__(
        self, channels: Channels, bounds_scores: BoundsScores, settings: Settings, stopwatch: Stopwatch
    ) -> None:
        self._ids = channels.ids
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
        with self._stopwatch("graph cut"):
            winners = choose_channels(scores, superpixels, self._settings.crf, self._settings.smoothness)
        with self._stopwatch("full size"):
            labels = enlarge(winners, scores, fine, self._ids)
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
        )
        instances = observation.instances.resized(size_wh) if observation.instances else None
        return Labelled(observation.frame, labels, sureness, observation.keyframe, instances, stages)
