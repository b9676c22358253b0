"""A first run with no choices to make."""

from pathlib import Path

from densegt_ros.io.recordings import Recording, open_recording
from densegt_ros.jobs.evaluate import evaluate
from densegt_ros.jobs.label import label_recording
from densegt_ros.jobs.prepare import warm_up
from densegt_ros.jobs.synth import Order, synthesise
from densegt_ros.jobs.wireframe import wireframe_recording
from densegt_ros.jobs.workers import new_worker
from densegt_ros.pipeline.labeler import Labeler
from densegt_ros.runs.run_folder import RunFolder
from densegt_ros.util.errors import DensegtError

ROOM = Order(frames=100, seed=8, room_types=("living room",), shapes=("rectangle",), speed=3, renderer="z-buffer")


def run_demo(source: Path | None, parent: Path) -> tuple[RunFolder, list[str]]:
    """The run, and what to tell the user about it."""
    folder = _new_folder(parent)
    if source:
        recording = open_recording(source)
        labeler = Labeler()
    else:
        recording, labeler = _room_and_labeler(folder / "input")
    run = label_recording(recording, folder / "run", labeler)
    notes = []
    if source is None:
        accuracy = evaluate(run.path, recording.path)["pooled"]["pixel_accuracy"]
        notes.append(f"This room is synthetic. Against its exact labels, {accuracy:.1f}% of pixels are right.")
    try:
        run = wireframe_recording(recording, run.path)
    except DensegtError as error:
        notes.append(f"No wireframe: {error}")
    return run, notes


def _room_and_labeler(folder: Path) -> tuple[Recording, Labeler]:
    """On a first run each of them compiles its loops, which one process cannot do side by side."""
    with new_worker() as worker:
        rooms = worker.submit(synthesise, folder, ROOM)
        labeler = Labeler()
        warm_up(labeler)
        return open_recording(rooms.result()[0]), labeler


def _new_folder(parent: Path) -> Path:
    number = 1
    while (parent / str(number)).exists():
        number += 1
    return parent / str(number)
