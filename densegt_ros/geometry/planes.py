"""Planes in one depth image, fitted in inverse depth after Taylor and Cowley (2012).

With (u, v, 1) a pixel's ray, a plane is 1/z = a u + b v + c. A fixed tolerance there grows with distance as the
sensor's noise does.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

import numpy as np

from densegt_ros.util.jit import kernel

MAX_RANGE_M = 7.0
MAX_PLANES = 16
MIN_PLANE_SHARE = 0.01
MIN_SEGMENT_POINTS = 8
BLOCKS_PER_IMAGE = 300
# A seed's support is counted over one block in this many.
SUPPORT_STRIDE = 3
MAX_GROWTH_ROUNDS = 6
# A plane that owns less than one cell in this many of a block merely cuts through it.
SLIVER_RATIO = 3
TOLERANCE_PER_M = 0.008
FLATNESS_M = 0.01
# Nine in ten Gaussian errors are within this many standard deviations.
NINE_IN_TEN_SIGMAS = 1.645
Number = TypeVar("Number", float, np.ndarray)


@dataclass(frozen=True, eq=False)
class Planes:
    """coefficients: (n, 3) a, b, c. owner: (h, w) the plane that each cell lies on, or -1."""

    coefficients: np.ndarray
    owner: np.ndarray

    @property
    def distances_m(self) -> np.ndarray:
        distances: np.ndarray = 1 / np.linalg.norm(self.coefficients, axis=1)
        return distances

    @property
    def normals(self) -> np.ndarray:
        """Unit normals that face the camera, so that normal . point + distance = 0."""
        normals: np.ndarray = -self.coefficients * self.distances_m[:, None]
        return normals

    @property
    def shares(self) -> np.ndarray:
        """How much of the image each plane covers."""
        sample = self.owner[::2, ::2].ravel()
        return np.bincount(sample + 1, minlength=len(self.coefficients) + 1)[1:] / sample.size


def fit_planes(depth_m: np.ndarray, rays: np.ndarray, max_range_m: float = MAX_RANGE_M) -> Planes:
    """Fit each square block of the image, merge greedily from the largest plane, and refit each to its own cells."""
    depth_m = np.where(depth_m < max_range_m, depth_m, np.float32(0))
    segments = _blocks(*depth_m.shape)
    min_points = MIN_PLANE_SHARE * depth_m.size
    block_sums = _moments(depth_m, rays, segments, int(segments.max()) + 1)
    rough = _merge(block_sums, min_points)
    owner = _assign(depth_m, rays, rough, segments, len(block_sums))
    # A block that straddles two surfaces can pass as flat, and tilts a narrow plane.
    plane_sums = _moments(depth_m, rays, owner, len(rough))
    return Planes(_refitted(rough, plane_sums, min_points), owner)


@lru_cache(maxsize=4)
def _blocks(height: int, width: int) -> np.ndarray:
    side = round((height * width / BLOCKS_PER_IMAGE) ** 0.5)
    rows, columns = np.indices((height, width), np.int32) // side
    blocks: np.ndarray = rows * (columns.max() + 1) + columns
    return blocks


@kernel
def tolerance(inverse_depth: Number) -> Number:
    """A fixed amount of inverse depth, plus a distance so that near surfaces need not be perfectly flat."""
    return TOLERANCE_PER_M + FLATNESS_M * inverse_depth * inverse_depth


@kernel
def _moments(depth_m: np.ndarray, rays: np.ndarray, segments: np.ndarray, count: int) -> np.ndarray:
    """Per segment, the sums of 1, u, v, w, uu, uv, vv, uw, vw, ww, where w is 1/z. Sums add when segments merge."""
    sums = np.zeros((count, 10))
    for row in range(depth_m.shape[0]):
        for column in range(depth_m.shape[1]):
            segment = segments[row, column]
            if segment >= 0 and depth_m[row, column] > 0:
                u = np.float64(rays[row, column, 0])
                v = np.float64(rays[row, column, 1])
                w = 1.0 / depth_m[row, column]
                for index, term in enumerate((1.0, u, v, w, u * u, u * v, v * v, u * w, v * w, w * w)):
                    sums[segment, index] += term
    return sums


@kernel
def _least_squares(sums: np.ndarray) -> tuple[float, float, float]:
    n = sums[0]
    u = sums[1] / sums[0]
    v = sums[2] / sums[0]
    w = sums[3] / sums[0]
    uu = sums[4] / n - u * u + 1e-9
    uv = sums[5] / n - u * v
    vv = sums[6] / n - v * v + 1e-9
    uw = sums[7] / n - u * w
    vw = sums[8] / n - v * w
    determinant = uu * vv - uv * uv
    a = (uw * vv - vw * uv) / determinant
    b = (vw * uu - uw * uv) / determinant
    c = w - a * u - b * v
    return a, b, c


@kernel
def _fits(sums: np.ndarray, segment: int, a: float, b: float, c: float) -> bool:
    """Whether nine in ten of a segment's points would be within tolerance, if their errors are Gaussian."""
    n = sums[segment, 0]
    u = sums[segment, 1]
    v = sums[segment, 2]
    w = sums[segment, 3]
    uu = sums[segment, 4]
    uv = sums[segment, 5]
    vv = sums[segment, 6]
    uw = sums[segment, 7]
    vw = sums[segment, 8]
    ww = sums[segment, 9]
    # The sum of (a u + b v + c - w) squared, multiplied out.
    squares = a * (a * uu + 2 * (b * uv + c * u - uw)) + b * (b * vv + 2 * (c * v - vw))
    squares += c * (c * n - 2 * w) + ww
    sigma = tolerance(w / n) / NINE_IN_TEN_SIGMAS
    return bool(squares < n * sigma**2)


@kernel
def _are_flat(sums: np.ndarray) -> np.ndarray:
    flat = np.zeros(len(sums), np.bool_)
    for segment in range(len(sums)):
        if sums[segment, 0] >= MIN_SEGMENT_POINTS:
            a, b, c = _least_squares(sums[segment])
            flat[segment] = _fits(sums, segment, a, b, c)
    return flat


def _merge(sums: np.ndarray, min_points: float) -> np.ndarray:
    """Sorting and picking are NumPy's, as Numba takes seconds to compile them."""
    flat_sums = sums[_are_flat(sums)]
    best_first = np.argsort(-_support(flat_sums), kind="stable")
    planes = np.zeros((MAX_PLANES, 3))
    return planes[: _grow(flat_sums, best_first, min_points, planes)]


@kernel
def _support(sums: np.ndarray) -> np.ndarray:
    """For each segment, the points of a sample of the others that fit its plane."""
    support = np.zeros(len(sums))
    for seed in range(len(sums)):
        a, b, c = _least_squares(sums[seed])
        for other in range(seed % SUPPORT_STRIDE, len(sums), SUPPORT_STRIDE):
            if _fits(sums, other, a, b, c):
                support[seed] += sums[other, 0]
    return support


@kernel
def _grow(sums: np.ndarray, seeds: np.ndarray, min_points: float, planes: np.ndarray) -> int:
    """Fill in `planes` from each free seed in turn, and say how many there are."""
    owners = np.full(len(sums), -1)
    members = np.zeros(len(sums), np.bool_)
    total = np.zeros(sums.shape[1])
    count = 0
    for seed in seeds:
        if owners[seed] >= 0 or count == MAX_PLANES:
            continue
        members[:] = False
        members[seed] = True
        _add_up(sums, members, total)
        # A small segment's tilt is uncertain, so the plane is refitted until it stops growing.
        for _ in range(MAX_GROWTH_ROUNDS):
            if not _gather(sums, owners, total, members):
                break
            _add_up(sums, members, total)
        if total[0] >= min_points:
            planes[count, 0], planes[count, 1], planes[count, 2] = _least_squares(total)
            for segment in range(len(sums)):
                if members[segment]:
                    owners[segment] = count
            count += 1
    return count


@kernel
def _gather(sums: np.ndarray, owners: np.ndarray, total: np.ndarray, members: np.ndarray) -> bool:
    """Make the free segments that fit the plane of `total` its `members`, if any do. Say if that changed them."""
    a, b, c = _least_squares(total)
    fitting = np.zeros(len(sums), np.bool_)
    has_any = False
    differs = False
    for segment in range(len(sums)):
        fitting[segment] = owners[segment] < 0 and _fits(sums, segment, a, b, c)
        has_any |= fitting[segment]
        differs |= fitting[segment] != members[segment]
    if has_any:
        for segment in range(len(sums)):
            members[segment] = fitting[segment]
    return has_any and differs


@kernel
def _add_up(sums: np.ndarray, members: np.ndarray, total: np.ndarray) -> None:
    total[:] = 0
    for segment in range(len(sums)):
        if members[segment]:
            for term in range(len(total)):
                total[term] += sums[segment, term]


@kernel
def _assign(depth_m: np.ndarray, rays: np.ndarray, planes: np.ndarray, segments: np.ndarray, count: int) -> np.ndarray:
    """Give each cell its nearest plane, less the slivers where a plane merely cuts through some other surface."""
    owner = np.full(depth_m.shape, -1, np.int32)
    votes = np.zeros((count, len(planes) + 1), np.int32)
    totals = np.zeros(count, np.int32)
    for row in range(depth_m.shape[0]):
        for column in range(depth_m.shape[1]):
            if depth_m[row, column] > 0:
                u = rays[row, column, 0]
                v = rays[row, column, 1]
                w = 1 / depth_m[row, column]
                least = tolerance(w)
                best = -1
                for plane in range(len(planes)):
                    error = abs(planes[plane, 0] * u + planes[plane, 1] * v + planes[plane, 2] - w)
                    if error < least:
                        least = error
                        best = plane
                owner[row, column] = best
                votes[segments[row, column], best + 1] += 1
                totals[segments[row, column]] += 1
    for row in range(depth_m.shape[0]):
        for column in range(depth_m.shape[1]):
            segment = segments[row, column]
            own_votes = votes[segment, owner[row, column] + 1]
            if SLIVER_RATIO * own_votes < totals[segment]:
                owner[row, column] = -1
    return owner


@kernel
def _refitted(planes: np.ndarray, sums: np.ndarray, min_points: float) -> np.ndarray:
    """A plane that is left with too few cells to fit stays as it is."""
    refitted = planes.copy()
    for plane in range(len(planes)):
        if sums[plane, 0] >= min_points:
            refitted[plane, 0], refitted[plane, 1], refitted[plane, 2] = _least_squares(sums[plane])
    return refitted
