from collections import Counter
from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from densegt_ros.cli.options import Inputs, stdout


class Format(str, Enum):
    coco = "coco"
    coco_rle = "coco-rle"
    coco_panoptic = "coco-panoptic"
    yolo = "yolo"
    voc = "voc"
    cvat = "cvat"
    layout = "layout"


class People(str, Enum):
    keep = "keep"
    blur = "blur"
    drop = "drop"


class Split(str, Enum):
    none = "none"
    time = "time"
    recording = "recording"
    group = "group"
    location = "location"


def export(
    runs: Annotated[list[Path], Argument(metavar="OUT...", help="Run folders, or folders of them.")],
    form: Annotated[Format, Option("--format", help="layout holds room planes, and the others labels.")],
    output: Annotated[Path, Option("--output", "-o", help="A new folder.")],
    classes: Annotated[str | None, Option(help="A coarser class set to merge the runs' classes into.")] = None,
    drop_duplicates: Annotated[bool, Option("--drop-duplicates", help="Leave out frames much like kept ones.")] = False,
    drop_empty: Annotated[bool, Option("--drop-empty", help="Leave out frames that show no object.")] = False,
    min_confidence: Annotated[float, Option(min=0, max=1, help="Ignore the pixels that are less sure.")] = 0.0,
    people: Annotated[People, Option(help="Blur people, or drop the frames that show any.")] = People.keep,
    split: Annotated[Split, Option(help="What must not be in both training and validation.")] = Split.none,
    val_share: Annotated[float | None, Option(min=0.01, max=0.99, help="For validation; by default 0.2.")] = None,
    groups: Annotated[Path | None, Option(help="For --split group: lines of `group: [run, run]`.")] = None,
    inputs: Inputs = None,
) -> None:
    """Write runs as one training set, with their corrections."""
    from densegt_ros.jobs import export as job

    options = job.ExportOptions(
        kind=form.value,
        classes=classes,
        drop_duplicates=drop_duplicates,
        drop_empty=drop_empty,
        min_confidence=min_confidence,
        people=people.value,
        split=split.value,
        val_share=val_share,
        groups=groups,
    )
    index = job.export(runs, output, options, inputs)
    sides = Counter(frame["split"] for frame in index["frames"])
    stdout.print(f"Wrote {sides.total()} frames to {output}: {sides['train']} train, {sides['val']} val.")
    if index["frames_with_people"] is not None:
        stdout.print(_about_people(index["frames_with_people"], people))
    for tie in index["ties"]:
        stdout.print(f"Kept on one side: {tie}.")
    for why, count in index["left_out"].items():
        stdout.print(f"Left out {count} frames: {why}.")
    for limit in index["limits"]:
        stdout.print(limit)
    if form is Format.yolo and not sides["val"]:
        stdout.print("Ultralytics will validate on the training frames. For a fair score, use --split time.")


def _about_people(count: int, people: People) -> str:
    if not count:
        return "0 of them seem to show people."
    remedy = "They are blurred." if people is People.blur else "--people blur or --people drop hides them."
    return f"{count} of them seem to show people. {remedy}"
