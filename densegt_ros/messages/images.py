"""Image and CompressedImage messages to arrays and back."""

import struct
from typing import Any

import cv2
import numpy as np

from densegt_ros.errors import CorruptFrameError
from densegt_ros.images import decode, decode_colour, to_metres
from densegt_ros.messages.codec import IMAGE, make
from densegt_ros.messages.rvl import decode_rvl

# Channels, and the conversion to RGB.
_COLOUR = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "8UC3": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "8UC1": (1, cv2.COLOR_GRAY2RGB),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
}
_DEPTH = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}
_DEPTH_HEADER = struct.Struct("<iff")


def encoding_of(message: Any) -> str:
    return str(message.encoding if hasattr(message, "encoding") else message.format.partition(";")[0].strip())


def is_depth(message: Any) -> bool:
    return encoding_of(message) in _DEPTH or "compressedDepth" in getattr(message, "format", "")


def pixels(message: Any, dtype: str, channels: int = 1) -> np.ndarray:
    """A raw image's (height, width, channels) values, without row padding and in this machine's byte order."""
    stored = np.dtype(dtype).newbyteorder(">" if message.is_bigendian else "<")
    height, row_bytes = message.height, message.width * channels * stored.itemsize
    if not height or not row_bytes or message.step < row_bytes or len(message.data) != message.step * height:
        raise CorruptFrameError(
            f"a {message.width}x{height} {message.encoding} image with a step of {message.step} cannot be "
            f"{len(message.data)} bytes"
        )
    rows = np.frombuffer(message.data, np.uint8).reshape(height, message.step)[:, :row_bytes]
    return np.require(np.ascontiguousarray(rows).view(stored), dtype, ["A", "W"]).reshape(
        height, message.width, channels
    )


def colour_of(message: Any) -> np.ndarray:
    if hasattr(message, "format"):
        encoding, _, codec = message.format.partition(";")
        rgb = decode_colour(message.data, f"a `{message.format}` image")
        # Old publishers compressed RGB as if it were BGR, and say so by not naming bgr.
        swapped = encoding.strip() in ("rgb8", "rgba8") and codec and "compressed bgr" not in codec
        return np.ascontiguousarray(rgb[..., ::-1]) if swapped else rgb
    if message.encoding not in _COLOUR:
        raise CorruptFrameError(f"colour is encoded as `{message.encoding}`; publish one of {', '.join(_COLOUR)}")
    channels, conversion = _COLOUR[message.encoding]
    if channels == 2 and message.width % 2:
        raise CorruptFrameError(f"a {message.encoding} image cannot have an odd width")
    image = pixels(message, "u1", channels)
    return image if conversion is None else cv2.cvtColor(image, conversion)


def depth_of(message: Any, units_per_metre: float | None = None) -> np.ndarray:
    """Metres. Unless units are given, integers are millimetres and floats are metres (REP 118)."""
    if hasattr(message, "format"):
        values = _decompressed_depth(message.format, np.frombuffer(message.data, np.uint8))
    elif message.encoding in _DEPTH:
        values = pixels(message, _DEPTH[message.encoding])[..., 0]
    else:
        raise CorruptFrameError(f"depth is encoded as `{message.encoding}`; publish one of {', '.join(_DEPTH)}")
    return to_metres(values, units_per_metre or (1000 if values.dtype == np.uint16 else 1))


def _decompressed_depth(format_name: str, data: np.ndarray) -> np.ndarray:
    if "jpeg" in format_name or "jpg" in format_name:
        raise CorruptFrameError(
            "depth was sent through JPEG, which destroys its values; use the raw topic or the compressedDepth transport"
        )
    has_header = "compressedDepth" in format_name
    payload = data[_DEPTH_HEADER.size * has_header :]
    values = decode_rvl(payload) if "compressedDepth rvl" in format_name else decode(payload, f"`{format_name}` depth")
    if values.dtype != np.uint16 or values.ndim != 2:
        raise CorruptFrameError(f"`{format_name}` depth is not 16-bit; use the raw topic or compressedDepth")
    if not format_name.startswith("32F") or not has_header:
        return values
    _, a, b = _DEPTH_HEADER.unpack_from(data.data)
    with np.errstate(all="ignore"):
        return np.where(values > 0, np.float32(a) / (values - np.float32(b)), np.float32(0))


def image_message(header: Any, image: np.ndarray, encoding: str) -> Any:
    data = np.ascontiguousarray(image, image.dtype.newbyteorder("<")).view(np.uint8)
    height, width = image.shape[:2]
    return make(IMAGE, header=header, height=height, width=width, encoding=encoding, step=data[0].size, data=data)
