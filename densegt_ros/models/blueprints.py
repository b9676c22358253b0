"""What each kind of model runs as. Graphs are only built for an empty cache, so ONNX is imported late."""

from typing import TYPE_CHECKING

import numpy as np
from safetensors import safe_open

from densegt_ros.geometry.dha import DHA_WH
from densegt_ros.models.inputs import SHAPE_CHANNELS
from densegt_ros.models.model_file import ModelFile
from densegt_ros.models.runtimes.network import Blueprint
from densegt_ros.models.tokens import cut_tokens

if TYPE_CHECKING:
    from onnx import ModelProto


def appearance_blueprint(model: ModelFile, stand_in: str | None, backbone_digest: str) -> Blueprint:
    example = cut_tokens(np.zeros((336, 448, 3), np.uint8), np.zeros((120, 160, SHAPE_CHANNELS), np.float32))
    with safe_open(model.path, "numpy") as file:
        width = file.get_slice("embed_shape.weight").get_shape()[0]
    tokens = np.zeros((1, 1 + len(example.places), width), np.float32)

    def build() -> "ModelProto":
        from densegt_ros.models.graphs import appearance_graph

        return appearance_graph(model, stand_in, example)

    def build_block() -> "ModelProto":
        from densegt_ros.models.graphs import block_graph

        return block_graph(model, stand_in, tokens)

    trial = Blueprint(str(model.path), f"block-{width}", build_block, (tokens,))
    return Blueprint(
        str(model.path), f"appearance-{model.digest}-{backbone_digest}", build, example, has_ranges=True, trial=trial
    )


def depth_blueprint(model: ModelFile) -> Blueprint:
    example = np.zeros((*DHA_WH, 3), np.float32)

    def build() -> "ModelProto":
        from densegt_ros.models.graphs import depth_graph

        return depth_graph(model, example)

    return Blueprint(str(model.path), f"depth-{model.digest}", build, (example,))


def student_blueprint(model: ModelFile) -> Blueprint:
    def build() -> "ModelProto":
        import onnx

        return onnx.load_from_string(model.path.read_bytes())

    return Blueprint(str(model.path), f"student-{model.digest}", build, (np.zeros((1, 3, 240, 320), np.float32),))
