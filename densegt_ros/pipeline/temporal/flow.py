"""Shifts from optical flow."""

import cv2
import numpy as np

from densegt_ros.geometry.view import View
from densegt_ros.pipeline.temporal.motion import DEPTH_TOLERANCE, Match, positions
from densegt_ros.util.jit import kernel
from densegt_ros.util.sampling import pull

FLOW_NOISE = 0.3
# A chain of steps is refined once it has gone this far. Each step counts for a little, however small it is.
REFINING_CELLS = 4.0
LEAST_DRIFT_CELLS = 1.0


class Flow:
    def __init__(self) -> None:
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._dis.setFinestScale(1)

    def shift(self, view: View, earlier: View) -> np.ndarray:
        return _with_depth_change(self._between(view.grey, earlier.grey), view.depth_m, earlier.depth_m)

    def followed(self, match: Match, view: View, step: np.ndarray) -> Match:
        """`match`, taken on to `view`. `step` is the shift from there to the view that `match` is of."""
        chained = match.followed(step)
        drift = match.drift + LEAST_DRIFT_CELLS + float(np.abs(step[::8, ::8, :2]).mean())
        if drift < REFINING_CELLS:
            return Match(match.landmark, view, chained, drift)
        return Match(match.landmark, view, self.refined(view, match.landmark.view, chained))

    def refined(self, view: View, earlier: View, shift: np.ndarray) -> np.ndarray:
        """Take out the drift of a chained shift, by the flow that is left between the two images."""
        expected = pull(earlier.grey, positions(shift))
        rest = self._between(view.grey, expected)
        shift_there = pull(shift, positions(rest))
        return _corrected(shift, rest, shift_there)

    def _between(self, current: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        return self._dis.calc(current, earlier, None)  # type: ignore[call-overload,no-any-return]


@kernel
def _corrected(shift: np.ndarray, rest: np.ndarray, shift_there: np.ndarray) -> np.ndarray:
    """Only flow beyond its own noise is applied, or edges would tremble. None is where the landmark shows nothing."""
    height, width, _ = shift.shape
    result = shift.copy()
    for row in range(height):
        for column in range(width):
            size = np.sqrt(rest[row, column, 0] ** 2 + rest[row, column, 1] ** 2)
            x = column + shift[row, column, 0]
            y = row + shift[row, column, 1]
            if size > FLOW_NOISE and 0 <= x < width and 0 <= y < height:
                share = 1 - FLOW_NOISE / size
                for axis in range(2):
                    target = rest[row, column, axis] + shift_there[row, column, axis]
                    result[row, column, axis] += share * (target - shift[row, column, axis])
    return result


@kernel
def _with_depth_change(flow: np.ndarray, depth_m: np.ndarray, earlier_m: np.ndarray) -> np.ndarray:
    """Flow does not say how depth should change, so a gentle change is taken as motion and a jump as occlusion."""
    height, width = depth_m.shape
    shift = np.zeros((height, width, 3), np.float32)
    for row in range(height):
        for column in range(width):
            shift[row, column, 0] = flow[row, column, 0]
            shift[row, column, 1] = flow[row, column, 1]
            x = column + flow[row, column, 0] + 0.5
            y = row + flow[row, column, 1] + 0.5
            if 0 <= x < width and 0 <= y < height:
                now = depth_m[row, column]
                before = earlier_m[int(y), int(x)]
                if abs(before - now) < DEPTH_TOLERANCE * now:
                    shift[row, column, 2] = 2 * (before - now) / (before + now)
    return shift
