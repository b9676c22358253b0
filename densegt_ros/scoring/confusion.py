"""Accuracy and IoU from one confusion matrix pooled over frames."""

from typing import Any

import numpy as np

from densegt_ros.classes import ClassSet
from densegt_ros.geometry.sampling import nearest_resize


class Confusion:
    """Unlabelled truth is ignored and an unlabelled prediction is wrong. Means are over the classes in the truth."""

    def __init__(self, classes: ClassSet) -> None:
        self.classes = classes
        self.frames = 0
        self._by_id = np.zeros((256, 256), np.int64)

    def add(self, truth: np.ndarray, predicted: np.ndarray) -> None:
        pairs = truth.astype(np.uint16) << 8 | nearest_resize(predicted, truth.shape[::-1])
        self._by_id += np.bincount(pairs.ravel(), minlength=256 * 256).reshape(256, 256)
        self.frames += 1

    def include(self, other: "Confusion") -> None:
        self._by_id += other._by_id
        self.frames += other.frames

    @property
    def counts(self) -> np.ndarray:
        """Pixels by true class (rows) and predicted class (columns), with a last column for unlabelled."""
        return self._by_id[np.ix_(self.classes.ids, np.append(self.classes.ids, 0))]

    def summary(self) -> dict[str, Any]:
        """Every figure, in per cent."""
        counts = self.counts
        right, true, predicted = counts.diagonal(), counts.sum(1), counts.sum(0)[:-1]
        per_class = {
            name: {"accuracy": 100 * right[k] / true[k], "iou": 100 * right[k] / (true[k] + predicted[k] - right[k])}
            for k, name in enumerate(self.classes.names)
            if true[k]
        }
        return {
            "frames": self.frames,
            "pixel_accuracy": 100 * right.sum() / max(true.sum(), 1),
            "mean_accuracy": sum(each["accuracy"] for each in per_class.values()) / max(len(per_class), 1),
            "mean_iou": sum(each["iou"] for each in per_class.values()) / max(len(per_class), 1),
            "classes": per_class,
        }
