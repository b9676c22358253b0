"""SAM 2.1 as two graphs: one that encodes a picture, and one that answers prompts on it."""

from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from densegt_ros.models.inputs import IMAGENET_MEAN, IMAGENET_STD
from densegt_ros.models.published import Published
from densegt_ros.models.pytorch.onnx_export import as_onnx
from densegt_ros.util.errors import DensegtError

# Pixels to a side of a cell, in each of the encoder's three maps.
_STRIDES = (4, 8, 16)


def encoder_graph(published: Published, picture: np.ndarray) -> onnx.ModelProto:
    """For square pictures of this one's size."""
    encoder = _Encoder(_load(published, len(picture)))
    return onnx.load_from_string(as_onnx(encoder, {"picture": torch.from_numpy(picture)}, {}))


def decoder_graph(published: Published, side_px: int, example: tuple[np.ndarray, ...]) -> onnx.ModelProto:
    names = ("fine", "middle", "coarse", "points", "kinds")
    inputs = dict(zip(names, map(torch.from_numpy, example), strict=True))
    free_sizes = {name: {0: "prompts", 1: "points"} for name in ("points", "kinds")}
    return onnx.load_from_string(as_onnx(_Decoder(_load(published, side_px)), inputs, free_sizes))


def _load(published: Published, side_px: int) -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder = published.folder()
    try:
        config = transformers.Sam2Config.from_pretrained(folder, local_files_only=True)
        config.prompt_encoder_config.image_size = side_px
        config.vision_config.backbone_config.image_size = [side_px, side_px]
        config.vision_config.backbone_feature_sizes = [[side_px // stride] * 2 for stride in _STRIDES]
        sam, loading = transformers.Sam2Model.from_pretrained(
            folder, config=config, use_safetensors=True, local_files_only=True, output_loading_info=True
        )
        fits = not loading["missing_keys"]
    except Exception:  # A wrong file can fail anywhere in the library.
        fits = False
    if not fits:
        raise DensegtError(f"{folder}: not SAM 2.1; name a copy of facebook/sam2.1-hiera-tiny")
    return sam


class _Encoder(nn.Module):
    def __init__(self, sam: Any) -> None:
        super().__init__()
        self.sam = sam

    def forward(self, picture: Tensor) -> list[Tensor]:
        colour = (picture / 255 - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_STD)
        return list(self.sam.get_image_embeddings(colour.permute(2, 0, 1)[None]))


class _Decoder(nn.Module):
    """Gives logits (prompts, 3, h, w) and their expected IoUs (prompts, 3): three readings of each prompt."""

    def __init__(self, sam: Any) -> None:
        super().__init__()
        self.sam = sam

    def forward(self, fine: Tensor, middle: Tensor, coarse: Tensor, points: Tensor, kinds: Tensor) -> list[Tensor]:
        found = self.sam(image_embeddings=[fine, middle, coarse], input_points=points[None], input_labels=kinds[None])
        return [found.pred_masks[0], found.iou_scores[0]]
