"""PyTorch datasets over exports. They need the full install, or PyTorch from elsewhere."""

import json
from pathlib import Path

import torch
from torch import Tensor
from torch.utils.data import Dataset

from densegt_ros.io.images import read_colour, read_depth_units, read_labels, to_metres
from densegt_ros.runs.exports.layout import FORMAT, FORMAT_VERSION
from densegt_ros.util.textfiles import read_json, read_text

KINDS = ("floor", "ceiling", "wall")
MAX_PLANES = 32
PLANE_IDS = 256
MASKED = -1
MILLIMETRES_PER_METRE = 1000


class LayoutDataset(Dataset[dict[str, Tensor]]):
    """Reads `densegt export --format layout`. Samples of one image size stack with the default collate function.

    image: (3, h, w) from 0 to 1. intrinsics: (3, 3). depth_m: (h, w), 0 where masked.
    planes: (h, w), each pixel's row of `equations` and `kinds`; -1 where masked.
    equations: (32, 4), normal and offset in the camera's axes. kinds: (32,), places in `KINDS`; -1 in unused rows.
    """

    def __init__(self, folder: str | Path, split: str | None = None) -> None:
        self._folder = Path(folder)
        index = read_json(self._folder / "index.json", FORMAT, FORMAT_VERSION)
        self.names: list[str] = index["names"]
        if split:
            # An export of release 0.1.0 has no splits.
            splits = index.get("splits", {"train": index["names"]})
            self.names = splits.get(split, [])

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        folder = self._folder
        name = self.names[index]
        annotation = json.loads(read_text(folder / "annotations" / f"{name}.json"))
        rows = torch.full((PLANE_IDS,), MASKED)
        equations = torch.zeros(MAX_PLANES, 4)
        kinds = torch.full((MAX_PLANES,), MASKED)
        for row, plane in enumerate(annotation["planes"][:MAX_PLANES]):
            rows[plane["id"]] = row
            equations[row] = torch.tensor(plane["equation"])
            kinds[row] = KINDS.index(plane["kind"])
        plane_ids = read_labels(folder / "planes" / f"{name}.png")
        planes = rows[torch.from_numpy(plane_ids).long()]
        rgb = read_colour(folder / "images" / f"{name}.jpg")
        depth_mm = read_depth_units(folder / "depth" / f"{name}.png")
        depth_m = torch.from_numpy(to_metres(depth_mm, MILLIMETRES_PER_METRE))
        return {
            "image": torch.from_numpy(rgb).permute(2, 0, 1) / 255,
            "intrinsics": torch.tensor(annotation["intrinsics"]),
            "depth_m": depth_m.masked_fill(planes == MASKED, 0),
            "planes": planes,
            "equations": equations,
            "kinds": kinds,
        }
