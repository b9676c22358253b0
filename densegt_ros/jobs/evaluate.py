"""Scoring runs against truth."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from densegt_ros.classes import ClassSet
from densegt_ros.errors import DensegtError
from densegt_ros.files import write_atomically
from densegt_ros.outputs.confusion_plot import plot_confusion
from densegt_ros.outputs.run_folder import RunFolder, runs_in
from densegt_ros.progress import track
from densegt_ros.recordings.truth import LabelFolder
from densegt_ros.scoring.confusion import Confusion

FORMAT, FORMAT_VERSION = "densegt evaluation", 1


def evaluate(output: Path, truth: Path, truth_classes: ClassSet | None = None) -> dict[str, Any]:
    """Score a run, or each run under `output` against the folder of its name under `truth`.

    Returns the figures, and writes them to evaluation.json beside confusion.png.
    """
    report: dict[str, Any] = {"format": FORMAT, "version": FORMAT_VERSION, "recordings": {}}
    pooled: Confusion | None = None
    for run in runs_in(output):
        labels = LabelFolder(truth if run.path == output else truth / run.path.name, truth_classes)
        confusion, notes = _score(run, labels)
        report["recordings"][run.path.resolve().name] = confusion.summary() | notes
        pooled = pooled or Confusion(confusion.classes)
        if pooled.classes.classes != confusion.classes.classes:
            raise DensegtError(f"{run.path}: has other classes than the runs before it; evaluate it on its own")
        pooled.include(confusion)
    assert pooled is not None
    report["pooled"] = pooled.summary()
    # Reza et al. average over classes within a video, and then over videos.
    each = report["recordings"].values()
    report["mean_over_recordings"] = {key: np.mean([r[key] for r in each]) for key in ("mean_accuracy", "mean_iou")}
    write_atomically(output / "evaluation.json", json.dumps(report, indent=1))
    write_atomically(output / "confusion.png", plot_confusion(pooled))
    return report


def _score(run: RunFolder, truth: LabelFolder) -> tuple[Confusion, dict[str, Any]]:
    predicted = LabelFolder(run.path)
    # Scored in whichever set is the coarser.
    try:
        classes, truth_ids = predicted.classes, truth.classes.lookup_into(predicted.classes)
    except DensegtError:
        classes, truth_ids = truth.classes, truth.classes.lookup_into(truth.classes)
    predicted_ids = predicted.classes.lookup_into(classes)
    stems = [stem for stem in truth.stems if stem in predicted]
    if not stems:
        raise DensegtError(f"{truth.path}: no label image shares a stem with {run.path}; name that recording's truth")
    confusion = Confusion(classes)
    for stem in track(stems, "Scoring"):
        confusion.add(truth_ids.take(truth[stem]), predicted_ids.take(predicted[stem]))
    return confusion, {"truth_classes": truth.classes.name, "truth_frames_not_labelled": len(truth.stems) - len(stems)}
