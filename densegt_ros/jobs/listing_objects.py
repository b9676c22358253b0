"""The objects of a run that is labelled in one pass, and so has no scene yet."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from densegt_ros.core.frame import Frame, Instances, Labelled
from densegt_ros.geometry.regions import ious_from, pair_counts
from densegt_ros.geometry.view import View
from densegt_ros.io.recordings import Recording
from densegt_ros.rig.up_tracker import guessed_up
from densegt_ros.runs.objects_file import save_objects
from densegt_ros.runs.run_folder import RunFolder
from densegt_ros.scene.objects.catalogue import Catalogue
from densegt_ros.scene.objects.sightings import Sightings

# Of the frames that an earlier command labelled, one in so many is read again.
STORED_STEP = 20
SAME_IOU = 0.5


class ObjectList:
    """It takes in keyframes, and any other frame that shows an object first."""

    def __init__(self, run: RunFolder) -> None:
        self._run = run
        self._sightings = Sightings()
        self._ids: set[int] = set()
        self._stored_ids: dict[int, int] = {}

    @property
    def next_id(self) -> int:
        return max(self._ids, default=0) + 1

    def compare(self, result: Labelled) -> None:
        """Of a finished frame that was labelled again: objects that it had keep their ids in the frames after it."""
        stored = self._run.instances(result.frame.stem)
        if not (stored and result.instances):
            return
        now, now_places = np.unique(result.instances.mask, return_inverse=True)
        before, before_places = np.unique(stored.mask, return_inverse=True)
        shared = pair_counts(now_places, before_places, (len(now), len(before)))
        for row, column in np.argwhere(ious_from(shared) > SAME_IOU):
            if now[row] and before[column] and before[column] not in self._stored_ids.values():
                self._stored_ids.setdefault(int(now[row]), int(before[column]))

    def added(self, result: Labelled) -> Labelled:
        """The result, with the ids that its objects had in finished frames."""
        if not (result.instances and result.stages):
            return result
        instances = result.instances.renumbered(self._stored_ids) if self._stored_ids else result.instances
        if result.keyframe or self._has_news(instances):
            self._add(result.frame, instances, result.stages.up)
        return replace(result, instances=instances)

    def add_stored(self, recording: Recording, stems: Iterable[str]) -> None:
        for count, stem in enumerate(stems):
            instances = self._run.instances(stem)
            if not instances or (count % STORED_STEP and not self._has_news(instances)):
                continue
            # An id stays taken though its frame no longer reads.
            self._ids |= {each.id for each in instances.objects}
            for frame in recording.frames([recording.position(stem)], need_colour=False):
                self._add(frame, instances, guessed_up(frame))

    def save(self, trusts_poses: bool) -> None:
        objects = Catalogue(self._sightings).objects()
        if not trusts_poses:
            objects = tuple(replace(each, centre=None, box=None) for each in objects)
        save_objects(objects, self._run.path)

    def _has_news(self, instances: Instances) -> bool:
        return any(each.id not in self._ids for each in instances.objects)

    def _add(self, frame: Frame, instances: Instances, up: np.ndarray) -> None:
        self._ids |= {each.id for each in instances.objects}
        self._sightings.add(View.of(frame), instances, up, frame.pose)
