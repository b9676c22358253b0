"""Ultralytics' segmentation format: one polygon a line, in shares of the image's size."""

from pathlib import Path
from typing import Any

import numpy as np
import yaml

from densegt_ros.runs.exports.outlines import filled, joined_polygon
from densegt_ros.runs.exports.sample import LabelFormat, Sample, write
from densegt_ros.util.textfiles import read_text


class Yolo(LabelFormat):
    limits = (
        "YOLO has no ignore value: unlabelled and doubtful pixels are in no polygon.",
        "YOLO has no tracks, and one polygon for an object: its parts and holes are joined by seams.",
    )

    def image_path(self, name: str, split: str) -> Path:
        return self.folder / "images" / split / f"{name}.jpg"

    def add(self, sample: Sample) -> None:
        lines = []
        for each in sample.objects():
            shares = joined_polygon(each.mask) / each.mask.shape[::-1]
            numbers = " ".join(f"{share:.6f}" for share in shares.ravel().tolist())
            lines.append(f"{each.place - 1} {numbers}\n")
        write(self.folder / "labels" / sample.split / f"{sample.name}.txt", "".join(lines))

    def finish(self, by_split: dict[str, dict[str, Any]]) -> None:
        # Ultralytics insists on images for both. With no `path`, it looks beside this file.
        val = "images/val" if "val" in by_split else "images/train"
        content = {"train": "images/train", "val": val, "names": dict(enumerate(self.classes.names))}
        write(self.folder / "data.yaml", yaml.safe_dump(content, sort_keys=False, allow_unicode=True))

    def labels(self, name: str, split: str, size_wh: tuple[int, int]) -> np.ndarray:
        labels = np.zeros(size_wh[::-1], np.uint8)
        text = read_text(self.folder / "labels" / split / f"{name}.txt")
        for line in text.splitlines():
            place, *shares = line.split()
            polygon = np.array(shares, float).reshape(-1, 2) * size_wh
            labels[filled([polygon.ravel().tolist()], size_wh)] = int(place) + 1
        return labels
