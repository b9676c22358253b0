"""The steps behind one frame's labels."""

from dataclasses import dataclass

import numpy as np

from densegt_ros.geometry.layout import Layout
from densegt_ros.geometry.view import View
from densegt_ros.temporal.motion import Match


@dataclass(frozen=True, eq=False)
class Stages:
    """Scores are (h, w, channels), and `ids` gives each channel's class. `step` is None after a cut."""

    view: View
    layout: Layout
    superpixels: np.ndarray
    objects: np.ndarray
    parts: np.ndarray
    first_unary: np.ndarray
    step: Match | None
    second_unary: np.ndarray
    ids: np.ndarray
