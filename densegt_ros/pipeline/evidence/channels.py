"""How classes are laid out along the last axis of a score image."""

import math
from collections.abc import Iterable

import numpy as np

from densegt_ros.core.classes import ClassSet
from densegt_ros.core.frame import Instance
from densegt_ros.util.jit import kernel

_FLOOR = {"floor", "floor mat"}
_SURFACES = ("wall", "floor", "ceiling", "background")
_VECTOR_WIDTH = 8


class Channels:
    """One channel for each wanted class, then one of id 0 if the wanted classes leave some native ones out.

    The count is padded with dead channels to a multiple of eight, which the per-cell loops vectorise over.
    """

    def __init__(self, native: ClassSet, wanted: ClassSet) -> None:
        targets = native.lookup_into(wanted)[native.ids]
        ids = wanted.ids.tolist()
        if 0 in targets:
            ids.append(0)
        self.native = native
        self.ids = np.zeros(_VECTOR_WIDTH * math.ceil(len(ids) / _VECTOR_WIDTH), np.uint8)
        self.ids[: len(ids)] = ids
        self.merge = np.zeros((len(native), len(self.ids)), np.float32)
        self.merge[np.arange(len(native)), [ids.index(target) for target in targets]] = 1
        self.by_id = np.zeros(256, np.uint8)
        self.by_id[ids] = np.arange(len(ids))
        self.live = self.merge.any(0)
        self.is_surface = self.holding(_SURFACES)
        self._floor = self._floor_channel()

    def __len__(self) -> int:
        return len(self.ids)

    def holding(self, nyu40_names: Iterable[str]) -> np.ndarray:
        """(channels,) whether each channel stands for any of these classes."""
        names = set(nyu40_names)
        is_named = [bool(each.members & names) for each in self.native.classes]
        return np.asarray(self.merge[is_named].any(0))

    def channel_of(self, nyu40_name: str) -> int | None:
        """None if the model does not know the class, as a student may not."""
        holding = self.holding([nyu40_name])
        return int(holding.argmax()) if holding.any() else None

    def instance(self, number: int, votes: np.ndarray) -> Instance:
        """The object that these (native classes,) sums vote for. Its score is its class's share of them."""
        by_channel = votes @ self.merge
        channel = by_channel.argmax()
        name = self.native.names[(votes * self.merge[:, channel]).argmax()]
        score = by_channel[channel] / max(by_channel.sum(), 1e-9)
        return Instance(number, int(self.ids[channel]), name, round(float(score), 3))

    def floor_share(self, scores: np.ndarray) -> np.ndarray:
        """(h, w) the floor's score; zero if no channel is the floor's alone."""
        if self._floor is None:
            return np.zeros(scores.shape[:2], scores.dtype)
        return scores[..., self._floor]

    def merged(self, native_scores: np.ndarray) -> np.ndarray:
        """(h, w, channels) from (h, w, native classes)."""
        return _merged(native_scores, self.merge.argmax(1), len(self))

    def _floor_channel(self) -> int | None:
        channel = self.channel_of("floor")
        others = {name for each in self.native.classes for name in each.members} - _FLOOR
        if channel is None or self.holding(others)[channel]:
            return None
        return channel


@kernel
def _merged(scores: np.ndarray, targets: np.ndarray, count: int) -> np.ndarray:
    # Not a matrix product: BLAS would leave its threads spinning on the cores that the frame loop needs.
    merged = np.zeros((scores.shape[0], scores.shape[1], count), np.float32)
    for row in range(scores.shape[0]):
        for column in range(scores.shape[1]):
            for source in range(len(targets)):
                merged[row, column, targets[source]] += scores[row, column, source]
    return merged
