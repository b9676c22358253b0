"""Trains the head that tells objects apart, on an RGB-D network that is left as it is."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from densegt_ros.core.frame import Frame
from densegt_ros.io.recordings import open_recording
from densegt_ros.io.recordings.object_truth import ObjectFolder
from densegt_ros.io.recordings.truth import LabelFolder
from densegt_ros.models.model_file import ModelFile
from densegt_ros.models.pytorch.layers import resize_like
from densegt_ros.models.pytorch.outliner import Outliner
from densegt_ros.models.pytorch.ranges import calibrating
from densegt_ros.models.pytorch.segmenter import Segmenter
from densegt_ros.training.checkpoint import Checkpoint, checkpoint_for, content_digest
from densegt_ros.training.examples import in_part
from densegt_ros.training.loop import optimise, training_device
from densegt_ros.training.object_losses import MOST_SEGMENTS, border_loss, embedding_loss
from densegt_ros.training.views import STORED_MAX_ZOOM, Examples
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.progress import track

CALIBRATION_IMAGES = 32


@dataclass(frozen=True)
class ObjectRecipe:
    model: str = "small"
    backbone: str | None = None
    views: int = 2
    steps: int = 2000
    batch: int = 8
    learning_rate: float = 4e-3
    part: tuple[float, float] = (0, 1)
    seed: int = 0


def train_objects(folders: list[Path], output: Path, recipe: ObjectRecipe) -> None:
    checkpoint = checkpoint_for(output)
    device = training_device()
    model = ModelFile.open(recipe.model)
    network = Segmenter.load(model, recipe.backbone).to(device)
    torch.manual_seed(recipe.seed)
    views = list(_views(folders, network, recipe, device))
    if not views:
        raise DensegtError(f"{folders[0]}: no frame to train on has images of the same stem in labels/ and instances/")
    head = Outliner(network.backbone.width).to(device).to(memory_format=torch.channels_last)

    def draw(count: int) -> tuple[Tensor, Tensor, Tensor]:
        chosen = [views[index] for index in torch.randint(len(views), (count,))]
        by_patch, cells, segments = (torch.cat(each).to(device) for each in zip(*chosen, strict=True))
        return by_patch.float(), cells.float(), segments.long()

    def batch_loss() -> Tensor:
        by_patch, cells, segments = draw(recipe.batch)
        outlines = head(by_patch, cells)
        return border_loss(outlines[:, 0], segments) + embedding_loss(outlines[:, 1:], segments)

    card = asdict(recipe) | {"model": model.digest, "backbone": None, "frames": len(views) // recipe.views}
    card["data"] = content_digest([segments for _, _, segments in views])
    optimise(
        head,
        batch_loss,
        steps=recipe.steps,
        learning_rate=lambda _: recipe.learning_rate,
        checkpoint=Checkpoint(checkpoint, card),
        seed=recipe.seed,
    )
    with torch.no_grad(), calibrating(head):
        for _ in range(CALIBRATION_IMAGES):
            head(*draw(1)[:2])
    # Only the published weights may stay frozen, or they would not be saved.
    whole = Segmenter(replace(model.architecture, outlines=True), recipe.backbone)
    whole.start_from(model)
    whole.outliner = head
    whole.save(output, model.card["recipe"] | {"objects": card})
    checkpoint.unlink(missing_ok=True)


def _views(
    folders: list[Path], network: Segmenter, recipe: ObjectRecipe, device: torch.device
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Augmented, as the head is given them, with their segments."""
    for number, (frame, segments) in enumerate(_frames(folders, recipe.part)):
        examples = Examples([(frame, segments)], recipe.seed + number, device)
        for _ in range(recipe.views):
            colour, shape, drawn = examples.draw(torch.tensor([0], device=device), STORED_MAX_ZOOM)
            with torch.no_grad():
                by_patch = network.by_patch(network.fixed(colour), shape)
            cells = network.cells(resize_like(colour, shape), shape)
            yield by_patch.half().cpu(), cells.half().cpu(), drawn.byte().cpu()


def _frames(folders: list[Path], part: tuple[float, float]) -> Iterator[tuple[Frame, np.ndarray]]:
    for folder in folders:
        recording = open_recording(folder)
        labels = LabelFolder(folder)
        objects = ObjectFolder(folder / "instances")
        stems = in_part([stem for stem in recording.stems if stem in labels and stem in objects], part)
        for stem in track(stems, f"Reading {folder.name}"):
            yield recording[stem], _segments(labels[stem], objects[stem], labels.classes.is_stuff)


def _segments(labels: np.ndarray, objects: np.ndarray, is_stuff: np.ndarray) -> np.ndarray:
    """Numbered from 1 by size. Wall, floor and ceiling are one each, and 0 is unknown."""
    ids = np.where(is_stuff[labels], objects.max() + labels.astype(np.int32), objects)
    sizes = np.bincount(ids.ravel())
    largest = 1 + np.argsort(-sizes[1:])[:MOST_SEGMENTS]
    numbers = np.zeros(len(sizes), np.uint8)
    numbers[largest] = np.arange(1, len(largest) + 1)
    return np.asarray(numbers[ids])
