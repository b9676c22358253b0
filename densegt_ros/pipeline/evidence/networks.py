"""Class probabilities from a segmentation network."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import cv2
import numpy as np

from densegt_ros.geometry.dha import DHA_WH, encode_dha
from densegt_ros.geometry.view import CELLS_PER_PATCH, View
from densegt_ros.models.blueprints import appearance_blueprint, depth_blueprint, student_blueprint
from densegt_ros.models.inputs import colour_input, shape_input, student_input
from densegt_ros.models.model_file import ModelFile
from densegt_ros.models.runtimes.loading import load_network
from densegt_ros.models.runtimes.network import Blueprint
from densegt_ros.models.tokens import Tokens, cut_tokens, sides_around
from densegt_ros.settings import Settings
from densegt_ros.util.progress import console

# How much each look at a frame enlarges it. Every second look is mirrored.
_SCALES = (1, 1.25, 1.5, 1, 1.25, 1.5)
PLAIN_LOOK = range(1)


class Answer(NamedTuple):
    """probabilities: (rows, columns, classes) over the whole view, at any size.

    outlines: on the view's grid, each cell's border logit and embedding, from a network that has them.
    """

    probabilities: np.ndarray
    outlines: np.ndarray | None = None


class Segmentation(ABC):
    """`outputs` has a class for each channel: `classes`, and then a student's background, of id 0."""

    needs_colour: bool

    def __init__(self, model: ModelFile, blueprint: Blueprint, settings: Settings) -> None:
        self.network = load_network(blueprint, settings)
        self.classes = model.classes
        self.outputs = model.outputs
        self.has_outlines = model.architecture.outlines
        self.versions = model.versions | {"runtime": self.network.description}

    @abstractmethod
    def __call__(self, view: View, up: np.ndarray, looks: range, focus: np.ndarray | None) -> Answer:
        """`looks` numbers the mirrored and enlarged versions of the view to average, for a network that gains by it.

        `focus` is (h, w) the cells that matter, for a network that can save work on the others.
        """


def load_segmentation(settings: Settings) -> Segmentation:
    model = ModelFile.open(settings.model)
    kinds: dict[str, Any] = {"rgbd": AppearanceNetwork, "depth": DepthNetwork, "rgb": StudentNetwork}
    network: Segmentation = kinds[model.architecture.sees](model, settings)
    return network


def stretched(scores: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    if scores.shape[1::-1] == size_wh:
        return scores
    # OpenCV takes at most 128 channels at a time.
    return np.dstack([cv2.resize(scores[..., k : k + 128], size_wh) for k in range(0, scores.shape[2], 128)])


class AppearanceNetwork(Segmentation):
    needs_colour = True

    def __init__(self, model: ModelFile, settings: Settings) -> None:
        backbone = model.architecture.published(settings.backbone)
        digest = backbone.digest()
        super().__init__(model, appearance_blueprint(model, settings.backbone, digest), settings)
        if model.architecture.published().expected_digest() not in (digest, None):
            self.versions["other_backbone"] = digest
            console.print(
                f"{backbone.source}: differs from the {model.versions['backbone']} that {model.path.name} was trained "
                "on, so the labels may be poor."
            )

    def __call__(self, view: View, up: np.ndarray, looks: range, focus: np.ndarray | None) -> Answer:
        answers = [self._look(view, look, focus) for look in looks]
        if len(answers) == 1:
            return answers[0]
        found = [stretched(each.probabilities, view.camera.size_wh) for each in answers]
        # Embeddings of two looks cannot be averaged.
        return Answer(np.mean(found, axis=0), answers[0].outlines)

    def _look(self, view: View, look: int, focus: np.ndarray | None) -> Answer:
        found = self.network(*_tokens(view, look, focus))
        if look % 2:
            found = [np.ascontiguousarray(each[:, ::-1]) for each in found]
        return Answer(*found)


def _tokens(view: View, look: int, focus: np.ndarray | None) -> Tokens:
    if _SCALES[look] != 1:
        width, height = (
            CELLS_PER_PATCH * round(side * _SCALES[look] / CELLS_PER_PATCH) for side in view.camera.size_wh
        )
        view = View.of(view.frame, (width, height))
    colour = colour_input(view)
    shape = shape_input(view.depth_m, view.camera.rays)
    sides = None if focus is None else sides_around(focus)
    if look % 2 == 0:
        return cut_tokens(colour, shape, sides)
    shape[..., 0] *= -1
    return cut_tokens(cv2.flip(colour, 1), cv2.flip(shape, 1), None if sides is None else sides[:, ::-1])


class DepthNetwork(Segmentation):
    needs_colour = False

    def __init__(self, model: ModelFile, settings: Settings) -> None:
        super().__init__(model, depth_blueprint(model), settings)

    def __call__(self, view: View, up: np.ndarray, looks: range, focus: np.ndarray | None) -> Answer:
        encoded = encode_dha(View.of(view.frame, DHA_WH), up)[0]
        [found] = self.network(encoded)
        # With no depth there is nothing to go on.
        return Answer(found if view.depth_m.any() else np.zeros_like(found))


class StudentNetwork(Segmentation):
    needs_colour = True

    def __init__(self, model: ModelFile, settings: Settings) -> None:
        super().__init__(model, student_blueprint(model), settings)

    def __call__(self, view: View, up: np.ndarray, looks: range, focus: np.ndarray | None) -> Answer:
        image = student_input(view.frame.picture).transpose(2, 0, 1)[None] / np.float32(255)
        return Answer(np.ascontiguousarray(self.network(image)[0][0].transpose(1, 2, 0)))
