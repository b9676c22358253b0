"""Each network as an ONNX model, from its model file and its published backbone, with no PyTorch."""

from pathlib import Path

import numpy as np
import onnx

from densegt_ros.models.assembly import Assembly
from densegt_ros.models.backbone import QUARTERS, Tensors, below, block_count, read_backbone, read_floats
from densegt_ros.models.model_file import ModelFile
from densegt_ros.models.published import WEIGHTS
from densegt_ros.models.tokens import Tokens
from densegt_ros.util.errors import DensegtError


def appearance_graph(model: ModelFile, stand_in: str | None, example: Tokens) -> onnx.ModelProto:
    """`stand_in` is a folder with the backbone, in place of the one that the model names."""
    backbone, trained = _fitted(model, stand_in)
    assembly = Assembly(example._asdict())
    tokens = assembly.add("embed", backbone, "colours", "rows", "columns", "places")
    stages = []
    for quarter in range(QUARTERS):
        if quarter == model.architecture.frozen_quarters:
            tokens = assembly.add("add_shapes", trained, tokens, "shapes")
        tokens = _add_quarter(assembly, backbone, quarter, tokens)
        stages.append(tokens)
    if model.architecture.frozen_quarters == QUARTERS:
        stages[-1] = assembly.add("add_shapes", trained, tokens, "shapes")
    heads = ["decode_own" if model.architecture.own_classes else "decode"]
    if model.architecture.outlines:
        heads.append("outline")
    outputs = [assembly.add(head, trained, "owners", "cell_colours", "cell_shapes", *stages) for head in heads]
    return assembly.finished(*outputs)


def block_graph(model: ModelFile, stand_in: str | None, example: np.ndarray) -> onnx.ModelProto:
    """The first block alone, on `example`'s tokens."""
    backbone, _ = _fitted(model, stand_in)
    assembly = Assembly({"tokens": example})
    return assembly.finished(assembly.add("block", below(backbone, "blocks.0."), "tokens"))


def glance_graph(checkpoint: Path, head: Path, example: Tokens) -> onnx.ModelProto:
    backbone = read_backbone(checkpoint)
    assembly = Assembly(example._asdict())
    tokens = assembly.add("embed", backbone, "colours", "rows", "columns", "places")
    for quarter in range(QUARTERS):
        tokens = _add_quarter(assembly, backbone, quarter, tokens)
    return assembly.finished(assembly.add("glance", read_floats(head), tokens, "owners"))


def depth_graph(model: ModelFile, example: np.ndarray) -> onnx.ModelProto:
    assembly = Assembly({"image": example})
    try:
        return assembly.finished(assembly.add("depth", read_floats(model.path), "image"))
    except KeyError as error:
        raise DensegtError(f"{model.path}: this model is damaged; copy or train it again") from error


def _add_quarter(assembly: Assembly, backbone: Tensors, quarter: int, tokens: str) -> str:
    count = block_count(backbone) // QUARTERS
    for index in range(quarter * count, (quarter + 1) * count):
        tokens = assembly.add("block", below(backbone, f"blocks.{index}."), tokens)
    return tokens


def _fitted(model: ModelFile, stand_in: str | None) -> tuple[Tensors, Tensors]:
    """The backbone as the model has tuned it, and the model's own weights."""
    backbone = read_backbone(model.architecture.published(stand_in).folder() / WEIGHTS)
    trained = read_floats(model.path)
    is_as_wide = len(trained["embed_shape.weight"]) == len(backbone["embed.bias"])
    is_as_deep = sum(name.endswith("query_range.bounds") for name in trained) == block_count(backbone)
    if not (is_as_wide and is_as_deep):
        needed = model.architecture.backbone
        raise DensegtError(f"{model.path}: does not fit {stand_in or needed}; it needs {needed}")
    return _with_adapters_merged(backbone | below(trained, "backbone.")), trained


def _with_adapters_merged(backbone: Tensors) -> Tensors:
    merged = dict(backbone)
    for name, up in backbone.items():
        if name.endswith(".up"):
            layer = name.removesuffix(".up")
            merged[f"{layer}.layer.weight"] = backbone[f"{layer}.layer.weight"] + up @ backbone[f"{layer}.down"]
    return merged
