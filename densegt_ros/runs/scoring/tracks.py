"""How well one id covers an object through a video."""

from collections import Counter

import numpy as np

from densegt_ros.geometry.regions import pair_counts
from densegt_ros.runs.scoring.objects import Partition


class TrackScore:
    """An object's id is the one that covers most of it in the frame where it is largest. Its IoU is over all frames."""

    def __init__(self) -> None:
        self._true_pixels: Counter[int] = Counter()
        self._found_pixels: Counter[int] = Counter()
        self._shared_pixels: Counter[tuple[int, int]] = Counter()
        self._largest: Counter[int] = Counter()
        self.chosen: dict[int, int] = {}

    def add(self, true: Partition, found: Partition, has_void: bool = True) -> None:
        """With `has_void`, nothing is known where `true` has no segment. Without, other things are there."""
        shared = pair_counts(true.numbers, found.numbers, (len(true), len(found)))
        found_ids = found.ids.tolist()
        known = shared[1:] if has_void else shared
        for found_id, pixels in zip(found_ids, known.sum(0).tolist(), strict=True):
            self._found_pixels[found_id] += pixels
        for true_id, row in zip(true.ids.tolist(), shared, strict=True):
            if not true_id:
                continue
            size = int(row.sum())
            self._true_pixels[true_id] += size
            for place in np.flatnonzero(row).tolist():
                self._shared_pixels[true_id, found_ids[place]] += int(row[place])
            if size > self._largest[true_id]:
                self._largest[true_id] = size
                self.chosen[true_id] = found_ids[int((row * (found.ids > 0)).argmax())]

    def ious(self) -> dict[int, float]:
        """In per cent, by true id."""
        ious = {}
        for true_id, found_id in self.chosen.items():
            shared = self._shared_pixels[true_id, found_id] if found_id else 0
            ious[true_id] = 100 * shared / (self._true_pixels[true_id] + self._found_pixels[found_id] - shared)
        return ious
