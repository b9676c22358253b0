"""Trains a small fully convolutional network on colour alone, as in Table 3 of Reza et al."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from densegt_ros.core.classes import MAX_ID, ClassSet, load_classes
from densegt_ros.io.recordings.truth import LabelFolder
from densegt_ros.models.inputs import student_input
from densegt_ros.models.model_file import BACKGROUND
from densegt_ros.models.pytorch.student import save_student
from densegt_ros.models.pytorch.unet import STRIDE, UNet
from densegt_ros.runs.exports.background import has_background
from densegt_ros.runs.exports.index import Export
from densegt_ros.runs.scoring.confusion import Confusion
from densegt_ros.training.augment import SPLICED_SHARE, RandomCrop, relight, splice
from densegt_ros.training.checkpoint import Checkpoint, checkpoint_for
from densegt_ros.training.loop import mixed_precision, optimise, training_device
from densegt_ros.training.losses import class_weights, label_loss
from densegt_ros.training.student_data import Pair, StudentData, export_pairs, folder_pairs
from densegt_ros.util.errors import DensegtError

DROPOUT = 0.1
RARE_CLASS_POWER = 0.3
MAX_ZOOM = 1.5
MAX_ROLL_DEG = 12
# The published encoder's share of the learning rate.
ENCODER_RATE = 0.4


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
    checkpoint = checkpoint_for(output)
    device = training_device()
    exports = {folder: Export(folder) for folder in folders if (folder / "export.json").exists()}
    if recipe.classes:
        classes = load_classes(recipe.classes)
    elif folders[0] in exports:
        classes = exports[folders[0]].classes
    else:
        classes = LabelFolder(folders[0]).classes
    output_count = len(classes) + 1 if has_background(classes) else len(classes)
    if output_count > MAX_ID:
        raise DensegtError(f"a student has at most {MAX_ID} classes, background among them; merge some")

    def pairs() -> Iterator[Pair]:
        for folder in folders:
            if folder in exports:
                yield from export_pairs(exports[folder], classes, "train")
            else:
                yield from folder_pairs(folder, classes, recipe.part)

    data = StudentData(pairs(), device)
    if not len(data):
        raise DensegtError(f"{folders[0]}: has no training frames; export it again with a smaller --val-share")
    torch.manual_seed(recipe.seed)
    network = UNet(output_count, DROPOUT, sees="rgb")
    network.start_from_imagenet()
    network.to(device)
    weights = class_weights(data.labels, output_count, RARE_CLASS_POWER)

    def batch_loss() -> Tensor:
        colour, labels = data.draw(recipe.batch)
        height, width = colour.shape[2:]
        crop = RandomCrop(colour, MAX_ZOOM, MAX_ROLL_DEG)
        colour = relight(crop.image(colour, (height, width)) / 255)
        labels = crop.labels(labels, (math.ceil(height / STRIDE), math.ceil(width / STRIDE)))
        colour, labels = splice([colour, labels], SPLICED_SHARE)
        with mixed_precision(device):
            logits = network(colour.contiguous(memory_format=torch.channels_last))
        return label_loss(logits.float(), labels, weights)

    def learning_rate(name: str) -> float:
        return recipe.learning_rate * ENCODER_RATE if name.startswith("encoder") else recipe.learning_rate

    card = asdict(recipe) | {"images": len(data), "classes": classes.names, "data": data.digest()}
    optimise(
        network,
        batch_loss,
        steps=recipe.steps,
        learning_rate=learning_rate,
        checkpoint=Checkpoint(checkpoint, card),
        seed=recipe.seed,
    )
    save_student(network, classes, output, card)
    checkpoint.unlink(missing_ok=True)
    return _validated(network, classes, list(exports.values()))


@torch.no_grad()
def _validated(network: UNet, classes: ClassSet, exports: list[Export]) -> Confusion | None:
    """Background is scored as a class, or a student that saw its classes everywhere would lose nothing by it."""
    scored = classes.with_own([BACKGROUND.name]) if has_background(classes) else classes
    id_by_output = np.append(classes.ids, np.setdiff1d(scored.ids, classes.ids))
    id_by_place = np.insert(id_by_output, 0, 0)
    confusion = Confusion(scored)
    for export in exports:
        for rgb, places in export_pairs(export, classes, "val"):
            image = torch.from_numpy(student_input(rgb)).movedim(-1, 0)[None] / 255
            best = network(image)[0].argmax(0).numpy()
            confusion.add(id_by_place[places], id_by_output[best])
    return confusion if confusion.frames else None
