"""Class probabilities from a segmentation network."""

from typing import Any, Protocol

import numpy as np

from densegt_ros.classes import ClassSet, load_classes
from densegt_ros.geometry.dha import DHA_WH, encode_dha
from densegt_ros.geometry.view import View
from densegt_ros.networks.inputs import SHAPE_CHANNELS, colour_input, shape_input
from densegt_ros.networks.runtime import load_network
from densegt_ros.networks.weights import ModelFile
from densegt_ros.settings import Settings


class Segmentation(Protocol):
    classes: ClassSet
    needs_colour: bool
    versions: dict[str, str]

    def __call__(self, view: View, up: np.ndarray) -> np.ndarray:
        """(rows, columns, classes) probabilities over the whole view, at any size."""


def load_segmentation(settings: Settings) -> Segmentation:
    model = ModelFile.open(settings.model)
    return (DepthNetwork if model.architecture.sees == "depth" else AppearanceNetwork)(model, settings)


class AppearanceNetwork:
    needs_colour = True

    def __init__(self, model: ModelFile, settings: Settings) -> None:
        def build() -> Any:
            from densegt_ros.networks.segmenter import Probabilities, Segmenter

            return Probabilities(Segmenter.load(model, settings.backbone))

        example = np.zeros((336, 448, 3), np.uint8), np.zeros((120, 160, SHAPE_CHANNELS), np.float32)
        self._network = load_network(build, example, f"appearance-{model.digest}", settings, int8=settings.int8)
        self.classes = load_classes("nyu40")
        self.versions = model.versions | {"runtime": self._network.description}

    def __call__(self, view: View, up: np.ndarray) -> np.ndarray:
        return self._network(colour_input(view), shape_input(view.depth_m, view.camera.rays))[0]


class DepthNetwork:
    needs_colour = False

    def __init__(self, model: ModelFile, settings: Settings) -> None:
        self.classes = load_classes("nyu13")

        def build() -> Any:
            from densegt_ros.networks.unet import ImageProbabilities, UNet

            return ImageProbabilities(UNet(len(self.classes)).load(model))

        self._network = load_network(build, (np.zeros((*DHA_WH, 3), np.float32),), f"depth-{model.digest}", settings)
        self.versions = model.versions | {"runtime": self._network.description}

    def __call__(self, view: View, up: np.ndarray) -> np.ndarray:
        # With no depth there is nothing to go on.
        return self._network(encode_dha(View.of(view.frame, DHA_WH), up)[0])[0] * np.float32(view.depth_m.any())
