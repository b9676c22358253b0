"""Class probabilities from the appearance network."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from densegt_ros.classes import load_classes
from densegt_ros.geometry.view import View
from densegt_ros.networks.inputs import SHAPE_CHANNELS, colour_input, shape_input
from densegt_ros.networks.runtime import load_network
from densegt_ros.networks.weights import ModelFile
from densegt_ros.settings import Settings


@dataclass(frozen=True, eq=False)
class Evidence:
    """scores: (h, w, classes). floor_normal: the floor's, times the share of the image that it covers."""

    scores: np.ndarray
    floor_normal: np.ndarray


class Appearance:
    def __init__(self, settings: Settings) -> None:
        model = ModelFile.open(settings.model)
        self.classes = load_classes("nyu40")
        self._floor = self.classes.names.index("floor")

        def build() -> Any:
            from densegt_ros.networks.segmenter import Probabilities, Segmenter

            return Probabilities(Segmenter.load(model, settings.backbone))

        example = np.zeros((336, 448, 3), np.uint8), np.zeros((120, 160, SHAPE_CHANNELS), np.float32)
        self._network = load_network(build, example, f"appearance-{model.digest}", settings, int8=settings.int8)
        self.versions = {"model": model.path.name, "digest": model.digest, "backbone": model.architecture.backbone}
        self.versions["runtime"] = self._network.description

    def __call__(self, view: View) -> Evidence:
        shape = shape_input(view.depth_m, view.camera.rays)
        [scores] = self._network(colour_input(view), shape)
        on_floor = scores[::2, ::2, self._floor] > 0.7
        return Evidence(scores, shape[::2, ::2, :3][on_floor].sum(0, dtype=float) / on_floor.size)
