"""Options and output that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.table import Column, Table
from typer import Argument, Option

Input = Annotated[Path, Argument(metavar="INPUT", help="A recording; its format is worked out.", show_default=False)]
Preset = Annotated[str | None, Option(help="fast (the default), best, paper or depth.")]
Classes = Annotated[str | None, Option(help="nyu13 (the default), nyu40, sun3d9 or a YAML file.")]
Config = Annotated[Path | None, Option(help="A YAML file of settings.")]
Model = Annotated[str | None, Option(help="A file from `densegt train`, in place of the preset's model.")]
Backbone = Annotated[str | None, Option(help="A folder with the published backbone, in place of the hub.")]
Device = Annotated[str | None, Option(help="auto (the default), cpu or cuda.")]
Up = Annotated[str | None, Option(help="The up axis of the poses' world, such as +z or -y.")]
DepthScale = Annotated[float | None, Option(help="Depth units per metre, if not the format's own.")]
Intrinsics = Annotated[Path | None, Option(help="A file with the colour camera's 3x3 matrix.")]

stdout = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)


def print_table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """The first column is text; floats get one decimal, and None a dash."""
    columns = [Column(name, justify="right" if place else "left", overflow="fold") for place, name in enumerate(headings)]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(f"{c:.1f}" if isinstance(c, float) else "-" if c is None else str(c) for c in row))
    stdout.print(table, end="\n")
    stdout.print()
