"""report.html: one file that opens offline."""

import base64
from contextlib import suppress
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from densegt_ros.core.classes import ClassSet
from densegt_ros.core.frame import Frame
from densegt_ros.geometry.view import shrink
from densegt_ros.io.images import read_colour
from densegt_ros.io.pictures import heat, jpeg, overlay
from densegt_ros.io.recordings import Recording
from densegt_ros.pipeline.stage_pictures import STAGE_NAMES
from densegt_ros.runs.room_files import draw_lines, floor_plan_svg, has_layout, load_layout
from densegt_ros.runs.run_folder import RunFolder
from densegt_ros.runs.tally import mean_confidences
from densegt_ros.util.errors import CorruptFrameError
from densegt_ros.util.files import write_atomically
from densegt_ros.util.prefetch import map_ahead

SAMPLES = 9
DOUBTFUL = 3
WIREFRAMES = 6
PICTURE_WIDTH = 480
JPEG_QUALITY = 85


def write_report(run: RunFolder, recording: Recording) -> None:
    confidences = mean_confidences(run)
    stems = [stem for stem in confidences if stem in recording]
    classes = run.classes if confidences else None
    page: dict[str, Any] = {"run": run.record, "classes": classes, "confidences": confidences}
    if classes:
        page["samples"] = _cards(run, recording, classes, _spread(stems, SAMPLES))
        worst = sorted(stems, key=confidences.__getitem__)[:DOUBTFUL]
        page["doubtful"] = _cards(run, recording, classes, worst)
    room = run.room
    if room:
        page["room"] = room
        page["plan"] = floor_plan_svg(room)
        page["wireframes"] = _wireframes(run, recording)
    page["stages"] = {}
    for name in STAGE_NAMES:
        with suppress(CorruptFrameError):
            page["stages"][name] = read_colour(run.file("stages", name, ".jpg"))
    # A report gets passed on, so it does not say where the input is kept.
    page["skipped"] = [_without_place(why, recording) for why in run.record.skipped.values()]
    page["problems"] = [_without_place(each, recording) for each in run.record.problems]
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    templates.filters["embedded"] = _embedded
    write_atomically(run.path / "report.html", templates.get_template("report.html").render(page))


def _spread(stems: list[str], count: int) -> list[str]:
    places = np.linspace(0, len(stems) - 1, min(count, len(stems)))
    return [stems[index] for index in np.unique(places.round().astype(int))]


def _wireframes(run: RunFolder, recording: Recording) -> dict[str, np.ndarray]:
    posed = [stem for stem in recording.stems if has_layout(run, stem)]
    pictures = {}
    for frame in recording.frames(map(recording.position, _spread(posed, WIREFRAMES))):
        lines = load_layout(run, frame.stem).description["lines"]
        pictures[frame.stem] = draw_lines(frame.picture, lines)
    return pictures


def _cards(run: RunFolder, recording: Recording, classes: ClassSet, stems: list[str]) -> list[dict[str, Any]]:
    def card(frame: Frame) -> dict[str, Any]:
        result = run.result(frame)
        tinted = overlay(frame.picture, result.labels, classes)
        return {"stem": frame.stem, "overlay": tinted, "confidence": heat(result.confidence)}

    return list(map_ahead(card, recording.frames(map(recording.position, filter(run.has, stems)))))


def _without_place(sentence: str, recording: Recording) -> str:
    """A bare name such as `depth` stays: it gives nothing away, and may be one of the sentence's words."""
    return sentence.replace(str(recording.path), ".") if len(recording.path.parts) > 1 else sentence


def _embedded(rgb: np.ndarray) -> str:
    height = max(PICTURE_WIDTH * rgb.shape[0] // rgb.shape[1], 1)
    small = shrink(rgb, (PICTURE_WIDTH, height))
    return "data:image/jpeg;base64," + base64.b64encode(jpeg(small, JPEG_QUALITY)).decode()
