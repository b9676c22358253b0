"""What goes into the pipeline and what comes out."""

from dataclasses import dataclass

import numpy as np

from densegt_ros.camera import MAX_SIDE_PX, MIN_SIDE_PX, Camera
from densegt_ros.errors import CorruptFrameError


@dataclass(frozen=True, eq=False)
class Frame:
    """One RGB-D image.

    rgb: (height, width, 3) uint8, the size of `camera`.
    depth_m: float32, registered to colour but of any size; 0 is missing.
    pose: 4x4 camera-to-world with optical axes (x right, y down, z forward).
    world_up: the unit vector that points up in the pose's world.
    """

    stem: str
    rgb: np.ndarray
    depth_m: np.ndarray
    camera: Camera
    pose: np.ndarray | None = None
    stamp_ns: int | None = None
    world_up: np.ndarray | None = None

    def __post_init__(self) -> None:
        width, height = self.camera.size_wh
        if self.rgb.dtype != np.uint8 or self.rgb.shape != (height, width, 3):
            raise CorruptFrameError(
                f"{self.stem}: the intrinsics are for {width}x{height} 8-bit RGB, but the colour image is "
                f"{self.rgb.dtype} of shape {self.rgb.shape}"
            )
        if self.depth_m.dtype != np.float32 or self.depth_m.ndim != 2 or not self.depth_m.size:
            raise CorruptFrameError(f"{self.stem}: depth must be one channel of float32 metres")
        if min(width, height) < MIN_SIDE_PX or max(width, height, *self.depth_m.shape) > MAX_SIDE_PX:
            raise CorruptFrameError(f"{self.stem}: images must be {MIN_SIDE_PX} to {MAX_SIDE_PX} pixels a side")


@dataclass(frozen=True, eq=False)
class Labelled:
    """A frame's result. Both images are (height, width) uint8.

    labels: class ids; 0 is unlabelled.
    confidence: 255 * (1 - second best score / best score).
    keyframe: whether the network was given this frame.
    """

    frame: Frame
    labels: np.ndarray
    confidence: np.ndarray
    keyframe: bool
