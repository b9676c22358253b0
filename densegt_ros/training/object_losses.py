"""Losses for the head that tells objects apart. Segments are (n, h, w) numbers from 1, with 0 unknown."""

import torch
from torch import Tensor
from torch.nn import functional

MOST_SEGMENTS = 255
BORDER_WEIGHT = 3.0
ANCHORS = 48
# A segment's chance of holding an anchor goes with this power of its area, so that small things are learned too.
ANCHOR_POWER = 0.4
# Two cells whose embeddings are this far apart, squared, are as likely one object as two.
EVEN_ODDS = 4.0
PAIR_WEIGHT = 4.0


def border_loss(logits: Tensor, segments: Tensor) -> Tensor:
    """A cell is on a border if another segment is within one cell. A thin unknown gap between two is one too."""
    numbers = segments[:, None].float()
    highest = functional.max_pool2d(numbers, 3, 1, 1)
    lowest = -functional.max_pool2d(-numbers.masked_fill(numbers == 0, MOST_SEGMENTS + 1), 3, 1, 1)
    is_border = (highest > lowest)[:, 0]
    # A segment's edge against the unknown may be a border or not.
    is_inside = functional.max_pool2d((numbers == 0).float(), 3, 1, 1)[:, 0] == 0
    counts = is_border | is_inside
    losses = functional.binary_cross_entropy_with_logits(logits, is_border.float(), reduction="none")
    return BORDER_WEIGHT * (losses * counts).sum() / counts.sum().clamp(min=1)


def embedding_loss(embeddings: Tensor, segments: Tensor) -> Tensor:
    """The cells near an anchor in the embedding must be that anchor's segment."""
    # Neighbouring cells teach the same thing, so one in four is enough.
    row, column = torch.randint(2, (2,)).tolist()
    vectors = embeddings[..., row::2, column::2].flatten(2).transpose(1, 2)
    numbers = segments[..., row::2, column::2].flatten(1)
    known = (numbers > 0).float()

    areas = known.new_zeros(len(numbers), MOST_SEGMENTS + 1).scatter_add_(1, numbers, known)
    chances = known * areas.gather(1, numbers).clamp(min=1) ** (ANCHOR_POWER - 1)
    anchors = torch.multinomial(chances + 1e-9, ANCHORS)
    anchor_vectors = vectors.gather(1, anchors[..., None].expand(-1, -1, vectors.shape[2]))

    products = anchor_vectors @ vectors.transpose(1, 2)
    squared = anchor_vectors.square().sum(2)[..., None] + vectors.square().sum(2)[:, None] - 2 * products
    logits = EVEN_ODDS - squared
    counts = known.gather(1, anchors)[..., None] * known[:, None]
    same = (numbers.gather(1, anchors)[..., None] == numbers[:, None]) * counts

    entropy = functional.binary_cross_entropy_with_logits(logits, same, counts, reduction="sum")
    found = logits.sigmoid() * counts
    dice = (2 * (found * same).sum(2) + 1) / (found.sum(2) + same.sum(2) + 1)
    return PAIR_WEIGHT * entropy / counts.sum().clamp(min=1) + (1 - dice).mean()
