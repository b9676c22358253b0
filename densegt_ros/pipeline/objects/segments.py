"""A keyframe cut into things and the room's own surfaces."""

from dataclasses import dataclass

import numpy as np

from densegt_ros.core.classes import ClassSet
from densegt_ros.util.jit import kernel
from densegt_ros.util.sampling import nearest_resize


@dataclass(frozen=True, eq=False)
class Segments:
    """numbers: uint16 of any size over the view. Things count from 1, and wall, floor and ceiling are 0.

    votes: (1 + things, native classes) the mean probabilities within each.
    """

    numbers: np.ndarray
    votes: np.ndarray

    @classmethod
    def of(cls, parts: np.ndarray, probabilities: np.ndarray, native: ClassSet) -> "Segments":
        """`parts` numbers things and surfaces alike."""
        cells = nearest_resize(parts, probabilities.shape[1::-1])
        votes, sizes = means_within(cells, probabilities, int(parts.max()) + 1)
        is_thing = native.is_thing[native.ids][votes.argmax(1)] & (sizes > 0)
        numbers = np.where(is_thing, is_thing.cumsum(), 0).astype(np.uint16)
        return cls(numbers[parts], np.vstack([np.zeros_like(votes[0]), votes[is_thing]]))

    def __len__(self) -> int:
        return len(self.votes)


def likeness(shares: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From 0 to 1: how far two agree on their class. Classes are the last axis, and the rest broadcast."""
    return np.asarray(np.minimum(shares, others).sum(-1))


@kernel
def means_within(numbers: np.ndarray, values: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The means of (h, w, channels) values for each number, and how many cells have it."""
    means = np.zeros((count, values.shape[2]), np.float32)
    sizes = np.zeros(count, np.int64)
    for row in range(numbers.shape[0]):
        for column in range(numbers.shape[1]):
            number = numbers[row, column]
            sizes[number] += 1
            for channel in range(values.shape[2]):
                means[number, channel] += values[row, column, channel]
    for number in range(count):
        for channel in range(values.shape[2]):
            means[number, channel] /= max(sizes[number], 1)
    return means, sizes
