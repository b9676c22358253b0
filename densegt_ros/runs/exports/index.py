"""export.json, which every export has: what it holds, and where each frame came from."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from densegt_ros.core.classes import ClassSet, load_classes
from densegt_ros.geometry.upright import turned_image
from densegt_ros.io.images import read_colour, read_labels
from densegt_ros.runs.exports.coco import Coco, CocoRunLengths
from densegt_ros.runs.exports.cvat import Cvat
from densegt_ros.runs.exports.panoptic import CocoPanoptic
from densegt_ros.runs.exports.sample import LabelFormat
from densegt_ros.runs.exports.voc import Voc
from densegt_ros.runs.exports.yolo import Yolo
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.files import write_atomically
from densegt_ros.util.textfiles import read_json

# Version 3 has tracks, and polygons for COCO and CVAT.
FORMAT = "densegt export"
FORMAT_VERSION = 3
LABEL_FORMATS: dict[str, type[LabelFormat]] = {
    "coco": Coco,
    "coco-rle": CocoRunLengths,
    "coco-panoptic": CocoPanoptic,
    "yolo": Yolo,
    "voc": Voc,
    "cvat": Cvat,
}


def write_index(folder: Path, content: dict[str, Any]) -> None:
    write_atomically(folder / "export.json", json.dumps({"format": FORMAT, "version": FORMAT_VERSION, **content}))


def ignored_path(folder: Path, name: str) -> Path:
    """A mask that tells ignored pixels from background. Only a frame that may have both has one."""
    return folder / "ignored" / f"{name}.png"


class Export:
    """An export of labels, read back."""

    def __init__(self, folder: Path) -> None:
        index = read_json(folder / "export.json", FORMAT, FORMAT_VERSION)
        if index["kind"] not in LABEL_FORMATS:
            raise DensegtError(f"{folder}: a layout export has no classes; export as voc, coco, yolo or cvat")
        self.classes: ClassSet = load_classes(folder / "classes.yaml")
        self._format = LABEL_FORMATS[index["kind"]](folder, self.classes)
        self._frames = index["frames"]

    def pairs(self, split: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each image with its class ids."""
        return (self._pair(each["name"], split) for each in self._frames if each["split"] == split)

    def upright(self, split: str) -> Iterator[tuple[np.ndarray, ...]]:
        """Each image, its class ids, and where an id of 0 is ignored, all turned the right way up."""
        for frame in self._frames:
            if frame["split"] == split:
                rgb, labels = self._pair(frame["name"], split)
                path = ignored_path(self._format.folder, frame["name"])
                ignored = read_labels(path) > 0 if path.exists() else np.zeros(labels.shape, bool)
                yield tuple(turned_image(each, frame.get("turns", 0)) for each in (rgb, labels, ignored))

    def _pair(self, name: str, split: str) -> tuple[np.ndarray, np.ndarray]:
        rgb = read_colour(self._format.image_path(name, split))
        return rgb, self._format.labels(name, split, (rgb.shape[1], rgb.shape[0]))
