"""Connected regions of an image, and ids that follow label edges."""

import cv2
import numpy as np

from densegt_ros.util.jit import kernel

# Neighbours whose depths differ by this share are on different surfaces.
DEPTH_STEP = 0.06
# Steps down and across, in the order in which they are tried.
_NEARBY_CELLS = np.array([(down, across) for down in (0, 1, -1) for across in (0, 1, -1)])


def ious_from(shared: np.ndarray) -> np.ndarray:
    """The IoU of each two regions, from the whole table of their `pair_counts`."""
    unions = shared.sum(1, keepdims=True) + shared.sum(0) - shared
    return np.asarray(shared / unions.clip(1))


def pair_counts(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """A table of how often each value of `rows` comes with each value of `columns`."""
    row_count, column_count = shape
    cells = rows.astype(np.intp) * column_count + columns
    return np.bincount(cells.ravel(), minlength=row_count * column_count).reshape(shape)


def in_blocks(ids: np.ndarray) -> np.ndarray:
    """(h, w) bool: whether each cell is in a 2x2 block of one id."""
    square = np.ones((2, 2), np.uint8)
    ends_a_block = cv2.erode(ids, square, anchor=(1, 1)) == cv2.dilate(ids, square, anchor=(1, 1))
    return cv2.dilate(ends_a_block.view(np.uint8), square, anchor=(0, 0)).view(bool)


def patches(ids: np.ndarray) -> np.ndarray:
    """(h, w) int32 that numbers each 4-connected patch of one id from 1. Id 0 stays 0."""
    numbers = -regions(ids, np.zeros(ids.shape, np.float32), np.zeros(ids.shape, np.uint16))
    numbers[ids == 0] = 0
    return numbers


def filled_from_nearest(ids: np.ndarray) -> np.ndarray:
    """Each 0 takes the nearest other id, if there is one."""
    is_gap = ids == 0
    if is_gap.all() or not is_gap.any():
        return ids
    # The known pixels are numbered from 1, in reading order.
    _, nearest = cv2.distanceTransformWithLabels(is_gap.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    return np.asarray(ids[~is_gap][nearest - 1])


@kernel
def regions(labels: np.ndarray, depth_m: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """(h, w) int32 ids. Neighbours join if they have one label and no step in depth between them.

    The ids in `seeds`, where above 0, spread first. What they do not reach is numbered from -1 downwards.
    """
    height, width = labels.shape
    ids = seeds.astype(np.int32)
    queue = np.empty(labels.size, np.int32)
    seeded = np.flatnonzero(ids)
    queue[: len(seeded)] = seeded
    head = 0
    tail = len(seeded)
    count = 0
    for start in range(labels.size + 1):
        while head < tail:
            row, column = divmod(queue[head], width)
            head += 1
            for y, x in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
                if not (0 <= y < height and 0 <= x < width):
                    continue
                if ids[y, x] == 0 and labels[y, x] == labels[row, column]:
                    here = depth_m[row, column]
                    there = depth_m[y, x]
                    if min(here, there) == 0 or abs(here - there) < DEPTH_STEP * here:
                        ids[y, x] = ids[row, column]
                        queue[tail] = y * width + x
                        tail += 1
        if start < labels.size and ids[start // width, start % width] == 0:
            count += 1
            ids[start // width, start % width] = -count
            queue[tail] = start
            tail += 1
    return ids


@kernel
def enlarged_along(values: np.ndarray, small_labels: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """`values` at the size of `labels`: each pixel takes that of a nearby cell of its own label, or else 0."""
    rows, columns = values.shape
    large = np.zeros(labels.shape, values.dtype)
    lefts = ((np.arange(labels.shape[1]) + 0.5) * columns / labels.shape[1]).astype(np.int64)
    for row in range(labels.shape[0]):
        top = int((row + 0.5) * rows / labels.shape[0])
        for column in range(labels.shape[1]):
            for near in range(len(_NEARBY_CELLS)):
                y = top + _NEARBY_CELLS[near, 0]
                x = lefts[column] + _NEARBY_CELLS[near, 1]
                if 0 <= y < rows and 0 <= x < columns and small_labels[y, x] == labels[row, column]:
                    large[row, column] = values[y, x]
                    break
    return large
