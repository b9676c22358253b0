from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from densegt_ros.cli.options import stdout


class Format(str, Enum):
    layout = "layout"


def export(
    runs: Annotated[list[Path], Argument(metavar="OUT...", help="Run folders, or folders of them.")],
    form: Annotated[Format, Option("--format", help="layout: images with room planes, lines and depth.")],
    output: Annotated[Path, Option("--output", "-o", help="A new folder.")],
) -> None:
    """Write runs as one training set."""
    from densegt_ros.jobs.export import export_layouts

    stdout.print(f"Wrote {export_layouts(runs, output)} frames to {output}. Inferred planes are masked.")
