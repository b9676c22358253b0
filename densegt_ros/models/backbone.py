"""DINOv2's published weights, under the names that this project's layers have."""

from pathlib import Path

import ml_dtypes  # noqa: F401 - teaches NumPy bfloat16, in which some checkpoints are saved
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from densegt_ros.util.errors import DensegtError

QUARTERS = 4
Tensors = dict[str, np.ndarray]

# Each of a block's layers, and the published ones that it joins end to end.
_LAYERS = {
    "norm1": ["norm1"],
    "norm2": ["norm2"],
    "qkv.layer": ["attention.attention.query", "attention.attention.key", "attention.attention.value"],
    "project.layer": ["attention.output.dense"],
    "expand.layer": ["mlp.fc1"],
    "reduce.layer": ["mlp.fc2"],
}


def read_backbone(checkpoint: Path) -> Tensors:
    try:
        return _renamed(read_floats(checkpoint))
    except (SafetensorError, KeyError, TypeError) as error:
        raise DensegtError(f"{checkpoint}: not a whole DINOv2 checkpoint; download it again") from error


def read_floats(path: Path) -> Tensors:
    return {name: tensor.astype(np.float32, copy=False) for name, tensor in load_file(path).items()}


def block_count(backbone: Tensors) -> int:
    return sum(name.endswith("norm1.weight") for name in backbone)


def below(tensors: Tensors, prefix: str) -> Tensors:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def _renamed(published: Tensors) -> Tensors:
    positions = published["embeddings.position_embeddings"]
    side = round((positions.shape[1] - 1) ** 0.5)
    by_patch = positions[:, 1:].transpose(0, 2, 1).reshape(1, -1, side, side)
    renamed = {
        "embed.weight": published["embeddings.patch_embeddings.projection.weight"],
        "embed.bias": published["embeddings.patch_embeddings.projection.bias"],
        "class_token": published["embeddings.cls_token"] + positions[:, :1],
        "positions": np.ascontiguousarray(by_patch),
    }
    for index in range(block_count(published)):
        block = below(published, f"encoder.layer.{index}.")
        for layer, parts in _LAYERS.items():
            for kind in ("weight", "bias"):
                renamed[f"blocks.{index}.{layer}.{kind}"] = np.concatenate([block[f"{part}.{kind}"] for part in parts])
        renamed[f"blocks.{index}.scale1"] = block["layer_scale1.lambda1"]
        renamed[f"blocks.{index}.scale2"] = block["layer_scale2.lambda1"]
    return renamed
