"""16-bit grey PNGs, which is how depth is stored. OpenCV takes longer over one than the CRF does over its frame."""

import struct

import numpy as np
from isal import isal_zlib

from densegt_ros.util.jit import kernel

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_HEADER = struct.Struct(">8x4x4sIIBB2xB")
_CHUNK_START = struct.Struct(">I4s")
_CHECKSUM = struct.Struct(">I")
_BYTES_A_PIXEL = 2
_NONE, _SUB, _UP, _AVERAGE, _PAETH = range(5)


def is_depth_png(content: bytes) -> bool:
    if not content.startswith(PNG_SIGNATURE) or len(content) < _HEADER.size:
        return False
    kind, _, _, bits, colour_type, interlacing = _HEADER.unpack_from(content)
    return bool(kind == b"IHDR" and bits == 16 and colour_type == 0 and interlacing == 0)


def decode_depth_png(content: bytes) -> np.ndarray | None:
    """None if it is damaged."""
    _, width, height, *_ = _HEADER.unpack_from(content)
    size = height * (1 + _BYTES_A_PIXEL * width)
    try:
        # With a limit, as a few bytes can inflate to any size.
        filtered = isal_zlib.decompressobj().decompress(_image_data(content), size)
    except (isal_zlib.error, struct.error, ValueError):  # type: ignore[misc]
        return None
    if len(filtered) != size or not size:
        return None
    rows = np.frombuffer(filtered, np.uint8).reshape(height, -1)
    return _unfiltered(rows) if rows[:, 0].max() <= _PAETH else None


def _image_data(content: bytes) -> bytes:
    pieces: list[bytes] = []
    start = len(PNG_SIGNATURE)
    while True:
        length, kind = _CHUNK_START.unpack_from(content, start)
        if kind == b"IEND":
            return b"".join(pieces)
        first = start + _CHUNK_START.size
        end = first + length
        if kind == b"IDAT":
            pieces.append(content[first:end])
            if (isal_zlib.crc32(pieces[-1], isal_zlib.crc32(kind)),) != _CHECKSUM.unpack_from(content, end):
                raise ValueError
        start = end + _CHECKSUM.size


@kernel
def _unfiltered(rows: np.ndarray) -> np.ndarray:
    """Each row starts with its filter, which predicts a byte from the same byte of the pixels before and above."""
    height = len(rows)
    width = rows.shape[1] // _BYTES_A_PIXEL
    # The first row is the zeros above the image.
    pixels = np.zeros((1 + height, width), np.uint16)
    for row in range(height):
        kind = rows[row, 0]
        left = np.int64(0)
        corner = np.int64(0)
        for column in range(width):
            above = np.int64(pixels[row, column])
            high = rows[row, 2 * column + 1] + _predicted(kind, left >> 8, above >> 8, corner >> 8)
            low = rows[row, 2 * column + 2] + _predicted(kind, left & 255, above & 255, corner & 255)
            left = (high & 255) << 8 | low & 255
            corner = above
            pixels[row + 1, column] = left
    return pixels[1:]


@kernel
def _predicted(kind: int, left: np.int64, above: np.int64, corner: np.int64) -> np.int64:
    if kind == _PAETH:
        from_left = abs(above - corner)
        from_above = abs(left - corner)
        from_corner = abs(left + above - 2 * corner)
        other = above if from_above <= from_corner else corner
        return left if from_left <= min(from_above, from_corner) else other
    if kind == _AVERAGE:
        return (left + above) >> 1
    if kind == _UP:
        return above
    return left if kind == _SUB else np.int64(0)
