"""COCO's panoptic format: an image of segment ids, and a list of what each is."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from densegt_ros.io.images import read_colour
from densegt_ros.io.pictures import png
from densegt_ros.runs.exports.coco import categories_of, document, facts_of
from densegt_ros.runs.exports.sample import LabelFormat, Sample, write
from densegt_ros.util.textfiles import read_text

# An id is red + 256 * green + 256 * 256 * blue.
_PRIMARIES = 256 ** np.arange(3)


class CocoPanoptic(LabelFormat):
    limits = ("Unlabelled and doubtful pixels have COCO's void id, 0, and so does background.",)

    def image_path(self, name: str, split: str) -> Path:
        return self.folder / "images" / split / f"{name}.jpg"

    def add(self, sample: Sample) -> Any:
        ids = np.zeros(sample.labels.shape, np.int32)
        segments = []
        for number, each in enumerate(sample.objects(), 1):
            ids[each.mask] = number
            segments.append({"id": number} | facts_of(each))
        colours = np.arange(len(segments) + 1)[:, None] // _PRIMARIES % 256
        write(self._ids_path(sample.name, sample.split), png(colours.astype(np.uint8)[ids]))
        return sample.image_facts, segments

    def finish(self, by_split: dict[str, dict[str, Any]]) -> None:
        categories = categories_of(self.classes)
        for category, each in zip(categories, self.classes.classes, strict=True):
            category |= {"isthing": int(not each.is_stuff), "color": self.classes.palette[each.id].tolist()}
        for split, samples in by_split.items():
            annotations = [
                {"image_id": image_id, "file_name": f"{name}.png", "segments_info": segments}
                for image_id, (name, (_, segments)) in enumerate(samples.items(), 1)
            ]
            write(self.folder / "annotations" / f"panoptic_{split}.json", document(samples, annotations, categories))

    def labels(self, name: str, split: str, size_wh: tuple[int, int]) -> np.ndarray:
        places = np.array([0, *(each["category_id"] for each in self._segments[f"{name}.png"])], np.uint8)
        return np.asarray(places[read_colour(self._ids_path(name, split)) @ _PRIMARIES])

    def _ids_path(self, name: str, split: str) -> Path:
        return self.folder / "annotations" / f"panoptic_{split}" / f"{name}.png"

    @cached_property
    def _segments(self) -> dict[str, list[dict[str, Any]]]:
        documents = (json.loads(read_text(path)) for path in self.folder.glob("annotations/panoptic_*.json"))
        return {each["file_name"]: each["segments_info"] for content in documents for each in content["annotations"]}
