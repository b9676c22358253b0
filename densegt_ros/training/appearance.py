"""Trains the appearance network."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from densegt_ros.classes import load_classes
from densegt_ros.errors import DensegtError
from densegt_ros.geometry.view import CELLS_PER_PATCH, View, shrink
from densegt_ros.networks.inputs import PATCH_PX, shape_input
from densegt_ros.networks.int8 import calibrating
from densegt_ros.networks.segmenter import CLASS_COUNT, Segmenter
from densegt_ros.networks.weights import ModelFile
from densegt_ros.training.augment import RandomCrop, relight, splice, uniform
from densegt_ros.training.examples import labelled_frames
from densegt_ros.training.loop import checkpoint_for, mixed_precision, optimise, training_device
from densegt_ros.training.losses import class_weights, imitation_loss, label_loss
from densegt_ros.training.rough_depth import roughen

STORED_WH, GRID_WH = (640, 480), (160, 120)
DEPTH_VERSIONS = 6
CALIBRATION_IMAGES = 64


@dataclass(frozen=True)
class Recipe:
    backbone: str = "facebook/dinov2-small"
    rank: int = 32
    steps: int = 6000
    batch: int = 24
    learning_rate: float = 1e-3
    teacher: str | None = None
    part: tuple[float, float] = (0, 1)
    without: tuple[str, ...] = ()
    seed: int = 0


class _Examples:
    """The training set, held on the device at 2.4 MB a frame."""

    def __init__(self, folders: list[Path], recipe: Recipe, device: torch.device) -> None:
        classes, random = load_classes("nyu40"), np.random.default_rng(recipe.seed)
        if unknown := set(recipe.without) - set(classes.names):
            raise DensegtError(f"`{unknown.pop()}` is not a class of nyu40; choose from: {', '.join(classes.names)}")
        left_out = [classes.names.index(name) + 1 for name in recipe.without]
        colours, shapes, targets = [], [], []
        for frame, labels in labelled_frames(folders, classes, recipe.part):
            # Two of the versions are the depth as given.
            rough = [roughen(frame.depth_m, labels, random) for _ in range(DEPTH_VERSIONS - 2)]
            views = [View.of(replace(frame, depth_m=depth), GRID_WH) for depth in (frame.depth_m, *rough)]
            versions = [shape_input(view.depth_m, view.camera.rays).astype(np.float16) for view in views]
            shapes.append(np.stack([versions[0], *versions]))
            colours.append(shrink(frame.rgb, STORED_WH))
            labels[np.isin(labels, left_out)] = 0
            targets.append(cv2.resize(labels, STORED_WH, interpolation=cv2.INTER_NEAREST_EXACT))
        self.colours = torch.from_numpy(np.stack(colours)).to(device).movedim(-1, -3)
        self.shapes = torch.from_numpy(np.stack(shapes)).to(device).movedim(-1, -3)
        self.labels = torch.from_numpy(np.stack(targets)).to(device)

    def draw(self, count: int) -> list[Tensor]:
        """Augmented colour, shape and labels."""
        device, (columns, rows) = self.labels.device, GRID_WH
        chosen = torch.randint(len(self.labels), (count,), device=device)
        colour = self.colours[chosen]
        crop = RandomCrop(colour)
        colour = crop.image(colour, (rows // CELLS_PER_PATCH * PATCH_PX, columns // CELLS_PER_PATCH * PATCH_PX))
        shape = self.shapes[chosen, torch.randint(DEPTH_VERSIONS, (count,), device=device)]
        shape = crop.image(shape, (rows, columns), "nearest")
        shape[:, :2] = crop.directions(shape[:, :2])
        # A zoom may be a longer lens or a nearer camera.
        shape[:, 3:4] += shape[:, 4:] * (uniform(-0.1, 0.1, shape) - uniform(0, 1, shape) * crop.zoom.log())
        shape *= uniform(0, 1, shape) > 0.07
        return splice([relight(colour / 255), shape, crop.labels(self.labels[chosen], (rows, columns))], 0.3)


def train_appearance(folders: list[Path], output: Path, recipe: Recipe) -> None:
    checkpoint, device = checkpoint_for(output), training_device()
    torch.manual_seed(recipe.seed)
    network = Segmenter(recipe.backbone, recipe.rank).to(device)
    teacher = Segmenter.load(ModelFile.open(recipe.teacher)).to(device) if recipe.teacher else None
    examples = _Examples(folders, recipe, device)
    weights = class_weights(examples.labels, CLASS_COUNT)

    def batch_loss() -> Tensor:
        colour, shape, labels = examples.draw(recipe.batch)
        with mixed_precision(device):
            logits = network(colour, shape).float()
            taught = teacher(colour, shape).float() if teacher else None
        loss = label_loss(logits, labels, weights)
        return loss if taught is None else 0.5 * loss + imitation_loss(logits, taught)

    def learning_rate(name: str) -> float:
        if not name.startswith(("backbone", "embed_shape")):
            return recipe.learning_rate
        # Published features are spoilt more easily than a new decoder is.
        return recipe.learning_rate * (0.4 if name.endswith((".up", ".down")) else 0.1)

    card = asdict(recipe) | {"frames": len(examples.labels), "teacher": recipe.teacher and Path(recipe.teacher).stem}
    optimise(
        network,
        batch_loss,
        steps=recipe.steps,
        learning_rate=learning_rate,
        checkpoint=checkpoint,
        recipe=card,
        seed=recipe.seed,
    )
    with torch.no_grad(), calibrating(network):
        for _ in range(min(CALIBRATION_IMAGES, len(examples.labels))):
            network(*examples.draw(1)[:2])
    network.save(output, recipe.backbone, card)
    checkpoint.unlink(missing_ok=True)
