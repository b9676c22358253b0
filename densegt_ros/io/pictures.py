"""Turning results into pictures and image files."""

import struct

import cv2
import numpy as np
from isal import isal_zlib

from densegt_ros.core.classes import ClassSet
from densegt_ros.io.depth_png import PNG_SIGNATURE

_TINT_SHARE = 0.5
_BYTE_BITS = 8
_UP_FILTER = 2


def colourise(labels: np.ndarray, classes: ClassSet) -> np.ndarray:
    return cv2.LUT(cv2.cvtColor(labels, cv2.COLOR_GRAY2RGB), classes.palette[None])


def outlines(regions: np.ndarray) -> np.ndarray:
    """(h, w) bool: where a pixel differs from the one to its left or above."""
    edges = np.zeros(regions.shape, bool)
    edges[1:] = regions[1:] != regions[:-1]
    edges[:, 1:] |= regions[:, 1:] != regions[:, :-1]
    return edges


def overlay(rgb: np.ndarray, labels: np.ndarray, classes: ClassSet) -> np.ndarray:
    """The image tinted by class, with white label edges."""
    tinted = cv2.addWeighted(rgb, 1 - _TINT_SHARE, colourise(labels, classes), _TINT_SHARE, 0)
    white_edges = outlines(labels).view(np.uint8) * np.uint8(255)
    return cv2.bitwise_or(tinted, cv2.cvtColor(white_edges, cv2.COLOR_GRAY2RGB))


def heat(confidence: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.applyColorMap(confidence, cv2.COLORMAP_VIRIDIS), cv2.COLOR_BGR2RGB)


def _encode(suffix: str, image: np.ndarray, *options: int) -> bytes:
    if image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    _, content = cv2.imencode(suffix, image, options)
    return content.tobytes()


def png(image: np.ndarray) -> bytes:
    """RGB, or one channel of 8 or 16 bits."""
    if image.ndim == 3:
        return _encode(".png", image)
    # Every frame has three of these, and ISA-L deflates them five times as fast as OpenCV's zlib.
    height, width = image.shape
    in_bytes = np.ascontiguousarray(image, image.dtype.newbyteorder(">")).view(np.uint8)
    rows = np.full((height, 1 + in_bytes.shape[1]), _UP_FILTER, np.uint8)
    rows[0, 1:] = in_bytes[0]
    np.subtract(in_bytes[1:], in_bytes[:-1], out=rows[1:, 1:])
    header = struct.pack(">IIB4x", width, height, _BYTE_BITS * image.itemsize)
    deflated = isal_zlib.compress(rows.data, 1)
    return PNG_SIGNATURE + _png_chunk(b"IHDR", header) + _png_chunk(b"IDAT", deflated) + _png_chunk(b"IEND", b"")


def _png_chunk(kind: bytes, data: bytes) -> bytes:
    length = struct.pack(">I", len(data))
    checksum = struct.pack(">I", isal_zlib.crc32(kind + data))
    return length + kind + data + checksum


def jpeg(rgb: np.ndarray, quality: int = 95) -> bytes:
    return _encode(".jpg", rgb, cv2.IMWRITE_JPEG_QUALITY, quality)
