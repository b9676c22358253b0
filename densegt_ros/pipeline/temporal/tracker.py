"""The step from one frame to the next: by pose and depth where they hold up, by optical flow otherwise."""

import cv2
import numpy as np

from densegt_ros.geometry.view import View
from densegt_ros.pipeline.temporal.flow import Flow
from densegt_ros.pipeline.temporal.motion import Landmark, Match
from densegt_ros.util.jit import kernel
from densegt_ros.util.sampling import pull

# Shares of the overlap that must match: for a pose to be taken without trying flow, and for a step not to be a cut.
_CONVINCING = 0.9
_CONTINUOUS = 0.7
_MIN_OVERLAP = 0.2
_MIN_LIKENESS = 0.35
_UNSEEN = 1e4
# By what share of the overlap flow must beat a pose to be used, and for the pose to count as rejected.
_FLOW_LEAD = 0.03
_REJECTING_LEAD = 0.1
# Rejections are a problem once they are more than both this many, and this share of the steps by pose.
_TOLERATED_REJECTIONS = 2
_TOLERATED_REJECTED_SHARE = 0.1
_DETAIL_CELLS = 7
# In squared 8-bit levels, for each cell.
_NOISE_ENERGY = 2.0


class Tracker:
    def __init__(self, use_poses: bool) -> None:
        self._use_poses = use_poses
        self._flow = Flow()
        self.previous: Landmark | None = None
        self.steps = {"pose": 0, "flow": 0, "cut": 0, "pose rejected": 0}

    def step(self, here: Landmark) -> Match | None:
        """How this view maps onto the one before; None at the start and at a cut."""
        view = here.view
        earlier = self.previous
        self.previous = here
        if earlier is None or earlier.view.camera != view.camera:
            return None
        by_pose = self._by_pose(view, earlier)
        method = "pose"
        best = by_pose
        lines_up = best is not None and _lines_up(view, best)
        if best is None or not lines_up or _agreement(best) < _CONVINCING:
            by_flow = Match(earlier, view, self._flow.shift(view, earlier.view))
            if best is None or not lines_up or _agreement(by_flow) > _agreement(best) + _FLOW_LEAD:
                method = "flow"
                best = by_flow
                lines_up = _lines_up(view, best)
        if not lines_up or _agreement(best) < _CONTINUOUS:
            self.steps["cut"] += 1
            return None
        self.steps[method] += 1
        if by_pose is not None and _agreement(by_pose) < _agreement(best) - _REJECTING_LEAD:
            self.steps["pose rejected"] += 1
        return best

    @property
    def problems(self) -> list[str]:
        tolerated = max(_TOLERATED_REJECTIONS, _TOLERATED_REJECTED_SHARE * self.steps["pose"])
        if self.steps["pose rejected"] <= tolerated:
            return []
        return [
            f"the poses disagree with depth and colour at {self.steps['pose rejected']} steps, and are not used there; "
            "check that they are camera-to-world, in metres, with optical axes"
        ]

    def _by_pose(self, view: View, earlier: Landmark) -> Match | None:
        now = view.frame.smooth_pose
        before = earlier.view.frame.smooth_pose
        if not self._use_poses or now is None or before is None or not view.depth_m.any():
            return None
        depth_m = _fill_holes(view.depth_m)
        seen = view.camera.reproject(view.camera, depth_m, np.linalg.inv(before) @ now)
        return Match(earlier, view, _shift_from_projection(seen, depth_m))


def _agreement(match: Match) -> float:
    same = int(np.count_nonzero(match.same))
    inside = int(np.count_nonzero(match.inside))
    return same / max(inside, _MIN_OVERLAP * match.same.size)


def _lines_up(view: View, match: Match) -> bool:
    """Whether the images' fine detail does. Two bare walls of two rooms agree in all but that."""
    if not match.inside.any():
        return False
    now = _detail(view.grey, match.inside)
    before = _detail(pull(match.landmark.view.grey, match.positions), match.inside)
    noise = _NOISE_ENERGY * np.count_nonzero(match.inside)
    energy = cv2.norm(now, cv2.NORM_L2SQR) + cv2.norm(before, cv2.NORM_L2SQR)
    likeness = 1 - cv2.norm(now, before, cv2.NORM_L2SQR) / (energy + noise)
    return bool(likeness >= _MIN_LIKENESS)


def _detail(grey: np.ndarray, inside: np.ndarray) -> np.ndarray:
    blurred = cv2.blur(grey, (_DETAIL_CELLS, _DETAIL_CELLS))
    return cv2.subtract(grey, blurred, mask=inside.view(np.uint8), dtype=cv2.CV_32F)


@kernel
def _fill_holes(depth_m: np.ndarray) -> np.ndarray:
    """A hole takes the depth beside it. That only guesses its motion, which colour must then confirm."""
    filled = depth_m.copy()
    # Rightwards, leftwards, down and up.
    for image in (filled[:, ::1], filled[:, ::-1], filled.T[:, ::1], filled.T[:, ::-1]):
        for row in range(image.shape[0]):
            for column in range(1, image.shape[1]):
                if image[row, column] == 0:
                    image[row, column] = image[row, column - 1]
    return filled


@kernel
def _shift_from_projection(seen: np.ndarray, depth_m: np.ndarray) -> np.ndarray:
    shift = np.zeros_like(seen)
    for row in range(seen.shape[0]):
        for column in range(seen.shape[1]):
            x = seen[row, column, 0]
            y = seen[row, column, 1]
            z = seen[row, column, 2]
            now = depth_m[row, column]
            if abs(x) < _UNSEEN and abs(y) < _UNSEEN:
                shift[row, column, 0] = x - column
                shift[row, column, 1] = y - row
                shift[row, column, 2] = 2 * (z - now) / (z + now)
            else:
                shift[row, column, 0] = _UNSEEN
    return shift
