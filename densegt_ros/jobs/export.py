"""Run folders as one training set."""

import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from densegt_ros.classes import ClassSet, load_classes
from densegt_ros.corrections.applying import Corrected
from densegt_ros.errors import DensegtError
from densegt_ros.exports.filters import People, Repeats, blurred
from densegt_ros.exports.index import LABEL_FORMATS, write_index
from densegt_ros.exports.layout import Layouts
from densegt_ros.exports.sample import Format, Sample, write
from densegt_ros.exports.splits import splitter
from densegt_ros.files import PARTIAL
from densegt_ros.frame import Frame
from densegt_ros.outputs.pictures import jpeg
from densegt_ros.outputs.plain_folder import claim_unused
from densegt_ros.outputs.room_files import has_layout
from densegt_ros.outputs.run_folder import RunFolder, runs_in
from densegt_ros.prefetch import map_ahead, prefetch
from densegt_ros.progress import track
from densegt_ros.recordings import Recording

MAX_NAME_BYTES = 200


@dataclass(frozen=True)
class ExportOptions:
    """docs/exports.md describes each field."""

    kind: str
    classes: str | None = None
    drop_duplicates: bool = False
    min_confidence: float = 0.0
    people: str = "keep"
    split: str = "none"
    val_share: float = 0.2
    groups: Path | None = None


def export(folders: list[Path], output: Path, options: ExportOptions) -> dict[str, Any]:
    """Returns what export.json holds. That is written last, so an export that has it is whole."""
    if (options.split == "group") != bool(options.groups):
        raise DensegtError("--split group and --groups FILE go together; give both or neither")
    runs = list({run.path.resolve(): run for folder in folders for run in runs_in(folder)}.values())
    job = _Export(runs, options)
    claim_unused(output)
    try:
        with FileLock(output / ".lock", blocking=False):
            shutil.rmtree(scratch := output / f"{PARTIAL}export", ignore_errors=True)
            index = job.write_into(scratch)
            for path in scratch.iterdir():
                path.rename(output / path.name)
            scratch.rmdir()
            write_index(output, index)
    except Timeout as error:
        raise DensegtError(f"{output}: another densegt is writing there; choose a new folder") from error
    (output / ".lock").unlink(missing_ok=True)
    return index


class _Export:
    def __init__(self, runs: list[RunFolder], options: ExportOptions) -> None:
        self._runs, self._options, self._is_layout = runs, options, options.kind == "layout"
        self._recordings = [run.open_input() for run in runs]
        for run, recording in zip(runs, self._recordings, strict=True):
            (_require_layouts if self._is_layout else _require_labels)(run, recording)
        self._corrected = [Corrected(run) if run.is_labelled else None for run in runs]
        self._classes = ClassSet("", ()) if self._is_layout else _shared_classes(self._corrected, options.classes)
        self._side = splitter(runs, self._recordings, options.split, options.val_share, options.groups)
        self._people = None if options.people == "keep" else People()
        self._left_out: Counter[str] = Counter()

    def write_into(self, folder: Path) -> dict[str, Any]:
        kind: Format = (Layouts if self._is_layout else LABEL_FORMATS[self._options.kind])(folder, self._classes)

        def add(sample: Sample) -> tuple[dict[str, str], Any]:
            write(kind.image_path(sample.name, sample.split), jpeg(sample.frame.picture))
            source = {"run": sample.run.path.resolve().name, "stem": sample.frame.stem}
            return {"name": sample.name, "split": sample.split, **source}, kind.add(sample)

        frames, total = [], sum(map(len, self._recordings))
        by_split: dict[str, dict[str, Any]] = defaultdict(dict)
        for frame, added in track(map_ahead(add, self._samples()), "Exporting", total):
            frames.append(frame)
            by_split[frame["split"]][frame["name"]] = added
        if not frames:
            raise DensegtError(f"no frame is left to export; left out were: {dict(self._left_out)}")
        kind.finish(by_split)
        if not self._is_layout:
            write(folder / "classes.yaml", self._classes.as_yaml())
        return {"kind": self._options.kind, "limits": kind.limits, "left_out": self._left_out, "frames": frames}

    def _samples(self) -> Iterator[Sample]:
        names: set[str] = set()
        for number, (run, recording) in enumerate(zip(self._runs, self._recordings, strict=True)):
            repeats = Repeats()
            for frame in prefetch(recording):
                if not (has_layout(run, frame.stem) if self._is_layout else run.has(frame.stem)):
                    self._left_out["with no result"] += 1
                elif (split := self._side(number, frame)) is None:
                    self._left_out["on neither side of the split alone"] += 1
                elif self._options.drop_duplicates and not repeats.is_new(frame):
                    self._left_out["near duplicates"] += 1
                elif sample := self._sample(number, frame, split):
                    yield replace(sample, name=_unique(f"{number + 1}-{run.path.resolve().name}-{frame.stem}", names))
                else:
                    self._left_out["with people"] += 1
            self._left_out += Counter({"unreadable": len(recording.skipped)})

    def _sample(self, number: int, frame: Frame, split: str) -> Sample | None:
        run, corrected, instances = self._runs[number], self._corrected[number], None
        labels = np.zeros(frame.camera.size_wh[::-1], np.uint8)
        people = labels > 0
        if corrected and run.has(frame.stem) and (self._people or not self._is_layout):
            result, classes = corrected(frame), corrected.classes
            person = [each.id for each in classes.classes if each.members == {"person"} or each.name == "person"]
            people = np.isin(result.labels, person) if self._people else people
            labels = classes.lookup_into(self._classes).take(result.labels)
            labels *= result.confidence >= 255 * self._options.min_confidence
            instances = result.instances.mask if result.instances else None
        if self._people and (hidden := self._people.mask(frame, people)).any():
            if self._options.people == "drop":
                return None
            frame, labels = blurred(frame, hidden), labels * ~hidden
        return Sample("", split, run, frame, labels, instances)


def _require_layouts(run: RunFolder, recording: Recording) -> None:
    if run.record.get("wireframe", {}).get("clicks") != run.clicks(recording).revision:
        raise DensegtError(f"{run.path}: has no layouts, or they are older than its clicks; run `densegt wireframe`")


def _require_labels(run: RunFolder, recording: Recording) -> None:
    if not run.record["complete"]:
        raise DensegtError(f"{run.path}: is not wholly labelled; run `densegt label` to finish it")


def _shared_classes(runs: list[Corrected | None], wanted: str | None) -> ClassSet:
    """The runs' classes or `wanted`, and everyone's own, with ids from 1 and no gaps."""
    sets = [each.classes for each in runs if each]
    built_on = [ClassSet(each.name, tuple(c for c in each.classes if not c.is_own)) for each in sets]
    if not wanted and len({each.classes for each in built_on}) > 1:
        raise DensegtError("these runs have different classes; name a set that they all merge into with --classes")
    shared = load_classes(wanted) if wanted else built_on[0]
    shared = shared.with_own(each.name for classes in sets for each in classes.classes if each.is_own)
    for each in sets:
        each.lookup_into(shared)
    return ClassSet(shared.name, tuple(replace(each, id=place) for place, each in enumerate(shared.classes, 1)))


def _unique(name: str, taken: set[str]) -> str:
    """`name` with nothing that a path or a list of names would trip over, and unlike those in `taken` in any case."""
    safe = re.sub(r"[^\w.-]", "_", name).encode()[:MAX_NAME_BYTES].decode(errors="ignore")
    safe = f"{safe}+{len(taken)}" if safe.casefold() in taken else safe
    taken.add(safe.casefold())
    return safe
