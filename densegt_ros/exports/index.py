"""export.json, which every export has: what it holds, and where each frame came from."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from densegt_ros.classes import ClassSet, load_classes
from densegt_ros.errors import DensegtError
from densegt_ros.exports.coco import Coco
from densegt_ros.exports.cvat import Cvat
from densegt_ros.exports.sample import LabelFormat
from densegt_ros.exports.voc import Voc
from densegt_ros.exports.yolo import Yolo
from densegt_ros.files import write_atomically
from densegt_ros.images import read_colour
from densegt_ros.textfiles import read_json

FORMAT, FORMAT_VERSION = "densegt export", 1
LABEL_FORMATS: dict[str, type[LabelFormat]] = {"coco": Coco, "yolo": Yolo, "voc": Voc, "cvat": Cvat}


def write_index(folder: Path, content: dict[str, Any]) -> None:
    write_atomically(folder / "export.json", json.dumps({"format": FORMAT, "version": FORMAT_VERSION, **content}))


class Export:
    """An export of labels, read back."""

    def __init__(self, folder: Path) -> None:
        index = read_json(folder / "export.json", FORMAT, FORMAT_VERSION)
        if index["kind"] not in LABEL_FORMATS:
            raise DensegtError(f"{folder}: a layout export has no classes; export as voc, coco, yolo or cvat")
        self.classes: ClassSet = load_classes(folder / "classes.yaml")
        self._format, self._frames = LABEL_FORMATS[index["kind"]](folder, self.classes), index["frames"]

    def pairs(self, split: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each image with its class ids."""
        for name in (each["name"] for each in self._frames if each["split"] == split):
            rgb = read_colour(self._format.image_path(name, split))
            yield rgb, self._format.labels(name, split, (rgb.shape[1], rgb.shape[0]))
