"""Keyframe evidence on disk, so that the network sees each keyframe once however often a run is started."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
import zstandard

from densegt_ros.evidence.networks import stretched
from densegt_ros.evidence.observer import Evidence
from densegt_ros.files import write_atomically

# Scores are kept in these steps. Most are then zero, and compress well.
_STEP = np.float32(1 / 1024)
# The format's version is in the name: files of another version are worked out again.
_SUFFIX = ".v1.zst"


class EvidenceStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def observed(self, stem: str, observe: Callable[[], Evidence]) -> Evidence:
        if not self._file(stem).exists():
            evidence, content = observe(), io.BytesIO()
            assert evidence.native is not None
            for scores in (evidence.scores, stretched(evidence.native, evidence.scores.shape[1::-1])):
                np.save(content, (scores / _STEP + 0.5).astype(np.uint16))
            self._folder.mkdir(exist_ok=True)
            write_atomically(self._file(stem), zstandard.compress(content.getvalue(), 1))
        return self[stem]

    def __getitem__(self, stem: str) -> Evidence:
        content = io.BytesIO(zstandard.decompress(self._file(stem).read_bytes()))
        return Evidence(np.load(content) * _STEP, None, np.load(content) * _STEP)

    def _file(self, stem: str) -> Path:
        return self._folder / f"{stem}{_SUFFIX}"
