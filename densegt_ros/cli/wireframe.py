from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Option

from densegt_ros.cli.options import Flags, Input, print_warnings, read_options_from, stdout


def wireframe(
    path: Input,
    output: Annotated[Path, Option("--output", "-o", help="The run folder, new or already labelled.")],
    reading: Flags,
    clicks: Annotated[Path | None, Option(help="Clicked room edges; by default the run's own, if any.")] = None,
    automatic: Annotated[
        bool | None,
        Option(
            "--automatic/--clicks-only", help="By default, clicks correct a labelled run and stand alone in any other."
        ),
    ] = None,
) -> None:
    """Find the room's 3D wireframe, and its view from every frame."""
    from densegt_ros.jobs.wireframe import wireframe_recording
    from densegt_ros.recordings import open_recording

    recording = open_recording(path, read_options_from(reading, output))
    run = wireframe_recording(recording, output, clicks, automatic)
    room = run.room
    assert room
    print_warnings(run.record["wireframe"]["notes"], recording.skipped)
    kinds = Counter(map(room.plane_kind, sorted(room.inferred)))
    inferred = [f"{count} walls" if count > 1 else kind for kind, count in kinds.items()]
    stdout.print(
        f"Found {len(room.walls)} walls, {room.height_m:.2f} m high, from {run.record['wireframe']['from']}. "
        f"Inferred and not seen: {', '.join(inferred) or 'nothing'}. Report: {output / 'report.html'}"
    )
