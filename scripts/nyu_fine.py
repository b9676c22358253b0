"""NYUv2's commoner fine classes as 8-bit ids, for the fine/ folder that `densegt train appearance` reads.

The names in benchmarks/held_out_names.txt are left unknown, and so are regions whose names are guesses.

usage: python scripts/nyu_fine.py nyuv2/fine OUT
"""

import csv
import sys
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np

from densegt_ros.io.pictures import png
from densegt_ros.training.fine_labels import FINE_COUNT

HELD_OUT = Path(__file__).parents[1] / "benchmarks" / "held_out_names.txt"
LEAST_FRAMES = 5


def rows(name):
    return list(csv.DictReader((source / name).read_text().splitlines()))


def trusted_ids(file):
    ids = cv2.imread(str(file), cv2.IMREAD_UNCHANGED)
    return np.where(np.isin(ids, [*held_out, *doubtful[file.stem]]), 0, ids)


source, output = map(Path, sys.argv[1:])
held_out = [int(row["id"]) for row in rows("names.csv") if row["name"] in HELD_OUT.read_text().splitlines()]
doubtful = defaultdict(list)
for row in rows("doubtful.csv"):
    doubtful[row["stem"]].append(int(row["id"]))

files = sorted((source / "train").glob("*.png"))
frame_counts = Counter(each for file in files for each in np.unique(trusted_ids(file)).tolist() if each)
kept = [each for each, frames in frame_counts.most_common(FINE_COUNT) if frames >= LEAST_FRAMES]
numbers = np.zeros(2**16, np.uint8)
numbers[kept] = np.arange(1, len(kept) + 1)
output.mkdir(parents=True)
for file in files:
    (output / file.name).write_bytes(png(numbers[trusted_ids(file)]))
print(f"{len(kept)} fine classes, with {len(held_out)} held out")
