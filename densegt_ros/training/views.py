"""Augmented views of training frames: drawn afresh on a GPU, or kept on disk with all that training leaves alone."""

import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from itertools import starmap
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from densegt_ros.core.camera import MIN_SIDE_PX
from densegt_ros.core.frame import Frame
from densegt_ros.geometry.view import CELLS_PER_PATCH, View, shrink
from densegt_ros.models.cache import digest_of
from densegt_ros.models.inputs import PATCH_PX, shape_input
from densegt_ros.training.augment import RandomCrop, relight, uniform
from densegt_ros.training.fine_labels import FINE_STEP
from densegt_ros.training.rough_depth import roughen
from densegt_ros.util.files import write_atomically
from densegt_ros.util.sampling import nearest_resize

STORED_WH = (640, 480)
GRID_WH = (160, 120)
# Of each frame's depth: two as it is given, and the rest roughened.
DEPTH_VERSIONS = 6
ROUGH_VERSIONS = DEPTH_VERSIONS - 2
MAX_LOG_DEPTH_ERROR = 0.1
NO_DEPTH_SHARE = 0.07
# With few views of each frame, they must stay close to what the camera really gives.
STORED_MAX_ZOOM = 1.5


class Examples:
    """Labelled frames, held on the device at 2.4 MB each."""

    def __init__(self, frames: Iterable[tuple[Frame, np.ndarray]], seed: int, device: torch.device) -> None:
        random = np.random.default_rng(seed)
        colours = []
        shapes = []
        targets = []
        for frame, labels in starmap(_cropped, frames):
            rough = [roughen(frame.depth_m, labels % FINE_STEP, random) for _ in range(ROUGH_VERSIONS)]
            views = [View.of(replace(frame, depth_m=depth), GRID_WH) for depth in (frame.depth_m, *rough)]
            versions = [shape_input(view.depth_m, view.camera.rays).astype(np.float16) for view in views]
            shapes.append(np.stack([versions[0], *versions]))
            colours.append(shrink(frame.picture, STORED_WH))
            targets.append(nearest_resize(labels, STORED_WH))
        self.colours = torch.from_numpy(np.stack(colours)).to(device).movedim(-1, -3)
        self.shapes = torch.from_numpy(np.stack(shapes)).to(device).movedim(-1, -3)
        self.labels = torch.from_numpy(np.stack(targets)).to(device)

    def __len__(self) -> int:
        return len(self.labels)

    def draw(self, chosen: Tensor, max_zoom: float) -> list[Tensor]:
        """Augmented colour, shape and labels."""
        device = self.labels.device
        count = len(chosen)
        columns, rows = GRID_WH
        colour = self.colours[chosen]
        crop = RandomCrop(colour, max_zoom)
        colour = crop.image(colour, (rows // CELLS_PER_PATCH * PATCH_PX, columns // CELLS_PER_PATCH * PATCH_PX))
        versions = torch.randint(DEPTH_VERSIONS, (count,), device=device)
        shape = self.shapes[chosen, versions]
        shape = crop.image(shape, (rows, columns), "nearest")
        shape[:, :2] = crop.directions(shape[:, :2])
        log_error = uniform(-MAX_LOG_DEPTH_ERROR, MAX_LOG_DEPTH_ERROR, shape)
        # A zoom may be a longer lens or a nearer camera.
        log_nearer = uniform(0, 1, shape) * crop.zoom.log()
        log_depth = shape[:, 3:4]
        is_known = shape[:, 4:]
        log_depth += is_known * (log_error - log_nearer)
        loses_depth = uniform(0, 1, shape) <= NO_DEPTH_SHARE
        shape.masked_fill_(loses_depth, 0)
        return [relight(colour / 255), shape, crop.labels(self.labels[chosen], (rows, columns))]


def _cropped(frame: Frame, labels: np.ndarray) -> tuple[Frame, np.ndarray]:
    """The middle of a frame, in the stored shape. Stretched to it, things would look unlike they do in use."""
    camera = frame.camera
    scale = min(camera.width / STORED_WH[0], camera.height / STORED_WH[1])
    width, height = (max(round(side * scale), MIN_SIDE_PX) for side in STORED_WH)
    if (width, height) == camera.size_wh:
        return frame, labels
    left = (camera.width - width) // 2
    top = (camera.height - height) // 2
    window = np.s_[top : top + height, left : left + width]
    depth_m = nearest_resize(frame.depth_m, camera.size_wh)[window]
    labels = nearest_resize(labels, camera.size_wh)[window]
    narrower = replace(camera, cx=camera.cx - left, cy=camera.cy - top, width=width, height=height)
    return Frame(frame.stem, frame.picture[window], depth_m, narrower), labels


class StoredView:
    """One view's files. Their names follow their content, so trainings that share a folder share the work."""

    def __init__(self, prefix: Path) -> None:
        self._prefix = prefix
        self.name = prefix.name

    def holding(self, name: str, make: Callable[[], list[Tensor]]) -> list[Tensor]:
        with suppress(FileNotFoundError, SafetensorError):
            return self[name]
        tensors = {str(place): each.cpu().contiguous() for place, each in enumerate(make())}
        write_atomically(self._file(name), save(tensors))
        return self[name]

    def __getitem__(self, name: str) -> list[Tensor]:
        return [tensor for _, tensor in sorted(load_file(self._file(name)).items())]

    def _file(self, name: str) -> Path:
        return self._prefix.with_name(f"{self._prefix.name}.{name}.safetensors")


class FrameViews:
    """The stored views of one frame. Each holds `image`: colour in bytes, shape and labels, as batches of one."""

    def __init__(self, frame: Frame, labels: np.ndarray, folder: Path, seed: int) -> None:
        self._frame = frame
        self._labels = labels
        self._folder = folder
        content = sha256(frame.picture.tobytes() + frame.depth_m.tobytes() + labels.tobytes()).hexdigest()[:16]
        self._key = f"{content}-{seed}"

    def __getitem__(self, number: int) -> StoredView:
        view = StoredView(self._folder / f"{self._key}-{digest_of(self._frame.camera)}-{number}")
        view.holding("image", lambda: self._draw(number))
        return view

    @cached_property
    def _examples(self) -> Examples:
        return Examples([(self._frame, self._labels)], zlib.crc32(self._key.encode()), torch.device("cpu"))

    def _draw(self, number: int) -> list[Tensor]:
        torch.manual_seed(zlib.crc32(f"{self._key}-{number}".encode()))
        colour, shape, labels = self._examples.draw(torch.tensor([0]), STORED_MAX_ZOOM)
        return [(colour * 255).round().byte(), shape.half(), labels.short()]
