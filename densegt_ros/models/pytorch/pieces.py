"""The networks in pieces that fit any backbone, for export as graphs without weights. `models.graphs` joins them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from densegt_ros.models.backbone import QUARTERS
from densegt_ros.models.inputs import IMAGENET_MEAN, IMAGENET_STD, SHAPE_CHANNELS
from densegt_ros.models.model_file import Architecture
from densegt_ros.models.pytorch.dinov2 import Dinov2, with_offsets
from densegt_ros.models.pytorch.glance import glance_features
from densegt_ros.models.pytorch.onnx_export import as_onnx
from densegt_ros.models.pytorch.segmenter import Segmenter
from densegt_ros.models.pytorch.unet import UNet
from densegt_ros.models.tokens import cut_tokens


@dataclass(frozen=True)
class _Piece:
    """`run` is given `owner`, whose weights name the graph's, and then the inputs."""

    name: str
    owner: nn.Module
    run: Callable[..., Tensor]
    inputs: dict[str, Tensor]


def write_pieces(folder: Path) -> None:
    for piece in _pieces():
        # The exporter would merge weights that are equal.
        for weight in piece.owner.state_dict().values():
            weight.copy_(torch.rand(weight.shape))
        free_sizes = {
            name: {axis: f"{name}_{axis}" for axis in range(example.ndim)} for name, example in piece.inputs.items()
        }
        content = as_onnx(_Running(piece.owner, piece.run), piece.inputs, free_sizes, with_weights=False)
        onnx.save(_tidied(onnx.load_from_string(content), len(piece.inputs)), folder / f"{piece.name}.onnx")


def _pieces() -> Iterator[_Piece]:
    plain = Architecture("facebook/dinov2-small", rank=0, frozen_quarters=QUARTERS)
    segmenter = Segmenter(plain)
    with_own = Segmenter(Architecture(plain.backbone, rank=0, frozen_quarters=QUARTERS, own_classes=["own"]))
    with_outlines = Segmenter(Architecture(plain.backbone, rank=0, frozen_quarters=QUARTERS, outlines=True))
    cut = cut_tokens(np.zeros((56, 84, 3), np.uint8), np.zeros((20, 30, SHAPE_CHANNELS), np.float32))
    given = {name: torch.from_numpy(each) for name, each in cut._asdict().items()}
    tokens = torch.zeros(1, 1 + len(cut.places), segmenter.backbone.width)
    stages = {f"stage{quarter}": tokens.clone() for quarter in range(QUARTERS)}
    embedding = {name: given[name] for name in ("colours", "rows", "columns", "places")}
    # As an input, this weight keeps its size free.
    embedding["positions"] = segmenter.backbone.positions.clone()
    decoding = {name: given[name] for name in ("owners", "cell_colours", "cell_shapes")} | stages
    head = nn.Linear(glance_features(tokens, 4).shape[1], 1)
    yield _Piece("embed", segmenter.backbone, _embed, embedding)
    yield _Piece("block", segmenter.backbone.blocks[0], nn.Module.__call__, {"tokens": tokens})
    yield _Piece("add_shapes", segmenter, _add_shapes, {"tokens": tokens, "shapes": given["shapes"]})
    yield _Piece("decode", segmenter, _decode, decoding)
    yield _Piece("decode_own", with_own, _decode, decoding)
    yield _Piece("outline", with_outlines, _outline, decoding)
    yield _Piece("glance", head, _glance, {"tokens": tokens, "owners": given["owners"]})
    yield _Piece("depth", UNet(1), _depth, {"image": torch.zeros(64, 64, 3)})


def _embed(backbone: Dinov2, colours: Tensor, rows: Tensor, columns: Tensor, places: Tensor, learned: Tensor) -> Tensor:
    mean = torch.tensor(IMAGENET_MEAN).view(3, 1, 1)
    spread = torch.tensor(IMAGENET_STD).view(3, 1, 1)
    patches = _by_token(backbone.embed, (colours.float() / 255 - mean) / spread)
    learned = learned[0].permute(1, 2, 0)
    side = learned.shape[0]
    # Bicubic, one axis at a time: the runtimes' own resampling takes as long as a block.
    by_row = _cubic_weights(rows, side) @ learned.flatten(1)
    table = _cubic_weights(columns, side) @ by_row.reshape(rows.shape[0], side, -1)
    positions = table.reshape(-1, table.shape[2])[places]
    return torch.cat([backbone.class_token, patches + positions], 1)


def _cubic_weights(centres: Tensor, side: int) -> Tensor:
    """(centres, side): what each of `side` even samples from -1 to 1 adds at each centre."""
    steps = torch.arange(side)
    samples = (steps[:, None] == steps).float()[None, :, None]
    where = torch.stack([centres, torch.zeros_like(centres)], 1)[None, None]
    return functional.grid_sample(samples, where, "bicubic", "border", align_corners=False)[0, :, 0].T


def _by_token(convolution: nn.Conv2d, patches: Tensor) -> Tensor:
    """(1, tokens, width) from a convolution whose kernel is a whole patch."""
    return functional.linear(patches.flatten(1)[None], convolution.weight.flatten(1), convolution.bias)


def _add_shapes(segmenter: Segmenter, tokens: Tensor, shapes: Tensor) -> Tensor:
    return with_offsets(tokens, _by_token(segmenter.embed_shape, shapes))


def _decode(segmenter: Segmenter, *inputs: Tensor) -> Tensor:
    return _probabilities(segmenter.logits(*segmenter.decoded(*_on_grids(segmenter, *inputs))))


def _outline(segmenter: Segmenter, *inputs: Tensor) -> Tensor:
    by_patch, colour, shape = _on_grids(segmenter, *inputs)
    outlines: Tensor = segmenter.outliner(by_patch, segmenter.cells(colour, shape))
    return outlines[0].permute(1, 2, 0)


def _on_grids(
    segmenter: Segmenter, owners: Tensor, cell_colours: Tensor, cell_shapes: Tensor, *stages: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The tokens by patch, and colour and shape by cell."""
    by_token = segmenter.joined([each[:, 1:] for each in stages])
    by_patch = by_token[0][owners].permute(2, 0, 1)[None]
    colour = cell_colours.permute(2, 0, 1)[None].float() / 255
    shape = cell_shapes.permute(2, 0, 1)[None]
    return by_patch, colour, shape


def _glance(head: nn.Linear, tokens: Tensor, owners: Tensor) -> Tensor:
    outputs: Tensor = head(glance_features(tokens, owners.shape[0]))
    return outputs


def _depth(network: UNet, image: Tensor) -> Tensor:
    return _probabilities(network(image.permute(2, 0, 1)[None]))


def _probabilities(logits: Tensor) -> Tensor:
    """(h, w, classes), as the pipeline holds them."""
    return logits[0].permute(1, 2, 0).softmax(-1)


class _Running(nn.Module):
    def __init__(self, owner: nn.Module, run: Callable[..., Tensor]) -> None:
        super().__init__()
        self.owner = owner
        self._run = run

    def forward(self, *inputs: Tensor) -> Tensor:
        return self._run(self.owner, *inputs)


def _tidied(model: onnx.ModelProto, given_count: int) -> onnx.ModelProto:
    """Weights get their owner's names for them, and lose the sizes of the backbone that stood in."""
    graph = model.graph
    for node in graph.node:
        node.input[:] = [name.removeprefix("owner.") for name in node.input]
    for weight in graph.input[given_count:]:
        weight.name = weight.name.removeprefix("owner.")
        weight.type.tensor_type.ClearField("shape")
    graph.output[0].type.tensor_type.ClearField("shape")
    del graph.value_info[:]
    return model
