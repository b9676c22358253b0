"""Labelling a recording into a run folder."""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from densegt_ros.errors import DensegtError
from densegt_ros.files import write_atomically
from densegt_ros.frame import Labelled
from densegt_ros.labeler import Labeler
from densegt_ros.networks.weights import BUNDLED
from densegt_ros.outputs.pictures import jpeg
from densegt_ros.outputs.report import write_report
from densegt_ros.outputs.run_folder import RunFolder
from densegt_ros.outputs.stage_pictures import STAGE_NAMES, stage_picture
from densegt_ros.outputs.tally import Tally
from densegt_ros.prefetch import prefetch
from densegt_ros.progress import track
from densegt_ros.recordings import Recording
from densegt_ros.settings import Settings

# Finished frames that are labelled again before a gap, so that the temporal term starts warm.
RUN_UP = 10
# These change how or where the work is done and not what is asked for.
_MAY_DIFFER = ("threads", "device", "backbone", "detector_weights", "classes", "model")
_EVIDENCE = ".evidence"


def label_recording(recording: Recording, output: Path, labeler: Labeler, bag: bool = False) -> RunFolder:
    """Label every frame that `output` does not hold yet."""
    started = time.perf_counter()
    with RunFolder.writing(output, recording) as run:
        finished = {stem for stem in recording.stems if run.has(stem)}
        _begin(run, recording, labeler, finished)
        tally, keyframes = Tally(), 0
        for stem in finished:
            tally.add(stem, run.labels(stem), run.confidence(stem))
        labeler.reset()
        results = (_two_passes if labeler.settings.map_weight else _one_pass)(recording, run, labeler, finished)
        for result in track(_new(results, finished), "Labelling", len(recording) - len(finished)):
            with labeler.stopwatch("writing"):
                run.save(result)
                tally.add(result.frame.stem, result.labels, result.confidence)
            keyframes += result.keyframe
        if new := len(tally.confidences) - len(finished):
            seconds = time.perf_counter() - started
            stages = {stage: round(1000 * total / new, 2) for stage, total in labeler.stopwatch.seconds.items()}
            timings = {"seconds": round(seconds, 2), "frames_per_s": round(new / seconds, 1), "ms_per_frame": stages}
            problems = recording.problems + labeler.problems + run.record.get("map", {}).get("problems", [])
            run.update(timings=timings, problems=problems, counts={"keyframes": keyframes, "steps": labeler.steps})
        known = run.record.get("skipped", {}) | recording.skipped
        skipped = {stem: known[stem] for stem in recording.stems if stem in known and stem not in tally.confidences}
        counts = {"frames": len(recording), "labelled": len(tally.confidences), "skipped": len(skipped)}
        tally.save(run, recording.stems)
        run.update(counts=run.record.get("counts", {}) | counts, skipped=skipped)
        write_report(run, recording)
        run.update(complete=True)
        shutil.rmtree(run.path / _EVIDENCE, ignore_errors=True)
        if bag:
            from densegt_ros.jobs.bags import write_labelled_bag

            write_labelled_bag(recording, run)
        return run


def _begin(run: RunFolder, recording: Recording, labeler: Labeler, finished: set[str]) -> None:
    asked = labeler.settings.model_dump() | {"read_options": recording.options.as_json()}
    models = labeler.versions
    if run.is_labelled:
        # A run from before a setting existed was made as its default does it.
        defaults = {name: field.default for name, field in Settings.model_fields.items()}
        before, made_by = defaults | run.record["settings"], run.record["models"]
        differing = [name for name, value in before.items() if asked.get(name) != value and name not in _MAY_DIFFER]
        differing += ["classes"] * (run.classes.classes != labeler.classes.classes)
        other_weights = made_by.get("digest") != models.get("digest")
        # A release may improve a packaged model, and must still finish the runs of the one before.
        upgraded = before["model"] == asked["model"] and (BUNDLED / f"{asked['model']}.safetensors").exists()
        differing += ["model"] * (other_weights and not upgraded)
        if differing and finished:
            raise DensegtError(
                f"{run.path}: was labelled with other settings ({', '.join(differing)}) and is kept; "
                "repeat those settings or choose a new folder"
            )
        if differing or other_weights:
            shutil.rmtree(run.path / _EVIDENCE, ignore_errors=True)
        if finished and (other_weights or "begun_with" in made_by):
            models = models | {"begun_with": made_by.get("begun_with", made_by["digest"])}
    if not finished:
        run.record.pop("map", None)
    run.link(recording)
    run.save_classes(labeler.classes)
    run.update(settings=asked, models=models, complete=False)


def _one_pass(recording: Recording, run: RunFolder, labeler: Labeler, finished: set[str]) -> Iterator[Labelled]:
    missing = [index for index, stem in enumerate(recording.stems) if stem not in finished]
    visits = sorted({before for index in missing for before in range(max(index - RUN_UP, 0), index + 1)})
    return prefetch(_showing_stages(labeler.label_all(recording.frames(visits)), labeler, run, len(visits)))


def _two_passes(recording: Recording, run: RunFolder, labeler: Labeler, finished: set[str]) -> Iterator[Labelled]:
    """Object ids depend on every frame before, so an interrupted run goes through them all again, less the network."""
    from densegt_ros.two_passes import TwoPasses

    missing = [index for index, stem in enumerate(recording.stems) if stem not in finished]
    if "map" in run.record and next(recording.frames(missing), None) is None:
        return
    passes = TwoPasses(labeler, recording, run.path / _EVIDENCE)
    passes.survey()
    yield from prefetch(_showing_stages(passes.label(), labeler, run, len(recording)))
    if len(passes.cloud):
        write_atomically(run.path / "cloud.ply", passes.cloud.as_ply())
    run.update(map=passes.facts)


def _showing_stages(results: Iterator[Labelled], labeler: Labeler, run: RunFolder, count: int) -> Iterator[Labelled]:
    """Pass results on, keeping pictures of one frame's stages for the report."""
    for index, result in enumerate(results):
        for name in STAGE_NAMES if index == count // 2 else ():
            run.write("stages", name, jpeg(stage_picture(name, result, labeler.stages, labeler.classes), 85), ".jpg")
        yield result


def _new(results: Iterator[Labelled], finished: set[str]) -> Iterator[Labelled]:
    return (result for result in results if result.frame.stem not in finished)
