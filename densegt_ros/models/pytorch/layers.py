"""What the decoders are made of."""

from torch import Tensor, nn
from torch.nn import functional

from densegt_ros.models.pytorch.ranges import Int8Layer


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2 * dilation, dilation, bias=False)
    return nn.Sequential(Int8Layer(layer), nn.BatchNorm2d(outputs), nn.ReLU())


def resize_like(values: Tensor, other: Tensor) -> Tensor:
    return functional.interpolate(values, other.shape[2:], mode="bilinear")
