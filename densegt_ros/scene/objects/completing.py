"""Boxes grown to take in what furniture is sure to have, though no view shows it. Here z is up."""

import numpy as np

from densegt_ros.geometry.boxes import Box, as_vector
from densegt_ros.scene.objects.fragments import TABLES

# These stand on the floor, however little of their legs is seen, if it is within this of what is.
_STANDING = TABLES | {"chair", "bed", "sofa", "toilet", "dresser", "night stand", "refrigerator"}
FARTHEST_FLOOR_M = 0.9
# A chair that is under this share as deep as it is wide is a back, whose seat is under a table this near.
BACK_SHARE = 0.6
FARTHEST_TABLE_M = 0.6
SEAT_M = 0.45
# The floor is the lowest layer of this thickness that has so many times the usual layer's points.
LAYER_M = 0.1
FLOOR_TIMES = 2.5


def completed(boxes: dict[int, Box], names: dict[int, str], floor_m: float | None) -> dict[int, Box]:
    """By id."""
    tables = [box for number, box in boxes.items() if names[number] in TABLES]
    grown = {}
    for number, box in boxes.items():
        if names[number] == "chair":
            box = _with_seat(box, tables)
        if floor_m is not None and names[number] in _STANDING:
            box = _down_to(box, floor_m)
        grown[number] = box
    return grown


def floor_among(heights_m: np.ndarray) -> float | None:
    """From points spread over walls, floor and ceiling. None if no low layer stands out."""
    layers = ((heights_m - heights_m.min()) / LAYER_M).astype(np.int64)
    counts = np.bincount(layers)
    crowded = np.flatnonzero(counts > FLOOR_TIMES * np.median(counts[counts > 0]))
    if not len(crowded) or crowded[0] > len(counts) / 2:
        return None
    return float(np.median(heights_m[abs(layers - crowded[0]) <= 1]))


def _with_seat(back: Box, tables: list[Box]) -> Box:
    length, depth, height = back.size
    if not tables or depth > BACK_SHARE * min(length, SEAT_M):
        return back
    to_table = min((_towards(back, table) for table in tables), key=lambda way: float(np.linalg.norm(way)))
    if not 0 < np.linalg.norm(to_table) < FARTHEST_TABLE_M:
        return back
    forwards = np.array(back.axes[1]) * np.sign(to_table @ back.axes[1])
    centre = back.centre + forwards * (SEAT_M - depth) / 2
    return Box(as_vector(centre), as_vector((length, SEAT_M, height)), back.axes)


def _towards(box: Box, table: Box) -> np.ndarray:
    """The level way from a box's middle to the nearest point of a table."""
    axes = np.array(table.axes[:2])
    offset = axes @ np.subtract(box.centre, table.centre)
    halves = np.array(table.size[:2]) / 2
    return np.asarray((offset.clip(-halves, halves) - offset) @ axes)


def _down_to(box: Box, floor_m: float) -> Box:
    x, y, z = box.centre
    length, width, height = box.size
    top = z + height / 2 - floor_m
    if top <= 0 or top - height > FARTHEST_FLOOR_M:
        return box
    return Box(as_vector((x, y, floor_m + top / 2)), as_vector((length, width, top)), box.axes)
