"""Where labelling starts in a run folder: after its finished frames, or afresh with its old results cleared."""

from pathlib import Path
from typing import Any
from zlib import crc32

from densegt_ros import __version__
from densegt_ros.io.recordings import Recording
from densegt_ros.pipeline.labeler import Labeler
from densegt_ros.runs.binding import EVIDENCE, Binding, differing_flags, some_frames
from densegt_ros.runs.objects_file import OBJECTS
from densegt_ros.runs.result_files import LABEL_FOLDERS
from densegt_ros.runs.run_folder import CLOUD, SCENE, RunFolder
from densegt_ros.settings import Settings
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.files import remove

# These change how or where the work is done and not what is asked for, or are compared by their content.
_MAY_DIFFER = (
    "threads",
    "device",
    "runtime",
    "int8",
    "backbone",
    "detector_weights",
    "sam_weights",
    "classes",
    "model",
    "read_options",
)
_OBJECT_DIGESTS = ("objects_digest", "sam_digest")
# What is made from the labels.
_MADE_FILES = (SCENE, CLOUD, OBJECTS, "frames.json", "report.html", "evaluation.json", "confusion.png")


def begin(run: RunFolder, recording: Recording, labeler: Labeler, redo: bool) -> list[str]:
    """Ready the run for these settings and this input, and return the frames whose labels are kept."""
    binding = run.against(recording)
    present = list(binding.changes.now)
    stems_checksum = crc32("\0".join(present).encode(errors="surrogateescape"))
    settings = labeler.settings.model_dump() | {"read_options": recording.options.as_json()}
    if not redo and _goes_on_without_objects(run):
        del settings["objects"]
    differing = _differing(run, labeler, settings)
    if not redo:
        _require_nothing_lost(run, binding, differing)
    same = not (differing or binding.causes or binding.changes.posed)
    interrupted_redo = same and run.record.redo == "labelling"
    # Object ids depend on every frame, so those made with one set of frames do not fit another's.
    other_frames = run.record.stems not in (None, stems_checksum)
    other_ids = labeler.settings.map_weight and other_frames and not all(map(run.has, present))
    if (redo and not interrupted_redo) or other_ids or not run.has_labels:
        _clear(run, recording, labeler, binding, keep_evidence=same)
    run.link(recording)
    run.save_classes(labeler.classes)
    with run.changing_record() as record:
        record.settings = settings
        record.models = labeler.versions
        record.complete = False
        if record.redo:
            record.redo = "labelling"
        if record.stems is None:
            record.stems = stems_checksum
    return list(filter(run.has, present))


def _goes_on_without_objects(run: RunFolder) -> bool:
    """As a run does that was begun before objects were tracked, unless its frames depend on each other's ids."""
    settings = run.record.settings or {}
    is_unfinished_map = bool(settings.get("map_weight")) and not run.record.complete
    return run.has_labels and "objects" not in settings and not is_unfinished_map


def _differing(run: RunFolder, labeler: Labeler, asked: dict[str, Any]) -> list[str]:
    if run.record.settings is None:
        return []
    # A run from before a setting existed was made as its default does it.
    defaults = {name: field.default for name, field in Settings.model_fields.items()}
    before: dict[str, Any] = defaults | {"objects": "none"} | run.record.settings
    names = [name for name in asked if name not in _MAY_DIFFER and asked[name] != before[name]]
    names += differing_flags(before.get("read_options", {}), asked["read_options"])
    if (run.path / "classes.yaml").exists() and not _has_classes(run, labeler):
        names.append("classes")
    models = run.record.models
    if models.get("digest") != labeler.versions.get("digest"):
        names.append("model")
    if "objects" in asked and any(models.get(each) != labeler.versions.get(each) for each in _OBJECT_DIGESTS):
        names.append("objects")
    if models.get("other_backbone") != labeler.versions.get("other_backbone"):
        names.append("backbone")
    detectors = {versions.get("detector_digest") for versions in (models, labeler.versions)}
    if len(detectors - {None}) > 1:
        names.append("detector_weights")
    return list(dict.fromkeys(names))


def _has_classes(run: RunFolder, labeler: Labeler) -> bool:
    try:
        return run.classes.classes == labeler.classes.classes
    except DensegtError:
        return False


def _require_nothing_lost(run: RunFolder, binding: Binding, differing: list[str]) -> None:
    if run.has_labels and differing:
        raise DensegtError(
            f"{run.path}: was labelled with other settings ({', '.join(differing)}) and is kept; repeat those "
            "settings, choose a new folder, or pass --redo, which keeps clicks and corrections"
        )
    if run.has_labels and binding.changes.posed:
        causes = f"there are now poses for {some_frames(binding.changes.posed)}"
    elif run.has_results and binding.causes:
        causes = "; ".join(binding.causes)
    else:
        return
    raise DensegtError(
        f"{run.path}: its input has changed since it was made ({causes}); put that back, or pass --redo, which keeps "
        "clicks and corrections"
    )


def _clear(run: RunFolder, recording: Recording, labeler: Labeler, binding: Binding, keep_evidence: bool) -> None:
    """Delete the labels and all that was made from them. No reader takes the run until it is labelled again."""
    if run.has_labels:
        # A job that cannot go through must fail while the old labels are still there.
        labeler.label(recording.sample(1)[0])
    if run.is_labelled:
        with run.changing_record() as record:
            record.densegt = __version__
            record.complete = False
            record.redo = "clearing"
            record.generation += 1
        binding.keep_marks()
    for kind in LABEL_FOLDERS:
        run.clear(kind)
    for name in _MADE_FILES:
        remove(run.path / name)
    if not keep_evidence:
        remove(run.path / EVIDENCE)
    with run.changing_record() as record:
        if record.bag and not _holds(run.path / "bag", recording.path):
            remove(run.path / "bag")
            record.bag = False
        record.forget_labels()


def _holds(folder: Path, path: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())
