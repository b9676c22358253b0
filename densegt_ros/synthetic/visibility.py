"""Which triangle each pixel sees, and how far away."""

from collections.abc import Callable

import numpy as np

from densegt_ros.core.camera import Camera
from densegt_ros.geometry.poses import transformed
from densegt_ros.synthetic.mesh import Mesh
from densegt_ros.util.extras import import_open3d
from densegt_ros.util.jit import kernel

_NEAREST_M = 1e-3
# From a camera and its pose to depth (h, w), 0 where nothing is hit, and triangle numbers, -1 there.
Visibility = Callable[[Camera, np.ndarray], tuple[np.ndarray, np.ndarray]]


def ray_caster(mesh: Mesh) -> Visibility:
    open3d = import_open3d("without --renderer z-buffer, rendering")
    scene = open3d.t.geometry.RaycastingScene()
    tensor = open3d.core.Tensor.from_numpy
    scene.add_triangles(tensor(mesh.vertices.astype(np.float32)), tensor(mesh.triangles.astype(np.uint32)))

    def cast(camera: Camera, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # Directions are one metre deep and not one metre long, so the distance found is the depth.
        hits = scene.cast_rays(tensor(_world_rays(camera.rays, pose.astype(np.float32))))
        depth_m = hits["t_hit"].numpy()
        triangles = hits["primitive_ids"].numpy().astype(np.int32)
        return np.where(np.isfinite(depth_m), depth_m, np.float32(0)), triangles

    return cast


@kernel
def _world_rays(rays: np.ndarray, pose: np.ndarray) -> np.ndarray:
    lines = np.empty((rays.shape[0], rays.shape[1], 6), np.float32)
    for row in range(rays.shape[0]):
        for column in range(rays.shape[1]):
            u = rays[row, column, 0]
            v = rays[row, column, 1]
            for axis in range(3):
                lines[row, column, axis] = pose[axis, 3]
                lines[row, column, 3 + axis] = pose[axis, 0] * u + pose[axis, 1] * v + pose[axis, 2]
    return lines


def z_buffer(mesh: Mesh) -> Visibility:
    """The same answers with no Open3D, whose system libraries a bare machine lacks."""

    def draw(camera: Camera, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        projected = transformed(np.linalg.inv(pose), mesh.vertices) @ camera.matrix.T
        return _draw(projected, mesh.triangles, camera.height, camera.width)

    return draw


@kernel
def _draw(projected: np.ndarray, triangles: np.ndarray, height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Works in homogeneous pixel coordinates, so a triangle that reaches behind the camera needs no clipping."""
    nearness = np.zeros((height, width))
    seen = np.full((height, width), -1, np.int32)
    sides = np.empty((3, 3))
    for index in range(len(triangles)):
        in_front = 0
        left = np.inf
        right = -np.inf
        top = np.inf
        bottom = -np.inf
        for corner in triangles[index]:
            x = projected[corner, 0]
            y = projected[corner, 1]
            z = projected[corner, 2]
            if z > _NEAREST_M:
                in_front += 1
                left = min(left, x / z)
                right = max(right, x / z)
                top = min(top, y / z)
                bottom = max(bottom, y / z)
        if 0 < in_front < 3:
            left = 0
            right = width
            top = 0
            bottom = height
        if in_front == 0 or right < 0 or left > width or bottom < 0 or top > height:
            continue
        for side in range(3):
            a = triangles[index, side - 2]
            b = triangles[index, side - 1]
            # The cross product of the other two corners.
            for k in range(3):
                sides[side, k] = projected[a, k - 2] * projected[b, k - 1] - projected[a, k - 1] * projected[b, k - 2]
        first = projected[triangles[index, 0]]
        sides /= sides[0, 0] * first[0] + sides[0, 1] * first[1] + sides[0, 2] * first[2]
        for row in range(int(np.ceil(max(top, 0))), int(min(bottom, height - 1)) + 1):
            # Each corner's weight is linear along the row, and the span is where none is negative.
            start = max(left, 0.0)
            end = min(right, width - 1.0)
            slope = 0.0
            offset = 0.0
            for side in range(3):
                gain = sides[side, 0]
                base = sides[side, 1] * row + sides[side, 2]
                slope += gain
                offset += base
                if gain > 0:
                    start = max(start, -base / gain - 1e-6)
                elif gain < 0:
                    end = min(end, -base / gain + 1e-6)
                elif not base >= 0:
                    end = -1.0
            if not start <= end:
                continue
            for column in range(int(np.ceil(start)), int(end) + 1):
                here = slope * column + offset
                if here > nearness[row, column]:
                    nearness[row, column] = here
                    seen[row, column] = index
    return np.where(seen >= 0, 1 / nearness, 0).astype(np.float32), seen
