"""Adds a user's classes to a trained network, by one linear layer on features that are worked out once."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from densegt_ros.core.frame import Frame
from densegt_ros.geometry.upright import turned_frame, turned_image
from densegt_ros.geometry.view import View
from densegt_ros.models.inputs import colour_input, shape_input
from densegt_ros.models.model_file import ModelFile
from densegt_ros.models.pytorch.layers import resize_like
from densegt_ros.models.pytorch.segmenter import Segmenter
from densegt_ros.rig.up_tracker import upright_turns
from densegt_ros.training.loop import mixed_precision, training_device
from densegt_ros.util.progress import track
from densegt_ros.util.sampling import nearest_resize

# Cells taken from a view: of each marked class, and of the rest.
MARKED_CELLS = 250
OTHER_CELLS = 450
# How much a new class weighs against everything else, and how hard its weights are held to zero.
PRIOR = 0.04
STIFFNESS = 2e-3
# An unmarked cell that scores above this may be another object of the class, and is left out of the next round.
SUSPECT = 0.3
ROUNDS_WITH_UNMARKED = 2
# A feature that hardly varies is not scaled up beyond this.
MIN_SPREAD = 0.05


@dataclass(frozen=True, eq=False)
class Example:
    """`marks` is (h, w): a new class's place from 1, or 0. With None, the frame may show them unmarked."""

    frame: Frame
    marks: np.ndarray | None


def fit_own_classes(
    model: ModelFile, names: list[str], examples: list[Example], output: Path, backbone: str | None
) -> None:
    torch.manual_seed(0)
    features, places, is_sure = cached_features(Segmenter.load(model, backbone), examples)
    weight, bias = fitted(features, places, is_sure, len(names))
    network = Segmenter(replace(model.architecture, own_classes=names), backbone)
    network.start_from(model)
    coarse, fine = weight[..., None, None].split([network.own_coarse.in_channels, network.own_fine.in_channels], 1)
    network.own_coarse.load_state_dict({"weight": coarse, "bias": bias})
    network.own_fine.load_state_dict({"weight": fine})
    marked = sum(each.marks is not None for each in examples)
    network.save(
        output, {"start_from": model.path.stem, "marked_frames": marked, "other_frames": len(examples) - marked}
    )


@torch.no_grad()
def cached_features(network: Segmenter, examples: list[Example]) -> tuple[Tensor, Tensor, Tensor]:
    """For a sample of cells: features, marks, and whether their frame was marked at all."""
    device = training_device()
    rows = []
    network.to(device)
    for example in track(examples, "Caching features"):
        turns = upright_turns(example.frame)
        view = View.of(turned_frame(example.frame, turns))
        is_marked = example.marks is not None
        marks = np.zeros(view.depth_m.shape, np.uint8) if example.marks is None else turned_image(example.marks, turns)
        places = torch.from_numpy(nearest_resize(marks, view.camera.size_wh)).long()
        colour = torch.from_numpy(colour_input(view)).movedim(-1, 0)[None].to(device) / 255
        shape = torch.from_numpy(shape_input(view.depth_m, view.camera.rays)).movedim(-1, 0)[None].to(device)
        looks = [(colour, shape, places)]
        if is_marked:
            looks.append(_mirrored(colour, shape, places))
        for look in looks:
            features, sampled = _sampled(network, *look)
            rows.append((features, sampled, torch.full((len(sampled),), is_marked)))
    features, places, is_sure = map(torch.cat, zip(*rows, strict=True))
    return features, places, is_sure


def _mirrored(colour: Tensor, shape: Tensor, places: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    shape = shape.flip(-1)
    # The normals' x.
    shape[:, 0] *= -1
    return colour.flip(-1), shape, places.flip(-1)


def _sampled(network: Segmenter, colour: Tensor, shape: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """The features and marks of some cells of each class."""
    with mixed_precision(colour.device):
        layers = network.features(network.fixed(colour), resize_like(colour, shape), shape)
    by_class = [_some(places == place, MARKED_CELLS if place else OTHER_CELLS) for place in places.unique()]
    cells = torch.cat(by_class)
    features = torch.cat([_at(each.float().cpu(), cells, places) for each in layers], 1)
    return features, places[cells[:, 0], cells[:, 1]]


def _some(where: Tensor, count: int) -> Tensor:
    cells = where.nonzero()
    return cells[torch.randperm(len(cells))[:count]]


def _at(features: Tensor, cells: Tensor, grid: Tensor) -> Tensor:
    """(cells, channels), interpolated as the network's own enlarging does it."""
    shares = (cells + 0.5) / torch.tensor(grid.shape)
    # PyTorch wants x before y, from -1 to 1.
    where = (shares * 2 - 1).flip(1)
    sampled = functional.grid_sample(features, where[None, None], padding_mode="border", align_corners=False)
    return sampled[0, :, 0].T


def fitted(features: Tensor, places: Tensor, is_sure: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Logistic regression against "none of them", whose logit is 0. Returns weights (count, features) and biases."""
    mean = features.mean(0)
    spread = features.std(0).clamp(min=MIN_SPREAD)
    features = (features - mean) / spread
    weight = torch.zeros(count, features.shape[1], requires_grad=True)
    bias = torch.zeros(count, requires_grad=True)
    priors = torch.full((count + 1,), PRIOR)
    priors[0] = 1
    shares = priors / torch.bincount(places, minlength=count + 1).clamp(min=1)

    def logits() -> Tensor:
        return functional.pad(functional.linear(features, weight, bias), (1, 0))

    def fit(trusted: Tensor) -> None:
        optimiser = torch.optim.LBFGS([weight, bias], max_iter=40, history_size=10, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            optimiser.zero_grad()
            entropies = functional.cross_entropy(logits(), places, reduction="none")
            weighted = torch.where(trusted, entropies * shares[places], 0)
            total = weighted.sum() + STIFFNESS * weight.square().sum()
            total.backward()
            return total

        optimiser.step(loss)

    fit(is_sure)
    for _ in range(ROUNDS_WITH_UNMARKED):
        is_none_of_them = logits().softmax(1)[:, 0] > 1 - SUSPECT
        fit(is_sure | is_none_of_them)
    # For the features as the network gives them.
    raw_weight = weight / spread
    raw_bias = bias - raw_weight @ mean
    return raw_weight.detach(), raw_bias.detach()
