"""Scoring runs against truth."""

import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from densegt_ros.core.classes import ClassSet
from densegt_ros.io.recordings import open_recording
from densegt_ros.io.recordings.listing import images_in, stem_key
from densegt_ros.io.recordings.object_truth import ObjectFolder
from densegt_ros.io.recordings.plain import read_poses
from densegt_ros.io.recordings.sun3d_truth import Sun3dTruth
from densegt_ros.io.recordings.truth import LabelFolder
from densegt_ros.runs.room_files import has_layout, load_layout
from densegt_ros.runs.run_folder import RunFolder, runs_in
from densegt_ros.runs.run_input import open_inputs
from densegt_ros.runs.scoring.confusion import Confusion
from densegt_ros.runs.scoring.confusion_plot import plot_confusion
from densegt_ros.runs.scoring.layouts import LayoutScore
from densegt_ros.runs.scoring.objects import ObjectScore, Partition
from densegt_ros.runs.scoring.tracks import TrackScore
from densegt_ros.scene.room.room import Room
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.files import write_atomically
from densegt_ros.util.progress import track
from densegt_ros.util.sampling import nearest_resize

FORMAT = "densegt evaluation"
FORMAT_VERSION = 1
LAYOUT_FRAMES = 100


class _Scores:
    """Of labels, and of objects where their truth is known."""

    def __init__(self, classes: ClassSet) -> None:
        self.classes = classes
        self.confusion = Confusion(classes)
        self.track_ious: list[float] = []
        self._objects = ObjectScore(classes)
        self._has_objects = False

    def add_objects(self, true: Partition, found: Partition) -> None:
        self._objects.add(true, found)
        self._has_objects = True

    def include(self, other: "_Scores") -> None:
        self.confusion.include(other.confusion)
        self.track_ious += other.track_ious
        self._objects.include(other._objects)
        self._has_objects |= other._has_objects

    def summary(self) -> dict[str, Any]:
        figures = self.confusion.summary()
        if self._has_objects:
            figures |= self._objects.summary()
            figures["track_iou"] = float(np.mean(self.track_ious)) if self.track_ious else None
        return figures


def evaluate(
    output: Path,
    truth: Path,
    truth_classes: ClassSet | None = None,
    names: Path | None = None,
    inputs: Sequence[Path] | None = None,
    fine: Path | None = None,
) -> dict[str, Any]:
    """Score a run, or each run under `output` against the folder of its name under `truth`.

    `fine` is a folder like `truth` of finer label images, whose patches are the true objects.
    Returns the figures, and writes them to evaluation.json beside confusion.png.
    """
    report: dict[str, Any] = {"format": FORMAT, "version": FORMAT_VERSION, "recordings": {}, "layouts": {}}
    pooled: _Scores | None = None
    runs = runs_in(output)
    # Scores need no input, but one that is there must be what was labelled.
    open_inputs([run for run in runs if inputs or run.input_path.exists()], inputs)
    for run in runs:
        run.require_no_redo()
        name = run.path.resolve().name
        folder = truth if run.path == output else truth / run.path.name
        if (room := run.room) and (folder / "wireframe.json").exists():
            report["layouts"][name] = _score_layouts(run, room, folder)
            if not run.is_labelled:
                continue
        polygons = folder / "annotation" / "index.json"
        labels = Sun3dTruth(polygons, names) if polygons.exists() else LabelFolder(folder, truth_classes)
        if fine:
            objects: ObjectFolder | None = ObjectFolder(fine / folder.relative_to(truth), are_patches=True)
        else:
            objects = ObjectFolder.within(folder)
        scores, notes = _score(run, labels, objects)
        report["recordings"][name] = scores.summary() | notes
        pooled = pooled or _Scores(scores.classes)
        if pooled.classes.classes != scores.classes.classes:
            raise DensegtError(f"{run.path}: has other classes than the runs before it; evaluate it on its own")
        pooled.include(scores)
    if pooled:
        report["pooled"] = pooled.summary()
        # Reza et al. average over classes within a video, and then over videos.
        report["mean_over_recordings"] = _means(report["recordings"], ("mean_accuracy", "mean_iou"))
        write_atomically(output / "confusion.png", plot_confusion(pooled.confusion))
    if report["layouts"]:
        report["mean_over_layouts"] = _means(report["layouts"], next(iter(report["layouts"].values())))
    write_atomically(output / "evaluation.json", json.dumps(report, indent=1))
    return report


def _means(rows: dict[str, dict[str, Any]], keys: Iterable[str]) -> dict[str, float | None]:
    columns = {key: [row[key] for row in rows.values() if row[key] is not None] for key in keys}
    return {key: float(np.mean(column)) if column else None for key, column in columns.items()}


def _score_layouts(run: RunFolder, room: Room, truth: Path) -> dict[str, Any]:
    recording = open_recording(truth, rig=run.rig if truth.resolve() == run.input_path else None)
    score = LayoutScore(Room.load(truth / "wireframe.json"))
    exact = read_poses(truth / "true_poses.txt", {}) if (truth / "true_poses.txt").exists() else {}
    stems = [stem for stem in recording.stems if has_layout(run, stem)]
    if not stems:
        raise DensegtError(f"{truth}: shares no frame with {run.path}; name that recording's truth")
    to_truths = []
    for stem in track(stems[:: math.ceil(len(stems) / LAYOUT_FRAMES)], "Scoring layouts"):
        frame = recording[stem]
        pose = exact.get(stem_key(stem), frame.pose)
        if pose is not None:
            layout = load_layout(run, stem)
            score.add(frame, pose, layout)
            to_truths.append(pose @ np.linalg.inv(layout.description["pose"]))
    if to_truths and not run.has_given_room:
        # Estimated poses have a world of their own, which is laid on the true one at the middle frame.
        room = room.moved(to_truths[len(to_truths) // 2])
    return score.summary(room)


def _score(
    run: RunFolder, truth: LabelFolder | Sun3dTruth, objects: ObjectFolder | None
) -> tuple[_Scores, dict[str, Any]]:
    labelled = {stem_key(file.stem): file.stem for file in images_in(run.path / "labels")}
    if not labelled:
        raise DensegtError(f"{run.path}: has no labels to score; run `densegt label` first")
    # Scored in whichever set is the coarser.
    try:
        classes = run.classes
        truth_ids = truth.classes.lookup_into(run.classes)
    except DensegtError:
        classes = truth.classes
        truth_ids = truth.classes.lookup_into(truth.classes)
    predicted_ids = run.classes.lookup_into(classes)
    stems = [stem for stem in truth.stems if stem_key(stem) in labelled]
    if not stems:
        raise DensegtError(f"{truth.path}: no label image shares a stem with {run.path}; name that recording's truth")
    scores = _Scores(classes)
    tracks = TrackScore()
    for stem in track(stems, "Scoring"):
        images = run.images(labelled[stem_key(stem)])
        true_labels = truth_ids.take(truth[stem])
        size_wh = true_labels.shape[::-1]
        labels = nearest_resize(predicted_ids.take(images.labels), size_wh)
        scores.confusion.add(true_labels, labels, images.confidence)
        if objects and stem in objects:
            true = Partition.of(true_labels, nearest_resize(objects[stem], size_wh), classes)
            found = Partition.of(labels, images.instances.resized(size_wh).mask if images.instances else None, classes)
            scores.add_objects(true, found)
            if images.instances and not objects.are_patches:
                tracks.add(true, found)
    scores.track_ious += tracks.ious().values()
    notes = {"truth_classes": truth.classes.name, "truth_frames_not_labelled": len(truth.stems) - len(stems)}
    return scores, notes | {
        "unmapped_names": dict(truth.unmapped.most_common()) if isinstance(truth, Sun3dTruth) else {}
    }
