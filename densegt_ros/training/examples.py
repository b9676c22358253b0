"""Labelled frames to train on."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from densegt_ros.classes import ClassSet
from densegt_ros.errors import DensegtError
from densegt_ros.frame import Frame
from densegt_ros.progress import track
from densegt_ros.recordings import open_recording
from densegt_ros.recordings.truth import LabelFolder


def labelled_frames(
    folders: list[Path], classes: ClassSet, part: tuple[float, float] = (0, 1)
) -> Iterator[tuple[Frame, np.ndarray]]:
    """Each frame with its labels, as places in `classes` counted from 1.

    `part` is a stretch of every 40 frames: neighbours show the same room, and rooms of one kind come together.
    """
    found = False
    for folder in track(folders, "Reading") if len(folders) > 1 else folders:
        recording, truth = open_recording(folder), LabelFolder(folder)
        lookup = classes.places[truth.classes.lookup_into(classes)]
        stems = [stem for stem in recording.stems if stem in truth]
        stems = [stem for index, stem in enumerate(stems) if part[0] <= index % 40 / 40 < part[1]]
        for stem in stems if len(folders) > 1 else track(stems, "Reading"):
            found = True
            yield recording[stem], lookup[truth[stem]]
    if not found:
        raise DensegtError(f"{folders[0]}: no frame to train on has a label image of the same stem in labels/")
