"""A view cut into the tokens that the RGB-D network is shown: one a patch where it matters, and fewer elsewhere.

A token of side 2 is a patch of the view at half its size. It stands for four, and costs as much as one.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from densegt_ros.geometry.view import CELLS_PER_PATCH, shrink
from densegt_ros.models.inputs import PATCH_PX

# So many patches around a focus are seen at full size too, as its labels depend on them.
MARGIN_PATCHES = 2


class Tokens(NamedTuple):
    """The graph's inputs, in order.

    colours, shapes: (tokens, channels, side, side) what each token shows.
    rows, columns: where the centres of tokens of any side lie, from -1 to 1 across the view.
    places: (tokens,) each one's index in the table of `rows` by `columns`.
    owners: (patch rows, patch columns) the token that stands for each patch.
    cell_colours, cell_shapes: (h, w, channels) the view on the grid, for the decoder's edges.
    """

    colours: np.ndarray
    shapes: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    places: np.ndarray
    owners: np.ndarray
    cell_colours: np.ndarray
    cell_shapes: np.ndarray


def cut_tokens(colour: np.ndarray, shape: np.ndarray, sides: np.ndarray | None = None) -> Tokens:
    """`sides` is (patch rows, patch columns): the side of the token that is to stand for each patch; by default 1."""
    patch_rows = shape.shape[0] // CELLS_PER_PATCH
    patch_columns = shape.shape[1] // CELLS_PER_PATCH
    if sides is None:
        sides = np.ones((patch_rows, patch_columns), np.uint8)
    owners = np.zeros(sides.shape, np.int64)
    colours = []
    shapes = []
    rows: list[float] = []
    columns: list[float] = []
    token_rows: list[int] = []
    token_columns: list[int] = []
    for side in np.unique(sides).tolist():
        height = math.ceil(patch_rows / side)
        width = math.ceil(patch_columns / side)
        holders = _holders(patch_rows, height)[:, None] * width + _holders(patch_columns, width)
        used, numbers = np.unique(holders[sides == side], return_inverse=True)
        owners[sides == side] = len(token_rows) + numbers
        down, across = np.divmod(used, width)
        colours.append(_patches(colour, height, width, PATCH_PX)[down, across])
        shapes.append(_patches(shape, height, width, CELLS_PER_PATCH)[down, across])
        token_rows.extend(len(rows) + down)
        token_columns.extend(len(columns) + across)
        rows.extend(_centres(height))
        columns.extend(_centres(width))
    return Tokens(
        colours=np.concatenate(colours),
        shapes=np.concatenate(shapes),
        rows=np.array(rows, np.float32),
        columns=np.array(columns, np.float32),
        places=np.array(token_rows) * len(columns) + token_columns,
        owners=owners,
        cell_colours=cv2.resize(colour, shape.shape[1::-1], interpolation=cv2.INTER_LINEAR),
        cell_shapes=shape,
    )


def sides_around(focus: np.ndarray) -> np.ndarray:
    """For `cut_tokens`, from (h, w) the cells that matter."""
    height, width = focus.shape
    by_patch = focus.reshape(height // CELLS_PER_PATCH, CELLS_PER_PATCH, width // CELLS_PER_PATCH, CELLS_PER_PATCH)
    elsewhere = ~by_patch.any((1, 3))
    distance = cv2.distanceTransform(elsewhere.view(np.uint8), cv2.DIST_L1, 3)
    return np.where(distance <= MARGIN_PATCHES, 1, 2)


def _holders(patches: int, tokens: int) -> np.ndarray:
    """Along one axis, the token that each patch's centre falls in."""
    return ((np.arange(patches) + 0.5) * tokens / patches).astype(np.int64)


def _centres(count: int) -> np.ndarray:
    return (2 * np.arange(count) + 1) / count - 1


def _patches(image: np.ndarray, rows: int, columns: int, side: int) -> np.ndarray:
    """(rows, columns, channels, side, side), of the image shrunk to that many."""
    shrunk = shrink(image, (columns * side, rows * side))
    return shrunk.reshape(rows, side, columns, side, -1).transpose(0, 2, 4, 1, 3)
