"""Floor, wall and ceiling scores from an image's layout."""

import numpy as np

from densegt_ros.evidence.channels import Channels
from densegt_ros.geometry.layout import Part
from densegt_ros.jit import kernel

# The class that each part is, and then those that lie flat on it and so fit its plane as well.
_CLASSES = {
    Part.FLOOR: ("floor", "floor mat"),
    Part.WALL: ("wall", "door", "window", "picture", "blinds", "curtain", "mirror", "whiteboard", "television"),
    Part.CEILING: ("ceiling",),
}


class LayoutScores:
    """Adds `fixed` to a part's own class, and `support` times their own score to all classes that fit its plane."""

    def __init__(self, channels: Channels, fixed: float, support: float) -> None:
        self._added = np.zeros((len(Part), len(channels)), np.float32)
        self._gain = np.ones_like(self._added)
        for part, names in _CLASSES.items():
            self._added[part] = fixed * channels.holding(names[:1])
            self._gain[part] += support * channels.holding(names)

    def added_to(self, scores: np.ndarray, parts: np.ndarray) -> np.ndarray:
        return _apply(scores, parts, self._gain, self._added)


@kernel
def _apply(scores: np.ndarray, parts: np.ndarray, gain: np.ndarray, added: np.ndarray) -> np.ndarray:
    total = np.empty_like(scores)
    for row in range(scores.shape[0]):
        for column in range(scores.shape[1]):
            part = parts[row, column]
            for channel in range(scores.shape[2]):
                total[row, column, channel] = scores[row, column, channel] * gain[part, channel] + added[part, channel]
    return total
