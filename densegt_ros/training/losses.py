"""Losses for class images. Labels are ids from 1, with 0 ignored; channel k is id k + 1."""

import torch
from torch import Tensor
from torch.nn import functional

# Classes are counted in every so many rows and columns, and none counts as rarer than so many times the mean.
SAMPLE_STEP = 8
MAX_RARITY = 50
# A class with no more cells than this in a batch has no IoU worth learning from.
FEW_CELLS = 20
_ALL_BUT_CLASSES = (0, 2, 3)


def class_weights(stacks: list[Tensor], class_count: int, power: float = 0.25) -> Tensor:
    """Rare classes weigh more, as mean IoU counts every class alike."""
    sample = torch.cat([labels[:, ::SAMPLE_STEP, ::SAMPLE_STEP].flatten() for labels in stacks])
    counts = torch.bincount(sample.long(), minlength=class_count + 1)[1:].float()
    rarity = counts.mean() / counts.clamp(min=counts.mean() / MAX_RARITY)
    weights: Tensor = rarity**power
    return weights


def label_loss(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """Weighted cross-entropy, plus one minus a soft IoU over the classes in the batch."""
    known = (labels > 0)[:, None]
    channels = (labels[:, None] - 1).clamp(min=0)
    truth = torch.zeros_like(logits).scatter_(1, channels, known.to(logits.dtype))
    log_probabilities = logits.log_softmax(1)
    areas = truth.sum(_ALL_BUT_CLASSES)

    log_likelihoods = (log_probabilities * truth).sum(_ALL_BUT_CLASSES)
    entropy = -(log_likelihoods * weights).sum() / (areas * weights).sum().clamp(min=1)

    probabilities = log_probabilities.exp() * known
    overlap = (probabilities * truth).sum(_ALL_BUT_CLASSES)
    union = probabilities.sum(_ALL_BUT_CLASSES) + areas - overlap
    iou = overlap / (union + 1)
    present = areas > FEW_CELLS
    mean_miss = torch.where(present, 1 - iou, 0).sum() / present.sum().clamp(min=1)
    return entropy + mean_miss


def imitation_loss(logits: Tensor, teacher_logits: Tensor, labels: Tensor, temperature: float = 2.0) -> Tensor:
    """How far the class odds are from a teacher's, on unlabelled pixels too, but not where the teacher is wrong."""
    is_followed = (labels == 0) | (labels == teacher_logits.argmax(1) + 1)
    student = (logits / temperature).log_softmax(1)
    teacher = (teacher_logits / temperature).log_softmax(1)
    divergence = functional.kl_div(student, teacher, log_target=True, reduction="none").sum(1)
    return (divergence * is_followed).mean() * temperature**2
