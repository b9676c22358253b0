"""A confusion matrix as a picture."""

import cv2
import numpy as np

from densegt_ros.io.pictures import png
from densegt_ros.runs.scoring.confusion import Confusion

CELL_PX = 28
PADDING_PX = 8
LONGEST_NAME = 40
TITLE = "Per cent of each true class (rows) that got each label"
# In per cent: the least that is written in its cell, and the most that is readable in black.
LEAST_WRITTEN = 2
DARK = 55
_WHITE = (255, 255, 255)
_BLACK = (0, 0, 0)
_FULL_COLOUR = (8, 48, 107)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FONT_SCALE = 0.45


def plot_confusion(confusion: Confusion) -> bytes:
    """PNG. Each row is a true class, and sums to 100."""
    counts = confusion.counts
    names = [name[:LONGEST_NAME] for name in confusion.classes.names]
    cells = _cells(100 * counts / counts.sum(1, keepdims=True).clip(1))
    row_names = _names(names)
    column_names = np.rot90(_names([*names, "unlabelled"]))
    top = 2 * CELL_PX
    left = row_names.shape[1]
    bottom = top + len(cells)
    right = left + cells.shape[1]
    picture = _blank(bottom + len(column_names), max(right, _width(TITLE)) + CELL_PX)
    picture[top:bottom, :left] = row_names
    picture[top:bottom, left:right] = cells
    picture[bottom:, left:right] = column_names
    _write(picture, TITLE, PADDING_PX, CELL_PX)
    return png(picture)


def _cells(percent: np.ndarray) -> np.ndarray:
    colours = _WHITE + percent[..., None] / 100 * np.subtract(_FULL_COLOUR, _WHITE)
    cells = colours.astype(np.uint8).repeat(CELL_PX, 0).repeat(CELL_PX, 1)
    for row, column in np.argwhere(percent >= LEAST_WRITTEN).tolist():
        text = f"{percent[row, column]:.0f}"
        left = column * CELL_PX + (CELL_PX - _width(text)) // 2
        _write(cells, text, left, row * CELL_PX + CELL_PX // 2, _WHITE if percent[row, column] > DARK else _BLACK)
    return cells


def _names(names: list[str]) -> np.ndarray:
    """One for each row of cells, set to the right."""
    width = max(map(_width, names)) + 2 * PADDING_PX
    column = _blank(CELL_PX * len(names), width)
    for row, name in enumerate(names):
        _write(column, name, width - PADDING_PX - _width(name), row * CELL_PX + CELL_PX // 2)
    return column


def _blank(height: int, width: int) -> np.ndarray:
    return np.full((height, width, 3), _WHITE, np.uint8)


def _width(text: str) -> int:
    (width, _), _ = cv2.getTextSize(text, _FONT, _FONT_SCALE, 1)
    return width


def _write(picture: np.ndarray, text: str, left: int, middle: int, colour: tuple[int, ...] = _BLACK) -> None:
    (_, height), _ = cv2.getTextSize("0", _FONT, _FONT_SCALE, 1)
    cv2.putText(picture, text, (left, middle + height // 2), _FONT, _FONT_SCALE, colour, 1, cv2.LINE_AA)
