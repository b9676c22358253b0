"""How well one id covers each of eight real objects. Their masks are model-labelled, by SAM from boxes.

usage: python benchmarks/kitchen_objects.py RUN [PICTURE], of redkitchen followed by redkitchen_later
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import yaml

from densegt_ros import Settings, open_run
from densegt_ros.io.pictures import outlines, png
from densegt_ros.models.sam import Point, Sam
from densegt_ros.runs.scoring.objects import Partition
from densegt_ros.runs.scoring.tracks import TrackScore

boxes = yaml.safe_load(Path(__file__).with_name("kitchen_boxes.yaml").read_text())
run = open_run(sys.argv[1])
sam = Sam(Settings())
score = TrackScore()
pictures = []


def partition(ids):
    present, numbers = np.unique(ids, return_inverse=True)
    return Partition(numbers, np.zeros_like(present), present)


for position in boxes["frames"]:
    result = run[position]
    size_wh = result.frame.camera.size_wh
    encoded = sam.encoded(result.frame.rgb)
    true = np.zeros(size_wh[::-1], np.int32)
    for number, by_frame in enumerate(boxes["objects"].values(), 1):
        if position in by_frame:
            corners = np.reshape(by_frame[position], (1, 2, 2)) / size_wh
            [logits], [scores] = sam.read(encoded, corners, (Point.TOP_LEFT, Point.BOTTOM_RIGHT))
            true[cv2.resize(logits[scores.argmax()], size_wh) > 0] = number
    score.add(partition(true), partition(result.instances.mask), has_void=False)
    pictures.append(np.where(outlines(true)[..., None], np.uint8([0, 255, 0]), result.frame.rgb))
ious = score.ious()
for number, name in enumerate(boxes["objects"], 1):
    print(f"{name}: {ious[number]:.1f}")
print(f"mean: {np.mean(list(ious.values())):.1f}")
if len(sys.argv) > 2:
    Path(sys.argv[2]).write_bytes(png(np.vstack([np.hstack(pictures[:3]), np.hstack(pictures[3:])])))
