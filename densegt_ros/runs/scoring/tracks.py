"""How well one id covers an object through a video."""

from collections import Counter

import numpy as np

from densegt_ros.runs.scoring.confusion import pair_counts
from densegt_ros.runs.scoring.objects import Segments


class TrackScore:
    """An object's id is the one that covers most of it in the frame where it is largest. Its IoU is over all frames."""

    def __init__(self) -> None:
        self._true_pixels: Counter[int] = Counter()
        self._found_pixels: Counter[int] = Counter()
        self._shared_pixels: Counter[tuple[int, int]] = Counter()
        self._largest: Counter[int] = Counter()
        self._chosen: dict[int, int] = {}

    def add(self, true: Segments, found: Segments) -> None:
        shared = pair_counts(true.numbers, found.numbers, (len(true), len(found)))
        found_ids = found.ids.tolist()
        for found_id, pixels in zip(found_ids, shared[1:].sum(0).tolist(), strict=True):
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
                self._chosen[true_id] = found_ids[int((row * (found.ids > 0)).argmax())]

    def ious(self) -> dict[int, float]:
        """In per cent, by true id."""
        ious = {}
        for true_id, found_id in self._chosen.items():
            shared = self._shared_pixels[true_id, found_id] if found_id else 0
            ious[true_id] = 100 * shared / (self._true_pixels[true_id] + self._found_pixels[found_id] - shared)
        return ious
