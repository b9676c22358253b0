"""What each term adds on labelled stills. The network or detector runs once a frame, for all rows.

usage: python benchmarks/ablations.py FOLDER fast|paper
"""

import sys
from pathlib import Path

from densegt_ros import Labeler, Settings, open_recording
from densegt_ros.recordings.truth import LabelFolder
from densegt_ros.scoring.confusion import Confusion

NO_LAYOUT, NO_CRF = {"layout_score": 0, "layout_support": 0, "clutter_score": 0}, {"crf": "off"}
TERMS = {"network alone": NO_LAYOUT | NO_CRF, "with layout": NO_CRF, "with the CRF": NO_LAYOUT, "with both": {}}
ROWS = {
    "fast": {f"{name}, {each}": row | {"classes": each} for each in ("nyu13", "nyu40") for name, row in TERMS.items()}
    | {"with both, sun3d9": {"classes": "sun3d9"}},
    "paper": {
        "detector alone": NO_LAYOUT | NO_CRF,
        "with layout": NO_CRF | {"clutter_score": 0},
        "with layout and clutter": NO_CRF,
        "with the CRF": {},
    },
}

folder, preset = Path(sys.argv[1]), sys.argv[2]
truth, part, latest = LabelFolder(folder), "_network" if preset == "fast" else "_detector", []
labelers = {name: Labeler(Settings(preset=preset, threads=1, **row)) for name, row in ROWS[preset].items()}
scores = {name: Confusion(labeler.classes) for name, labeler in labelers.items()}
slow_part = getattr(next(iter(labelers.values()))._observer, part)


def shared(*arguments):
    latest[:] = latest or [slow_part(*arguments)]
    return latest[0]


for frame in open_recording(folder):
    latest.clear()
    true_labels = truth[frame.stem]
    for name, labeler in labelers.items():
        setattr(labeler._observer, part, shared)
        labeler.reset()
        scores[name].add(truth.classes.lookup_into(labeler.classes)[true_labels], labeler.label(frame).labels)
for name, confusion in scores.items():
    figures = confusion.summary()
    print(name, "IoU {mean_iou:.2f}, class {mean_accuracy:.1f}, pixel {pixel_accuracy:.2f}".format_map(figures))
    if confusion.classes.name == "sun3d9":
        print("  ", *(f"{n} {c['accuracy']:.1f}/{c['iou']:.1f}" for n, c in figures["classes"].items()))
