"""Masks from points and boxes, by SAM 2.1 (Ravi et al., 2024)."""

from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from densegt_ros.geometry.view import shrink
from densegt_ros.models.published import CONFIG, WEIGHTS, Published
from densegt_ros.models.runtimes.loading import load_network
from densegt_ros.models.runtimes.network import Blueprint
from densegt_ros.settings import Settings
from densegt_ros.util.extras import require_full_install

if TYPE_CHECKING:
    from onnx import ModelProto

SAM = "facebook/sam2.1-hiera-tiny"
# Half of what it was trained at, for a fifth of the work.
SIDE_PX = 512
# More at once no longer fit a processor's cache.
PROMPTS_AT_ONCE = 4
_ENCODED_SHAPES = ((1, 32, 128, 128), (1, 64, 64, 64), (1, 256, 32, 32))


class Point(IntEnum):
    """What a prompt's point says, in SAM's own numbers."""

    OUTSIDE = 0
    INSIDE = 1
    TOP_LEFT = 2
    BOTTOM_RIGHT = 3


class Readings(NamedTuple):
    """Three for each prompt. logits: (prompts, 3, side, side) over the picture. scores: the IoUs that SAM expects."""

    logits: np.ndarray
    scores: np.ndarray


def published_sam(stand_in: str | None = None) -> Published:
    return Published(stand_in or SAM, (CONFIG, WEIGHTS), "--sam-weights")


class Sam:
    def __init__(self, settings: Settings) -> None:
        published = published_sam(settings.sam_weights)
        picture = np.zeros((SIDE_PX, SIDE_PX, 3), np.uint8)
        encoded = [np.zeros(shape, np.float32) for shape in _ENCODED_SHAPES]
        prompts: tuple[np.ndarray, ...] = (
            *encoded,
            np.zeros((PROMPTS_AT_ONCE, 3, 2), np.float32),
            np.ones((PROMPTS_AT_ONCE, 3), np.int64),
        )

        def build_encoder() -> "ModelProto":
            require_full_install("preparing SAM", "torch", "transformers")
            from densegt_ros.models.pytorch.sam import encoder_graph

            return encoder_graph(published, picture)

        def build_decoder() -> "ModelProto":
            require_full_install("preparing SAM", "torch", "transformers")
            from densegt_ros.models.pytorch.sam import decoder_graph

            return decoder_graph(published, SIDE_PX, prompts)

        if settings.runtime == "auto":
            # OpenVINO takes minutes to compile the encoder, and is then about as fast.
            settings = settings.model_copy(update={"runtime": "onnxruntime"})
        self.digest = published.digest()
        encoder = Blueprint(published.source, f"sam-encoder-{self.digest}", build_encoder, (picture,))
        decoder = Blueprint(published.source, f"sam-decoder-{self.digest}", build_decoder, prompts)
        self._encoder = load_network(encoder, settings)
        self._decoder = load_network(decoder, settings)

    def encoded(self, rgb: np.ndarray) -> list[np.ndarray]:
        return self._encoder(shrink(rgb, (SIDE_PX, SIDE_PX)))

    def read(self, encoded: list[np.ndarray], points: np.ndarray, kinds: tuple[Point, ...]) -> Readings:
        """`points` is (prompts, len(kinds), 2): x and y as shares of the picture. There must be a prompt."""
        pixels = (points * SIDE_PX - 0.5).astype(np.float32)
        same_kinds = np.tile(np.array(kinds, np.int64), (PROMPTS_AT_ONCE, 1))
        answers = []
        for first in range(0, len(points), PROMPTS_AT_ONCE):
            # Always a whole batch, as OpenVINO compiles a graph for each size.
            batch = pixels.take(range(first, first + PROMPTS_AT_ONCE), axis=0, mode="clip")
            answers.append(self._decoder(*encoded, batch, same_kinds))
        logits, scores = (np.concatenate(each)[: len(points)] for each in zip(*answers, strict=True))
        return Readings(logits, scores)
