"""CVAT for images 1.1, with polygons, as its project import passes over masks."""

from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, parse, tostring

import numpy as np

from densegt_ros.runs.exports.outlines import filled, polygons
from densegt_ros.runs.exports.sample import LabelFormat, Sample, write

FIRST_LOOSE_GROUP = 10**9


class Cvat(LabelFormat):
    limits = ("CVAT has no ignore value: unlabelled and doubtful pixels are in no polygon.",)

    def image_path(self, name: str, split: str) -> Path:
        return self.folder / "images" / split / f"{name}.jpg"

    def add(self, sample: Sample) -> Element:
        width, height = map(str, sample.frame.camera.size_wh)
        image = Element("image", name=f"{sample.name}.jpg", subset=sample.split, width=width, height=height)
        # A group that is no track's: those count from 1.
        loose_groups = count(FIRST_LOOSE_GROUP)
        for each in sample.objects():
            facts = {"label": self.classes.names[each.place - 1], "source": "auto", "occluded": "0", "z_order": "0"}
            facts["group_id"] = str(each.track or next(loose_groups))
            for polygon in polygons(each.mask):
                SubElement(image, "polygon", facts, points=";".join(f"{x},{y}" for x, y in polygon.tolist()))
        return image

    def finish(self, by_split: dict[str, dict[str, Any]]) -> None:
        root = Element("annotations")
        SubElement(root, "version").text = "1.1"
        project = SubElement(SubElement(root, "meta"), "project")
        SubElement(project, "subsets").text = "\n".join(by_split)
        tasks = SubElement(project, "tasks")
        labels = SubElement(project, "labels")
        for number, (split, images) in enumerate(by_split.items()):
            task = SubElement(tasks, "task")
            for tag, value in (("id", number), ("name", split), ("size", len(images)), ("subset", split)):
                SubElement(task, tag).text = str(value)
            for image in images.values():
                image.set("task_id", str(number))
        for each in self.classes.classes:
            label = SubElement(labels, "label")
            for tag, text in (("name", each.name), ("color", each.colour), ("type", "any"), ("attributes", "")):
                SubElement(label, tag).text = text
        all_images = [image for images in by_split.values() for image in images.values()]
        for number, image in enumerate(all_images):
            image.set("id", str(number))
            root.append(image)
        write(self.folder / "annotations.xml", tostring(root, "utf-8", xml_declaration=True))

    def labels(self, name: str, split: str, size_wh: tuple[int, int]) -> np.ndarray:
        labels = np.zeros(size_wh[::-1], np.uint8)
        image = self._images[f"{name}.jpg"]
        for polygon in image.iter("polygon"):
            points = list(map(float, polygon.attrib["points"].replace(";", ",").split(",")))
            labels[filled([points], size_wh)] = self.classes.names.index(polygon.attrib["label"]) + 1
        # Exports of versions 1 and 2 have these.
        for mask in image.iter("mask"):
            left, top, across, down = (int(mask.attrib[key]) for key in ("left", "top", "width", "height"))
            runs = np.array(mask.attrib["rle"].split(","), int)
            is_on = np.arange(len(runs)) % 2 == 1
            inside = np.repeat(is_on, runs).reshape(down, across)
            box = labels[top : top + down, left : left + across]
            box[inside] = self.classes.names.index(mask.attrib["label"]) + 1
        return labels

    @cached_property
    def _images(self) -> dict[str, Element]:
        return {image.attrib["name"]: image for image in parse(self.folder / "annotations.xml").iter("image")}
