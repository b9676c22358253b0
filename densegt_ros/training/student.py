"""Trains a small fully convolutional network on colour alone, as in Table 3 of Reza et al."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from densegt_ros.classes import ClassSet, load_classes
from densegt_ros.errors import DensegtError
from densegt_ros.exports.index import Export
from densegt_ros.geometry.sampling import nearest_resize
from densegt_ros.geometry.view import shrink
from densegt_ros.networks.inputs import student_input
from densegt_ros.networks.student import save_student
from densegt_ros.networks.unet import UNet
from densegt_ros.progress import track
from densegt_ros.recordings.truth import LabelFolder
from densegt_ros.scoring.confusion import Confusion
from densegt_ros.training.augment import RandomCrop, relight, splice
from densegt_ros.training.examples import labelled_frames
from densegt_ros.training.loop import checkpoint_for, mixed_precision, optimise, training_device
from densegt_ros.training.losses import class_weights, label_loss

SIZE_WH = (320, 240)


@dataclass(frozen=True)
class StudentRecipe:
    steps: int = 1000
    batch: int = 8
    learning_rate: float = 1.5e-3
    classes: str | None = None
    part: tuple[float, float] = (0, 1)
    seed: int = 0


def train_student(folders: list[Path], output: Path, recipe: StudentRecipe) -> Confusion | None:
    """Returns how the student agrees with the exports' validation frames, if they have any."""
    if output.suffix.lower() != ".onnx":
        raise DensegtError(f"{output}: a student is saved as ONNX; end the name with .onnx")
    checkpoint, device = checkpoint_for(output), training_device()
    exports = {folder: Export(folder) for folder in folders if (folder / "export.json").exists()}
    classes = (
        load_classes(recipe.classes) if recipe.classes else (exports.get(folders[0]) or LabelFolder(folders[0])).classes
    )
    pairs = [
        (shrink(rgb, SIZE_WH), nearest_resize(labels, SIZE_WH))
        for folder in folders
        for rgb, labels in _pairs(exports.get(folder) or folder, classes, recipe.part)
    ]
    if not pairs:
        raise DensegtError(f"{folders[0]}: has no training frames; export it again with a smaller --val-share")
    images, targets = (torch.from_numpy(np.stack(each)).to(device) for each in zip(*pairs, strict=True))
    torch.manual_seed(recipe.seed)
    network = UNet(len(classes), 0.1, sees="rgb")
    network.start_from_imagenet()
    network.to(device)
    weights = class_weights(targets, len(classes), power=0.3)

    def batch_loss() -> Tensor:
        chosen = torch.randint(len(images), (recipe.batch,), device=device)
        colour, (width, height) = images[chosen].movedim(-1, 1), SIZE_WH
        crop = RandomCrop(colour, max_zoom=1.5, max_roll_deg=12)
        colour, labels = (
            relight(crop.image(colour, (height, width)) / 255),
            crop.labels(targets[chosen], (height // 4, width // 4)),
        )
        colour, labels = splice([colour, labels], 0.3)
        with mixed_precision(device):
            logits = network(colour.contiguous(memory_format=torch.channels_last))
        return label_loss(logits.float(), labels, weights)

    card = asdict(recipe) | {"images": len(images), "classes": classes.names}
    optimise(
        network,
        batch_loss,
        steps=recipe.steps,
        learning_rate=lambda name: recipe.learning_rate * (0.4 if name.startswith("encoder") else 1),
        checkpoint=checkpoint,
        recipe=card,
        seed=recipe.seed,
    )
    save_student(network, classes, output, card)
    checkpoint.unlink(missing_ok=True)
    return _validated(network, classes, list(exports.values()))


def _pairs(
    source: Export | Path, classes: ClassSet, part: tuple[float, float]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Images, with labels as places in `classes`."""
    if isinstance(source, Path):
        return ((frame.picture, labels) for frame, labels in labelled_frames([source], classes, part))
    lookup = classes.places[source.classes.lookup_into(classes)]
    return ((rgb, lookup[labels]) for rgb, labels in track(source.pairs("train"), "Reading"))


@torch.no_grad()
def _validated(network: UNet, classes: ClassSet, exports: list[Export]) -> Confusion | None:
    confusion = Confusion(classes)
    for export in exports:
        for rgb, labels in export.pairs("val"):
            logits = network(torch.from_numpy(student_input(rgb)).movedim(-1, 0)[None] / 255)
            confusion.add(export.classes.lookup_into(classes)[labels], classes.ids[logits[0].argmax(0).numpy()])
    return confusion if confusion.frames else None
