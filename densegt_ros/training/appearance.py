"""Trains the appearance network."""

import copy
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from densegt_ros.core.classes import load_classes
from densegt_ros.core.frame import Frame
from densegt_ros.geometry.upright import turned_frame
from densegt_ros.io.recordings import open_recording
from densegt_ros.models.backbone import QUARTERS
from densegt_ros.models.cache import digest_of
from densegt_ros.models.model_file import Architecture, ModelFile
from densegt_ros.models.published import Published
from densegt_ros.models.pytorch.layers import resize_like
from densegt_ros.models.pytorch.ranges import calibrating
from densegt_ros.models.pytorch.segmenter import CLASS_COUNT, COARSE_WIDTH, Segmenter
from densegt_ros.rig.up_tracker import upright_turns
from densegt_ros.training.augment import SPLICED_SHARE, splice
from densegt_ros.training.checkpoint import Checkpoint, checkpoint_for, content_digest
from densegt_ros.training.examples import labelled_frames, places_in
from densegt_ros.training.fine_labels import FINE_STEP, FineTask
from densegt_ros.training.loop import has_bfloat16, mixed_precision, optimise, training_device
from densegt_ros.training.losses import class_weights, imitation_loss, label_loss
from densegt_ros.training.views import Examples, FrameViews, StoredView
from densegt_ros.util.errors import DensegtError

CALIBRATION_IMAGES = 32
UNLABELLED_FRAMES = 25
MAX_ZOOM = 1.9
# How much the labels weigh beside a teacher.
LABEL_WEIGHT = 0.5
FINE_WEIGHT = 0.3
# Shares of the learning rate. Published features are spoilt more easily than a new decoder is.
ADAPTER_RATE = 0.4
BACKBONE_RATE = 0.1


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
    start_from: str | None = None
    unlabelled: tuple[str, ...] = ()
    decoder_only: bool = False


class _Frozen:
    """The part of a network that training leaves alone, wholly in 16 bits where that is faster."""

    def __init__(self, network: Segmenter, device: torch.device) -> None:
        self._type = torch.bfloat16 if has_bfloat16(device) else torch.float32
        self._network = copy.deepcopy(network).eval().to(device, self._type)
        self._device = device
        self.name = f"{network.architecture.published().digest()}-{network.architecture.frozen_quarters}"

    @torch.no_grad()
    def __call__(self, colour: Tensor) -> list[Tensor]:
        return [each.bfloat16() for each in self._network.fixed(colour.to(self._device, self._type))]

    def stored(self, view: StoredView) -> list[Tensor]:
        return view.holding(self.name, lambda: self(view["image"][0] / 255))


class _Batches:
    """Each is colour, shape, labels, the teacher's logits, and then the frozen tokens or all that the backbone says."""

    def __init__(
        self, folders: list[Path], recipe: Recipe, network: Segmenter, start: ModelFile | None, cache: Path
    ) -> None:
        self._device = training_device()
        self._frozen = _Frozen(network, training_device())
        self._settled = copy.deepcopy(network).eval() if recipe.decoder_only else None
        self._settled_name = f"patches-{start.digest}-{self._frozen.name}" if start else ""
        self._teacher = None
        self.teacher_name = ""
        if recipe.teacher:
            model = ModelFile.open(recipe.teacher)
            if model.architecture.own_classes:
                raise DensegtError(f"{model.path}: a teacher must have nyu40's classes and no others")
            self._teacher = Segmenter.load(model).to(self._device)
            self._teacher_frozen = _Frozen(self._teacher, self._device)
            self.teacher_name = f"taught-{model.digest}-{self._teacher_frozen.name}"
        self._views: list[StoredView] = []
        frames = _frames(folders, recipe)
        if recipe.cached_views:
            cache.mkdir(parents=True, exist_ok=True)
            for frame, labels in frames:
                views = FrameViews(frame, labels, cache, recipe.seed)
                drawn = [views[number] for number in range(recipe.cached_views)]
                for view in drawn:
                    # The first reading stores the frozen tokens and the teacher's logits.
                    self._read(view)
                self._views += drawn
            self.labels = torch.cat([view["image"][2] for view in self._views])
            self.digest = digest_of([view.name for view in self._views])
        else:
            self._examples = Examples(frames, recipe.seed, self._device)
            self.labels = self._examples.labels
            self.digest = content_digest([self._examples.colours, self._examples.shapes, self.labels])

    def draw(self, count: int) -> list[Tensor]:
        chosen = torch.randint(len(self.labels), (count,))
        if self._views:
            rows = [self._read(self._views[index]) for index in chosen]
            columns = zip(*rows, strict=True)
            colour, shape, *rest = (torch.cat(each).to(self._device) for each in columns)
            return [colour / 255, shape.float(), *rest]
        augmented = self._examples.draw(chosen.to(self._device), MAX_ZOOM)
        colour, shape, labels = splice(augmented, SPLICED_SHARE)
        taught = self._taught(self._teacher_frozen(colour), colour, shape) if self._teacher else _no_logits(shape)
        return [colour, shape, labels, taught, *self._frozen(colour)]

    def _read(self, view: StoredView) -> list[Tensor]:
        colour, shape, labels = view["image"]
        taught = [_no_logits(shape)]
        if self._teacher:
            taught = view.holding(
                self.teacher_name, lambda: [self._taught(self._teacher_frozen.stored(view), colour / 255, shape)]
            )
        if self._settled:
            return [colour, shape, labels, *taught, *view.holding(self._settled_name, lambda: self._by_patch(view))]
        return [colour, shape, labels, *taught, *self._frozen.stored(view)]

    @torch.no_grad()
    def _by_patch(self, view: StoredView) -> list[Tensor]:
        assert self._settled
        tokens = [each.to(self._device).float() for each in self._frozen.stored(view)]
        shape = view["image"][1].to(self._device).float()
        return [self._settled.by_patch(tokens, shape).bfloat16()]

    @torch.no_grad()
    def _taught(self, tokens: list[Tensor], colour: Tensor, shape: Tensor) -> Tensor:
        assert self._teacher
        inputs = [each.to(self._device) for each in (colour, shape.float(), *tokens)]
        logits, _ = _answers(self._teacher, *inputs)
        return logits.half()


def _no_logits(shape: Tensor) -> Tensor:
    """With no channels, to stand in a batch for those of a teacher."""
    return shape[:, :0]


def train_appearance(folders: list[Path], output: Path, recipe: Recipe, cache: Path | None = None) -> None:
    """Cached views go to `cache` and stay there, or else beside `output` until it is written."""
    checkpoint = checkpoint_for(output)
    device = training_device()
    kept = _kept_labels(recipe.without)
    if recipe.unlabelled and not recipe.teacher:
        raise DensegtError("unlabelled recordings teach nothing by themselves; name a --teacher too")
    if recipe.decoder_only and not (recipe.start_from and recipe.cached_views):
        raise DensegtError("--decoder-only needs a model to --start-from, and --cached-views")
    torch.manual_seed(recipe.seed)
    start = ModelFile.open(recipe.start_from) if recipe.start_from else None
    network = Segmenter(_architecture(recipe, start)).to(device)
    if start:
        network.start_from(start)
    own_cache = output.with_name(output.name + ".views")
    batches = _Batches(folders, recipe, network, start, cache or own_cache)
    sampled_labels = batches.labels[:, ::2, ::2].cpu().long() % FINE_STEP
    weights = class_weights([kept[sampled_labels]], CLASS_COUNT).to(device)
    kept = kept.to(device)
    fine_task = FineTask(COARSE_WIDTH).to(device)

    def batch_loss() -> Tensor:
        colour, shape, labels, taught, *tokens = batches.draw(recipe.batch)
        logits, coarse = _answers(network, colour, shape, *tokens, is_by_patch=recipe.decoder_only)
        classes = kept[labels.long() % FINE_STEP]
        # A class that is held out must not be learned under a finer name.
        fine_loss: Tensor = FINE_WEIGHT * fine_task(coarse.float(), labels * (classes > 0))
        # Neighbouring cells teach the same thing, so one in four is enough.
        row, column = torch.randint(2, (2,)).tolist()
        logits, classes, taught = (each[..., row::2, column::2] for each in (logits, classes, taught))
        logits = logits.float().contiguous()
        loss = label_loss(logits, classes, weights) + fine_loss
        if recipe.teacher:
            return LABEL_WEIGHT * loss + imitation_loss(logits, taught.float(), classes)
        return loss

    def learning_rate(name: str) -> float:
        if not name.startswith(("network.backbone", "network.embed_shape")) or recipe.frozen_quarters == QUARTERS:
            return recipe.learning_rate
        if name.endswith((".up", ".down")):
            return recipe.learning_rate * ADAPTER_RATE
        return recipe.learning_rate * BACKBONE_RATE

    # A model is passed on, so its card names files without their folders.
    card = asdict(recipe)
    if recipe.teacher:
        card["teacher"] = Path(recipe.teacher).stem
    if recipe.start_from:
        card["start_from"] = Path(recipe.start_from).stem
    card["unlabelled"] = [Path(each).name for each in recipe.unlabelled]
    card["frames"] = len(batches.labels) // max(recipe.cached_views, 1)
    card["data"] = batches.digest
    weights_used = {
        "backbone_digest": network.architecture.published().digest(),
        "teacher_digest": batches.teacher_name,
        "start_from_digest": start.digest if start else None,
    }
    optimise(
        nn.ModuleDict({"network": network, "fine_task": fine_task}),
        batch_loss,
        steps=recipe.steps,
        learning_rate=learning_rate,
        checkpoint=Checkpoint(checkpoint, card | weights_used),
        seed=recipe.seed,
    )
    with torch.no_grad(), calibrating(network):
        for _ in range(min(CALIBRATION_IMAGES, len(batches.labels))):
            colour, shape = batches.draw(1)[:2]
            with mixed_precision(device):
                network(colour, shape)
    network.save(output, card)
    checkpoint.unlink(missing_ok=True)
    shutil.rmtree(own_cache, ignore_errors=True)


def _architecture(recipe: Recipe, start: ModelFile | None) -> Architecture:
    pin = Published(recipe.backbone, setting="--backbone").pin()
    architecture = Architecture(recipe.backbone, recipe.rank, recipe.frozen_quarters, pin=pin)
    if not (start and recipe.decoder_only):
        return architecture
    theirs = start.architecture
    if (theirs.rank, theirs.frozen_quarters) != (recipe.rank, recipe.frozen_quarters):
        raise DensegtError(
            f"{start.path}: to tune its decoder alone, give --rank {theirs.rank} "
            f"--frozen-quarters {theirs.frozen_quarters}"
        )
    # The head for objects reads the backbone, and so stays right.
    return replace(architecture, outlines=theirs.outlines)


def _answers(
    network: Segmenter, colour: Tensor, shape: Tensor, *tokens: Tensor, is_by_patch: bool = False
) -> tuple[Tensor, Tensor]:
    """The logits, and the decoder's features by patch."""
    usable = list(tokens) if has_bfloat16(shape.device) else [each.float() for each in tokens]
    with mixed_precision(shape.device):
        by_patch = usable[0] if is_by_patch else network.by_patch(usable, shape)
        last_stages, coarse, full = network.decoded(by_patch, resize_like(colour, shape), shape)
        return network.logits(last_stages, coarse, full), coarse


def _frames(folders: list[Path], recipe: Recipe) -> Iterator[tuple[Frame, np.ndarray]]:
    yield from labelled_frames(folders, places_in(load_classes("nyu40")), recipe.part, reads_fine=True)
    for path in recipe.unlabelled:
        for frame in open_recording(Path(path)).sample(UNLABELLED_FRAMES):
            upright = turned_frame(frame, upright_turns(frame))
            yield upright, np.zeros(upright.depth_m.shape, np.uint8)


def _kept_labels(without: tuple[str, ...]) -> Tensor:
    """A lookup that turns the classes held out into unlabelled."""
    names = load_classes("nyu40").names
    unknown = set(without) - set(names)
    if unknown:
        raise DensegtError(f"`{unknown.pop()}` is not a class of nyu40; choose from: {', '.join(names)}")
    kept = [0 if name in without else number for number, name in enumerate(names, 1)]
    return torch.tensor([0, *kept])
