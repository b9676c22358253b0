"""Where a keyframe gives a large region another class than the one before did, the scene says which of them stands.

Otherwise the region would change class halfway between the two.
"""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from densegt_ros.geometry.regions import patches
from densegt_ros.geometry.view import shrink
from densegt_ros.pipeline.evidence.channels import Channels
from densegt_ros.pipeline.objects.segments import Segments
from densegt_ros.pipeline.objects.tracks import Named
from densegt_ros.util.sampling import nearest_resize

# A region counts if it is this share of the view, and this wide: flow leaves a thin dispute along every outline.
LEAST_SHARE = 0.003
LEAST_WIDTH_CELLS = 5
# Voxels are too coarse to overrule a thing under this share of the view.
SMALL_SHARE = 0.04
# A region changes class only if the scene favours the new one by this much.
LEAST_MARGIN = 0.3
# The image places its edge within this of where flow has it.
REACH_CELLS = 3
_KEPT = 1
_TAKEN = 2


def reconciled(named: Named, earlier: Named, recalled: np.ndarray, rgb: np.ndarray, channels: Channels) -> Named:
    """`recalled` is (h, w, channels): the scene's scores from this keyframe's place."""
    assert named.to_earlier
    size_wh = recalled.shape[1::-1]
    own_numbers = named.segments.numbers
    cells = nearest_resize(own_numbers, size_wh)
    earlier_cells = named.to_earlier.moved_ids(nearest_resize(earlier.segments.numbers, size_wh))
    is_seen = named.to_earlier.covered(size_wh)
    is_disputed = is_seen & (_class_ids(named)[cells] != _class_ids(earlier)[earlier_cells])
    is_small = np.bincount(cells.ravel(), minlength=len(named.objects)) < SMALL_SHARE * cells.size
    is_disputed &= ~(is_small & (_class_ids(named) > 0))[cells]
    picture = shrink(rgb, own_numbers.shape[::-1])
    numbers = own_numbers.copy()
    heirs: list[int] = []
    for region in _large_regions(is_disputed, cells, earlier_cells):
        own = int(cells[region][0])
        heir = int(earlier_cells[region][0])
        scores = recalled[region].mean(0)
        margin = _support(scores, named, own, channels) - _support(scores, earlier, heir, channels)
        if margin < LEAST_MARGIN * scores.sum():
            taken = _outlined(region, is_seen, own_numbers == own, picture)
            numbers[taken] = len(named.objects) + len(heirs)
            heirs.append(heir)
    segments = Segments(numbers, np.vstack([named.segments.votes, earlier.segments.votes[heirs]]))
    objects = (*named.objects, *(earlier.objects[each] for each in heirs))
    return replace(named, segments=segments, objects=objects, memory=np.vstack([named.memory, earlier.memory[heirs]]))


def _class_ids(named: Named) -> np.ndarray:
    """Wall, floor and ceiling are all 0."""
    return np.array([each.class_id if each.id else 0 for each in named.objects])


def _support(scores: np.ndarray, named: Named, number: int, channels: Channels) -> float:
    segment = named.objects[number]
    return float(scores[channels.by_id[segment.class_id]] if segment.id else scores[channels.is_surface].sum())


def _large_regions(is_disputed: np.ndarray, cells: np.ndarray, earlier_cells: np.ndarray) -> Iterator[np.ndarray]:
    """Each lies in one segment of each keyframe."""
    is_wide = cv2.morphologyEx(is_disputed.view(np.uint8), cv2.MORPH_OPEN, _disc(LEAST_WIDTH_CELLS))
    pairs = 1 + cells.astype(np.int32) * (int(earlier_cells.max()) + 1) + earlier_cells
    regions = patches(pairs * is_wide)
    sizes = np.bincount(regions.ravel())
    for number in 1 + np.flatnonzero(sizes[1:] >= LEAST_SHARE * regions.size):
        yield regions == number


def _outlined(region: np.ndarray, is_seen: np.ndarray, segment: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """The part of `segment` that goes with the region. A watershed decides its rim, and what is newly in view."""
    size_wh = segment.shape[::-1]
    is_near = cv2.dilate(region.view(np.uint8), _disc(2 * REACH_CELLS + 1)) > 0
    stays = segment & (nearest_resize((is_seen & ~is_near).view(np.uint8), size_wh) > 0)
    core = segment & (nearest_resize(cv2.erode(region.view(np.uint8), _disc(3)), size_wh) > 0)
    markers = np.select([core, stays], [_TAKEN, _KEPT]).astype(np.int32)
    # OpenCV gives the outermost pixels, and those between two basins, to neither.
    padded = cv2.watershed(cv2.copyMakeBorder(picture, 1, 1, 1, 1, cv2.BORDER_REPLICATE), np.pad(markers, 1))
    flooded = segment & (padded[1:-1, 1:-1] != _KEPT)
    _, pieces = cv2.connectedComponents(flooded.view(np.uint8), connectivity=4)
    return np.isin(pieces, np.unique(pieces[core]))


def _disc(width: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
