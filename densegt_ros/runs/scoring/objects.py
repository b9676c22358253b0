"""Panoptic quality (Kirillov et al., 2019), the same with no regard to class, and the F-score of the outlines."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from densegt_ros.core.classes import ClassSet
from densegt_ros.geometry.regions import filled_from_nearest, pair_counts, patches

# Smaller segments are left out on both sides: 768 pixels of 640x480.
LEAST_SHARE = 1 / 400
MATCH_IOU = 0.5
BORDER_SLACK_PX = 3
# Borders count only this near to a true segment.
KNOWN_REACH_PX = 2
# The class that stands for everything but wall, floor and ceiling.
_THING = 256


@dataclass(frozen=True, eq=False)
class Partition:
    """`numbers` is (height, width), from 1, with 0 for none. `classes` and `ids` have a row for each, and one for 0."""

    numbers: np.ndarray
    classes: np.ndarray
    ids: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, objects: np.ndarray | None, classes: ClassSet) -> "Partition":
        """Wall, floor and ceiling are one each. With no `objects`, a patch of one class is one."""
        if objects is None:
            objects = patches(labels)
        is_stuff = classes.is_stuff[labels]
        keys = np.where(is_stuff, labels, np.where(objects > 0, objects.astype(np.int64) + _THING, 0))
        keys[labels == 0] = 0
        is_kept = np.bincount(keys.ravel()) >= LEAST_SHARE * keys.size
        is_kept[0] = True
        kept = np.flatnonzero(is_kept)
        numbers = np.where(is_kept, is_kept.cumsum() - 1, 0)[keys]
        majority = pair_counts(numbers, labels, (len(kept), _THING)).argmax(1)
        return cls(numbers, majority, (kept - _THING).clip(0))

    def __len__(self) -> int:
        return len(self.classes)


class ObjectScore:
    """Pooled over frames."""

    def __init__(self, classes: ClassSet) -> None:
        self._classes = classes
        self._by_class = _Quality()
        self._as_objects = _Quality()
        self._borders: Counter[str] = Counter()

    def add(self, true: Partition, found: Partition) -> None:
        shared = pair_counts(true.numbers, found.numbers, (len(true), len(found)))
        self._by_class.add(shared, true.classes, found.classes)
        is_stuff = self._classes.is_stuff
        true_kinds, found_kinds = (np.where(is_stuff[each.classes], each.classes, _THING) for each in (true, found))
        self._as_objects.add(shared, true_kinds, found_kinds)
        self._add_borders(true.numbers, found.numbers)

    def include(self, other: "ObjectScore") -> None:
        self._by_class.include(other._by_class)
        self._as_objects.include(other._as_objects)
        self._borders.update(other._borders)

    def summary(self) -> dict[str, Any]:
        """In per cent. Means are over the classes in the truth."""
        by_class = self._by_class.qualities()
        precision = self._borders["found near a true one"] / max(self._borders["found"], 1)
        recall = self._borders["true near a found one"] / max(self._borders["true"], 1)
        return {
            "panoptic_quality": sum(by_class.values()) / max(len(by_class), 1),
            "objects": self._as_objects.qualities().get(_THING),
            "outlines": 200 * precision * recall / max(precision + recall, 1e-9),
        }

    def _add_borders(self, true: np.ndarray, found: np.ndarray) -> None:
        is_known = _near(true > 0, KNOWN_REACH_PX)
        true_border = _border(true) & is_known
        found_border = _border(found) & is_known
        self._borders["true"] += int(true_border.sum())
        self._borders["found"] += int(found_border.sum())
        self._borders["true near a found one"] += int((true_border & _near(found_border, BORDER_SLACK_PX)).sum())
        self._borders["found near a true one"] += int((found_border & _near(true_border, BORDER_SLACK_PX)).sum())


class _Quality:
    def __init__(self) -> None:
        self._iou_sums = np.zeros(_THING + 1)
        self._true = np.zeros(_THING + 1)
        self._found = np.zeros(_THING + 1)

    def add(self, shared: np.ndarray, true_classes: np.ndarray, found_classes: np.ndarray) -> None:
        """`shared` counts the pixels of each true and each found segment. Its first row is the void."""
        on_void = shared[0]
        found_sizes = shared.sum(0)
        unions = shared.sum(1, keepdims=True) + found_sizes - on_void - shared
        ious = (shared / unions.clip(1))[1:, 1:]
        is_match = (ious > MATCH_IOU) & (true_classes[1:, None] == found_classes[1:])
        counts = is_match.any(0) | (2 * on_void <= found_sizes)[1:]
        np.add.at(self._iou_sums, true_classes[1:], (ious * is_match).sum(1))
        np.add.at(self._true, true_classes[1:], 1)
        np.add.at(self._found, found_classes[1:], counts)

    def include(self, other: "_Quality") -> None:
        self._iou_sums += other._iou_sums
        self._true += other._true
        self._found += other._found

    def qualities(self) -> dict[int, float]:
        """By class. Matches and half of what is missed or false add up to half of both sides' segments."""
        present = np.flatnonzero(self._true).tolist()
        return {each: float(200 * self._iou_sums[each] / (self._true[each] + self._found[each])) for each in present}


def _border(numbers: np.ndarray) -> np.ndarray:
    filled = filled_from_nearest(numbers)
    border = np.zeros(numbers.shape, bool)
    border[:-1] |= filled[:-1] != filled[1:]
    border[:, :-1] |= filled[:, :-1] != filled[:, 1:]
    return border


def _near(mask: np.ndarray, reach_px: int) -> np.ndarray:
    distances = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.asarray(distances <= reach_px)
