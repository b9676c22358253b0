"""Upright boxes round points."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from densegt_ros.geometry.poses import transformed

Vector = tuple[float, float, float]
# This share of the points may lie beyond each side.
STRAY_SHARE = 0.01
_HEADINGS_RAD = np.radians(np.arange(0, 90, 3))
_DECIMALS = 6


def as_vector(numbers: ArrayLike) -> Vector:
    x, y, z = np.asarray(numbers, float).round(_DECIMALS).tolist()
    return x, y, z


@dataclass(frozen=True)
class Box:
    """In metres. `axes` are unit vectors along its length, its width and up, and `size` is along each."""

    centre: Vector
    size: Vector
    axes: tuple[Vector, ...]

    @classmethod
    def from_document(cls, fields: dict[str, Any]) -> "Box":
        return cls(as_vector(fields["centre"]), as_vector(fields["size"]), tuple(map(as_vector, fields["axes"])))

    def moved(self, transform: np.ndarray) -> "Box":
        centre = transformed(transform, np.array(self.centre))
        axes = np.array(self.axes) @ transform[:3, :3].T
        return Box(as_vector(centre), self.size, tuple(map(as_vector, axes)))


def upright_box(points: np.ndarray) -> Box:
    """The one that covers the least ground, where z is up."""
    cosines = np.cos(_HEADINGS_RAD)
    sines = np.sin(_HEADINGS_RAD)
    along = np.column_stack([cosines, sines, np.zeros_like(sines)])
    across = np.column_stack([-sines, cosines, np.zeros_like(sines)])
    heading = (_spans(points, along) * _spans(points, across)).argmin()
    axes = np.array([along[heading], across[heading], (0, 0, 1)])
    length, width, _ = _spans(points, axes)
    if width > length:
        axes[:2] = axes[1], -axes[0]
    lowest, highest = _ends(points, axes)
    return Box(as_vector((lowest + highest) / 2 @ axes), as_vector(highest - lowest), tuple(map(as_vector, axes)))


def _ends(points: np.ndarray, axes: np.ndarray) -> np.ndarray:
    ordered = np.sort(np.einsum("pi,ai->pa", points, axes), axis=0)
    strays = int(STRAY_SHARE * len(points))
    return ordered[[strays, -1 - strays]]


def _spans(points: np.ndarray, axes: np.ndarray) -> np.ndarray:
    lowest, highest = _ends(points, axes)
    return np.asarray(highest - lowest)
