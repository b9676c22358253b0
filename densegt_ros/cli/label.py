from pathlib import Path
from typing import Annotated

import typer

from densegt_ros.cli import options
from densegt_ros.cli.options import stdout
from densegt_ros.errors import DensegtError
from densegt_ros.progress import console


def label(
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Recordings.", show_default=False)],
    output: Annotated[Path, typer.Option("--output", "-o", help="The run folder, or their parent for several inputs.")],
    preset: options.Preset = None,
    classes: options.Classes = None,
    config: options.Config = None,
    model: options.Model = None,
    backbone: options.Backbone = None,
    device: options.Device = None,
    up: options.Up = None,
    depth_scale: options.DepthScale = None,
    intrinsics: options.Intrinsics = None,
) -> None:
    """Give every pixel of every frame a class."""
    from densegt_ros.jobs.label import label_recording
    from densegt_ros.labeler import Labeler
    from densegt_ros.recordings import ReadOptions, open_recording
    from densegt_ros.settings import load_settings

    settings = load_settings(config, preset=preset, classes=classes, model=model, backbone=backbone, device=device)
    recording = open_recording(inputs[0], ReadOptions(up, depth_scale, intrinsics))
    run = label_recording(recording, output, Labeler(settings))
    stdout.print(run.record["counts"], run.record["timings"])
