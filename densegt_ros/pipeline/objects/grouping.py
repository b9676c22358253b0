"""From the network's borders and embeddings to parts: a watershed, and then the likest neighbours are joined."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from densegt_ros.geometry.regions import filled_from_nearest, regions
from densegt_ros.pipeline.objects.segments import means_within
from densegt_ros.util.jit import kernel

# A smaller part joins a neighbour, however unlike.
LEAST_CELLS = 12
# Below this size, the price of joining a part falls with this power of it.
SMALL_CELLS = 200
SMALL_POWER = 0.25
BORDER_BLUR_CELLS = 0.7


class Costs(NamedTuple):
    """Of joining two parts, for each measure of how they differ. Those that cost under 1 in all are joined."""

    embedding: float
    border: float
    classes: float


COSTS = Costs(embedding=0.08, border=0.8, classes=1.0)


def parts_by_outlines(probabilities: np.ndarray, outlines: np.ndarray, fineness: float = 1.0) -> np.ndarray:
    """(h, w) numbers from 0. `outlines` holds each cell's border logit, and then its embedding.

    A greater `fineness` gives the same parts cut further.
    """
    border_logits = np.ascontiguousarray(outlines[..., 0])
    basins, count = _basins(cv2.GaussianBlur(border_logits, (0, 0), BORDER_BLUR_CELLS))
    embeddings, sizes = means_within(basins, np.ascontiguousarray(outlines[..., 1:]), count)
    votes, _ = means_within(basins, probabilities, count)
    ends, lengths, borders = _contacts(basins, expit(border_logits), count)
    costs = Costs(*(fineness * each for each in COSTS))
    owners = _joined(ends, lengths, borders, embeddings, votes, sizes, costs)
    return np.asarray(np.unique(owners, return_inverse=True)[1][basins], np.int32)


def parts_by_class(probabilities: np.ndarray, depth_m: np.ndarray) -> np.ndarray:
    """For a network that gives no outlines: patches of one class with no step in depth."""
    classes = probabilities.argmax(2).astype(np.uint8)
    parts = -regions(classes, depth_m, np.zeros(classes.shape, np.uint16))
    is_large = np.bincount(parts.ravel()) >= LEAST_CELLS
    numbers = np.where(is_large, is_large.cumsum(), 0).astype(np.int32)
    return filled_from_nearest(numbers[parts])


@kernel
def _basins(heights: np.ndarray) -> tuple[np.ndarray, int]:
    """Each cell gets the number of the lowest point that it would roll down to."""
    rows, columns = heights.shape
    below = np.empty(heights.size, np.int32)
    numbers = np.empty(heights.size, np.int32)
    count = 0
    for row in range(rows):
        for column in range(columns):
            lowest_y = row
            lowest_x = column
            for y, x in ((row - 1, column), (row, column - 1), (row, column + 1), (row + 1, column)):
                if not (0 <= y < rows and 0 <= x < columns):
                    continue
                # A flat area drains towards its first cell.
                is_earlier = y * columns + x < lowest_y * columns + lowest_x
                lowest = heights[lowest_y, lowest_x]
                if heights[y, x] < lowest or (heights[y, x] == lowest and is_earlier):
                    lowest_y = y
                    lowest_x = x
            below[row * columns + column] = lowest_y * columns + lowest_x
            if lowest_y == row and lowest_x == column:
                numbers[row * columns + column] = count
                count += 1
    for cell in range(heights.size):
        while below[cell] != below[below[cell]]:
            below[cell] = below[below[cell]]
        numbers[cell] = numbers[below[cell]]
    return numbers.reshape(rows, columns), count


def _contacts(basins: np.ndarray, border: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each two basins that touch: their numbers, the length of their contact, and the sum of the border on it."""
    keys = []
    strengths = []
    for here, there in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        differs = basins[here] != basins[there]
        first = basins[here][differs]
        second = basins[there][differs]
        keys.append(np.minimum(first, second) * count + np.maximum(first, second))
        strengths.append(np.maximum(border[here], border[there])[differs])
    pairs, places, lengths = np.unique(np.concatenate(keys), return_inverse=True, return_counts=True)
    borders = np.bincount(places, np.concatenate(strengths), len(pairs)).astype(np.float32)
    return np.column_stack(np.divmod(pairs, count)), lengths, borders


@kernel
def _joined(
    ends: np.ndarray,
    lengths: np.ndarray,
    borders: np.ndarray,
    embeddings: np.ndarray,
    votes: np.ndarray,
    sizes: np.ndarray,
    costs: Costs,
) -> np.ndarray:
    """The basin that each one ends up in. The arrays are used up; a contact that is gone has an infinite price."""
    owners = np.arange(len(sizes))
    prices = np.empty(len(ends), np.float32)
    for contact in range(len(ends)):
        prices[contact] = _price(ends[contact], borders[contact] / lengths[contact], embeddings, votes, sizes, costs)
    contact_with = np.full(len(sizes), -1)
    touching = np.empty(len(ends), np.int64)
    while len(prices) and prices.min() < 1:
        kept, gone = ends[prices.argmin()]
        share = np.float32(sizes[gone] / (sizes[kept] + sizes[gone]))
        embeddings[kept] += share * (embeddings[gone] - embeddings[kept])
        votes[kept] += share * (votes[gone] - votes[kept])
        sizes[kept] += sizes[gone]
        owners[gone] = kept
        count = 0
        for contact in range(len(ends)):
            first = owners[ends[contact, 0]]
            second = owners[ends[contact, 1]]
            if (first != kept and second != kept) or prices[contact] == np.inf:
                continue
            other = first + second - kept
            prices[contact] = np.inf
            if other == kept:
                continue
            if contact_with[other] < 0:
                contact_with[other] = contact
                ends[contact, 0] = kept
                ends[contact, 1] = other
                touching[count] = contact
                count += 1
            else:
                lengths[contact_with[other]] += lengths[contact]
                borders[contact_with[other]] += borders[contact]
        for contact in touching[:count]:
            contact_with[ends[contact, 1]] = -1
            mean_border = borders[contact] / lengths[contact]
            prices[contact] = _price(ends[contact], mean_border, embeddings, votes, sizes, costs)
    for basin in range(len(owners)):
        while owners[basin] != owners[owners[basin]]:
            owners[basin] = owners[owners[basin]]
    return owners


@kernel
def _price(
    pair: np.ndarray, border: float, embeddings: np.ndarray, votes: np.ndarray, sizes: np.ndarray, costs: Costs
) -> float:
    first, second = pair
    squared = 0.0
    for axis in range(embeddings.shape[1]):
        squared += (embeddings[first, axis] - embeddings[second, axis]) ** 2
    agreement = 0.0
    for channel in range(votes.shape[1]):
        agreement += min(votes[first, channel], votes[second, channel])
    price = costs.embedding * squared + costs.border * border + costs.classes * (1 - agreement)
    smaller = min(sizes[first], sizes[second])
    price *= min(smaller / SMALL_CELLS, 1) ** SMALL_POWER
    if smaller < LEAST_CELLS:
        # Under 1 whatever it was, and in the same order.
        return min(price, 0.9 + 0.1 * price / (1 + price))
    return price
