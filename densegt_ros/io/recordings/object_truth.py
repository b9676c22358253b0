"""True objects on disk: instance images, or label images so fine that a patch of one id is an object."""

from pathlib import Path

import numpy as np

from densegt_ros.geometry.regions import patches
from densegt_ros.io.images import decode, read_bytes
from densegt_ros.io.recordings.listing import by_stem, child, files_in, stem_key
from densegt_ros.util.errors import DensegtError


class ObjectFolder:
    """Ids are 0 where nothing is known. With `are_patches` they are classes, and last for no more than a frame."""

    def __init__(self, path: Path, are_patches: bool = False) -> None:
        self.are_patches = are_patches
        self._files = by_stem(files_in(path, (".png",))) if path.is_dir() else {}
        if not self._files:
            raise DensegtError(f"{path}: is not a folder of id images, <stem>.png")

    @classmethod
    def within(cls, recording: Path) -> "ObjectFolder | None":
        folder = child(recording, "instances")
        return cls(folder) if folder else None

    def __contains__(self, stem: str) -> bool:
        return stem_key(stem) in self._files

    def __getitem__(self, stem: str) -> np.ndarray:
        """(height, width) int32."""
        file = self._files[stem_key(stem)]
        ids = decode(read_bytes(file), file)
        if ids.ndim != 2 or ids.dtype.kind != "u":
            raise DensegtError(f"{file}: is not one channel of 8-bit or 16-bit ids")
        ids = ids.astype(np.int32)
        return patches(ids) if self.are_patches else ids
