"""Pascal VOC's segmentation masks, in the folders that torchvision looks in."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from densegt_ros.core.classes import ClassSet
from densegt_ros.io.images import read_labels
from densegt_ros.runs.exports.sample import LabelFormat, Sample, write
from densegt_ros.util.errors import DensegtError

IGNORE = 255
IGNORE_COLOUR = (224, 224, 192)


def _standard_palette() -> np.ndarray:
    """VOC's own, by which readers know objects: a number's bits are dealt to red, green and blue, highest first."""
    numbers = np.arange(256)
    palette = np.zeros((256, 3), np.uint8)
    for bit in range(8):
        level, primary = divmod(bit, 3)
        palette[:, primary] |= ((numbers >> bit & 1) << 7 - level).astype(np.uint8)
    return palette


_OBJECT_PALETTE = _standard_palette()


class Voc(LabelFormat):
    limits = (
        "VOC's class 0, background, is what the classes leave out; unlabelled and doubtful pixels are 255.",
        "VOC holds 254 objects an image, no tracks, and no colon in labelmap.txt; classes.yaml has the exact names.",
    )

    def __init__(self, folder: Path, classes: ClassSet) -> None:
        if len(classes) >= IGNORE:
            raise DensegtError(f"VOC holds at most {IGNORE - 1} classes; merge some, or choose another format")
        super().__init__(folder, classes)
        self._root = folder / "VOCdevkit" / "VOC2012"
        self._palette = np.zeros((256, 3), np.uint8)
        self._palette[1 : len(classes) + 1] = classes.palette[classes.ids]
        self._palette[IGNORE] = IGNORE_COLOUR

    def image_path(self, name: str, split: str) -> Path:
        return self._root / "JPEGImages" / f"{name}.jpg"

    def add(self, sample: Sample) -> None:
        objects = np.where(sample.background, np.uint8(0), np.uint8(IGNORE))
        for number, each in zip(range(1, IGNORE), sample.objects(), strict=False):
            objects[each.mask] = number
        labels = np.where(sample.ignored, np.uint8(IGNORE), sample.labels)
        write(self._root / "SegmentationClass" / f"{sample.name}.png", _palette_png(labels, self._palette))
        write(self._root / "SegmentationObject" / f"{sample.name}.png", _palette_png(objects, _OBJECT_PALETTE))

    def finish(self, by_split: dict[str, dict[str, Any]]) -> None:
        lists = {split: list(names) for split, names in by_split.items()}
        lists["trainval"] = [name for names in by_split.values() for name in names]
        for split, names in lists.items():
            write(self._root / "ImageSets" / "Segmentation" / f"{split}.txt", "".join(f"{name}\n" for name in names))
        # A line that starts with # is a comment there.
        names = ["background", *(name.replace(":", " ").lstrip("#") for name in self.classes.names)]
        colours = self._palette.tolist()[: len(names)]
        # Readers refuse a colour that is not listed.
        listed = zip([*names, "ignored"], [*colours, IGNORE_COLOUR], strict=True)
        rows = (f"{name}:{r},{g},{b}::\n" for name, (r, g, b) in listed)
        write(self._root / "labelmap.txt", "# label:color_rgb:parts:actions\n" + "".join(rows))

    def labels(self, name: str, split: str, size_wh: tuple[int, int]) -> np.ndarray:
        labels = read_labels(self._root / "SegmentationClass" / f"{name}.png")
        return np.where(labels == IGNORE, np.uint8(0), labels)


def _palette_png(ids: np.ndarray, palette: np.ndarray) -> bytes:
    image = Image.fromarray(ids)
    content = io.BytesIO()
    image.putpalette(palette.astype(np.uint8).tobytes())
    image.save(content, "PNG", compress_level=2)
    return content.getvalue()
