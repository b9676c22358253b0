"""What a keyframe no longer covers, and when that calls for another."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from densegt_ros.geometry.plane_cells import solid
from densegt_ros.pipeline.temporal.motion import Match

# A change inside the view is probably an object, and matters more than a new strip at its border.
CHANGE_WEIGHT = 2.0
# A smaller gap gets its keyframe too, once it has lasted this many frames at the threshold's size.
PATIENCE = 14
# The gap counted for every frame, so that even a still view is looked at again.
AGEING = 0.01
# A view is still while its cells have mostly moved less than this. A change of this share is then an object.
STILL_CELLS = 2.0
OBJECT_SHARE = 0.003
# What a moving camera uncovers adds up slowly. What changes within this many frames has moved by itself.
SUDDEN_FRAMES = 8


@dataclass(frozen=True, eq=False)
class Gap:
    """Shares of the view. `missing` takes in the `changed`, which the keyframe showed, but not as it is now.

    `cells` is (h, w) where the missing share is.
    """

    missing: float
    changed: float
    cells: np.ndarray
    has_newcomer: bool

    @classmethod
    def of(cls, match: Match) -> "Gap":
        # Thin slivers along edges are the CRF's to mend.
        cells = solid(match.inside & ~match.same)
        changed = int(np.count_nonzero(cells)) / cells.size
        outside = 1 - int(np.count_nonzero(match.inside)) / cells.size
        has_newcomer = changed >= OBJECT_SHARE and _is_still(match)
        return cls(outside + changed, changed, cells | ~match.inside, has_newcomer)

    @property
    def size(self) -> float:
        return self.missing + (CHANGE_WEIGHT - 1) * self.changed


class History:
    """Of the frames since one keyframe."""

    def __init__(self) -> None:
        self._debt = 0.0
        self._changed = deque([0.0], SUDDEN_FRAMES + 1)
        self.newcomer_frames = 0

    def add(self, gap: Gap) -> None:
        self._debt += gap.size + AGEING
        self._changed.append(gap.changed)
        self.newcomer_frames = self.newcomer_frames + 1 if gap.has_newcomer else 0

    @property
    def sudden_size(self) -> float:
        """What the latest changes inside the view have added to the gap."""
        return CHANGE_WEIGHT * (self._changed[-1] - self._changed[0])

    def has_lasted(self, size: float) -> bool:
        """Whether the gaps so far add up to one of this size that has lasted too long."""
        return self._debt >= PATIENCE * size


def _is_still(match: Match) -> bool:
    """By the median, as an object that moves takes the flow around it along."""
    sample = match.shift[::8, ::8]
    return bool(np.median(np.hypot(sample[..., 0], sample[..., 1])) < STILL_CELLS)
