"""Trains the appearance network."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from densegt_ros.classes import load_classes
from densegt_ros.errors import DensegtError
from densegt_ros.geometry.sampling import nearest_resize
from densegt_ros.geometry.view import CELLS_PER_PATCH, View, shrink
from densegt_ros.networks.inputs import PATCH_PX, shape_input
from densegt_ros.networks.int8 import calibrating
from densegt_ros.networks.segmenter import CLASS_COUNT, Segmenter, resize_like
from densegt_ros.networks.weights import Architecture, ModelFile
from densegt_ros.progress import track
from densegt_ros.training.augment import RandomCrop, relight, splice, uniform
from densegt_ros.training.examples import labelled_frames
from densegt_ros.training.loop import checkpoint_for, mixed_precision, optimise, training_device
from densegt_ros.training.losses import class_weights, imitation_loss, label_loss
from densegt_ros.training.rough_depth import roughen

STORED_WH, GRID_WH = (640, 480), (160, 120)
DEPTH_VERSIONS = 6
CALIBRATION_IMAGES = 48


@dataclass(frozen=True)
class Recipe:
    backbone: str = "facebook/dinov2-small"
    rank: int = 32
    frozen_quarters: int = 0
    cached_views: int = 0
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
        # With few views of each frame, they must stay close to what the camera really gives.
        self._max_zoom = 1.4 if recipe.cached_views else 1.9
        colours, shapes, targets = [], [], []
        for frame, labels in labelled_frames(folders, classes, recipe.part):
            # Two of the versions are the depth as given.
            rough = [roughen(frame.depth_m, labels, random) for _ in range(DEPTH_VERSIONS - 2)]
            views = [View.of(replace(frame, depth_m=depth), GRID_WH) for depth in (frame.depth_m, *rough)]
            versions = [shape_input(view.depth_m, view.camera.rays).astype(np.float16) for view in views]
            shapes.append(np.stack([versions[0], *versions]))
            colours.append(shrink(frame.picture, STORED_WH))
            labels[np.isin(labels, left_out)] = 0
            targets.append(nearest_resize(labels, STORED_WH))
        self.colours = torch.from_numpy(np.stack(colours)).to(device).movedim(-1, -3)
        self.shapes = torch.from_numpy(np.stack(shapes)).to(device).movedim(-1, -3)
        self.labels = torch.from_numpy(np.stack(targets)).to(device)

    def __len__(self) -> int:
        return len(self.labels)

    def draw(self, chosen: Tensor) -> list[Tensor]:
        """Augmented colour, shape and labels."""
        device, count, (columns, rows) = self.labels.device, len(chosen), GRID_WH
        colour = self.colours[chosen]
        crop = RandomCrop(colour, self._max_zoom)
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
    network = Segmenter(Architecture(recipe.backbone, recipe.rank, recipe.frozen_quarters)).to(device)
    teacher = Segmenter.load(ModelFile.open(recipe.teacher)).to(device) if recipe.teacher else None
    examples = _Examples(folders, recipe, device)
    weights = class_weights(examples.labels, CLASS_COUNT)

    @torch.no_grad()
    def prepare(chosen: Tensor) -> list[Tensor]:
        """All that training leaves alone: labels, shape, small colour, the teacher's logits, and frozen tokens."""
        colour, shape, labels = examples.draw(chosen)
        with mixed_precision(device):
            taught = teacher(colour, shape) if teacher else shape[:, :0]
            tokens = [each.to(torch.float16) for each in network.fixed(colour)]
        return [labels.byte(), shape.half(), resize_like(colour, shape).half(), taught.half(), *tokens]

    cached = _cache(prepare, len(examples), recipe.cached_views, device) if recipe.cached_views else None

    def batch_loss() -> Tensor:
        chosen = torch.randint(len(cached[0] if cached else examples), (recipe.batch,), device=device)
        labels, *batch = [each[chosen] for each in cached] if cached else prepare(chosen)
        shape, small_colour, taught, *tokens = (each.float() for each in batch)
        with mixed_precision(device):
            logits = network.finish(tokens, small_colour, shape)
        # Neighbouring cells teach the same thing, so one in four is enough.
        row, column = torch.randint(2, (2,)).tolist()
        logits, labels, taught = (each[..., row::2, column::2] for each in (logits, labels, taught))
        loss = label_loss(logits.float(), labels.long(), weights)
        return 0.5 * loss + imitation_loss(logits.float(), taught) if teacher else loss

    def learning_rate(name: str) -> float:
        if not name.startswith(("backbone", "embed_shape")) or recipe.frozen_quarters == 4:
            return recipe.learning_rate
        # Published features are spoilt more easily than a new decoder is.
        return recipe.learning_rate * (0.4 if name.endswith((".up", ".down")) else 0.1)

    card = asdict(recipe) | {"frames": len(examples), "teacher": recipe.teacher and Path(recipe.teacher).stem}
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
        for chosen in torch.randperm(len(examples), device=device)[:CALIBRATION_IMAGES]:
            network(*examples.draw(chosen[None])[:2])
    network.save(output, card)
    checkpoint.unlink(missing_ok=True)


def _cache(prepare: Callable[[Tensor], list[Tensor]], frames: int, views: int, device: torch.device) -> list[Tensor]:
    """A few augmented views of each frame, prepared once: what makes training on a CPU practical."""
    order = torch.cat([torch.randperm(frames, device=device) for _ in range(views)])
    cached: list[Tensor] = []
    for start in track(range(0, len(order), 2), "Caching features"):
        batch = prepare(order[start : start + 2])
        cached = cached or [each.new_empty(len(order), *each.shape[1:]) for each in batch]
        for store, each in zip(cached, batch, strict=True):
            store[start : start + 2] = each
    return cached
