"""Whether carrying evidence between keyframes loses accuracy, on generated video with exact labels.

usage: python benchmarks/carrying.py FOLDER, of rooms from `densegt synth --drift 1`
"""

import sys
from dataclasses import replace
from pathlib import Path

from densegt_ros import Labeler, Settings, open_recording
from densegt_ros.recordings.listing import stem_key
from densegt_ros.recordings.plain import read_poses
from densegt_ros.recordings.truth import LabelFolder
from densegt_ros.scoring.confusion import Confusion
from densegt_ros.scoring.flicker import Flicker

carried, alone = Labeler(Settings(threads=1)), Labeler(Settings(threads=1, keyframe_change=0, temporal_frames=0))
names = (
    "network on every frame",
    "carried, true poses",
    "carried, drifting poses",
    "carried, no poses",
    "exact labels",
)
rows = {name: (Confusion(carried.classes), [], []) for name in names}
for folder in sorted(Path(sys.argv[1]).iterdir()):
    truth, true_poses = LabelFolder(folder), read_poses(folder / "true_poses.txt", {})
    drifting = list(open_recording(folder))
    exact = [replace(frame, pose=true_poses[stem_key(frame.stem)]) for frame in drifting]
    labels = [truth.classes.lookup_into(carried.classes)[truth[frame.stem]] for frame in exact]
    runs = (alone, exact), (carried, exact), (carried, drifting), (carried, [replace(f, pose=None) for f in exact])
    for (confusion, flickers, keyframes), run in zip(rows.values(), (*runs, None), strict=True):
        flicker = Flicker()
        if run:
            run[0].reset()
        for index, true_labels in enumerate(labels):
            result = run and run[0].label(run[1][index])
            confusion.add(true_labels, result.labels if result else true_labels)
            flicker.add(exact[index], result.labels if result else true_labels)
            keyframes.append(bool(result and result.keyframe))
        flickers.append(flicker.percent)
for name, (confusion, flickers, keyframes) in rows.items():
    figures = confusion.summary()
    print(
        f"{name}: IoU {figures['mean_iou']:.1f}, pixel {figures['pixel_accuracy']:.2f}, "
        f"flicker {sum(flickers) / len(flickers):.2f}%, keyframes {sum(keyframes)} of {len(keyframes)}"
    )
