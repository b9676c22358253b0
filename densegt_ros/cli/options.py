"""Options and output that several commands share."""

import functools
import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from rich.console import Console
from rich.table import Column, Table
from typer import Argument, Option

from densegt_ros.util.progress import console

if TYPE_CHECKING:
    from densegt_ros.io.recordings import ReadOptions
    from densegt_ros.settings import Settings

Input = Annotated[Path, Argument(metavar="INPUT", help="A recording; its format is worked out.", show_default=False)]
RunInput = Annotated[Path | None, Option("--input", help="The recording, if the run is new or it has moved.")]
Inputs = Annotated[
    list[Path] | None,
    Option("--input", help="A run's recording that has moved, or the folder that now holds it; repeat for several."),
]

# A command that has a parameter of one of these names gets the whole group of flags, and their values as a dict.
_GROUPS: dict[str, dict[str, tuple[type, str]]] = {
    "pipeline": {
        "preset": (str, "fast (the default), best, paper or depth."),
        "classes": (str, "nyu13 (the default), nyu40, sun3d9 or a YAML file."),
        "config": (Path, "A YAML file of settings."),
        "model": (str, "A file from `densegt train`, in place of the preset's model."),
        "backbone": (str, "A folder with the published backbone, in place of the hub."),
        "detector": (str, "none, detr or maskrcnn."),
        "detector_weights": (str, "DETR's folder or Mask R-CNN's file, in place of a download."),
        "objects": (str, "What outlines the objects: network, sam or none."),
        "sam_weights": (str, "A folder with SAM 2.1, in place of a download."),
        "device": (str, "auto (the default), cpu or cuda."),
        "threads": (int, "The most CPU threads for the network."),
    },
    "reading": {
        "up": (str, "The up axis of the poses' world, such as +z or -y."),
        "depth_scale": (float, "Depth units per metre, if not the format's own."),
        "intrinsics": (Path, "A file with the colour camera's 3x3 matrix."),
        "color_topic": (str, "A bag's colour topic, where it has several."),
        "depth_topic": (str, "A bag's depth topic, where it has several."),
        "pose_topic": (str, "A bag's PoseStamped or Odometry topic, in place of /tf."),
        "world_frame": (str, "The /tf frame that poses are in; by default map, or else the tree's root."),
        "pose_frame": (str, "The frame whose pose a PoseStamped gives; by default base_link, or else the camera."),
        "rotate": (str, "How far the camera is rolled clockwise: auto (the default), 0, 90, 180 or 270."),
        "align_depth": (str, "Align depth to colour from the data: auto (the default) or off."),
        "pair_by": (str, "What pairs a bag's depth with its colour: auto (the default), stamp or arrival."),
        "pose_axes": (str, "The poses' camera axes: auto (the default), optical, body or opengl."),
        "trust_poses": (bool, "Use the poses as they are, with no search for jumps or drift; by default if exact."),
    },
}
Flags = dict[str, Any]
SKIPPED_NAMED = 20

stdout = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)


def with_shared_flags(command: Callable[..., None]) -> Callable[..., None]:
    signature = inspect.signature(command)
    groups = {name: flags for name, flags in _GROUPS.items() if name in signature.parameters}

    @functools.wraps(command)
    def gathered(**values: Any) -> None:
        for name, flags in groups.items():
            values[name] = {flag: values.pop(flag) for flag in flags}
        command(**values)

    parameters = [each for each in signature.parameters.values() if each.name not in groups]
    for flags in groups.values():
        for flag, (kind, text) in flags.items():
            parameters.append(_flag_parameter(flag, kind, text))
    gathered.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {each.name: each.annotation for each in parameters}
    return gathered


def _flag_parameter(flag: str, kind: type, text: str) -> inspect.Parameter:
    annotation = Annotated[kind | None, Option(help=text)]  # type: ignore[valid-type]
    return inspect.Parameter(flag, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def settings_from(pipeline: Flags) -> "Settings":
    from densegt_ros.settings import load_settings

    return load_settings(**pipeline)


def read_options_from(reading: Flags, run: Path | None = None) -> "ReadOptions":
    """The flags that were given, over those that `run` was made with."""
    from densegt_ros.io.recordings import ReadOptions
    from densegt_ros.runs.run_folder import RunFolder

    if run and (run / "run.json").exists():
        return RunFolder(run).read_options(reading)
    return ReadOptions(**reading)


def print_table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """The first column is text; floats get one decimal, and None a dash."""
    columns = [
        Column(name, justify="right" if place else "left", overflow="fold") for place, name in enumerate(headings)
    ]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(_cell, row))
    stdout.print(table)
    stdout.print()


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.1f}"
    return str(value)


def print_warnings(problems: Iterable[str], skipped: dict[str, str]) -> None:
    lines = list(problems)
    causes = list(skipped.values())
    lines += [f"skipped {why}" for why in causes[:SKIPPED_NAMED]]
    if len(causes) > SKIPPED_NAMED:
        lines.append(f"{len(causes) - SKIPPED_NAMED} more frames were skipped")
    for line in lines:
        console.print(f"Warning: {line}", style="yellow")
