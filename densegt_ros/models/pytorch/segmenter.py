"""The network: an adapted DINOv2 as encoder, and a decoder that sees colour and depth edges."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from densegt_ros.geometry.view import CELLS_PER_PATCH
from densegt_ros.models.backbone import QUARTERS
from densegt_ros.models.inputs import IMAGENET_MEAN, IMAGENET_STD, SHAPE_CHANNELS
from densegt_ros.models.model_file import Architecture, ModelFile, model_metadata
from densegt_ros.models.published import WEIGHTS
from densegt_ros.models.pytorch.dinov2 import Dinov2
from densegt_ros.models.pytorch.layers import convolution, resize_like
from densegt_ros.models.pytorch.outliner import Outliner
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.files import write_atomically

CLASS_COUNT = 40
COARSE_WIDTH = 192


class Segmenter(nn.Module):
    """Colour (n, 3, H, W) in 0..1 and shape (n, 5, h, w) to logits (n, 40 + own classes, h, w)."""

    mean: Tensor
    std: Tensor

    def __init__(self, architecture: Architecture, backbone: str | None = None) -> None:
        """`backbone` stands in for the one that `architecture` names."""
        super().__init__()
        self.architecture = architecture
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN).view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(IMAGENET_STD).view(3, 1, 1), persistent=False)
        checkpoint = architecture.published(backbone).folder() / WEIGHTS
        self.backbone = Dinov2(checkpoint, architecture.rank, architecture.frozen_quarters)
        width = self.backbone.width
        self.embed_shape = nn.Conv2d(SHAPE_CHANNELS, width, CELLS_PER_PATCH, CELLS_PER_PATCH, bias=False)
        # Training starts from the published network, which has never seen depth.
        nn.init.zeros_(self.embed_shape.weight)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(QUARTERS))
        self.coarse = nn.Sequential(
            nn.Dropout2d(0.15),
            convolution(QUARTERS * width, COARSE_WIDTH, 1),
            convolution(COARSE_WIDTH, COARSE_WIDTH),
            nn.Dropout2d(0.1),
        )
        self.fine_edges = convolution(3 + SHAPE_CHANNELS, 16)
        self.half_edges = nn.Sequential(convolution(16, 32, stride=2), convolution(32, 32))
        self.to_half = convolution(COARSE_WIDTH, 64, 1)
        self.half_size = nn.Sequential(convolution(64 + 32, 64), convolution(64, 32, 1))
        self.full_size = convolution(32 + 16, 32)
        self.classify = nn.Conv2d(32, CLASS_COUNT, 1)
        self.classify_coarse = nn.Conv2d(COARSE_WIDTH, CLASS_COUNT, 1)
        own = len(architecture.own_classes)
        if own:
            self.own_coarse = nn.Conv2d(2 * width + COARSE_WIDTH, own, 1)
            self.own_fine = nn.Conv2d(32, own, 1, bias=False)
        if architecture.outlines:
            self.outliner = Outliner(width)

    def forward(self, colour: Tensor, shape: Tensor) -> Tensor:
        return self.logits(*self.features(self.fixed(colour), resize_like(colour, shape), shape))

    def fixed(self, colour: Tensor) -> list[Tensor]:
        """The part of the work that training does not change, and so may cache."""
        return self.backbone.fixed((colour - self.mean) / self.std)

    def features(self, fixed: list[Tensor], small_colour: Tensor, shape: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The backbone's last two quarters and the decoder's first layers by patch, and its last layer by cell."""
        return self.decoded(self.by_patch(fixed, shape), small_colour, shape)

    def by_patch(self, fixed: list[Tensor], shape: Tensor) -> Tensor:
        """(n, 4 * width, rows, columns): all that the backbone says."""
        offsets = self.embed_shape(shape)
        by_token = self.joined(self.backbone.tuned(fixed, offsets))
        return by_token.unflatten(1, offsets.shape[2:]).permute(0, 3, 1, 2)

    def cells(self, small_colour: Tensor, shape: Tensor) -> Tensor:
        """Where the decoders find edges."""
        joined = torch.cat([(small_colour - self.mean) / self.std, shape], 1)
        return joined.contiguous(memory_format=torch.channels_last)

    def joined(self, stages: list[Tensor]) -> Tensor:
        """(n, tokens, 4 * width) from the tokens after each quarter."""
        return torch.cat([norm(tokens) for norm, tokens in zip(self.norms, stages, strict=True)], 2)

    def decoded(self, by_patch: Tensor, small_colour: Tensor, shape: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        coarse = self.coarse(by_patch)
        fine_edges = self.fine_edges(self.cells(small_colour, shape))
        half_edges = self.half_edges(fine_edges)
        half = self.half_size(torch.cat([resize_like(self.to_half(coarse), half_edges), half_edges], 1))
        full = self.full_size(torch.cat([resize_like(half, shape), fine_edges], 1))
        return by_patch[:, by_patch.shape[1] // 2 :], coarse, full

    def logits(self, last_stages: Tensor, coarse: Tensor, full: Tensor) -> Tensor:
        logits: Tensor = self.classify(full) + resize_like(self.classify_coarse(coarse), full)
        if not self.architecture.own_classes:
            return logits
        # An own class is weighed against all the others together, which keep their odds among themselves.
        own = self.own_fine(full) + resize_like(self.own_coarse(torch.cat([last_stages, coarse], 1)), full)
        return torch.cat([logits.log_softmax(1), own], 1)

    def own_state(self) -> dict[str, Tensor]:
        """Everything but the published weights."""
        published = {name for name, parameter in self.named_parameters() if not parameter.requires_grad}
        return {name: tensor for name, tensor in self.state_dict().items() if name not in published}

    def save(self, path: Path, recipe: dict[str, object]) -> None:
        tensors = {name: tensor.half().cpu().contiguous() for name, tensor in self.own_state().items()}
        write_atomically(path, save(tensors, model_metadata(self.architecture, recipe)))

    def start_from(self, model: ModelFile) -> None:
        """Take over another model's weights, wherever this network has the same ones."""
        own = self.own_state()
        theirs = load_file(model.path)
        tensors = {name: each for name, each in theirs.items() if name in own and each.shape == own[name].shape}
        if "embed_shape.weight" not in tensors:
            raise DensegtError(f"{model.path}: cannot be tuned on another backbone than {model.architecture.backbone}")
        if model.architecture.frozen_quarters != self.architecture.frozen_quarters:
            # Depth joins the backbone where tuning starts, which is now another place.
            del tensors["embed_shape.weight"]
        self.load_state_dict(tensors, strict=False)

    @classmethod
    def load(cls, model: ModelFile, backbone: str | None = None) -> "Segmenter":
        """Ready for inference."""
        if model.architecture.sees != "rgbd":
            raise DensegtError(f"{model.path}: not an RGB-D network; use small, base or one that was made from them")
        needed = model.architecture.backbone
        network = cls(model.architecture, backbone)
        tensors = load_file(model.path)
        if _shapes(tensors) != _shapes(network.own_state()):
            raise DensegtError(f"{model.path}: does not fit {backbone or needed}; it needs {needed}")
        network.load_state_dict(tensors, strict=False)
        return network.eval().requires_grad_(False)


def _shapes(tensors: dict[str, Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in tensors.items()}
