"""The head that tells objects apart: a border score and an embedding for each cell."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from densegt_ros.geometry.view import CELLS_PER_PATCH
from densegt_ros.models.backbone import QUARTERS
from densegt_ros.models.inputs import SHAPE_CHANNELS
from densegt_ros.models.pytorch.layers import convolution, resize_like

EMBEDDING_SIZE = 15
_WIDTH = 128
_CELL_WIDTH = 8


class Outliner(nn.Module):
    """Gives (n, 1 + EMBEDDING_SIZE, h, w): a border's logit, and then a vector that is alike within an object."""

    def __init__(self, token_width: int) -> None:
        super().__init__()
        self.narrow = nn.Sequential(nn.Dropout2d(0.1), convolution(QUARTERS * token_width, _WIDTH, 1))
        self.place = nn.Conv2d(2, _WIDTH, 1)
        self.context = nn.ModuleList(convolution(_WIDTH, _WIDTH, dilation=step) for step in (1, 2, 4))
        self.fine_edges = convolution(3 + SHAPE_CHANNELS, 16)
        self.half_edges = convolution(16, 32, stride=2)
        self.to_half = convolution(_WIDTH, 32, 1)
        self.half_size = nn.Sequential(convolution(32 + 32, 48), convolution(48, 16, 1))
        # A token knows where in its patch an edge lies.
        self.to_cells = nn.Conv2d(_WIDTH, _CELL_WIDTH * CELLS_PER_PATCH**2, 1)
        self.full_size = convolution(16 + 16 + _CELL_WIDTH, 24)
        self.fine = nn.Conv2d(24, 1 + EMBEDDING_SIZE, 1)
        self.coarse = nn.Conv2d(_WIDTH, 1 + EMBEDDING_SIZE, 1)

    def forward(self, by_patch: Tensor, cells: Tensor) -> Tensor:
        """`cells` is colour and shape on the grid."""
        coarse = self.narrow(by_patch) + self.place(_places(by_patch))
        for layer in self.context:
            coarse = coarse + layer(coarse)
        fine_edges = self.fine_edges(cells)
        half_edges = self.half_edges(fine_edges)
        half = self.half_size(torch.cat([resize_like(self.to_half(coarse), half_edges), half_edges], 1))
        within_patches = functional.pixel_shuffle(self.to_cells(coarse), CELLS_PER_PATCH)
        full = self.full_size(torch.cat([resize_like(half, cells), fine_edges, within_patches], 1))
        outlines: Tensor = self.fine(full) + resize_like(self.coarse(coarse), full)
        return outlines


def _places(like: Tensor) -> Tensor:
    """(1, 2, h, w) from -1 to 1 down and across, so that twins in two places can be told apart."""
    ones = torch.ones_like(like[:1, :1])
    shares = [ones.cumsum(axis) / ones.sum(axis, keepdim=True) for axis in (2, 3)]
    return 2 * torch.cat(shares, 1) - 1
