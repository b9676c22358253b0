"""Objects in generated rooms: how many chairs, tables and beds are listed, how well placed, and one id's IoU.

usage: python benchmarks/room_objects.py ROOMS RUNS, where `densegt label ROOMS/room-* -o RUNS` has been run
"""

import sys
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from densegt_ros import open_run
from densegt_ros.io.recordings.listing import stem_key
from densegt_ros.io.recordings.object_truth import ObjectFolder
from densegt_ros.io.recordings.plain import read_poses
from densegt_ros.io.recordings.truth import LabelFolder
from densegt_ros.runs.objects_file import load_objects
from densegt_ros.runs.scoring.confusion import Confusion
from densegt_ros.runs.scoring.flicker import Flicker
from densegt_ros.runs.scoring.objects import Partition
from densegt_ros.runs.scoring.tracks import TrackScore

COUNTED = ("chair", "table", "bed")

rooms, runs = map(Path, sys.argv[1:])
true_counts = Counter()
found_counts = Counter()
errors_cm = []
ious = defaultdict(list)
flickers = []
confusion = None
for room in sorted(rooms.glob("room-*")):
    run = open_run(runs / room.name)
    classes = run.classes
    labels = LabelFolder(room)
    objects = ObjectFolder(room / "instances")
    to_classes = labels.classes.lookup_into(classes)
    exact = read_poses(room / "true_poses.txt", {}) if (room / "true_poses.txt").exists() else {}
    confusion = confusion or Confusion(classes)
    flicker = Flicker()
    score = TrackScore()
    class_of = {}
    for result in run:
        stem = result.frame.stem
        true_labels = to_classes[labels[stem]]
        true = Partition.of(true_labels, objects[stem], classes)
        score.add(true, Partition.of(result.labels, result.instances.mask, classes))
        class_of |= dict(zip(true.ids.tolist(), true.classes.tolist(), strict=True))
        confusion.add(true_labels, result.labels)
        flicker.add(replace(result.frame, pose=exact.get(stem_key(stem), result.frame.pose)), result.labels)
    flickers.append(flicker.percent)

    names = {each.id: each.name for each in classes.classes}
    true_boxes = {each.id: each.box for each in load_objects(room)}
    found = {each.id: each for each in load_objects(run.path)}
    found_counts.update(names[each.class_id] for each in found.values())
    for true_id, iou in score.ious().items():
        name = names[class_of[true_id]]
        ious[name].append(iou)
        true_counts[name] += 1
        its = found.get(score.chosen[true_id])
        if name in COUNTED and its and its.box:
            errors_cm.append(100 * np.linalg.norm(np.subtract(its.box.centre, true_boxes[true_id].centre)))

print(f"mean IoU {confusion.summary()['mean_iou']:.1f}, flicker {np.mean(flickers):.2f}")
print(f"one id's IoU {np.mean(np.concatenate(list(ious.values()))):.1f}")
print(*(f"{name} {np.mean(each):.0f} ({len(each)})" for name, each in sorted(ious.items())), sep=", ")
print("listed, of those seen:", *(f"{name} {found_counts[name]} of {true_counts[name]}" for name in COUNTED))
print(f"box centres, cm: median {np.median(errors_cm):.1f}, mean {np.mean(errors_cm):.1f}")
