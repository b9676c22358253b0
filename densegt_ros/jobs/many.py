"""Labelling several recordings, each into a run folder of its own."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from densegt_ros.errors import DensegtError
from densegt_ros.jobs.label import label_recording
from densegt_ros.labeler import Labeler
from densegt_ros.outputs.plain_folder import is_unused
from densegt_ros.recordings import ReadOptions, open_recording
from densegt_ros.recordings.listing import visible
from densegt_ros.settings import Settings


@dataclass(frozen=True)
class Job:
    source: Path
    output: Path
    settings: Settings
    options: ReadOptions
    bag: bool = False


def run_folders(inputs: list[Path], output: Path) -> list[Path]:
    """`output` itself for one input. For several, each one's name, with as much of its path as tells it apart."""
    if len(inputs) == 1:
        return [output]
    paths = [each.resolve() for each in inputs]
    if repeated := [path for path, count in Counter(paths).items() if count > 1]:
        raise DensegtError(f"{repeated[0]}: is named twice; name each recording once")
    if output.exists() and not (output.is_dir() and all(map(_is_ours, visible(output)))):
        raise DensegtError(f"{output}: holds other things than run folders, which are kept; choose a new folder")
    names = [path.stem if path.is_file() else path.name for path in paths]
    for parts in range(1, max(len(path.parts) for path in paths)):
        counts = Counter(name.lower() for name in names)
        names = [
            "-".join(p.parts[1:][-parts:]) if counts[n.lower()] > 1 else n for p, n in zip(paths, names, strict=True)
        ]
    return [output / name for name in names]


def _is_ours(path: Path) -> bool:
    return (path / "run.json").exists() or is_unused(path) or path.name in ("evaluation.json", "confusion.png")


_labeler_for = lru_cache(maxsize=1)(Labeler)


def run_job(job: Job) -> dict[str, Any] | str:
    """The run's record, or why it failed: one bad recording must not stop the others."""
    try:
        recording = open_recording(job.source, job.options)
        run = label_recording(recording, job.output, _labeler_for(job.settings))
        if job.bag:
            from densegt_ros.jobs.bags import write_labelled_bag

            write_labelled_bag(recording, run)
    except (DensegtError, OSError) as error:
        return str(error)
    return run.record
