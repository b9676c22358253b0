"""A frame's objects within the labels that it has been given. This is quick enough for every live frame."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from densegt_ros.core.classes import ClassSet
from densegt_ros.core.frame import MOST_OBJECTS, Instances
from densegt_ros.geometry.regions import in_blocks, pair_counts, regions
from densegt_ros.geometry.view import View
from densegt_ros.pipeline.objects.carried import Carried, numbered
from densegt_ros.util.jit import kernel
from densegt_ros.util.sampling import nearest_resize

# An object that would have fewer cells is left out.
LEAST_CELLS = 6


def objects_along(labels: np.ndarray, view: View, sources: Sequence[Carried], classes: ClassSet) -> Instances:
    """An object's class here is the label that most of it has, and it takes no pixel with another."""
    objects, lookups = numbered(sources)
    cell_labels = nearest_resize(labels, view.camera.size_wh)
    cells = np.zeros(cell_labels.shape, np.uint16)
    for source, lookup in sorted(zip(sources, lookups, strict=True), key=lambda each: each[0].weight):
        numbers = nearest_resize(source.named.segments.numbers, view.camera.size_wh)
        np.copyto(cells, lookup.take(source.match.moved_ids(numbers)), where=source.match.same)

    # Where two keyframes meet, stray cells of one lie within the other's objects.
    cells *= in_blocks(cells)
    counts = pair_counts(cells, cell_labels, (len(objects), 256))
    class_ids = counts.argmax(1).astype(np.uint8)
    ids = np.array([each.id for each in objects])
    is_kept = classes.is_thing[class_ids] & (counts.max(1) >= LEAST_CELLS) & (ids > 0) & (ids <= MOST_OBJECTS)
    mask_ids = np.where(is_kept, ids, 0).astype(np.uint16)
    seeds = mask_ids.take(cells) * (class_ids.take(cells) == cell_labels)
    spread = regions(cell_labels, view.depth_m, seeds).clip(0).astype(np.uint16)
    mask, is_shown = _enlarged(spread, cell_labels, labels)

    shown = []
    for place in np.flatnonzero(is_kept & is_shown[mask_ids]):
        each = objects[place]
        class_id = int(class_ids[place])
        if class_id != each.class_id:
            each = replace(each, class_id=class_id, name=classes.names[classes.places[class_id] - 1])
        shown.append(each)
    return Instances(mask, tuple(shown))


@kernel
def _enlarged(ids: np.ndarray, cell_labels: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel takes the id that is nearest among the cells of its own label. Also by id, whether any has."""
    rows, columns = ids.shape
    height, width = labels.shape
    mask = np.zeros((height, width), np.uint16)
    is_shown = np.zeros(ids.max() + 1, np.bool_)
    xs = np.clip((np.arange(width) + 0.5) * columns / width - 0.5, 0, columns - 1.001)
    lefts = xs.astype(np.uint32)
    for row in range(height):
        y = min(max((row + 0.5) * rows / height - 0.5, 0), rows - 1.001)
        top = np.uint32(y)
        for column in range(width):
            left = lefts[column]
            chosen = ids[top, left]
            is_plain = chosen == ids[top, left + 1] == ids[top + 1, left] == ids[top + 1, left + 1]
            if not is_plain or (chosen > 0 and cell_labels[top, left] != labels[row, column]):
                chosen = _voted(ids, cell_labels, labels[row, column], y, xs[column])
            mask[row, column] = chosen
            is_shown[chosen] = True
    return mask, is_shown


@kernel
def _voted(ids: np.ndarray, cell_labels: np.ndarray, label: int, y: float, x: float) -> int:
    """Among the four cells around a point; or else the first of that label in the ring round them."""
    top = int(y)
    left = int(x)
    first = 0
    first_weight = 0.0
    second = 0
    second_weight = 0.0
    for row in (top, top + 1):
        for column in (left, left + 1):
            if cell_labels[row, column] != label:
                continue
            weight = (1 - abs(y - row)) * (1 - abs(x - column)) + 1e-6
            if first_weight == 0 or ids[row, column] == first:
                first = ids[row, column]
                first_weight += weight
            elif second_weight == 0 or ids[row, column] == second:
                second = ids[row, column]
                second_weight += weight
    if first_weight > 0:
        return first if first_weight >= second_weight else second
    for row in range(max(top - 1, 0), min(top + 3, ids.shape[0])):
        for column in range(max(left - 1, 0), min(left + 3, ids.shape[1])):
            if cell_labels[row, column] == label:
                return int(ids[row, column])
    return 0
