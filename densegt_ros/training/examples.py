"""Labelled frames to train on."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from densegt_ros.core.classes import ClassSet
from densegt_ros.core.frame import Frame
from densegt_ros.geometry.upright import turned_frame, turned_image
from densegt_ros.io.recordings import open_recording
from densegt_ros.io.recordings.object_truth import ObjectFolder
from densegt_ros.io.recordings.truth import LabelFolder
from densegt_ros.rig.up_tracker import upright_turns
from densegt_ros.training.fine_labels import with_fine
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.progress import track

STRETCH_FRAMES = 40

# For a folder's classes, what to learn for each id: a place from 1, or 0 to ignore it.
Places = Callable[[ClassSet], np.ndarray]


def places_in(classes: ClassSet) -> Places:
    return lambda theirs: classes.places[theirs.lookup_into(classes)]


def in_part(stems: list[str], part: tuple[float, float]) -> list[str]:
    """A stretch of every 40 frames: neighbours show the same room, and rooms of one kind come together."""
    start, end = part
    return [stem for index, stem in enumerate(stems) if start <= index % STRETCH_FRAMES / STRETCH_FRAMES < end]


def labelled_frames(
    folders: list[Path], places: Places, part: tuple[float, float] = (0, 1), reads_fine: bool = False
) -> Iterator[tuple[Frame, np.ndarray]]:
    """Each frame with its labels, the right way up, as a network sees it in use.

    With `reads_fine`, those in a folder's fine/ are joined to them.
    """
    found = False
    # One progress bar: over the folders, or over the frames of the only one.
    are_several = len(folders) > 1
    for folder in track(folders, "Reading") if are_several else folders:
        recording = open_recording(folder)
        truth = LabelFolder(folder)
        lookup = places(truth.classes)
        fine = ObjectFolder(folder / "fine") if reads_fine and (folder / "fine").is_dir() else None
        stems = in_part([stem for stem in recording.stems if stem in truth], part)
        for stem in stems if are_several else track(stems, "Reading"):
            found = True
            frame = recording[stem]
            labels = lookup[truth[stem]]
            if fine and stem in fine:
                labels = with_fine(labels, fine[stem], f"{folder / 'fine'}: {stem}")
            turns = upright_turns(frame)
            yield turned_frame(frame, turns), turned_image(labels, turns)
    if not found:
        raise DensegtError(f"{folders[0]}: no frame to train on has a label image of the same stem in labels/")
