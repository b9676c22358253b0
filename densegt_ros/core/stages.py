"""The steps behind one frame's labels."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Stages:
    """All on the working grid. Scores are (h, w, channels), and `channel_ids` gives each channel's class.

    objects: the scores of the network, the detector and the scene.
    parts: 1 on the floor's plane, 2 on a wall's and 3 on the ceiling's.
    first_unary: those two together.
    shift: (h, w, 3) dx and dy to the frame before, and the change in log depth. None after a cut.
    carried: the cells that show the same as they did there. None after a cut.
    second_unary: the mean of the last frames' first unaries.
    up: a unit vector in the camera's axes.
    """

    channel_ids: np.ndarray
    objects: np.ndarray
    superpixels: np.ndarray
    parts: np.ndarray
    first_unary: np.ndarray
    shift: np.ndarray | None
    carried: np.ndarray | None
    second_unary: np.ndarray
    up: np.ndarray
