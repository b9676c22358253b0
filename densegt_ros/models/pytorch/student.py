"""A student as an ONNX file, which other programs can run too."""

from pathlib import Path

import onnx
import torch
from torch import nn

from densegt_ros.core.classes import ClassSet
from densegt_ros.models.model_file import Architecture, model_metadata
from densegt_ros.models.pytorch.onnx_export import as_onnx
from densegt_ros.models.pytorch.unet import ENCODER, UNet
from densegt_ros.util.files import write_atomically


def save_student(network: UNet, classes: ClassSet, path: Path, recipe: dict[str, object]) -> None:
    """`image` is (n, 3, h, w) RGB from 0 to 1, and `probabilities` (n, classes, h / 4, w / 4), in order of id.

    If the network has one output more, that is background.
    """
    free_sizes = {"image": {0: "n", 2: "height", 3: "width"}, "probabilities": {0: "n", 2: "rows", 3: "columns"}}
    with_softmax = nn.Sequential(network, nn.Softmax(1))
    graph = as_onnx(with_softmax, {"image": torch.zeros(1, 3, 240, 320)}, free_sizes, "probabilities")
    model = onnx.load_from_string(graph)
    background = network.classify.out_channels > len(classes)
    card = model_metadata(
        Architecture(ENCODER, 0, 0, "rgb"), recipe, classes=classes.as_document(), background=background
    )
    onnx.helper.set_model_props(model, card)
    write_atomically(path, model.SerializeToString())
