"""The folder that holds everything made from one recording."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from densegt_ros.core.classes import ClassSet, load_classes
from densegt_ros.core.frame import Frame, Instances, Labelled
from densegt_ros.io.pictures import png
from densegt_ros.io.plain_folder import claim_unused
from densegt_ros.io.recordings import ReadOptions, Recording, open_recording
from densegt_ros.rig.rig import Rig
from densegt_ros.runs import result_files
from densegt_ros.runs.binding import Binding, described, place_of
from densegt_ros.runs.record import FORMAT_VERSION, RunRecord, WireframeFacts
from densegt_ros.scene.cloud import Cloud
from densegt_ros.scene.room.clicks import Clicks
from densegt_ros.scene.room.room import Room
from densegt_ros.settings import Settings
from densegt_ros.util.errors import ConflictError, DensegtError
from densegt_ros.util.files import PARTIAL, remove, remove_leftovers, write_atomically

SET_ASIDE = ".set-aside.json"
SCENE = "scene.npz"
CLOUD = "cloud.ply"


class RunFolder:
    """`record` is the content of run.json. Change it within `changing_record`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        file = path / "run.json"
        if not file.is_file():
            raise DensegtError(f"{path}: not a run folder, as it has no run.json; make one with `densegt label`")
        self.record = RunRecord.load(file)
        self._binding: Binding | None = None

    @classmethod
    @contextmanager
    def writing(cls, path: Path, recording: Recording, redo: bool = False) -> Iterator["RunFolder"]:
        """Start a run folder for `recording`, or go on with its own. There is one writer at a time.

        Unless the job is to `redo` the labels, a run with results gives `recording` its rig, and one with labels
        refuses a changed input. A job calls `link` once it is sure to go through.
        """
        if not (path / "run.json").exists():
            claim_unused(path)
        try:
            lock = FileLock(path / ".lock").acquire(blocking=False)
        except Timeout as error:
            raise DensegtError(
                f"{path}: another densegt is writing there; wait for it or choose a new folder"
            ) from error
        with lock:
            if not (path / "run.json").exists():
                source = described(recording, path, recording.path.resolve().name, recording.fingerprint)
                RunRecord(input=source, rig=recording.rig, complete=False).save(path / "run.json")
            run = cls(path)
            for folder in (path, *(path / kind for kind in result_files.FOLDERS)):
                remove_leftovers(folder, f"{PARTIAL}*")
            run._admit(recording, redo)
            yield run

    def _admit(self, recording: Recording, redo: bool) -> None:
        if self.record.redo == "clearing" and not redo:
            self.require_no_redo()
        if self.has_results and not redo:
            recording.use_rig(self.rig)
        binding = self.against(recording)
        if redo:
            return
        if self.has_labels:
            binding.require_unchanged()
        elif binding.causes and self.has_results:
            recording.use_rig(open_recording(recording.path, recording.options).rig)
        if not self.has_results or (binding.changes.other_views and not self.has_labels):
            self.link(recording)
        elif not binding.causes:
            # Flags are stored only by a job that has gone through with them.
            with self.changing_record() as record:
                record.input.path = place_of(recording, self.path)
            binding.begin_ledger()

    def against(self, recording: Recording) -> Binding:
        """How `recording` differs from what the run was made from."""
        if self._binding is None or not self._binding.is_of(recording):
            self._binding = Binding(self, recording)
        return self._binding

    def link(self, recording: Recording) -> None:
        """Remember the input as it is now. A room that no longer fits it is deleted."""
        binding = self.against(recording)
        binding.adopt()
        self._binding = Binding(self, recording, binding.changes.now)
        self.note_problems(recording)

    def note_problems(self, recording: Recording, found_labelling: list[str] | None = None) -> None:
        """What labelling found is kept until it finds something else, as a later command may label few frames."""
        found = found_labelling or self.record.found_labelling
        if found is None:
            found = [each for each in self.record.problems if each not in recording.problems]
        set_aside = [
            f"some {file.name.removesuffix(SET_ASIDE)} were made on frames that have been deleted or replaced, and "
            f"no longer apply; they are kept in {file.name}"
            for file in sorted(self.path.glob(f"*{SET_ASIDE}"))
        ]
        with self.changing_record() as record:
            of_the_room = record.wireframe.problems if record.wireframe else []
            record.version = FORMAT_VERSION
            record.found_labelling = found
            record.problems = list(dict.fromkeys([*recording.problems, *found, *of_the_room, *set_aside]))

    def open_input(self, source: Path | None = None, flags: Mapping[str, Any] | None = None) -> Recording:
        """The run's recording, read as the run read it, and checked frame by frame. `source` is its new place."""
        self.require_no_redo()
        recording = open_recording(self.find_input(source), self.read_options(flags or {}), self.rig)
        binding = self.against(recording)
        binding.require_unchanged()
        binding.begin_ledger()
        return recording

    def find_input(self, source: Path | None = None) -> Path:
        if source is None and not self.input_path.exists():
            raise DensegtError(f"{self.path}: its recording is no longer at {self.input_path}; name it with --input")
        return source or self.input_path

    def require_current(self) -> None:
        """For a reader that has taken a while: what it has read since it opened the run is from one labelling."""
        if RunFolder(self.path).record.generation != self.record.generation:
            raise ConflictError(f"{self.path}: has been labelled again meanwhile; start this command again")

    def require_no_redo(self) -> None:
        if self.record.redo:
            raise DensegtError(
                f"{self.path}: is being labelled again; wait for that, or repeat its `densegt label` command to finish"
            )

    @property
    def input_path(self) -> Path:
        return (self.path.resolve() / self.record.input.path).resolve()

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.record.input.options)

    def read_options(self, flags: Mapping[str, Any]) -> ReadOptions:
        """The flags that were given, over those that the run was made with."""
        return ReadOptions(**self.options | {name: value for name, value in flags.items() if value is not None})

    @property
    def rig(self) -> Rig:
        return self.record.rig

    @property
    def is_labelled(self) -> bool:
        """Whether labelling has begun here, so that the run has classes and settings."""
        return self.record.settings is not None

    @property
    def has_labels(self) -> bool:
        return any((self.path / "labels").glob("[!.]*.png"))

    @property
    def has_room(self) -> bool:
        return (self.path / "wireframe.json").exists()

    @property
    def has_given_room(self) -> bool:
        """Whether it has a room in the world of the recording's own poses."""
        wireframe = self.record.wireframe
        return self.has_room and (wireframe is None or wireframe.poses == "given")

    @property
    def has_results(self) -> bool:
        return self.has_labels or self.has_room

    @property
    def finds_room_automatically(self) -> bool:
        wireframe = self.record.wireframe
        return self.is_labelled or (wireframe is not None and "planes" in wireframe.method)

    @contextmanager
    def changing_record(self) -> Iterator[RunRecord]:
        """run.json is written at the end of the block."""
        yield self.record
        self.record.save(self.path / "run.json")

    @cached_property
    def classes(self) -> ClassSet:
        return load_classes(self.path / "classes.yaml")

    def save_classes(self, classes: ClassSet) -> None:
        write_atomically(self.path / "classes.yaml", classes.as_yaml())
        self.classes = classes

    def file(self, kind: str, stem: str, suffix: str = ".png") -> Path:
        return self.path / kind / f"{stem}{suffix}"

    def write(self, kind: str, stem: str, content: bytes | str, suffix: str = ".png") -> None:
        (self.path / kind).mkdir(exist_ok=True)
        write_atomically(self.file(kind, stem, suffix), content)

    def clear(self, kind: str) -> None:
        """Empty one of the folders of frames. One that is a link to another disk stays so."""
        folder = self.path / kind
        for file in folder.glob("*"):
            remove(file)
        if not folder.is_symlink():
            remove(folder)

    def remove_room(self) -> None:
        if self.has_room:
            with self.changing_record() as record:
                wireframe = record.wireframe or WireframeFacts()
                wireframe.clicks = None
                wireframe.digest = None
                wireframe.problems = []
                wireframe.outdated = True
                record.wireframe = wireframe
        self.clear("layout")
        for name in ("room.obj", "wireframe.json"):
            remove(self.path / name)

    def save(self, result: Labelled) -> None:
        # Labels go last: a frame that has them is finished.
        stem = result.frame.stem
        if result.instances and self.has_instances:
            self.write("instances", stem, result_files.objects_json(result.instances), ".json")
            self.write("instances", stem, png(result.instances.mask))
        self.write("confidence", stem, png(result.confidence))
        self.write("labels", stem, png(result.labels))

    def save_cloud(self, cloud: Cloud) -> None:
        if len(cloud):
            write_atomically(self.path / CLOUD, cloud.as_ply())

    def has(self, stem: str) -> bool:
        return self.file("labels", stem).exists()

    def labels(self, stem: str) -> np.ndarray:
        return result_files.read_class_ids(self.file("labels", stem), self.classes)

    def confidence(self, stem: str) -> np.ndarray:
        return result_files.read_8_bit(self.file("confidence", stem))

    @property
    def has_instances(self) -> bool:
        """By its settings, as a run of an earlier release may still hold the instances of others."""
        settings = self.record.settings or {}
        had_them_by_map = "objects" not in settings and bool(settings.get("map_weight"))
        return self.tracks_objects or had_them_by_map or settings.get("detector", "none") != "none"

    @property
    def tracks_objects(self) -> bool:
        """Whether its masks' ids last, and objects.json lists them."""
        settings = self.record.settings or {}
        return "objects" in settings and Settings.model_construct(**settings).tracks_objects

    def instances(self, stem: str) -> Instances | None:
        if not self.has_instances:
            return None
        return result_files.read_instances(self.file("instances", stem), self.file("instances", stem, ".json"))

    def images(self, stem: str, size_wh: tuple[int, int] | None = None) -> result_files.Images:
        """All of a frame's results, checked against each other and against `size_wh`."""
        images = result_files.Images(self.labels(stem), self.confidence(stem), self.instances(stem))
        images.require_one_size(self.file("labels", stem), size_wh)
        return images

    def result(self, frame: Frame) -> Labelled:
        labels, confidence, instances = self.images(frame.stem, frame.camera.size_wh)
        return Labelled(frame, labels, confidence, False, instances)

    def clicks(self, recording: Recording) -> Clicks:
        path = self.path / "clicks.json"
        fingerprint = self.record.input.fingerprint
        return Clicks.load(path, recording, fingerprint) if path.exists() else Clicks(fingerprint)

    @property
    def room(self) -> Room | None:
        return Room.load(self.path / "wireframe.json") if self.has_room else None


def runs_in(folder: Path) -> list[RunFolder]:
    """`folder` itself if it is a run, or else the runs directly under it."""
    below = [] if (folder / "run.json").exists() else sorted(folder.glob("*/run.json"))
    return [RunFolder(file.parent) for file in below] or [RunFolder(folder)]
