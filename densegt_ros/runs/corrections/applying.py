"""A run's results with its corrections applied. Nothing is stored, so a correction takes effect in no time."""

from dataclasses import replace

import numpy as np

from densegt_ros.core.frame import MASK_IDS, MOST_OBJECTS, Frame, Instance, Instances, Labelled
from densegt_ros.io.recordings import Recording
from densegt_ros.runs.corrections.file import Corrections
from densegt_ros.runs.corrections.placed import Placed
from densegt_ros.runs.corrections.seen import Seen
from densegt_ros.runs.corrections.viewpoints import Viewpoints
from densegt_ros.runs.run_folder import RunFolder
from densegt_ros.scene.cloud import Cloud
from densegt_ros.scene.scene import Scene

SURE = 255


class Corrected:
    """`classes` are the run's, and then those that corrections name. `objects` has one for each correction."""

    def __init__(self, run: RunFolder, corrections: Corrections, viewpoints: Viewpoints) -> None:
        self.run = run
        self.corrections = corrections
        self.classes = run.classes.with_own(each.name for each in corrections.made)
        self._placed = [Placed(each, run, viewpoints) for each in corrections.made]
        self.objects = []
        for place, each in enumerate(corrections.made):
            kind = self.classes.named(each.name)
            number = 0 if kind.is_stuff else MASK_IDS - 1 - place
            self.objects.append(Instance(number, kind.id, each.name, 1.0))

    @classmethod
    def of(cls, run: RunFolder, recording: Recording) -> "Corrected":
        corrections = Corrections.load(run.path)
        are_in_3d = any(each.cubes for each in corrections.made)
        return cls(run, corrections, Viewpoints.of(run, recording) if are_in_3d else Viewpoints())

    def __call__(self, frame: Frame) -> Labelled:
        result = self.run.result(frame)
        if not self._placed:
            return result
        seen = Seen.of(frame, result.labels)
        corrected = result
        for placed, marked in zip(self._placed, self.objects, strict=True):
            mask = placed.mask_in(result, seen)
            if mask is not None and mask.any():
                corrected = _painted(corrected, mask, marked)
        return corrected

    def marked_in(self, corrected: Labelled) -> np.ndarray:
        """(h, w) bool: where corrections have changed one of its results."""
        if not self._placed:
            return np.zeros(corrected.labels.shape, bool)
        changed = corrected.labels != self.run.labels(corrected.frame.stem)
        if corrected.instances:
            changed |= corrected.instances.mask > MOST_OBJECTS
        return np.asarray(changed)

    def cloud(self, scene: Scene) -> Cloud:
        cloud = scene.cloud()
        labels = cloud.labels.copy()
        object_ids = cloud.object_ids.copy()
        for placed, marked in zip(self._placed, self.objects, strict=True):
            hits = placed.points_in(cloud, scene.trajectory)
            labels[hits] = marked.class_id
            object_ids[hits] = marked.id
        return replace(cloud, labels=labels, object_ids=object_ids)


def _painted(result: Labelled, mask: np.ndarray, marked: Instance) -> Labelled:
    instances = result.instances
    if instances:
        ids = np.where(mask, np.uint16(marked.id), instances.mask)
        sizes = np.bincount(ids.ravel(), minlength=MASK_IDS)
        left = [each for each in (*instances.objects, marked) if each.id and sizes[each.id]]
        instances = Instances(ids, tuple(left))
    labels = np.where(mask, np.uint8(marked.class_id), result.labels)
    confidence = np.where(mask, np.uint8(SURE), result.confidence)
    return replace(result, labels=labels, confidence=confidence, instances=instances)
