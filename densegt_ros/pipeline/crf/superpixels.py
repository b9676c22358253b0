"""SLIC superpixels (Achanta et al., 2012), and sums over them."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from densegt_ros.geometry.view import View
from densegt_ros.util.jit import kernel

COMPACTNESS = 14.0
# In Lab units: a tenth more depth counts like a clear change of colour.
DEPTH_WEIGHT = 200.0
EDGE_CONTRAST = 12.0
# In Lab units: the most that a step in depth counts.
CLEAR_DEPTH_STEP = 40.0
# What a cell's side adds to a border's length, however sharp the edge across it.
LEAST_BORDER_CELLS = 0.02
# A seed's search area is small enough at four cells a side to settle in two rounds.
SMALL_SIDE_CELLS = 6
SMALL_ROUNDS = 2
LARGE_ROUNDS = 5
# Seeds that touch are at most this far apart on the seed grid, so a small table stands in for a hash map.
_REACH_SEEDS = 2
# Columns of a seed's centre, after its Lab colour.
_DEPTH, _X, _Y, _CELLS, _CELLS_WITH_DEPTH = range(3, 8)
# A seed that has lost all its cells is put this far away, where none joins it.
_FAR_AWAY_CELLS = 1e6


@dataclass(frozen=True, eq=False)
class Superpixels:
    """ids: (h, w), from 0 to below `count`. features: (h, w, 4) Lab colour and scaled log depth, 0 where missing."""

    ids: np.ndarray
    count: int
    columns: int
    features: np.ndarray

    def total(self, scores: np.ndarray) -> np.ndarray:
        """(count, channels): the sum of (h, w, channels) scores over each superpixel."""
        return _total(self.ids, self.count, scores)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.ids.ravel(), minlength=self.count).clip(1)

    def evened(self, regions: np.ndarray, region_scores: np.ndarray) -> np.ndarray:
        """(h, w, channels): in each superpixel, the regions' scores weighted by the share of it that each covers."""
        kinds = len(region_scores)
        pairings = (self.ids * kinds + regions).ravel()
        overlap = np.bincount(pairings, minlength=self.count * kinds).reshape(-1, kinds)
        shares = overlap / self.sizes[:, None]
        means = (shares @ region_scores).astype(np.float32)
        scores: np.ndarray = means.take(self.ids, axis=0)
        return scores

    def borders(self) -> tuple[np.ndarray, np.ndarray]:
        """Touching pairs (n, 2), and the length of each border, shortened where colour or depth steps across it."""
        return _borders(self.ids, self.count, self.columns, self.features)


def slic(view: View, count: int, use_depth: bool = True) -> Superpixels:
    height, width = view.depth_m.shape
    side = max((height * width / count) ** 0.5, 2)
    rows = max(round(height / side), 2)
    columns = max(round(width / side), 2)
    rounds = SMALL_ROUNDS if side < SMALL_SIDE_CELLS else LARGE_ROUNDS
    lab = cv2.cvtColor(view.rgb, cv2.COLOR_RGB2Lab)
    features = _features(lab, view.depth_m, DEPTH_WEIGHT if use_depth else 0.0)
    ids = _cluster(features, rows, columns, rounds)
    return Superpixels(ids, rows * columns, columns, features)


@kernel
def _features(lab: np.ndarray, depth_m: np.ndarray, depth_weight: float) -> np.ndarray:
    features = np.zeros((lab.shape[0], lab.shape[1], 4), np.float32)
    for row in range(lab.shape[0]):
        for column in range(lab.shape[1]):
            features[row, column, 0] = lab[row, column, 0] * (100 / 255)
            features[row, column, 1] = lab[row, column, 1]
            features[row, column, 2] = lab[row, column, 2]
            if depth_m[row, column] > 0:
                features[row, column, _DEPTH] = depth_weight * np.log(np.float32(100) * depth_m[row, column])
    return features


@kernel
def _difference(lightness: float, a: float, b: float, depth: float, other: np.ndarray) -> np.float32:
    """Squared distance between two features. Depth counts where both have it, and only up to a clear step."""
    step = np.float32(0)
    if depth != 0 and other[_DEPTH] != 0:
        step = min(abs(depth - other[_DEPTH]), np.float32(CLEAR_DEPTH_STEP))
    return np.float32((lightness - other[0]) ** 2 + (a - other[1]) ** 2 + (b - other[2]) ** 2 + step * step)


@kernel
def _seed_before(cell: int, cells_per_seed: float, seeds: int) -> int:
    """Along one axis, the first of the two seeds around a cell."""
    seed = int((cell + 0.5) / cells_per_seed - 0.5)
    return min(max(seed, 0), seeds - 2)


@kernel
def _cluster(features: np.ndarray, rows: int, columns: int, rounds: int) -> np.ndarray:
    """k-means in which a cell may join only the four seeds around it, which is SLIC's 2S x 2S search."""
    height, width, _ = features.shape
    step_y = height / rows
    step_x = width / columns
    spatial = np.float32(COMPACTNESS**2 / (step_x * step_y))
    ids = np.empty((height, width), np.int32)
    for row in range(height):
        for column in range(width):
            ids[row, column] = int(row / step_y) * columns + int(column / step_x)
    lefts = np.array([_seed_before(x, step_x, columns) for x in range(width)])
    for _ in range(rounds):
        centres = _centres(features, ids, rows * columns)
        for row in range(height):
            top = _seed_before(row, step_y, rows)
            for column in range(width):
                lightness, a, b, depth = features[row, column]
                first = top * columns + lefts[column]
                x = np.float32(column)
                y = np.float32(row)
                least = np.float32(np.inf)
                best = 0
                for seed in (first, first + 1, first + columns, first + columns + 1):
                    distance = spatial * ((x - centres[seed, _X]) ** 2 + (y - centres[seed, _Y]) ** 2)
                    distance += _difference(lightness, a, b, depth, centres[seed])
                    if distance < least:
                        best = seed
                        least = distance
                ids[row, column] = best
    return ids


@kernel
def _centres(features: np.ndarray, ids: np.ndarray, count: int) -> np.ndarray:
    """Per seed: the mean of the four features, x and y; then the counts of cells, and of cells with depth."""
    sums = np.zeros((count, 8), np.float32)
    for row in range(ids.shape[0]):
        for column in range(ids.shape[1]):
            seed = ids[row, column]
            for channel in range(4):
                sums[seed, channel] += features[row, column, channel]
            sums[seed, _X] += column
            sums[seed, _Y] += row
            sums[seed, _CELLS] += 1
            if features[row, column, _DEPTH] != 0:
                sums[seed, _CELLS_WITH_DEPTH] += 1
    for seed in range(count):
        for channel in range(_CELLS):
            counter = _CELLS_WITH_DEPTH if channel == _DEPTH else _CELLS
            sums[seed, channel] /= max(sums[seed, counter], 1)
        if sums[seed, _CELLS] == 0:
            sums[seed, _X] = _FAR_AWAY_CELLS
    return sums


@kernel
def _total(ids: np.ndarray, count: int, scores: np.ndarray) -> np.ndarray:
    totals = np.zeros((count, scores.shape[2]), np.float32)
    for row in range(ids.shape[0]):
        for column in range(ids.shape[1]):
            seed = ids[row, column]
            for channel in range(scores.shape[2]):
                totals[seed, channel] += scores[row, column, channel]
    return totals


@kernel
def _borders(ids: np.ndarray, count: int, columns: int, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    height, width = ids.shape
    lengths = np.zeros((count, _REACH_SEEDS + 1, 2 * _REACH_SEEDS + 1), np.float32)
    seed_rows = np.arange(count) // columns
    for row in range(height):
        for column in range(width):
            for y, x in ((row, min(column + 1, width - 1)), (min(row + 1, height - 1), column)):
                low = min(ids[row, column], ids[y, x])
                high = max(ids[row, column], ids[y, x])
                if low != high:
                    lightness, a, b, depth = features[row, column]
                    contrast = _difference(lightness, a, b, depth, features[y, x]) / EDGE_CONTRAST**2
                    down = seed_rows[high] - seed_rows[low]
                    across = high - low - down * columns
                    lengths[low, down, across + _REACH_SEEDS] += LEAST_BORDER_CELLS + 1 / (1 + contrast) ** 2
    pairs = np.empty((lengths.size, 2), np.int32)
    weights = np.empty(lengths.size, np.float32)
    found = 0
    for low in range(count):
        for down in range(_REACH_SEEDS + 1):
            for across in range(-_REACH_SEEDS, _REACH_SEEDS + 1):
                length = lengths[low, down, across + _REACH_SEEDS]
                if length > 0:
                    pairs[found, 0] = low
                    pairs[found, 1] = low + down * columns + across
                    weights[found] = length
                    found += 1
    return pairs[:found], weights[:found]
