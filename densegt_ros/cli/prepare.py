from pathlib import Path
from typing import Annotated

from typer import Option

from densegt_ros.cli.options import Flags, settings_from, stdout


def prepare(
    pipeline: Flags,
    output: Annotated[Path | None, Option("--output", "-o", help="A folder to carry to another machine.")] = None,
) -> None:
    """Download and convert the models now, for a robot that will have no internet."""
    import os

    if output:
        os.environ["DENSEGT_CACHE"] = str(output.resolve())
    from densegt_ros.jobs.prepare import prepare_models

    prepare_models(settings_from(pipeline), copy_published=bool(output))
    stdout.print(f"Ready. Copy {output} to the robot, and set DENSEGT_CACHE to it there." if output else "Ready.")
