"""The empty room behind one image: floor, ceiling and walls in every pixel (Taylor and Cowley, 2012)."""

from dataclasses import dataclass

import numpy as np

from densegt_ros.camera import Camera
from densegt_ros.geometry.layout import UPRIGHT, Layout, Part
from densegt_ros.geometry.view import View

HEADINGS = 64
# In columns of supporting points: what a change of wall costs, and what each point behind a wall does.
CHANGE_COST, BEHIND_COST = 0.5, 3.0


@dataclass(frozen=True, eq=False)
class RoomView:
    """Planes are a, b, c of 1/z = a u + b v + c; zeros stand for one that was not found.

    axes: (3, 3) rows right, forward and up, level, in the camera's axes.
    bounds: (n + 1,) the headings, in radians right of forward, between which each of the (n, 3) walls stands.
    """

    axes: np.ndarray
    floor: np.ndarray
    ceiling: np.ndarray
    bounds: np.ndarray
    walls: np.ndarray

    def render(self, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
        """(h, w) each pixel's `Part`, and its inverse depth in the empty room."""
        rays = camera.rays
        wall = self.walls.astype(np.float32)[np.searchsorted(self.bounds[1:-1], _headings(rays, self.axes))]
        level = rays @ np.c_[self.floor, self.ceiling].astype(np.float32)
        # In the order of `Part`. From inside, the nearest surface is the one that is seen.
        nearness = np.stack([np.full(rays.shape[:2], 1e-3), level[..., 0], np.einsum("hwk,hwk->hw", wall, rays), level[..., 1]])
        return nearness.argmax(0).astype(np.uint8), nearness.max(0)

    def edges(self) -> np.ndarray:
        """(n, 2, 3) where the planes meet, in the camera's axes."""
        up, lines, previous = self.axes[2], [], None
        low, high = (1 / (plane @ up) if plane.any() else None for plane in (self.floor, self.ceiling))
        for wall, *headings in zip(self.walls, self.bounds, self.bounds[1:], strict=False):
            directions = [np.sin(each) * self.axes[0] + np.cos(each) * self.axes[1] for each in headings]
            if min(wall @ each for each in directions) < 0.05:
                previous = None
                continue
            start, end = (each / (wall @ each) for each in directions)
            lines += [(start + z * up, end + z * up) for z in (low, high) if z is not None]
            if previous is not None and np.linalg.norm(start - previous) < 0.3:
                lines.append((start + (low or -1) * up, start + (high or 1) * up))
            previous = end
        return np.reshape(lines, (-1, 2, 3))


def _headings(rays: np.ndarray, axes: np.ndarray) -> np.ndarray:
    level = rays @ axes[:2].T.astype(np.float32)
    headings: np.ndarray = np.arctan2(level[..., 0], level[..., 1])
    return headings


def complete_layout(view: View, layout: Layout) -> RoomView:
    """Split the view left to right, and choose a wall, or none, for each slice by dynamic programming."""
    up, planes = layout.up, layout.planes
    right = np.cross((0, 0, 1) if abs(up[2]) < 0.99 else (0, -1, 0), up)
    axes = np.array([right / np.linalg.norm(right), np.cross(up, right / np.linalg.norm(right)), up])
    stride = max(view.depth_m.shape[0] // 40, 1)
    rays, depth_m, owner = (each[::stride, ::stride] for each in (view.camera.rays, view.depth_m, planes.owner))
    headings = _headings(rays, axes).ravel()
    bounds = np.linspace(headings.min() - 0.01, headings.max() + 0.01, HEADINGS + 1)
    slices = np.searchsorted(bounds, headings) - 1

    upright = np.flatnonzero(np.abs(planes.normals @ up) < UPRIGHT)
    costs = np.zeros((HEADINGS, len(upright) + 1))
    for column, plane in enumerate(upright, 1):
        nearness = rays @ planes.coefficients[plane]
        behind = (depth_m * nearness > 1.08) & (depth_m * nearness - 1 > 0.15 * nearness)
        # An upright plane that failed as a wall, such as a cabinet's front, is a poor last resort.
        support = (owner == plane) * (1 if layout.parts[plane] == Part.WALL else 0.15)
        cost = BEHIND_COST * behind - support + np.where(nearness < 0.08, 0.3, -0.03)
        costs[:, column] = np.bincount(slices, cost.ravel(), HEADINGS) * HEADINGS / owner.size
    chosen = _cheapest_path(costs)
    starts = np.flatnonzero(np.diff(chosen, prepend=-1))
    walls, bounds = np.vstack([np.zeros(3), planes.coefficients[upright]])[chosen[starts]], bounds[[*starts, HEADINGS]]
    for index in range(1, len(walls)):
        # Where two walls cross nearby, that is the corner.
        x, y = axes[:2] @ (walls[index] - walls[index - 1])
        crossing = np.arctan(-y / x) if x else np.inf
        if abs(crossing - bounds[index]) < 0.08 and bounds[index - 1] < crossing < bounds[index + 1]:
            bounds[index] = crossing
    floor, ceiling = (_largest(layout, part) for part in (Part.FLOOR, Part.CEILING))
    return RoomView(axes, floor, ceiling, bounds, walls)


def _largest(layout: Layout, part: Part) -> np.ndarray:
    shares = layout.planes.shares * (layout.parts == part)
    return np.asarray(layout.planes.coefficients[shares.argmax()]) if shares.any() else np.zeros(3)


def _cheapest_path(costs: np.ndarray) -> np.ndarray:
    totals = costs.copy()
    for step in range(1, len(costs)):
        totals[step] += np.minimum(totals[step - 1], totals[step - 1].min() + CHANGE_COST)
    path = [int(totals[-1].argmin())]
    for row in totals[-2::-1]:
        path.append(path[-1] if row[path[-1]] <= row.min() + CHANGE_COST else int(row.argmin()))
    return np.array(path[::-1])
