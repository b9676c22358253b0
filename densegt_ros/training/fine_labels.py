"""Finer classes than nyu40's, as a second task. They shape the features, and their layer is not kept.

A pixel's two labels share one number, so that augmentation moves them together.
"""

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from densegt_ros.geometry.view import CELLS_PER_PATCH
from densegt_ros.util.errors import DensegtError

FINE_COUNT = 255
# More than any class's own label.
FINE_STEP = 64


def with_fine(labels: np.ndarray, fine: np.ndarray, name: str) -> np.ndarray:
    if fine.shape != labels.shape or fine.max() > FINE_COUNT:
        raise DensegtError(f"{name}: fine labels must be ids up to {FINE_COUNT}, at the size of the labels")
    return np.asarray(labels + FINE_STEP * fine.astype(np.int16))


class FineTask(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.classify = nn.Conv2d(width, FINE_COUNT, 1)

    def forward(self, by_patch: Tensor, both_labels: Tensor) -> Tensor:
        """The loss over the middles of the patches; 0 if none has a fine label."""
        middle = CELLS_PER_PATCH // 2
        fine = both_labels[:, middle::CELLS_PER_PATCH, middle::CELLS_PER_PATCH].long() // FINE_STEP
        total = functional.cross_entropy(self.classify(by_patch).float(), fine - 1, ignore_index=-1, reduction="sum")
        return total / fine.count_nonzero().clamp(min=1)
