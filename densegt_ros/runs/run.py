"""A run read back from Python."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from densegt_ros.core.classes import ClassSet
from densegt_ros.core.frame import Labelled
from densegt_ros.io.recordings import Recording
from densegt_ros.runs.corrections.applying import Corrected
from densegt_ros.runs.record import RunRecord
from densegt_ros.runs.run_folder import RunFolder
from densegt_ros.runs.run_scene import scene_of
from densegt_ros.scene.cloud import Cloud
from densegt_ros.scene.objects.scene_object import SceneObject, centres_in
from densegt_ros.scene.room.room import Room
from densegt_ros.scene.scene import Scene
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.prefetch import prefetch


def open_run(path: str | Path, recording: str | Path | None = None) -> "Run":
    """`recording` is the place of the run's input, if that has moved."""
    folder = RunFolder(Path(path).expanduser())
    return Run(folder, folder.open_input(Path(recording).expanduser() if recording else None))


class Run:
    """The labelled frames in order, by position or by stem, with the corrections that there were on first use.

    All that is 3D is in one world: that of the recording's poses, or else a camera's.
    """

    def __init__(self, folder: RunFolder, recording: Recording) -> None:
        self._folder = folder
        self.path = folder.path
        self.recording = recording
        self.record: RunRecord = folder.record
        self.stems = [stem for stem in recording.stems if folder.has(stem)]

    def __len__(self) -> int:
        return len(self.stems)

    def __contains__(self, stem: str) -> bool:
        return stem in self.recording and self._folder.has(stem)

    def __getitem__(self, key: int | str) -> Labelled:
        stem = key if isinstance(key, str) else self.stems[key]
        if stem not in self:
            raise KeyError(f"{self.path}: has no labelled frame `{stem}`")
        return self._corrected(self.recording[stem])

    def __iter__(self) -> Iterator[Labelled]:
        frames = self.recording.frames(map(self.recording.position, self.stems))
        yield from map(self._corrected, prefetch(frames))
        self._folder.require_current()

    @property
    def classes(self) -> ClassSet:
        """The run's own, and then those that corrections name."""
        return self._corrected.classes

    @property
    def poses(self) -> dict[str, np.ndarray]:
        """4x4 camera-to-world by stem, for the frames that have a place in the scene."""
        return self._scene.trajectory.poses

    @cached_property
    def room(self) -> Room | None:
        """The one that `densegt wireframe` wrote, or else the scene's; None if no wall was seen."""
        return self._folder.room or self._scene.room

    @cached_property
    def points(self) -> Cloud:
        self._require_whole_labels()
        return self._corrected.cloud(self._scene)

    @cached_property
    def objects(self) -> list[SceneObject]:
        """Those that have `points`."""
        known = {each.id: each for each in self._scene.objects}
        for each in self._corrected.objects:
            known[each.id] = SceneObject(each.id, each.class_id, each.name, each.score)
        return [replace(known[number], centre=centre) for number, centre in centres_in(self.points).items()]

    @cached_property
    def _corrected(self) -> Corrected:
        if not self._folder.is_labelled:
            raise DensegtError(f"{self.path}: has no labels; run `densegt label` first")
        return Corrected.of(self._folder, self.recording)

    @cached_property
    def _scene(self) -> Scene:
        return scene_of(self._folder, self.recording)

    def _require_whole_labels(self) -> None:
        if not self.record.complete:
            raise DensegtError(f"{self.path}: is not wholly labelled; run `densegt label` to finish it")
