"""Labelling a recording into a run folder."""

import time
from collections.abc import Iterator
from pathlib import Path

from densegt_ros.errors import DensegtError
from densegt_ros.frame import Labelled
from densegt_ros.labeler import Labeler
from densegt_ros.outputs.pictures import jpeg
from densegt_ros.outputs.report import write_report
from densegt_ros.outputs.run_folder import RunFolder
from densegt_ros.outputs.stage_pictures import STAGE_NAMES, stage_picture
from densegt_ros.outputs.tally import Tally
from densegt_ros.prefetch import prefetch
from densegt_ros.progress import track
from densegt_ros.recordings import Recording

# Finished frames that are labelled again before a gap, so that the temporal term starts warm.
RUN_UP = 10
# These change how or where the work is done and not what is asked for.
_MAY_DIFFER = ("threads", "device", "backbone", "classes", "model")


def label_recording(recording: Recording, output: Path, labeler: Labeler) -> RunFolder:
    """Label every frame that `output` does not hold yet."""
    started = time.perf_counter()
    with RunFolder.writing(output, recording) as run:
        _begin(run, recording, labeler)
        tally = Tally()
        finished = {stem for stem in recording.stems if run.has(stem)}
        for stem in finished:
            tally.add(stem, run.labels(stem), run.confidence(stem))
        labeler.reset()
        visits = _to_visit(recording.stems, finished)
        results = prefetch(_showing_stages(labeler.label_all(recording.frames(visits)), labeler, run, len(visits)))
        keyframes = 0
        for result in track(_new(results, finished), "Labelling", len(recording) - len(finished)):
            with labeler.stopwatch("writing"):
                run.save(result)
                tally.add(result.frame.stem, result.labels, result.confidence)
            keyframes += result.keyframe
        if new := len(tally.confidences) - len(finished):
            seconds = time.perf_counter() - started
            stages = {stage: round(1000 * total / new, 2) for stage, total in labeler.stopwatch.seconds.items()}
            timings = {"seconds": round(seconds, 2), "frames_per_s": round(new / seconds, 1), "ms_per_frame": stages}
            run.update(timings=timings, problems=recording.problems + labeler.problems)
            run.update(counts={"keyframes": keyframes, "steps": labeler.steps})
        counts = {"frames": len(recording), "labelled": len(tally.confidences), "skipped": len(recording.skipped)}
        tally.save(run, recording.stems)
        run.update(counts=run.record.get("counts", {}) | counts, skipped=recording.skipped)
        write_report(run, recording)
        run.update(complete=True)
        return run


def _begin(run: RunFolder, recording: Recording, labeler: Labeler) -> None:
    asked = labeler.settings.model_dump() | {"read_options": recording.options.as_json()}
    if run.is_labelled and any(map(run.has, recording.stems)):
        differing = [n for n, value in run.record["settings"].items() if asked.get(n) != value and n not in _MAY_DIFFER]
        differing += ["classes"] * (run.classes.classes != labeler.classes.classes)
        differing += ["model"] * (run.record["models"].get("digest") != labeler.versions.get("digest"))
        if differing:
            raise DensegtError(
                f"{run.path}: was labelled with other settings ({', '.join(differing)}) and is kept; "
                "repeat those settings or choose a new folder"
            )
    run.link(recording)
    run.save_classes(labeler.classes)
    run.update(settings=asked, models=labeler.versions, complete=False)


def _to_visit(stems: list[str], finished: set[str]) -> list[int]:
    missing = [index for index, stem in enumerate(stems) if stem not in finished]
    return sorted({before for index in missing for before in range(max(index - RUN_UP, 0), index + 1)})


def _showing_stages(results: Iterator[Labelled], labeler: Labeler, run: RunFolder, count: int) -> Iterator[Labelled]:
    """Pass results on, keeping pictures of one frame's stages for the report."""
    for index, result in enumerate(results):
        for name in STAGE_NAMES if index == count // 2 else ():
            run.write("stages", name, jpeg(stage_picture(name, result, labeler.stages, labeler.classes), 85), ".jpg")
        yield result


def _new(results: Iterator[Labelled], finished: set[str]) -> Iterator[Labelled]:
    return (result for result in results if result.frame.stem not in finished)
