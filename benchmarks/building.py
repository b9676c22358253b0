"""Peak memory on a long way through a generated building, for `best`, `wireframe` and reading the points back.

usage: python benchmarks/building.py OUT FRAMES

Two generated rooms are each filmed once, and repeated on a grid, so that every 500 frames see a new place. To save
time, the network's answers are kept on disk for when a picture repeats.
"""

import multiprocessing
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from hashlib import sha256
from itertools import cycle
from pathlib import Path

import numpy as np

from densegt_ros import Labeler, Settings, open_recording, open_run
from densegt_ros.geometry.polygons import planar_pose
from densegt_ros.geometry.view import View
from densegt_ros.io.plain_folder import PlainFolderWriter
from densegt_ros.io.recordings import ReadOptions
from densegt_ros.jobs.label import label_recording
from densegt_ros.jobs.synth import Order, synthesise
from densegt_ros.jobs.wireframe import wireframe_recording
from densegt_ros.pipeline.evidence.networks import AppearanceNetwork
from densegt_ros.scene.room.room import Room

ROOMS = Order(rooms=2, frames=500, seed=700, width=320, speed=0.75)
ROOMS_IN_A_ROW = 8
SPACING_M = 14


def write_building(rooms: list[Path], frame_count: int, folder: Path) -> None:
    writer = PlainFolderWriter(folder)
    recordings = [open_recording(room) for room in rooms]
    writer.add(replace(recordings[0][0], pose=None))
    for number, recording in zip(range(frame_count // ROOMS.frames), cycle(recordings)):
        row, column = divmod(number, ROOMS_IN_A_ROW)
        to_building = planar_pose(SPACING_M * column, SPACING_M * row, -floor_level(recording.path), 0)
        for index, pose in enumerate(recording.given_poses()):
            stem = f"{number * ROOMS.frames + index:06d}"
            for name in ("rgb/{}.jpg", "depth/{}.png"):
                link = folder / name.format(stem)
                link.unlink(missing_ok=True)
                link.symlink_to((recording.path / name.format(recording.stems[index])).resolve())
            writer.add_pose(stem, to_building @ pose)


def floor_level(room: Path) -> float:
    return float(Room.load(room / "wireframe.json").to_world[2, 3])


def label(building: Path, run: Path) -> None:
    ask = AppearanceNetwork.__call__
    answers = run.with_name("answers")
    answers.mkdir(exist_ok=True)

    def remembering(network: AppearanceNetwork, view: View, up: np.ndarray, looks: range, focus: None) -> np.ndarray:
        file = answers / f"{sha256(view.frame.picture.data).hexdigest()}-{looks.start}-{looks.stop}.npy"
        if not file.exists():
            np.save(file, ask(network, view, up, looks, focus))
        return np.load(file)

    AppearanceNetwork.__call__ = remembering
    label_recording(open_recording(building, ReadOptions(trust_poses=True)), run, Labeler(Settings(preset="best")))


def wireframe(_: Path, run: Path) -> None:
    wireframe_recording(open_run(run).recording, run)


def points(_: Path, run: Path) -> None:
    opened = open_run(run)
    print(len(opened.points), "points and", len(opened.objects), "objects")


def peak_mb(step: Callable[[Path, Path], None], building: Path, run: Path) -> int:
    step(building, run)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


if __name__ == "__main__":
    output = Path(sys.argv[1])
    if not (output / "building").exists():
        write_building(synthesise(output / "rooms", ROOMS), int(sys.argv[2]), output / "building")
    for step in (label, wireframe, points):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            print(step.__name__, process.submit(peak_mb, step, output / "building", output / "run").result(), "MB")
