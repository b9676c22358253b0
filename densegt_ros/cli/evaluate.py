from pathlib import Path
from typing import Annotated

import typer

from densegt_ros.cli.options import print_table, stdout


def evaluate(
    output: Annotated[Path, typer.Argument(metavar="OUT", help="A run folder, or a folder of them.")],
    truth: Annotated[Path, typer.Argument(metavar="TRUTH", help="A recording with labels, or a folder of them.")],
    truth_classes: Annotated[str | None, typer.Option(help="The truth's classes, if not nyu40.")] = None,
) -> None:
    """Score runs against true labels."""
    from densegt_ros.classes import load_classes
    from densegt_ros.jobs import evaluate as job

    report = job.evaluate(output, truth, load_classes(truth_classes) if truth_classes else None)
    print_table(("Class", "Accuracy", "IoU"), ((n, *c.values()) for n, c in report["pooled"]["classes"].items()))
    rows = dict(report["recordings"])
    if len(rows) > 1:
        rows |= {"(pooled)": report["pooled"], "(mean over recordings)": report["mean_over_recordings"]}
    keys = ("frames", "pixel_accuracy", "mean_accuracy", "mean_iou")
    headings = ("Recording", "Frames", "Pixel accuracy", "Mean accuracy", "Mean IoU")
    print_table(headings, ((name, *map(row.get, keys)) for name, row in rows.items()))
    for name, row in report["recordings"].items():
        if row["truth_frames_not_labelled"]:
            stdout.print(f"{name}: {row['truth_frames_not_labelled']} frames with truth have no labels and no score.")
    read_as = ", ".join(sorted({row["truth_classes"] for row in report["recordings"].values()}))
    stdout.print(f"Truth was read as {read_as}. Wrote evaluation.json and confusion.png in {output}")
