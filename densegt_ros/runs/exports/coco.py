"""COCO's instance segmentation format."""

import json
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import cv2
import numpy as np

from densegt_ros.core.classes import ClassSet
from densegt_ros.core.masks import decoded, encoded
from densegt_ros.runs.exports.outlines import filled, polygons
from densegt_ros.runs.exports.sample import LabelFormat, Sample, SampleObject, write
from densegt_ros.util.textfiles import read_text

_NO_IGNORE = "COCO has no ignore value: unlabelled and doubtful pixels are in no mask."


class Coco(LabelFormat):
    """With polygons, which are all that detectron2 and torchvision's references take by default."""

    limits: ClassVar[tuple[str, ...]] = (
        _NO_IGNORE,
        "Polygons are within a pixel of the masks; coco-rle and coco-panoptic are exact.",
    )

    def image_path(self, name: str, split: str) -> Path:
        return self.folder / "images" / split / f"{name}.jpg"

    def add(self, sample: Sample) -> Any:
        annotations = [facts_of(each) | {"segmentation": self._segmentation(each.mask)} for each in sample.objects()]
        return sample.image_facts, annotations

    def finish(self, by_split: dict[str, dict[str, Any]]) -> None:
        for split, samples in by_split.items():
            annotations: list[dict[str, Any]] = []
            for image_id, (_, objects) in enumerate(samples.values(), 1):
                for each in objects:
                    annotations.append({"id": len(annotations) + 1, "image_id": image_id, **each})
            content = document(samples, annotations, categories_of(self.classes))
            write(self.folder / "annotations" / f"instances_{split}.json", content)

    def labels(self, name: str, split: str, size_wh: tuple[int, int]) -> np.ndarray:
        labels = np.zeros(size_wh[::-1], np.uint8)
        for each in self._annotations[f"{name}.jpg"]:
            shape = each["segmentation"]
            mask = decoded(shape) if isinstance(shape, dict) else filled(shape, size_wh)
            labels[mask] = each["category_id"]
        return labels

    def _segmentation(self, mask: np.ndarray) -> Any:
        return [each.ravel().tolist() for each in polygons(mask)]

    @cached_property
    def _annotations(self) -> dict[str, list[dict[str, Any]]]:
        by_file = defaultdict(list)
        for path in self.folder.glob("annotations/instances_*.json"):
            content = json.loads(read_text(path))
            files = {image["id"]: image["file_name"] for image in content["images"]}
            for each in content["annotations"]:
                by_file[files[each["image_id"]]].append(each)
        return by_file


class CocoRunLengths(Coco):
    limits = (_NO_IGNORE,)

    def _segmentation(self, mask: np.ndarray) -> Any:
        return encoded(mask)


def facts_of(each: SampleObject) -> dict[str, Any]:
    facts = {
        "category_id": each.place,
        "area": int(np.count_nonzero(each.mask)),
        "bbox": cv2.boundingRect(each.mask.view(np.uint8)),
        "iscrowd": 0,
    }
    if each.track:
        facts["track_id"] = each.track
    return facts


def categories_of(classes: ClassSet) -> list[dict[str, Any]]:
    return [{"id": place, "name": name, "supercategory": ""} for place, name in enumerate(classes.names, 1)]


def document(samples: dict[str, Any], annotations: list[dict[str, Any]], categories: list[dict[str, Any]]) -> str:
    """`samples` has each image's facts first."""
    images = [
        {"id": image_id, "file_name": f"{name}.jpg", **facts}
        for image_id, (name, (facts, _)) in enumerate(samples.items(), 1)
    ]
    content = {
        "info": {"description": "Model-labelled by densegt_ros"},
        "licenses": [],
        "images": images,
        "annotations": annotations,
        "categories": categories,
    }
    return json.dumps(content, separators=(",", ":"))
