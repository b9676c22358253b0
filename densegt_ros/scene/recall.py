"""What the voxels say of each cell of a view."""

import math

import numpy as np

from densegt_ros.geometry.view import View
from densegt_ros.scene.cubes import row_of
from densegt_ros.scene.voxels import FULL, Voxels, in_cubes
from densegt_ros.util.jit import kernel

# A voxel whose colour is this far from a cell's, in 8-bit levels, counts half: it may be another thing.
COLOUR_SCALE = 70.0
# The weight at which the voxels are half believed.
HALF_SUPPORT = 0.05


class Recall:
    def __init__(self, voxels: Voxels) -> None:
        self._voxels = voxels
        self._table = voxels.cube_set().table

    def seen_from(self, view: View, pose: np.ndarray) -> np.ndarray:
        """(h, w, channels) scores, which sum to how far they are believed."""
        voxels = self._voxels
        points = view.world_points(in_cubes(pose, voxels.origin, voxels.side_m))
        return _read(self._table, voxels.weights, voxels.colours, voxels.scores, points, view.depth_m, view.rgb)


@kernel
def _read(
    table: np.ndarray,
    weights: np.ndarray,
    colours: np.ndarray,
    scores: np.ndarray,
    points: np.ndarray,
    depth_m: np.ndarray,
    rgb: np.ndarray,
) -> np.ndarray:
    """Interpolates between the eight voxels around each point, so that labels do not show their edges."""
    height, width = depth_m.shape
    seen = np.zeros((height, width, scores.shape[1]), np.float32)
    for row, column in np.ndindex(height, width):
        if depth_m[row, column] == 0:
            continue
        x = points[row, column, 0] - 0.5
        y = points[row, column, 1] - 0.5
        z = points[row, column, 2] - 0.5
        total = 0.0
        for dz, dy, dx in np.ndindex(2, 2, 2):
            i = math.floor(x) + dx
            j = math.floor(y) + dy
            k = math.floor(z) + dz
            voxel = row_of(table, i, j, k)
            if voxel < 0:
                continue
            weight = weights[voxel] * (1 - abs(x - i)) * (1 - abs(y - j)) * (1 - abs(z - k))
            total += weight
            unlike = 0.0
            for primary in range(3):
                difference = np.float32(colours[voxel, primary]) - np.float32(rgb[row, column, primary])
                unlike += (float(difference) / COLOUR_SCALE) ** 2 / 3
            weight /= 1 + unlike**2
            for channel in range(scores.shape[1]):
                seen[row, column, channel] += np.float32(weight) * np.float32(scores[voxel, channel])
        scale = np.float32(1 / (FULL * (total + HALF_SUPPORT)))
        for channel in range(scores.shape[1]):
            seen[row, column, channel] *= scale
    return seen
