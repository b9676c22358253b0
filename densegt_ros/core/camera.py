"""A calibrated camera: pixels to rays and back, through its lens."""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from densegt_ros.util.errors import DensegtError
from densegt_ros.util.jit import kernel

MAX_SIDE_PX = 8192
MIN_SIDE_PX = 16
# The terms of each lens model.
FISHEYE_TERMS = 4
POLYNOMIAL_TERMS = 8
_MAX_PARAMETER = 1e6
_MAX_WIDTH_IN_FOCAL_LENGTHS = 20
# Where the principal point may lie, as shares of the image's side.
_MIN_CENTRE_SHARE = 0.3
_MAX_CENTRE_SHARE = 0.7
_NEAREST_SEEN_M = 0.01
# As a multiple of the largest squared ray slope in the image.
_REACH_MARGIN = 1.2
# These keep a divisor above zero.
_TINY_DEPTH_M = 1e-6
_UNIT_LENS = np.array([1, 1, 0, 0], np.float32)
_TINY_RADIUS = 1e-9


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels, with pixel centres at whole numbers.

    `distortion` is OpenCV's k1 k2 p1 p2 k3 k4 k5 k6 (trailing terms optional), or k1 to k4 of a `fisheye`.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int
    distortion: tuple[float, ...] = ()
    fisheye: bool = False

    @classmethod
    def from_matrix(
        cls, matrix: np.ndarray, size_wh: tuple[int, int], distortion: tuple[float, ...] = (), fisheye: bool = False
    ) -> "Camera":
        """Build from a 3x3 K, refusing one that cannot belong to images of this size."""
        (fx, _, cx), (_, fy, cy), last_row = np.reshape(matrix, (3, 3)).tolist()
        width, height = size_wh
        is_bounded = (np.abs([fx, fy, *distortion]) < _MAX_PARAMETER).all()
        is_in_pixels = min(fx, fy) > width / _MAX_WIDTH_IN_FOCAL_LENGTHS
        if not (is_bounded and is_in_pixels and last_row == [0, 0, 1]):
            raise DensegtError("the camera matrix must be `fx 0 cx / 0 fy cy / 0 0 1`, in pixels; calibrate the camera")
        if not (_is_near_middle(cx, width) and _is_near_middle(cy, height)):
            raise DensegtError(
                f"the principal point ({cx:g}, {cy:g}) is far from the middle of a {width}x{height} image, so the "
                "intrinsics belong to another image size; scale fx, fy, cx and cy to this one"
            )
        if not fisheye and not any(distortion):
            distortion = ()
        return cls(fx, fy, cx, cy, width, height, distortion, fisheye)

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)

    @property
    def rays(self) -> np.ndarray:
        """(height, width, 3): the point at 1 m depth behind each pixel. Shared, so do not write to it."""
        return _rays(self)

    def resized(self, size_wh: tuple[int, int]) -> "Camera":
        """The same camera with its image stretched to another size."""
        width, height = size_wh
        scale_x = width / self.width
        scale_y = height / self.height
        cx = (self.cx + 0.5) * scale_x - 0.5
        cy = (self.cy + 0.5) * scale_y - 0.5
        return replace(self, fx=self.fx * scale_x, fy=self.fy * scale_y, cx=cx, cy=cy, width=width, height=height)

    def reproject(self, source: "Camera", depth_m: np.ndarray, source_to_self: np.ndarray) -> np.ndarray:
        """Where this camera sees each pixel of another's depth image, as (h, w, 3) x, y, depth; NaN if it cannot."""
        return self._project(source.rays, depth_m, source_to_self)

    def project(self, points: np.ndarray) -> np.ndarray:
        """(n, 3) points in this camera's axes to (n, 2) pixels; NaN for those that it cannot see."""
        depth_m = np.maximum(points[:, 2], _TINY_DEPTH_M).astype(np.float32)
        rays = (points / depth_m[:, None]).astype(np.float32)
        # The points pass as an image of one row.
        seen = self._project(rays[None], depth_m[None], np.eye(4))
        return seen[0, :, :2]

    def _project(self, rays: np.ndarray, depth_m: np.ndarray, transform: np.ndarray) -> np.ndarray:
        lens = np.array([self.fx, self.fy, self.cx, self.cy], np.float32)
        seen = np.empty(rays.shape, np.float32)
        inputs = rays.ravel(), depth_m.ravel(), transform.astype(np.float32)
        if self.distortion or self.fisheye:
            terms = np.zeros(POLYNOMIAL_TERMS, np.float32)
            terms[: len(self.distortion)] = self.distortion
            _through_pinhole(*inputs, _UNIT_LENS, seen.ravel())
            _distort(seen.reshape(-1, 3), lens, terms, self.fisheye, _reach(self))
        else:
            _through_pinhole(*inputs, lens, seen.ravel())
        return seen


def _is_near_middle(centre_px: float, side_px: int) -> bool:
    return _MIN_CENTRE_SHARE < centre_px / side_px < _MAX_CENTRE_SHARE


@lru_cache(maxsize=16)
def _rays(camera: Camera) -> np.ndarray:
    x, y = np.meshgrid(np.arange(camera.width, dtype=float), np.arange(camera.height, dtype=float))
    if camera.distortion:
        undistort = cv2.fisheye.undistortPoints if camera.fisheye else cv2.undistortPoints
        term_count = FISHEYE_TERMS if camera.fisheye else POLYNOMIAL_TERMS
        terms = np.pad(camera.distortion, (0, term_count - len(camera.distortion)))
        pixels = np.dstack([x, y]).reshape(-1, 1, 2)
        ideal = undistort(pixels, camera.matrix, terms).reshape(*x.shape, 2)
    else:
        ideal = np.dstack([(x - camera.cx) / camera.fx, (y - camera.cy) / camera.fy])
    return np.dstack([ideal, np.ones_like(x)]).astype(np.float32)


@lru_cache(maxsize=16)
def _reach(camera: Camera) -> float:
    """The squared ray slope past which a distortion polynomial could fold points back into the image."""
    if not camera.distortion:
        return np.inf
    squared_slopes = np.square(camera.rays[..., :2]).sum(-1)
    return _REACH_MARGIN * float(squared_slopes.max())


@kernel
def _through_pinhole(
    rays: np.ndarray, depth_m: np.ndarray, transform: np.ndarray, lens: np.ndarray, seen: np.ndarray
) -> None:
    """The arrays are flat, and the loop has no branch, so that it takes eight pixels at a time."""
    fx, fy, cx, cy = lens
    xx, xy, xz, x0 = transform[0]
    yx, yy, yz, y0 = transform[1]
    zx, zy, zz, z0 = transform[2]
    nowhere = np.float32(np.nan)
    for pixel in range(len(depth_m)):
        source_z = depth_m[pixel]
        source_x = rays[3 * pixel] * source_z
        source_y = rays[3 * pixel + 1] * source_z
        x = xx * source_x + xy * source_y + xz * source_z + x0
        y = yx * source_x + yy * source_y + yz * source_z + y0
        z = zx * source_x + zy * source_y + zz * source_z + z0
        is_seen = (source_z > 0) & (z >= np.float32(_NEAREST_SEEN_M))
        z = z if is_seen else nowhere
        seen[3 * pixel] = fx * x / z + cx
        seen[3 * pixel + 1] = fy * y / z + cy
        seen[3 * pixel + 2] = z


@kernel
def _distort(seen: np.ndarray, lens: np.ndarray, terms: np.ndarray, fisheye: bool, reach: float) -> None:
    """Turns the slopes in (n, 3) `seen` into pixels."""
    fx, fy, cx, cy = lens
    k1, k2, p1, p2, k3, k4, k5, k6 = terms
    for pixel in range(len(seen)):
        x = seen[pixel, 0]
        y = seen[pixel, 1]
        r2 = x * x + y * y
        if r2 > reach:
            seen[pixel] = np.nan
            continue
        if fisheye:
            radius = np.sqrt(r2) + _TINY_RADIUS
            angle2 = np.arctan(radius) ** 2
            # A fisheye's k3 and k4 are in the places of p1 and p2.
            polynomial = 1 + angle2 * (k1 + angle2 * (k2 + angle2 * (p1 + angle2 * p2)))
            gain = np.sqrt(angle2) * polynomial / radius
            distorted_x = x * gain
            distorted_y = y * gain
        else:
            gain = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
            distorted_x = x * gain + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
            distorted_y = y * gain + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y
        seen[pixel, 0] = fx * distorted_x + cx
        seen[pixel, 1] = fy * distorted_y + cy
