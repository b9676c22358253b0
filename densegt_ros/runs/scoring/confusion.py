"""Accuracy and IoU from one confusion matrix pooled over frames."""

from typing import Any

import numpy as np

from densegt_ros.core.classes import ClassSet
from densegt_ros.geometry.regions import pair_counts
from densegt_ros.util.sampling import nearest_resize

# Of a byte, whether it is a class id or a confidence.
_VALUES = 256


class Confusion:
    """Unlabelled truth is ignored and an unlabelled prediction is wrong. Means are over the classes in the truth."""

    def __init__(self, classes: ClassSet) -> None:
        self.classes = classes
        self.frames = 0
        self._by_id = np.zeros((_VALUES, _VALUES), np.int64)
        self._wrong_and_right = np.zeros((_VALUES, 2), np.int64)

    def add(self, truth: np.ndarray, predicted: np.ndarray, confidence: np.ndarray | None = None) -> None:
        predicted = nearest_resize(predicted, truth.shape[::-1])
        if confidence is not None:
            confidence = nearest_resize(confidence, truth.shape[::-1])
            is_known = truth > 0
            is_right = truth == predicted
            self._wrong_and_right += pair_counts(confidence[is_known], is_right[is_known], (_VALUES, 2))
        self._by_id += pair_counts(truth, predicted, (_VALUES, _VALUES))
        self.frames += 1

    def include(self, other: "Confusion") -> None:
        self._by_id += other._by_id
        self._wrong_and_right += other._wrong_and_right
        self.frames += other.frames

    def surest_accuracy(self, share: float) -> float | None:
        """The per cent right among the most confident `share` of the pixels."""
        surest_first = np.vstack([[0, 0], self._wrong_and_right[::-1]])
        wrong, right = surest_first.cumsum(0).T
        wanted = share * (wrong[-1] + right[-1])
        if not wanted:
            return None
        return float(100 * np.interp(wanted, wrong + right, right) / wanted)

    @property
    def counts(self) -> np.ndarray:
        """Pixels by true class (rows) and predicted class (columns), with a last column for unlabelled."""
        return self._by_id[np.ix_(self.classes.ids, np.append(self.classes.ids, 0))]

    def summary(self) -> dict[str, Any]:
        """Every figure, in per cent."""
        counts = self.counts
        right = counts.diagonal()
        true = counts.sum(1)
        predicted = counts.sum(0)[:-1]
        union = true + predicted - right
        per_class = {
            name: {"accuracy": 100 * right[k] / true[k], "iou": 100 * right[k] / union[k]}
            for k, name in enumerate(self.classes.names)
            if true[k]
        }
        return {
            "frames": self.frames,
            "pixel_accuracy": 100 * right.sum() / max(true.sum(), 1),
            "mean_accuracy": sum(each["accuracy"] for each in per_class.values()) / max(len(per_class), 1),
            "mean_iou": sum(each["iou"] for each in per_class.values()) / max(len(per_class), 1),
            "surest_80_accuracy": self.surest_accuracy(0.8),
            "classes": per_class,
        }
