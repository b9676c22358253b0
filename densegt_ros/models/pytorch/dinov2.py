"""DINOv2, with low-rank adapters and an input for depth.

It is written out here because stored models name these layers, and another library's names may change.
"""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from densegt_ros.models.backbone import QUARTERS, block_count, read_backbone
from densegt_ros.models.inputs import PATCH_PX
from densegt_ros.models.pytorch.ranges import Int8Layer, Range

HEAD_WIDTH = 64
HIDDEN_RATIO = 4
NORM_EPSILON = 1e-6
# How often training skips a tuned branch. It rises to this from nothing at the first block.
DEEPEST_DROP_RATE = 0.15


class Adapted(Int8Layer):
    """A frozen linear layer plus a trained low-rank change (LoRA)."""

    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__(nn.utils.skip_init(nn.Linear, inputs, outputs))
        self.layer.weight.requires_grad_(False)
        self.down = nn.Parameter(torch.randn(rank, inputs) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(outputs, rank))
        self._rank = rank

    def forward(self, values: Tensor) -> Tensor:
        output = super().forward(values)
        if not self._rank:
            return output
        narrowed = functional.linear(values, self.down)
        return output + functional.linear(narrowed, self.up)


class Block(nn.Module):
    def __init__(self, width: int, rank: int, drop_rate: float) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(width, NORM_EPSILON)
        self.norm2 = nn.LayerNorm(width, NORM_EPSILON)
        self.qkv = Adapted(width, 3 * width, rank)
        self.project = Adapted(width, width, rank)
        self.expand = Adapted(width, HIDDEN_RATIO * width, rank)
        self.reduce = Adapted(HIDDEN_RATIO * width, width, rank)
        self.scale1 = nn.Parameter(torch.ones(width))
        self.scale2 = nn.Parameter(torch.ones(width))
        self.query_range = Range()
        self.key_range = Range()
        self.drop_rate = drop_rate

    def forward(self, tokens: Tensor) -> Tensor:
        images, count, _ = tokens.shape
        by_head = self.qkv(self.norm1(tokens)).reshape(images, count, 3, -1, HEAD_WIDTH)
        # Each is (n, heads, tokens, HEAD_WIDTH).
        query, key, value = by_head.permute(2, 0, 3, 1, 4)
        query = self.query_range(query)
        key = self.key_range(key)
        if tokens.is_cuda:
            attended = functional.scaled_dot_product_attention(query, key, value)
        else:
            # Faster on a CPU, and OpenVINO runs attention in int8 only when it is spelled out.
            affinities = query @ key.transpose(2, 3) * HEAD_WIDTH**-0.5
            attended = affinities.softmax(-1) @ value
        projected = self.project(attended.transpose(1, 2).reshape(images, count, -1))
        tokens = tokens + self._drop(projected * self.scale1)
        hidden = functional.gelu(self.expand(self.norm2(tokens)))
        return tokens + self._drop(self.reduce(hidden) * self.scale2)

    def _drop(self, change: Tensor) -> Tensor:
        """Stochastic depth: skip this branch for some of the images."""
        if not (self.training and self.drop_rate):
            return change
        return change * functional.dropout(change.new_ones(len(change), 1, 1), self.drop_rate)


class Dinov2(nn.Module):
    def __init__(self, checkpoint: Path, rank: int, frozen_quarters: int) -> None:
        super().__init__()
        weights = read_backbone(checkpoint)
        published = {name: torch.from_numpy(each) for name, each in weights.items()}
        depth = block_count(weights)
        self.width = len(published["embed.bias"])
        self.embed = nn.Conv2d(3, self.width, PATCH_PX, PATCH_PX).requires_grad_(False)
        self.class_token = nn.Parameter(published["class_token"], requires_grad=False)
        self.positions = nn.Parameter(published["positions"], requires_grad=False)
        self._quarter = depth // QUARTERS
        self._frozen = frozen_quarters * depth // QUARTERS
        self.blocks = nn.ModuleList()
        for index in range(depth):
            if index < self._frozen:
                block = Block(self.width, rank=0, drop_rate=0.0).requires_grad_(False)
            else:
                block = Block(self.width, rank, DEEPEST_DROP_RATE * index / depth)
            self.blocks.append(block)
        self.load_state_dict(published, strict=False)

    def fixed(self, image: Tensor) -> list[Tensor]:
        """Tokens (n, 1 + patches, width) after each frozen quarter of the blocks; with none, the embedded patches."""
        patches = self.embed(image)
        patches = patches + functional.interpolate(self.positions, patches.shape[2:], mode="bicubic")
        class_tokens = self.class_token.expand(image.shape[0], -1, -1)
        tokens = torch.cat([class_tokens, patches.flatten(2).transpose(1, 2)], 1)
        return self._quarters(tokens, range(self._frozen)) or [tokens]

    def tuned(self, fixed: list[Tensor], offsets: Tensor) -> list[Tensor]:
        """Patch tokens after all four quarters. `offsets`, (n, width, rows, columns), joins where tuning starts."""
        tokens = with_offsets(fixed[-1], offsets.flatten(2).transpose(1, 2))
        later = self._quarters(tokens, range(self._frozen, len(self.blocks)))
        stages = [*fixed, *later] if later else [*fixed[:-1], tokens]
        return [each[:, 1:] for each in stages[-QUARTERS:]]

    def _quarters(self, tokens: Tensor, indices: range) -> list[Tensor]:
        outputs = []
        for index in indices:
            tokens = self.blocks[index](tokens)
            if (index + 1) % self._quarter == 0:
                outputs.append(tokens)
        return outputs


def with_offsets(tokens: Tensor, offsets: Tensor) -> Tensor:
    """The class token comes first, and has no offset."""
    none = torch.zeros_like(tokens[:, :1])
    return tokens + torch.cat([none, offsets.to(tokens.dtype)], 1)
