from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from densegt_ros.cli.options import Flags, print_warnings, read_options_from, settings_from, stdout
from densegt_ros.progress import console


def label(
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Recordings.", show_default=False)],
    output: Annotated[Path, Option("--output", "-o", help="The run folder, or their parent for several inputs.")],
    pipeline: Flags,
    reading: Flags,
    bag: Annotated[bool, Option("--bag", help="Also write a labelled ROS 2 bag, as bag/ in the run folder.")] = False,
) -> None:
    """Give every pixel of every frame a class. The same command again finishes an interrupted run."""
    from densegt_ros.jobs.many import Job, run_folders, run_job

    settings, options, failed = settings_from(pipeline), read_options_from(reading), False
    for source, folder in zip(inputs, run_folders(inputs, output), strict=True):
        outcome = run_job(Job(source, folder, settings, options, bag))
        if isinstance(outcome, str):
            console.print(f"Error: {outcome}", style="red")
            failed = True
            continue
        counts = outcome["counts"]
        print_warnings(outcome.get("problems", []), outcome["skipped"])
        kind = "synthetic frames" if outcome["input"]["synthetic"] else "frames"
        skipped = f", skipped {counts['skipped']}" * bool(counts["skipped"])
        stdout.print(f"Labelled {counts['labelled']} {kind}{skipped}. Report: {folder / 'report.html'}")
    if failed:
        raise Exit(1)
