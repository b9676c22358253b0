"""What colour alone says of a frame: which way is up, and how far away things are. It is asked only in doubt."""

import threading
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from typing import TYPE_CHECKING

import numpy as np

from densegt_ros.core.camera import Camera
from densegt_ros.core.frame import Frame
from densegt_ros.geometry.view import CELLS_PER_PATCH, shrink
from densegt_ros.models.inputs import PATCH_PX, SHAPE_CHANNELS
from densegt_ros.models.model_file import BUNDLED
from densegt_ros.models.published import WEIGHTS, Published
from densegt_ros.models.runtimes.loading import Network, load_network
from densegt_ros.models.runtimes.network import Blueprint
from densegt_ros.models.tokens import Tokens, cut_tokens
from densegt_ros.settings import Settings
from densegt_ros.util.errors import DensegtError

if TYPE_CHECKING:
    from onnx import ModelProto

BACKBONE = "facebook/dinov2-small"
HEAD = BUNDLED / "glance.safetensors"
SIDE = 168
_LOCK = threading.Lock()


@dataclass(frozen=True, eq=False)
class Glance:
    """turn_scores: (4,) the log probability that so many anticlockwise quarter turns stand the image upright.

    median_m: how far away things look, give or take a factor of exp(spread).
    """

    turn_scores: np.ndarray
    median_m: float
    spread: float


def glance(frame: Frame) -> Glance | None:
    """None without colour, or on a machine that cannot get the backbone."""
    if frame.rgb is None:
        return None
    with _LOCK:
        network = _network()
        if network is None:
            return None
        [outputs] = network(*_tokens(frame.rgb))[0]
    logits = outputs[:4]
    width_m, spread = np.exp(outputs[4:]).tolist()
    turn_scores = logits - np.logaddexp.reduce(logits)
    median_m = width_m / width_at_one_metre(frame.camera)
    return Glance(turn_scores, median_m, spread)


def prepare_glance() -> None:
    with _LOCK:
        _network()


def width_at_one_metre(camera: Camera) -> float:
    """The side of a square with the area that the camera sees."""
    return float(np.sqrt(camera.width / camera.fx * camera.height / camera.fy))


def _tokens(rgb: np.ndarray) -> Tokens:
    cells = SIDE // PATCH_PX * CELLS_PER_PATCH
    no_depth = np.zeros((cells, cells, SHAPE_CHANNELS), np.float32)
    return cut_tokens(shrink(rgb, (SIDE, SIDE)), no_depth)


@cache
def _network() -> Network | None:
    backbone = Published(BACKBONE)
    example = _tokens(np.zeros((SIDE, SIDE, 3), np.uint8))

    def build() -> "ModelProto":
        from densegt_ros.models.graphs import glance_graph

        return glance_graph(backbone.folder() / WEIGHTS, HEAD, example)

    key = f"glance-{sha256(HEAD.read_bytes()).hexdigest()[:16]}-{backbone.digest()}"
    try:
        # It runs a few times at most, which would not repay timing the other ways.
        return load_network(Blueprint(BACKBONE, key, build, example), Settings(device="cpu", runtime="onnxruntime"))
    except DensegtError:
        return None
