from pathlib import Path
from typing import Annotated, Any

import typer

from densegt_ros.cli.options import Inputs, print_table, stdout

# For each heading: the figure's name in the report, and what to multiply it by.
_LAYOUT = {
    "Corner cm": ("corner_error_m", 100),
    "Floor corner cm": ("floor_corner_error_m", 100),
    "Wall F1": ("wall_f1", 1),
    "IoU": ("iou", 1),
    "Pixel error %": ("pixel_error", 1),
    "Edge px": ("edge_error_px", 1),
    "Depth cm": ("depth_rmse_m", 100),
}
_OBJECTS = {
    "Panoptic quality": "panoptic_quality",
    "Objects": "objects",
    "Outlines": "outlines",
    "One id's IoU": "track_iou",
}


def evaluate(
    output: Annotated[Path, typer.Argument(metavar="OUT", help="A run folder, or a folder of them.")],
    truth: Annotated[Path, typer.Argument(metavar="TRUTH", help="A recording with labels, or a folder of them.")],
    truth_classes: Annotated[str | None, typer.Option(help="The truth's classes, if not nyu40.")] = None,
    names: Annotated[Path | None, typer.Option(help="Your own mapping of SUN3D's object names.")] = None,
    fine: Annotated[Path | None, typer.Option(help="Finer label images, whose patches are the true objects.")] = None,
    inputs: Inputs = None,
) -> None:
    """Score runs against true labels, objects and wireframes."""
    from densegt_ros.core.classes import load_classes
    from densegt_ros.jobs import evaluate as job

    classes = load_classes(truth_classes) if truth_classes else None
    report = job.evaluate(output, truth, classes, names, inputs, fine)
    written = "evaluation.json"
    if report["recordings"]:
        _print_labels(report)
        written += " and confusion.png"
    if report["layouts"]:
        _print_layouts(report)
    stdout.print(f"Wrote {written} in {output}")


def _print_layouts(report: dict[str, Any]) -> None:
    layouts = dict(report["layouts"])
    if len(layouts) > 1:
        layouts["(mean)"] = report["mean_over_layouts"]
    rows = []
    for name, figures in layouts.items():
        cells = [None if figures[key] is None else figures[key] * scale for key, scale in _LAYOUT.values()]
        rows.append([name, *cells])
    print_table(("Layout", *_LAYOUT), rows)


def _print_labels(report: dict[str, Any]) -> None:
    by_class = [(name, each["accuracy"], each["iou"]) for name, each in report["pooled"]["classes"].items()]
    print_table(("Class", "Accuracy", "IoU"), by_class)
    rows = dict(report["recordings"])
    if len(rows) > 1:
        rows |= {"(pooled)": report["pooled"], "(mean over recordings)": report["mean_over_recordings"]}
    keys = ("frames", "pixel_accuracy", "mean_accuracy", "mean_iou", "surest_80_accuracy")
    headings = ("Recording", "Frames", "Pixel accuracy", "Mean accuracy", "Mean IoU", "Surest 80%")
    print_table(headings, ((name, *map(row.get, keys)) for name, row in rows.items()))
    of_objects = [(name, *map(row.get, _OBJECTS.values())) for name, row in rows.items() if "outlines" in row]
    if of_objects:
        print_table(("Recording", *_OBJECTS), of_objects)
    for name, row in report["recordings"].items():
        if row["truth_frames_not_labelled"]:
            stdout.print(f"{name}: {row['truth_frames_not_labelled']} frames with truth have no labels and no score.")
        if row["unmapped_names"]:
            unmapped = ", ".join(f"{each} ({count})" for each, count in row["unmapped_names"].items())
            stdout.print(f"{name}: these names have no class and are not scored; map them with --names: {unmapped}")
    truth_classes = sorted({row["truth_classes"] for row in report["recordings"].values()})
    stdout.print(f"Truth was read as {', '.join(truth_classes)}.")
