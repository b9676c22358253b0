"""Decoding colour, depth and label images."""

import io
import struct
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, TiffImagePlugin

from densegt_ros.core.camera import MAX_SIDE_PX
from densegt_ros.io.depth_png import decode_depth_png, is_depth_png
from densegt_ros.util.errors import CorruptFrameError, DensegtError
from densegt_ros.util.jit import kernel

_NO_READING = 65535
_FARTHEST_IN_16_BITS_M = 65.5
_JPEG_START_OF_SCAN = b"\xff\xda"
_JPEG_END = b"\xff\xd9"
_TIFF_HEADER_BYTES = 8
_TIFF_STARTS = (b"II*\0", b"MM\0*")
_NOT_AN_IMAGE = "not a whole PNG, JPEG, BMP or TIFF image"


def decode(data: bytes | np.ndarray, source: object, flags: int = cv2.IMREAD_UNCHANGED) -> np.ndarray:
    content = bytes(data)
    is_jpeg = False
    if content.startswith(_TIFF_STARTS):
        check_size(_tiff_size(content, source), source)
    else:
        is_jpeg = _opened(content, source).format == "JPEG"
    image = _pixels(content, flags)
    # OpenCV 4 fills a cut-off JPEG with grey, so its last scan must be seen to end.
    is_cut_off = is_jpeg and content.rfind(_JPEG_END) < content.rfind(_JPEG_START_OF_SCAN)
    if image is None or is_cut_off:
        raise CorruptFrameError(f"{source}: {_NOT_AN_IMAGE}")
    return image


def _pixels(content: bytes, flags: int) -> np.ndarray | None:
    if flags == cv2.IMREAD_UNCHANGED and is_depth_png(content):
        return decode_depth_png(content)
    try:
        return cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    except cv2.error:
        return None


def _opened(content: bytes, source: object) -> Image.Image:
    """Only the header is read, so that a few bytes cannot claim gigabytes."""
    try:
        image = Image.open(io.BytesIO(content))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise CorruptFrameError(f"{source}: {_NOT_AN_IMAGE}") from error
    check_size(image.size, source)
    return image


def _tiff_size(content: bytes, source: object) -> tuple[int, int]:
    """From the tags alone, as Pillow refuses to open some kinds that hold depth, such as 64-bit floats."""
    stream = io.BytesIO(content)
    try:
        tags = TiffImagePlugin.ImageFileDirectory_v2(stream.read(_TIFF_HEADER_BYTES))
        stream.seek(tags.next)
        tags.load(stream)
        return int(tags[TiffImagePlugin.IMAGEWIDTH]), int(tags[TiffImagePlugin.IMAGELENGTH])
    except (KeyError, ValueError, TypeError, struct.error) as error:
        raise CorruptFrameError(f"{source}: {_NOT_AN_IMAGE}") from error


def check_size(size_wh: tuple[int, int], source: object) -> None:
    width, height = size_wh
    if max(width, height) > MAX_SIDE_PX:
        raise CorruptFrameError(f"{source}: is {width}x{height}, and the limit is {MAX_SIDE_PX} a side")


def decode_colour(data: bytes | np.ndarray, source: object) -> np.ndarray:
    # Depth is registered to the pixels as stored, so an EXIF rotation must not apply.
    bgr = decode(data, source, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise CorruptFrameError(f"{path}: cannot be read ({error.strerror})") from error


def read_colour(path: Path) -> np.ndarray:
    return decode_colour(read_bytes(path), path)


def read_depth_units(path: Path) -> np.ndarray:
    return as_depth(decode(read_bytes(path), path), path)


def as_depth(pixels: np.ndarray, source: object) -> np.ndarray:
    """One channel of distances. Renderers repeat it as red, green and blue."""
    if pixels.ndim == 3:
        repeats_first = pixels[..., :3] == pixels[..., :1]
        is_known = ~np.isnan(pixels[..., 0])
        if repeats_first[is_known].all():
            pixels = pixels[..., 0]
    if pixels.itemsize == 1 or pixels.ndim != 2:
        kind = f"{8 * pixels.itemsize}-bit"
        if pixels.ndim == 3:
            kind += " colour"
        raise CorruptFrameError(
            f"{source}: depth is {kind}, which is a picture of depth and holds no distances; "
            "export it again as one-channel 16-bit PNG"
        )
    return np.ascontiguousarray(pixels)


def to_metres(depth: np.ndarray, units_per_metre: float) -> np.ndarray:
    """float32 metres, with each way of writing "no reading" (65535, NaN, infinity, negative) turned into 0."""
    if depth.dtype == np.uint16:
        depth = cv2.threshold(depth, _NO_READING - 1, 0, cv2.THRESH_TOZERO_INV)[1]
    else:
        is_reading = (depth > 0) & (depth < np.inf) & (depth != np.float32(_NO_READING))
        depth = np.where(is_reading, depth, 0)
    metres: np.ndarray = np.divide(depth, np.float32(units_per_metre), dtype=np.float32)
    return metres


def millimetres(depth_m: np.ndarray) -> np.ndarray:
    return _millimetres(depth_m.ravel()).reshape(depth_m.shape)


@kernel
def _millimetres(depth_m: np.ndarray) -> np.ndarray:
    depth_mm = np.empty(len(depth_m), np.uint16)
    for pixel in range(len(depth_m)):
        metres = depth_m[pixel]
        depth_mm[pixel] = np.int32(metres * 1000 + 0.5) if 0 < metres < _FARTHEST_IN_16_BITS_M else 0
    return depth_mm


def read_labels(path: Path) -> np.ndarray:
    """Class ids. A palette PNG gives its indices, which OpenCV would turn into colours."""
    try:
        image = _opened(read_bytes(path), path)
        labels = np.asarray(image)
    except (OSError, ValueError, SyntaxError) as error:
        raise CorruptFrameError(f"{path}: not a whole PNG image") from error
    if image.format != "PNG":
        raise CorruptFrameError(f"{path}: is {image.format} inside, which may have changed its ids; save it as PNG")
    has_colour_channels = labels.ndim == 3 and labels.shape[2] >= 3
    if has_colour_channels and (labels[..., :3] == labels[..., :1]).all():
        labels = labels[..., 0]
    if labels.ndim != 2 or labels.max() > 255:
        raise DensegtError(f"{path}: labels must be one channel of class ids up to 255, not colours")
    return labels.astype(np.uint8)
