"""What the glance's linear layer reads from the published DINOv2."""

import torch
from torch import Tensor

from densegt_ros.models.inputs import IMAGENET_MEAN, IMAGENET_STD, PATCH_PX
from densegt_ros.models.pytorch.dinov2 import Dinov2

_NORM_EPSILON = 1e-5


def picture_features(backbone: Dinov2, pictures: Tensor) -> Tensor:
    """Of (n, side, side, 3) bytes."""
    colour = (pictures.float() / 255 - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_STD)
    tokens = backbone.fixed(colour.permute(0, 3, 1, 2))[-1]
    return glance_features(tokens, pictures.shape[1] // PATCH_PX)


def glance_features(tokens: Tensor, rows: int) -> Tensor:
    """The class token, and the mean of each quarter of the picture, from the last block's (n, tokens, width)."""
    centred = tokens - tokens.mean(2, keepdim=True)
    tokens = centred / (centred.square().mean(2, keepdim=True) + _NORM_EPSILON).sqrt()
    pictures, _, width = tokens.shape
    by_quarter = tokens[:, 1:].transpose(1, 2).reshape(pictures, width, 2, rows // 2, 2, -1)
    return torch.cat([tokens[:, 0], by_quarter.mean((3, 5)).flatten(1)], 1)
