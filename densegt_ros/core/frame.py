"""What goes into the pipeline and what comes out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from densegt_ros.core.camera import MAX_SIDE_PX, MIN_SIDE_PX, Camera
from densegt_ros.core.depth_picture import depth_picture
from densegt_ros.core.stages import Stages
from densegt_ros.util.errors import CorruptFrameError
from densegt_ros.util.sampling import nearest_resize

# A mask's ids have 16 bits. Objects count up from 1, and corrections take those above them.
MASK_IDS = 2**16
MOST_OBJECTS = 60_000


@dataclass(frozen=True, eq=False)
class Frame:
    """One RGB-D image.

    rgb: (height, width, 3) uint8, the size of `camera`; None if the camera has no colour.
    depth_m: metres of any float type, which become float32. Registered to colour, but of any size;
        0 and NaN are missing.
    pose: 4x4 camera-to-world with optical axes (x right, y down, z forward).
    world_up: the unit vector that points up in the pose's world.
    odometry: a second pose that may drift but never jumps, where `pose` may jump at a loop closure.
    up: roughly which way is up, as a unit vector in the camera's axes, where its mounting is known.
    pose_is_exact: whether `pose` must be used as it is, with no search for jumps or drift.
    """

    stem: str
    rgb: np.ndarray | None
    depth_m: np.ndarray
    camera: Camera
    pose: np.ndarray | None = None
    stamp_ns: int | None = None
    world_up: np.ndarray | None = None
    odometry: np.ndarray | None = None
    up: np.ndarray | None = None
    pose_is_exact: bool = False

    def __post_init__(self) -> None:
        for fault in (self._colour_fault(), self._depth_fault(), self._size_fault(), self._pose_fault()):
            if fault:
                raise CorruptFrameError(f"{self.stem}: {fault}")
        if self.depth_m.dtype != np.float32:
            object.__setattr__(self, "depth_m", self.depth_m.astype(np.float32))

    def _colour_fault(self) -> str | None:
        rgb = self.rgb
        if rgb is None:
            return None
        if not isinstance(rgb, np.ndarray):
            return f"the colour image must be a NumPy array, and not {type(rgb).__name__}"
        if rgb.dtype != np.uint8:
            return f"the colour image must be uint8 from 0 to 255, and not {rgb.dtype}"
        if rgb.ndim != 3 or rgb.shape[2] != 3:
            return f"the colour image must be (height, width, 3) RGB, and not of shape {rgb.shape}"
        width, height = self.camera.size_wh
        if rgb.shape[:2] != (height, width):
            return f"the intrinsics are for {width}x{height}, but the colour image is {rgb.shape[1]}x{rgb.shape[0]}"
        return None

    def _depth_fault(self) -> str | None:
        depth_m = self.depth_m
        if not isinstance(depth_m, np.ndarray):
            return f"depth must be a NumPy array, and not {type(depth_m).__name__}"
        if depth_m.dtype.kind != "f":
            return f"depth must be float metres, and not {depth_m.dtype}; divide millimetres by 1000"
        if depth_m.ndim != 2 or not depth_m.size:
            return f"depth must be one channel of (height, width), and not of shape {depth_m.shape}"
        return None

    def _size_fault(self) -> str | None:
        sides = self.camera.size_wh
        if min(sides) < MIN_SIDE_PX or max(*sides, *np.shape(self.depth_m)) > MAX_SIDE_PX:
            return f"images must be {MIN_SIDE_PX} to {MAX_SIDE_PX} pixels a side"
        return None

    def _pose_fault(self) -> str | None:
        for name, pose in (("pose", self.pose), ("odometry", self.odometry)):
            if pose is None:
                continue
            if not isinstance(pose, np.ndarray) or pose.shape != (4, 4):
                return f"{name} must be a 4x4 NumPy array, from the camera to the world"
            if not np.isfinite(pose).all():
                return f"{name} is not finite; give None for a frame that has none"
        return None

    @property
    def smooth_pose(self) -> np.ndarray | None:
        return self.pose if self.odometry is None else self.odometry

    @property
    def up_by_pose(self) -> np.ndarray | None:
        """Up in the camera's axes, if the pose and its world's up axis are right."""
        if self.pose is None or self.world_up is None:
            return None
        up: np.ndarray = self.pose[:3, :3].T @ self.world_up
        return up

    def with_poses(self, change: Callable[[np.ndarray], np.ndarray]) -> "Frame":
        pose = None if self.pose is None else change(self.pose)
        odometry = None if self.odometry is None else change(self.odometry)
        return replace(self, pose=pose, odometry=odometry)

    @cached_property
    def picture(self) -> np.ndarray:
        """The colour image or, without one, depth as a picture."""
        if self.rgb is not None:
            return self.rgb
        return depth_picture(self.depth_m, self.camera.size_wh)


@dataclass(frozen=True)
class Instance:
    """One object. `name` is what the network or detector called it, and `class_id` the label that this maps to."""

    id: int
    class_id: int
    name: str
    score: float


@dataclass(frozen=True, eq=False)
class Instances:
    """`mask` is (height, width) uint16 and holds each object's id; 0 is none."""

    mask: np.ndarray
    objects: tuple[Instance, ...]

    def resized(self, size_wh: tuple[int, int]) -> "Instances":
        return Instances(nearest_resize(self.mask, size_wh), self.objects)

    def renumbered(self, new_ids: dict[int, int]) -> "Instances":
        """Any id that `new_ids` lacks stays as it is."""
        lookup = np.arange(MASK_IDS, dtype=np.uint16)
        lookup[list(new_ids)] = list(new_ids.values())
        return Instances(lookup.take(self.mask), tuple(replace(each, id=int(lookup[each.id])) for each in self.objects))


@dataclass(frozen=True, eq=False)
class Labelled:
    """A frame's result. Both images are (height, width) uint8.

    labels: class ids; 0 is unlabelled.
    confidence: 255 * (1 - second best score / best score).
    keyframe: whether the network was given this frame.
    stages: the steps behind the labels. A result that is read back from a run has none.
    """

    frame: Frame
    labels: np.ndarray
    confidence: np.ndarray
    keyframe: bool
    instances: Instances | None = None
    stages: Stages | None = None
