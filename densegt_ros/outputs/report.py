"""report.html: one file that opens offline."""

import base64
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from densegt_ros.classes import ClassSet
from densegt_ros.files import write_atomically
from densegt_ros.geometry.view import shrink
from densegt_ros.outputs.pictures import heat, jpeg, overlay
from densegt_ros.outputs.run_folder import RunFolder
from densegt_ros.outputs.tally import mean_confidences
from densegt_ros.recordings import Recording

SAMPLES, DOUBTFUL, PICTURE_WIDTH = 9, 3, 480


def write_report(run: RunFolder, recording: Recording) -> None:
    confidences = mean_confidences(run)
    stems, classes = list(confidences), run.classes if confidences else None
    page: dict[str, Any] = {"run": run.record, "classes": classes, "confidences": confidences}
    if classes:
        spread = np.unique(np.linspace(0, len(stems) - 1, SAMPLES).round().astype(int))
        page["samples"] = [_card(run, recording, classes, stems[index]) for index in spread]
        worst = sorted(stems, key=confidences.__getitem__)[:DOUBTFUL]
        page["doubtful"] = [_card(run, recording, classes, stem) for stem in worst]
    # A report gets passed on, so it does not say where the input is kept.
    page["skipped"] = [why.replace(str(recording.path), ".") for why in run.record.get("skipped", {}).values()]
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    templates.filters["embedded"] = _embedded
    write_atomically(run.path / "report.html", templates.get_template("report.html").render(page))


def _card(run: RunFolder, recording: Recording, classes: ClassSet, stem: str) -> dict[str, Any]:
    tinted = overlay(recording[stem].rgb, run.labels(stem), classes)
    return {"stem": stem, "overlay": tinted, "confidence": heat(run.confidence(stem))}


def _embedded(rgb: np.ndarray) -> str:
    small = shrink(rgb, (PICTURE_WIDTH, max(PICTURE_WIDTH * rgb.shape[0] // rgb.shape[1], 1)))
    return "data:image/jpeg;base64," + base64.b64encode(jpeg(small, 85)).decode()
