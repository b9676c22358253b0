"""A frame's labels as whole objects, with no specks or slivers."""

from dataclasses import dataclass

import cv2
import numpy as np

from densegt_ros.core.classes import ClassSet
from densegt_ros.core.frame import MASK_IDS
from densegt_ros.geometry.regions import filled_from_nearest, patches

# Of the image: 100 pixels of 640x480. Any smaller piece is a speck.
SPECK_SHARE = 1 / 3072
# A piece that nowhere holds a square of this share of the image's width is a sliver: 5 pixels of 640.
SLIVER_SHARE = 1 / 128
_CLASS_IDS = 256


@dataclass(frozen=True, eq=False)
class Tidied:
    """`segments` numbers each object and surface from 1, and is 0 where `labels` are.

    places, ids: for each number, its class, and its id in the run or 0.
    """

    labels: np.ndarray
    segments: np.ndarray
    places: np.ndarray
    ids: np.ndarray


def tidied(labels: np.ndarray, instances: np.ndarray | None, marked: np.ndarray, classes: ClassSet) -> Tidied:
    """A speck or sliver goes to what lies around it, unless a person has `marked` some of it.

    A wall, floor or ceiling is one segment. So is each instance, and each patch of a class that has none.
    """
    ids = np.zeros(labels.shape, np.int32) if instances is None else instances * classes.is_thing.take(labels)
    # From 1, so that what has no label is a piece too.
    kinds = 1 + ids.astype(np.int32) * _CLASS_IDS + labels
    pieces = patches(kinds)
    kind_of = np.zeros(pieces.max() + 1, np.int64)
    kind_of[pieces] = kinds - 1
    is_kept = _is_whole(pieces)
    is_kept[pieces[marked]] = True
    if is_kept.any():
        pieces = filled_from_nearest(pieces * is_kept.take(pieces))
    else:
        is_kept[1:] = True

    id_of, label_of = np.divmod(kind_of, _CLASS_IDS)
    stands_alone = classes.is_thing[label_of] & (id_of == 0)
    keys = np.where(stands_alone, MASK_IDS * _CLASS_IDS + np.arange(len(kind_of)), kind_of) * is_kept
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    places = label_of[firsts].astype(np.uint8)
    segments = numbers.astype(np.int32).take(pieces)
    return Tidied(places.take(segments), segments, places, id_of[firsts])


def _is_whole(pieces: np.ndarray) -> np.ndarray:
    side = max(round(SLIVER_SHARE * max(pieces.shape)), 1)
    square = np.ones((side, side), np.uint8)
    numbers = pieces.astype(np.float32)
    is_inner = cv2.erode(numbers, square) == cv2.dilate(numbers, square)
    sizes = np.bincount(pieces.ravel())
    is_thick = np.bincount(pieces[is_inner], minlength=len(sizes)) > 0
    return np.asarray(is_thick & (sizes >= SPECK_SHARE * pieces.size))
