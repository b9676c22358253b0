"""Run folders as one training set."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from densegt_ros.core.classes import ClassSet, load_classes
from densegt_ros.core.frame import Frame, Labelled
from densegt_ros.io.pictures import jpeg, png
from densegt_ros.io.plain_folder import claim_unused, is_unused
from densegt_ros.io.recordings import Recording
from densegt_ros.rig.up_tracker import upright_turns
from densegt_ros.runs.corrections.applying import Corrected
from densegt_ros.runs.exports.background import background_lookup, has_background
from densegt_ros.runs.exports.index import LABEL_FORMATS, ignored_path, write_index
from densegt_ros.runs.exports.layout import Layouts
from densegt_ros.runs.exports.likeness import ALIKE, Album, thumbnail
from densegt_ros.runs.exports.overview import upright_picture
from densegt_ros.runs.exports.people import People, blurred
from densegt_ros.runs.exports.sample import Format, Sample, write
from densegt_ros.runs.exports.splits import split
from densegt_ros.runs.exports.tidying import tidied
from densegt_ros.runs.room_files import has_layout
from densegt_ros.runs.run_folder import RunFolder, runs_in
from densegt_ros.runs.run_input import open_inputs
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.files import PARTIAL, remove_leftovers, scratch_folder
from densegt_ros.util.prefetch import map_ahead, prefetch
from densegt_ros.util.progress import console, track

MAX_NAME_BYTES = 200
USUAL_VAL_SHARE = 0.2


@dataclass(frozen=True)
class ExportOptions:
    """docs/exports.md describes each field."""

    kind: str
    classes: str | None = None
    drop_duplicates: bool = False
    drop_empty: bool = False
    min_confidence: float = 0.0
    people: str = "keep"
    split: str = "none"
    val_share: float | None = None
    groups: Path | None = None

    def as_json(self) -> dict[str, Any]:
        """Files go by their names, as an export is passed on to others."""
        files = {"classes": self.classes, "groups": self.groups}
        names = {option: Path(file).name for option, file in files.items() if file}
        return asdict(self) | names | {"val_share": self.val_share or USUAL_VAL_SHARE}

    def require_all_used(self) -> None:
        if (self.split == "group") != bool(self.groups):
            raise DensegtError("--split group and --groups FILE go together; give both or neither")
        if self.val_share is not None and self.split == "none":
            raise DensegtError("--val-share does nothing without --split; add one, such as --split time")
        of_labels = {
            "--classes": self.classes,
            "--min-confidence": self.min_confidence,
            "--drop-empty": self.drop_empty,
        }
        for flag, value in of_labels.items():
            if value and self.kind == "layout":
                raise DensegtError(f"{flag} does nothing with --format layout, which holds no labels; leave it out")


def export(
    folders: list[Path], output: Path, options: ExportOptions, inputs: Sequence[Path] | None = None
) -> dict[str, Any]:
    """Returns what export.json holds. That is written last, so an export that has it is whole."""
    options.require_all_used()
    by_place = {run.path.resolve(): run for folder in folders for run in runs_in(folder)}
    runs = list(by_place.values())
    if not is_unused(output):
        # Refused now, and not after the pass that a split takes.
        claim_unused(output)
    job = _Export(runs, open_inputs(runs, inputs), options)
    claim_unused(output)
    try:
        with FileLock(output / ".lock", blocking=False):
            remove_leftovers(output, f"{PARTIAL}*")
            with scratch_folder(output) as scratch:
                index = job.write_into(scratch)
                for run in runs:
                    run.require_current()
                for path in scratch.iterdir():
                    path.rename(output / path.name)
            write_index(output, index)
    except Timeout as error:
        raise DensegtError(f"{output}: another densegt is writing there; choose a new folder") from error
    (output / ".lock").unlink(missing_ok=True)
    return index


class _Export:
    def __init__(self, runs: list[RunFolder], recordings: list[Recording], options: ExportOptions) -> None:
        self._runs = runs
        self._recordings = recordings
        self._options = options
        self._is_layout = options.kind == "layout"
        for run, recording in zip(runs, recordings, strict=True):
            if self._is_layout:
                _require_layouts(run, recording)
            else:
                _require_labels(run)
        pairs = zip(runs, recordings, strict=True)
        self._corrected = [Corrected.of(run, recording) if run.is_labelled else None for run, recording in pairs]
        if self._is_layout:
            self._classes = ClassSet("", ())
            self._has_background = False
        else:
            self._classes = _shared_classes(self._corrected, options.classes)
            self._has_background = has_background(self._classes)
        self._split = split(runs, recordings, options.split, options.val_share or USUAL_VAL_SHARE, options.groups)
        self._people = People(only_counting=options.people == "keep")
        self._kept: Album[bool] = Album()
        self._left_out: Counter[str] = Counter()
        self._tracks: dict[tuple[int, ...], int] = {}

    def write_into(self, folder: Path) -> dict[str, Any]:
        format_class = Layouts if self._is_layout else LABEL_FORMATS[self._options.kind]
        kind: Format = format_class(folder, self._classes)
        frames = []
        by_split: dict[str, dict[str, Any]] = defaultdict(dict)
        written = map_ahead(partial(self._write, kind), self._samples())
        for frame, added in track(written, "Exporting", sum(map(len, self._recordings))):
            frames.append(frame)
            by_split[frame["split"]][frame["name"]] = added
        if not frames:
            raise DensegtError(f"no frame is left to export; left out were: {dict(self._left_out)}")
        kind.finish(by_split)
        if not self._is_layout:
            write(folder / "classes.yaml", self._classes.as_yaml())
        index = {
            "kind": self._options.kind,
            "options": self._options.as_json(),
            "background": self._has_background,
            "frames_with_people": sum(frame["people"] for frame in frames),
            "ties": self._split.ties,
            "limits": kind.limits,
            "left_out": self._left_out,
        }
        if self._people.failure:
            index["frames_with_people"] = None
            index["limits"] = [*kind.limits, "People were not counted, as the fast network could not be loaded."]
            console.print(self._people.failure)
            frames = [frame | {"people": None} for frame in frames]
        return index | {"frames": frames}

    def _write(self, kind: Format, sample: Sample) -> tuple[dict[str, Any], Any]:
        write(kind.image_path(sample.name, sample.split), jpeg(sample.frame.picture))
        if self._has_background and sample.ignored.any():
            write(ignored_path(kind.folder, sample.name), png(sample.ignored * np.uint8(255)))
        frame = {
            "name": sample.name,
            "split": sample.split,
            "run": sample.run.path.resolve().name,
            "stem": sample.frame.stem,
            "people": sample.shows_people,
            "turns": upright_turns(sample.frame),
        }
        return frame, kind.add(sample)

    def _samples(self) -> Iterator[Sample]:
        names: set[str] = set()
        for number, (run, recording) in enumerate(zip(self._runs, self._recordings, strict=True)):
            for frame in prefetch(recording):
                chosen = self._choose(number, frame)
                if isinstance(chosen, str):
                    self._left_out[chosen] += 1
                else:
                    name = _unique(f"{number + 1}-{run.path.resolve().name}-{frame.stem}", names)
                    yield replace(chosen, name=name)
            if recording.skipped:
                self._left_out["unreadable"] += len(recording.skipped)

    def _choose(self, number: int, frame: Frame) -> Sample | str:
        """The frame's sample, or why it is left out."""
        run = self._runs[number]
        has_result = has_layout(run, frame.stem) if self._is_layout else run.has(frame.stem)
        if not has_result:
            return "with no result"
        side = self._split.sides[number].get(frame.stem, "unreadable at first")
        if side not in ("train", "val"):
            return side
        # A frame that is dropped for what it shows must not push out a later one of much the same view.
        drops_people = self._options.people == "drop"
        is_judged = drops_people or self._options.drop_empty
        if not is_judged and self._repeats(frame):
            return "near duplicates"
        sample = self._sample(number, frame, side)
        if drops_people and sample.shows_people:
            return "with people"
        if self._options.drop_empty and not any(self._classes.is_thing[each.place] for each in sample.objects()):
            return "with no object"
        if is_judged and self._repeats(frame):
            return "near duplicates"
        return sample

    def _repeats(self, frame: Frame) -> bool:
        """Whether it is much like a frame of any run that was kept. If not, it counts as kept."""
        if not self._options.drop_duplicates:
            return False
        small = thumbnail(upright_picture(frame))
        if self._kept.most_like(small, ALIKE):
            return True
        self._kept.add(small, True)
        return False

    def _sample(self, number: int, frame: Frame, side: str) -> Sample:
        run = self._runs[number]
        corrected = self._corrected[number]
        position = self._recordings[number].position(frame.stem)
        nowhere = np.zeros(frame.camera.size_wh[::-1], bool)
        sample = Sample("", side, run, frame, nowhere.view(np.uint8), nowhere, number + 1, position)
        people = nowhere
        if corrected and run.has(frame.stem):
            result = corrected(frame)
            people = np.isin(result.labels, _person_ids(corrected.classes))
            if not self._is_layout:
                sample = self._labelled(sample, result, corrected)
        people = self._people.mask(frame, people)
        sample = replace(sample, shows_people=bool(people.any()))
        if self._options.people == "blur" and sample.shows_people:
            return replace(sample, frame=blurred(frame, people)).ignoring(people)
        return sample

    def _labelled(self, sample: Sample, result: Labelled, corrected: Corrected) -> Sample:
        labels = corrected.classes.lookup_into(self._classes).take(result.labels)
        instances = result.instances.mask if result.instances else None
        tidy = tidied(labels, instances, corrected.marked_in(result), self._classes)
        background = background_lookup(corrected.classes, self._classes).take(result.labels)
        # A speck that is left out is background if anything may be.
        background |= (labels > 0) & self._has_background
        ids = zip(tidy.ids.tolist(), tidy.places.tolist(), strict=True)
        labelled = replace(
            sample,
            labels=tidy.labels,
            background=background & (tidy.labels == 0),
            segments=tidy.segments,
            tracks=tuple(self._track(sample, *each) for each in ids),
        )
        return labelled.ignoring(result.confidence < 255 * self._options.min_confidence)

    def _track(self, sample: Sample, object_id: int, place: int) -> int:
        """A track has one class, as its readers expect. A detector's ids are no tracks."""
        run = sample.run
        if not object_id or not (run.tracks_objects or run.record.map):
            return 0
        return self._tracks.setdefault((sample.video, object_id, place), len(self._tracks) + 1)


def _person_ids(classes: ClassSet) -> list[int]:
    return [each.id for each in classes.classes if each.members == {"person"} or each.name == "person"]


def _require_layouts(run: RunFolder, recording: Recording) -> None:
    wireframe = run.record.wireframe
    if wireframe is None or wireframe.clicks != run.clicks(recording).revision:
        raise DensegtError(f"{run.path}: has no layouts, or they are older than its clicks; run `densegt wireframe`")


def _require_labels(run: RunFolder) -> None:
    if not run.record.complete:
        raise DensegtError(f"{run.path}: is not wholly labelled; run `densegt label` to finish it")


def _shared_classes(runs: list[Corrected | None], wanted: str | None) -> ClassSet:
    """The runs' classes or `wanted`, and everyone's own, with ids from 1 and no gaps."""
    sets = [each.classes for each in runs if each]
    built_on = [_without_own(each) for each in sets]
    if not wanted and len({each.classes for each in built_on}) > 1:
        raise DensegtError("these runs have different classes; name a set that they all merge into with --classes")
    shared = load_classes(wanted) if wanted else built_on[0]
    shared = shared.with_own(each.name for classes in sets for each in classes.classes if each.is_own)
    for each in sets:
        # Refuses a set that does not merge into the shared one.
        each.lookup_into(shared)
    renumbered = tuple(replace(each, id=place) for place, each in enumerate(shared.classes, 1))
    return ClassSet(shared.name, renumbered)


def _without_own(classes: ClassSet) -> ClassSet:
    return ClassSet(classes.name, tuple(each for each in classes.classes if not each.is_own))


def _unique(name: str, taken: set[str]) -> str:
    """`name` with nothing that a path or a list of names would trip over, and unlike those in `taken` in any case."""
    safe = re.sub(r"[^\w.-]", "_", name)
    safe = safe.encode()[:MAX_NAME_BYTES].decode(errors="ignore")
    if safe.casefold() in taken:
        safe = f"{safe}+{len(taken)}"
    taken.add(safe.casefold())
    return safe
