"""NYUv2 as a plain folder with instances/, for `densegt train objects`. No fine name is read.

An object is a patch of one fine label. Such patches join touching twins, so SAM splits those of classes that come in
rows. What it is unsure of there is left unknown.

usage: python scripts/nyu_objects.py nyuv2/train nyuv2/fine/train OUT
"""

import shutil
import sys
from pathlib import Path

import cv2
import numpy as np

from densegt_ros import Settings, open_recording
from densegt_ros.io.pictures import png
from densegt_ros.io.recordings.object_truth import ObjectFolder
from densegt_ros.io.recordings.truth import LabelFolder
from densegt_ros.models.sam import Point, Sam
from densegt_ros.util.progress import track

IN_ROWS = ("chair", "pillow", "person")
LEAST_PIXELS = 4000
POINTS = 8
LEAST_SCORE = 0.6
# A mask is one of the twins if this share of it is within the patch, and it is at least this share of the patch.
WITHIN = 0.75
LEAST_SHARE = 0.1
# The patch is one object if a mask covers this much of it.
WHOLE = 0.7
MOST_OVERLAP = 0.2
# The twins together must cover this much of it.
LEAST_COVER = 0.6


def twins_in(patch, encoded):
    """Their masks; or the patch alone."""
    rows, columns = np.nonzero(patch)
    chosen = random.choice(len(rows), POINTS)
    points = np.column_stack([columns[chosen], rows[chosen]]) / patch.shape[::-1]
    readings = sam.read(encoded, points[:, None], (Point.INSIDE,))
    masks = [cv2.resize(each, patch.shape[::-1]) > 0 for each in readings.logits[readings.scores > LEAST_SCORE]]
    inside = [each & patch for each in masks if (each & patch).sum() > WITHIN * each.sum()]
    twins = []
    taken = np.zeros_like(patch)
    for mask in sorted(inside, key=np.sum, reverse=True):
        if mask.sum() > WHOLE * patch.sum():
            return [patch]
        if mask.sum() > LEAST_SHARE * patch.sum() and taken[mask].mean() < MOST_OVERLAP:
            twins.append(mask & ~taken)
            taken |= mask
    return twins if taken.sum() > LEAST_COVER * patch.sum() and are_side_by_side(twins) else [patch]


def are_side_by_side(masks):
    """The two largest. A chair's seat and back are one above the other."""
    if len(masks) < 2:
        return False
    first, second = (np.argwhere(each).mean(0) for each in sorted(masks, key=np.sum)[-2:])
    down, across = np.abs(first - second)
    return across > 2 * down


source, fine, output = map(Path, sys.argv[1:])
shutil.copytree(source, output)
(output / "instances").mkdir()
labels = LabelFolder(source)
patches = ObjectFolder(fine, are_patches=True)
in_rows = [labels.classes.named(name).id for name in IN_ROWS]
sam = Sam(Settings())
random = np.random.default_rng(0)
for frame in track(open_recording(source), "Splitting twins"):
    objects = patches[frame.stem]
    sizes = np.bincount(objects[np.isin(labels[frame.stem], in_rows)], minlength=1)
    doubtful = 1 + np.flatnonzero(sizes[1:] >= LEAST_PIXELS)
    encoded = sam.encoded(frame.rgb) if len(doubtful) else None
    next_id = objects.max() + 1
    for number in doubtful:
        patch = objects == number
        objects[patch] = 0
        for twin in twins_in(patch, encoded):
            objects[twin] = next_id
            next_id += 1
    (output / "instances" / f"{frame.stem}.png").write_bytes(png(objects.astype(np.uint16)))
