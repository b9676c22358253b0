"""Keyframe evidence on disk, so that the network sees each keyframe once however often a run is started."""

import io
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import zstandard

from densegt_ros.pipeline.evidence.networks import stretched
from densegt_ros.pipeline.evidence.sources import Evidence
from densegt_ros.pipeline.objects.segments import Segments
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.files import write_atomically

# Scores are kept in these steps. Most are then zero, and compress well.
_STEP = np.float32(1 / 1024)
# The format's version is in the name: files of another version are worked out again.
_SUFFIX = ".v2.zst"


class EvidenceStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def observed(self, stem: str, observe: Callable[[], Evidence]) -> Evidence:
        """What is stored, unless that is missing or damaged."""
        with suppress(DensegtError):
            return self[stem]
        evidence = observe()
        content = io.BytesIO()
        assert evidence.native is not None
        height, width = evidence.scores.shape[:2]
        native = stretched(evidence.native, (width, height))
        np.save(content, _in_steps(evidence.scores))
        np.save(content, _in_steps(native))
        if evidence.segments:
            np.save(content, evidence.segments.numbers)
            np.save(content, evidence.segments.votes)
        self._folder.mkdir(exist_ok=True)
        compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        write_atomically(self._file(stem), compressor.compress(content.getvalue()))
        return self[stem]

    def __getitem__(self, stem: str) -> Evidence:
        try:
            content = io.BytesIO(_decompressed(self._file(stem).read_bytes()))
            scores = np.load(content) * _STEP
            native = np.load(content) * _STEP
            has_segments = content.tell() < len(content.getbuffer())
            segments = Segments(np.load(content), np.load(content)) if has_segments else None
            return Evidence(scores, None, native, segments)
        except (FileNotFoundError, zstandard.ZstdError, ValueError, EOFError) as error:
            raise DensegtError(f"{self._file(stem)}: is missing or damaged; run the same command again") from error

    def _file(self, stem: str) -> Path:
        return self._folder / f"{stem}{_SUFFIX}"


def _in_steps(scores: np.ndarray) -> np.ndarray:
    """To the nearest."""
    return (scores / _STEP + 0.5).astype(np.uint16)


def _decompressed(content: bytes) -> bytes:
    """As a stream, because a damaged header can claim any size."""
    stream = zstandard.ZstdDecompressor().decompressobj()
    plain = stream.decompress(content)
    if not stream.eof:
        raise EOFError
    return plain
