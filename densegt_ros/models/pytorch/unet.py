"""A small encoder-decoder on ResNet-18: the depth preset's network, and students'."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.resnet import BasicBlock, ResNet

from densegt_ros.models.inputs import IMAGENET_MEAN, IMAGENET_STD
from densegt_ros.models.model_file import Architecture, ModelFile, model_metadata
from densegt_ros.models.published import published_file
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.files import write_atomically

ENCODER = "timm/resnet18.a1_in1k"
# Pixels to a cell of the output.
STRIDE = 4
# Means and spreads: of depth, height and angle, and of ImageNet's colours.
_STATISTICS = {"depth": ((2.7, 1.0, 1.3), (1.3, 0.7, 0.6)), "rgb": (IMAGENET_MEAN, IMAGENET_STD)}
# In spreads from the mean. Far depth would otherwise swamp the rest.
_INPUT_RANGE = (-4, 6)


def _block(inputs: int, outputs: int, size: int = 3, dilation: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, size, padding=size // 2 * dilation, dilation=dilation, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU())


class UNet(nn.Module):
    """DHA, or colour from 0 to 1, (n, 3, H, W) to logits (n, classes, H / 4, W / 4)."""

    mean: Tensor
    spread: Tensor

    def __init__(self, class_count: int, dropout: float = 0.0, sees: str = "depth") -> None:
        super().__init__()
        mean, spread = _STATISTICS[sees]
        self.register_buffer("mean", torch.tensor(mean).view(3, 1, 1), persistent=False)
        self.register_buffer("spread", torch.tensor(spread).view(3, 1, 1), persistent=False)
        # ResNet-18 less its last block, which holds four tenths of its weights.
        self.encoder = ResNet(BasicBlock, [2, 2, 2, 1])
        del self.encoder.fc
        self.dropout = nn.Dropout2d(dropout)
        self.context = nn.Sequential(_block(512, 192, 1), _block(192, 192, dilation=2))
        self.whole_image = nn.Conv2d(512, 192, 1)
        self.narrow = nn.ModuleList([_block(192, 128, 1), _block(128, 96, 1), _block(96, 48, 1)])
        self.skips = nn.ModuleList([_block(256, 128, 1), _block(128, 96, 1), _block(64, 48, 1)])
        self.merge = nn.ModuleList([_block(128, 128), _block(96, 96), _block(48, 48)])
        self.classify = nn.Conv2d(48, class_count, 1)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def start_from_imagenet(self) -> None:
        published = load_file(published_file(ENCODER))
        self.encoder.load_state_dict({name: published[name] for name in self.encoder.state_dict()})

    def forward(self, image: Tensor) -> Tensor:
        image = ((image - self.mean) / self.spread).clamp(*_INPUT_RANGE)
        encoder = self.encoder
        stem = encoder.relu(encoder.bn1(encoder.conv1(image)))
        levels = [encoder.layer1(encoder.maxpool(stem))]
        for layer in (encoder.layer2, encoder.layer3, encoder.layer4):
            levels.append(layer(levels[-1]))
        deepest = self.dropout(levels.pop())
        features = self.context(deepest) + self.whole_image(deepest.mean((2, 3), keepdim=True))
        for narrow, skip, merge in zip(self.narrow, self.skips, self.merge, strict=True):
            finer = skip(self.dropout(levels.pop()))
            enlarged = functional.interpolate(narrow(features), finer.shape[2:], mode="bilinear")
            features = merge(finer + enlarged)
        logits: Tensor = self.classify(features)
        return logits

    def save(self, path: Path, recipe: dict[str, object]) -> None:
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self.state_dict().items()}
        # Only the big tensors are halved: a variance or a step count could overflow.
        tensors = {name: tensor.half() if tensor.ndim > 1 else tensor for name, tensor in tensors.items()}
        write_atomically(path, save(tensors, model_metadata(Architecture(ENCODER, 0, 0, "depth"), recipe)))

    def load(self, model: ModelFile) -> "UNet":
        if model.architecture.sees != "depth":
            raise DensegtError(f"{model.path}: not a depth network; name one from `densegt train depth`")
        self.load_state_dict(load_file(model.path))
        return self.eval()
