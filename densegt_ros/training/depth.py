"""Trains the depth preset's network on DHA."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from densegt_ros.core.classes import load_classes
from densegt_ros.core.frame import Frame
from densegt_ros.geometry.dha import DHA_WH, encode_dha
from densegt_ros.geometry.gravity import CAMERA_UP
from densegt_ros.geometry.holes import fill_holes
from densegt_ros.geometry.view import View
from densegt_ros.models.model_file import ModelFile
from densegt_ros.models.pytorch.unet import STRIDE, UNet
from densegt_ros.training.augment import SPLICED_SHARE, RandomCrop, splice, uniform
from densegt_ros.training.checkpoint import Checkpoint, checkpoint_for, content_digest
from densegt_ros.training.examples import labelled_frames, places_in
from densegt_ros.training.loop import mixed_precision, optimise, training_device
from densegt_ros.training.losses import class_weights, label_loss
from densegt_ros.training.rough_depth import roughen
from densegt_ros.util.prefetch import map_ahead
from densegt_ros.util.sampling import nearest_resize

# Of frames with raw depth, this share is roughened. The rest are smoothed and rounded to steps, within these ranges.
ROUGHENED_SHARE = 0.3
SMOOTHING_PX = (0.3, 1.6)
SMOOTHING_WIDTH = 320
DEPTH_STEP_M = (0.002, 0.025)
MAX_ZOOM = 1.5
MAX_ROLL_DEG = 12
# How wrong the depth's scale, and the scale and zero of height, may be.
DEPTH_GAIN = (0.85, 1.15)
HEIGHT_GAIN = (0.92, 1.08)
HEIGHT_OFFSET_M = 0.2
RARE_CLASS_POWER = 0.3


@dataclass(frozen=True)
class DepthRecipe:
    steps: int = 3000
    batch: int = 16
    learning_rate: float = 2e-3
    dropout: float = 0.1
    start_from: str | None = None
    seed: int = 0


def _versions(frame: Frame, labels: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """The depth as other cameras would give it: inpainted depth gains holes, and raw depth may be smoothed."""
    if frame.depth_m.all():
        return [frame.depth_m, frame.depth_m, roughen(frame.depth_m, labels, random)]
    if random.random() < ROUGHENED_SHARE:
        return [roughen(frame.depth_m, labels, random)]
    sigma = random.uniform(*SMOOTHING_PX) * frame.depth_m.shape[1] / SMOOTHING_WIDTH
    smoothed = cv2.GaussianBlur(fill_holes(frame.depth_m), (0, 0), sigma)
    step = random.uniform(*DEPTH_STEP_M)
    return [(np.round(smoothed / step) * step).astype(np.float32)]


def _encode(numbered: tuple[int, tuple[Frame, np.ndarray]]) -> list[tuple[np.ndarray, np.ndarray]]:
    index, (frame, labels) = numbered
    small = nearest_resize(labels, DHA_WH)
    encoded = []
    for depth_m in _versions(frame, labels, np.random.default_rng(index)):
        view = View.of(replace(frame, depth_m=depth_m), DHA_WH)
        dha = encode_dha(view, CAMERA_UP)[0]
        encoded.append((dha.astype(np.float16), small))
    return encoded


def train_depth(folders: list[Path], output: Path, recipe: DepthRecipe) -> None:
    checkpoint = checkpoint_for(output)
    device = training_device()
    classes = load_classes("nyu13")
    torch.manual_seed(recipe.seed)
    network = UNet(len(classes), recipe.dropout)
    start = ModelFile.open(recipe.start_from) if recipe.start_from else None
    if start:
        network.load(start)
    else:
        network.start_from_imagenet()
    network.to(device)
    frames = labelled_frames(folders, places_in(classes))
    examples = [each for versions in map_ahead(_encode, enumerate(frames)) for each in versions]
    images = torch.from_numpy(np.stack([dha for dha, _ in examples])).to(device)
    targets = torch.from_numpy(np.stack([labels for _, labels in examples])).to(device)
    weights = class_weights([targets], len(classes), RARE_CLASS_POWER)

    def batch_loss() -> Tensor:
        chosen = torch.randint(len(images), (recipe.batch,), device=device)
        dha = images[chosen].movedim(-1, 1)
        crop = RandomCrop(dha, MAX_ZOOM, MAX_ROLL_DEG)
        dha = crop.image(dha, DHA_WH)
        depth_gain = uniform(*DEPTH_GAIN, dha)
        # A zoom may be a longer lens or a nearer camera.
        nearer = crop.zoom ** uniform(0, 1, dha)
        dha[:, 0:1] *= depth_gain / nearer
        height_gain = uniform(*HEIGHT_GAIN, dha)
        height_offset_m = HEIGHT_OFFSET_M * uniform(-1, 1, dha) ** 3
        dha[:, 1:2] = dha[:, 1:2] * height_gain + height_offset_m
        labels = crop.labels(targets[chosen], (DHA_WH[1] // STRIDE, DHA_WH[0] // STRIDE))
        dha, labels = splice([dha, labels], SPLICED_SHARE)
        with mixed_precision(device):
            logits = network(dha.contiguous(memory_format=torch.channels_last))
        return label_loss(logits.float(), labels, weights)

    card = asdict(recipe) | {
        "images": len(images),
        "start_from": start.path.stem if start else None,
        "data": content_digest([images, targets]),
        "start_from_digest": start.digest if start else None,
    }
    optimise(
        network,
        batch_loss,
        steps=recipe.steps,
        learning_rate=lambda _: recipe.learning_rate,
        checkpoint=Checkpoint(checkpoint, card),
        seed=recipe.seed,
    )
    network.save(output, card)
    checkpoint.unlink(missing_ok=True)
