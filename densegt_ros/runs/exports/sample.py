"""What every format is given, and what it must offer."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from densegt_ros.core.classes import ClassSet
from densegt_ros.core.frame import Frame
from densegt_ros.runs.exports.tidying import SPECK_SHARE
from densegt_ros.runs.run_folder import RunFolder


class SampleObject(NamedTuple):
    """`place` is its class. `track` is the same in every frame of the export that shows it, or else 0."""

    place: int
    mask: np.ndarray
    track: int


@dataclass(frozen=True, eq=False)
class Sample:
    """`name` is unique and safe in a path. `labels` are places in the export's classes, from 1.

    Where they are 0, a pixel is `background` or else ignored.
    video, position: its run's number from 1, and its frame's in that from 0.
    segments: (h, w) numbers each object and surface from 1. tracks: by number.
    """

    name: str
    split: str
    run: RunFolder
    frame: Frame
    labels: np.ndarray
    background: np.ndarray
    video: int
    position: int
    segments: np.ndarray | None = None
    tracks: tuple[int, ...] = ()
    shows_people: bool = False

    @property
    def ignored(self) -> np.ndarray:
        return np.asarray((self.labels == 0) & ~self.background)

    @property
    def image_facts(self) -> dict[str, int]:
        width, height = self.frame.camera.size_wh
        return {"width": width, "height": height, "video_id": self.video, "frame_id": self.position}

    def ignoring(self, mask: np.ndarray) -> "Sample":
        return replace(self, labels=np.where(mask, 0, self.labels), background=self.background & ~mask)

    def objects(self) -> Iterator[SampleObject]:
        """Together they cover every labelled pixel once, but for specks that ignoring has left."""
        assert self.segments is not None
        shown = self.segments * (self.labels > 0)
        whole_sizes = np.bincount(self.segments.ravel())
        sizes = np.bincount(shown.ravel(), minlength=len(whole_sizes))
        is_object = (sizes > 0) & (sizes >= np.minimum(whole_sizes, SPECK_SHARE * shown.size))
        for number in np.flatnonzero(is_object[1:]) + 1:
            mask = shown == number
            yield SampleObject(int(self.labels.flat[mask.argmax()]), mask, self.tracks[number])


class Format(ABC):
    """`limits` tell the user what the format cannot hold."""

    limits: ClassVar[tuple[str, ...]] = ()

    def __init__(self, folder: Path, classes: ClassSet) -> None:
        self.folder = folder
        self.classes = classes

    @abstractmethod
    def image_path(self, name: str, split: str) -> Path: ...

    @abstractmethod
    def add(self, sample: Sample) -> Any:
        """Write a sample's own annotation files, on any thread. What it returns is passed to `finish`."""

    @abstractmethod
    def finish(self, by_split: dict[str, dict[str, Any]]) -> None:
        """Write what the samples share. Each split maps names to what `add` returned."""


class LabelFormat(Format):
    @abstractmethod
    def labels(self, name: str, split: str, size_wh: tuple[int, int]) -> np.ndarray:
        """Read back what `Sample.labels` was."""


def write(path: Path, content: bytes | str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
