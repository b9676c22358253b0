"""Reads three exports with Datumaro, which has libraries of its own, and saves what it found in each first image."""

import datumaro
import numpy as np

READERS = {"cvat": ("cvat", "cvat"), "voc": ("voc/VOCdevkit/VOC2012", "voc_segmentation")}
READERS["coco-panoptic"] = "coco-panoptic", "coco_panoptic"

for kind, (folder, reader) in READERS.items():
    dataset = datumaro.Dataset.import_from(folder, reader)
    dataset.transform("polygons_to_masks")
    items = list(dataset.get_subset("train"))
    first = min(items, key=lambda item: item.id)
    names = [each.name for each in dataset.categories()[datumaro.AnnotationType.label]]
    classes = [name for name in names if name != "background"]
    labels = np.zeros(first.media.data.shape[:2], np.uint8)
    for mask in first.annotations:
        if names[mask.label] in classes:
            labels[mask.image > 0] = classes.index(names[mask.label]) + 1
    np.savez(f"{kind}.npz", labels=labels, names=classes, count=len(items))
