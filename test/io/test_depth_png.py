import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from densegt_ros.io.depth_png import decode_depth_png, is_depth_png
from densegt_ros.io.images import decode
from densegt_ros.util.errors import CorruptFrameError

FILTERS = ["FILTER_NONE", "FILTER_SUB", "FILTER_UP", "FILTER_AVG", "FILTER_PAETH", "ALL_FILTERS"]
DEPTHS = arrays(np.uint16, array_shapes(min_dims=2, max_dims=2, max_side=12))


def encoded(depth, kind="ALL_FILTERS"):
    return cv2.imencode(".png", depth, [cv2.IMWRITE_PNG_FILTER, getattr(cv2, f"IMWRITE_PNG_{kind}")])[1].tobytes()


@pytest.mark.parametrize("kind", FILTERS)
@given(DEPTHS)
def test_what_libpng_writes_is_read_exactly(kind, depth):
    content = encoded(depth, kind)
    assert is_depth_png(content) and np.array_equal(decode_depth_png(content), depth)


@given(st.floats(0, 1), st.booleans())
def test_damage_is_refused_or_changes_no_pixel(share, is_cut):
    depth = np.random.default_rng(0).integers(0, 5000, (90, 120), np.uint16)
    content = bytearray(encoded(depth))
    place = int(share * (len(content) - 1))
    content[place] ^= 0x10
    try:
        found = decode(bytes(content[:place] if is_cut else content), "depth")
    except CorruptFrameError:
        found = depth
    assert np.array_equal(found, depth)


@pytest.mark.parametrize("image", [np.zeros((4, 4), np.uint8), np.zeros((4, 4, 3), np.uint16)])
def test_other_kinds_are_left_to_opencv(image):
    assert not is_depth_png(encoded(image)) and np.array_equal(decode(encoded(image), "image"), image)
