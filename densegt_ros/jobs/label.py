"""Labelling a recording into a run folder."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from densegt_ros.core.frame import MOST_OBJECTS, Labelled
from densegt_ros.io.pictures import jpeg
from densegt_ros.io.recordings import Recording
from densegt_ros.jobs.listing_objects import ObjectList
from densegt_ros.jobs.resuming import begin
from densegt_ros.pipeline.labeler import Labeler
from densegt_ros.pipeline.stage_pictures import STAGE_NAMES, stage_picture
from densegt_ros.runs.binding import EVIDENCE, refit_any_corrections
from densegt_ros.runs.objects_file import OBJECTS, save_objects
from densegt_ros.runs.record import Counts, MapFacts, Timings
from densegt_ros.runs.report import write_report
from densegt_ros.runs.result_files import DamagedResultError
from densegt_ros.runs.run_folder import SCENE, RunFolder
from densegt_ros.runs.tally import Tally
from densegt_ros.util.files import remove
from densegt_ros.util.prefetch import prefetch
from densegt_ros.util.progress import track

# Finished frames that are labelled again on each side of a gap, so that its frames have evidence from both.
NEIGHBOURS = 10
STAGE_QUALITY = 85


def label_recording(
    recording: Recording, output: Path, labeler: Labeler, bag: bool = False, redo: bool = False
) -> RunFolder:
    """Label every frame that `output` does not hold yet or, to `redo` it, all of them."""
    started = time.perf_counter()
    # Labelling that was killed while it cleared the old results can only go on.
    redo = redo or ((output / "run.json").exists() and RunFolder(output).record.redo == "clearing")
    with RunFolder.writing(output, recording, redo) as run:
        tally = _tally_of(run, begin(run, recording, labeler, redo))
        finished = set(tally.confidences)
        keyframes = 0
        labeler.reset()
        passes = _two_passes if labeler.settings.map_weight else _one_pass
        results = (each for each in passes(recording, run, labeler, finished) if each.frame.stem not in finished)
        for result in track(results, "Labelling", len(recording) - len(finished)):
            with labeler.stopwatch("writing"):
                run.save(result)
                tally.add(result.frame.stem, result.labels, result.confidence)
            keyframes += result.keyframe
        if new := len(tally.confidences) - len(finished):
            with run.changing_record() as record:
                record.timings = _timings(labeler, new, time.perf_counter() - started)
                record.counts = Counts(keyframes=keyframes, steps=labeler.steps)
        _finish(run, recording, labeler, tally)
        if bag:
            from densegt_ros.jobs.bags import write_labelled_bag

            write_labelled_bag(recording, run)
        return run


def _timings(labeler: Labeler, frames: int, seconds: float) -> Timings:
    stages = {stage: round(1000 * total / frames, 2) for stage, total in labeler.stopwatch.seconds.items()}
    return Timings(seconds=round(seconds, 2), frames_per_s=round(frames / seconds, 1), ms_per_frame=stages)


def _tally_of(run: RunFolder, labelled: list[str]) -> Tally:
    """A frame with a damaged file is left out, and so is labelled again."""
    tally = Tally()
    for stem in labelled:
        with suppress(DamagedResultError):
            images = run.images(stem)
            tally.add(stem, images.labels, images.confidence)
    return tally


def _finish(run: RunFolder, recording: Recording, labeler: Labeler, tally: Tally) -> None:
    tally.save(run, recording.stems)
    with run.changing_record() as record:
        causes = record.skipped | recording.skipped
        unlabelled = (stem for stem in recording.stems if stem not in tally.confidences)
        record.skipped = {stem: causes[stem] for stem in unlabelled if stem in causes}
        record.rejects_poses |= labeler.rejects_poses
        record.counts.frames = len(recording)
        record.counts.labelled = len(tally.confidences)
        record.counts.skipped = len(record.skipped)
    of_the_scene = run.record.map.problems if run.record.map else []
    run.note_problems(recording, labeler.problems + of_the_scene)
    refit_any_corrections(run, recording)
    write_report(run, recording)
    with run.changing_record() as record:
        record.complete = True
        record.redo = None
    remove(run.path / EVIDENCE)


def _one_pass(recording: Recording, run: RunFolder, labeler: Labeler, finished: set[str]) -> Iterator[Labelled]:
    missing = [index for index, stem in enumerate(recording.stems) if stem not in finished]
    if missing:
        # These would lack their labels.
        remove(run.path / SCENE)
        remove(run.path / OBJECTS)
    objects = ObjectList(run)
    lists_objects = run.tracks_objects and not (run.path / OBJECTS).exists()
    if lists_objects:
        objects.add_stored(recording, [stem for stem in recording.stems if stem in finished])
    labeler.reset(objects.next_id)
    nearby = {index + offset for index in missing for offset in range(-NEIGHBOURS, NEIGHBOURS + 1)}
    visits = [index for index in range(len(recording)) if index in nearby]
    for result in prefetch(_showing_stages(labeler.label_all(recording.frames(visits)), labeler, run, len(visits))):
        if not lists_objects:
            yield result
        elif result.frame.stem in finished:
            objects.compare(result)
        else:
            yield objects.added(result)
    if lists_objects:
        objects.save(trusts_poses=not (labeler.rejects_poses or run.record.rejects_poses))


def _two_passes(recording: Recording, run: RunFolder, labeler: Labeler, finished: set[str]) -> Iterator[Labelled]:
    """Object ids depend on every frame before, so an interrupted run goes through them all again, less the network."""
    from densegt_ros.runs.run_scene import store_scene
    from densegt_ros.scene.two_passes import TwoPasses

    missing = [index for index, stem in enumerate(recording.stems) if stem not in finished]
    if run.record.map and next(recording.frames(missing), None) is None:
        return
    passes = TwoPasses(labeler, recording, run.path / EVIDENCE)
    scene = passes.build_scene()
    yield from prefetch(_showing_stages(passes.label(scene), labeler, run, len(recording)))
    store_scene(run, recording, scene)
    if run.tracks_objects:
        save_objects((each for each in scene.objects if each.id <= MOST_OBJECTS), run.path)
    cloud = scene.cloud()
    run.save_cloud(cloud)
    trajectory = scene.trajectory
    with run.changing_record() as record:
        record.map = MapFacts(
            poses=trajectory.source,
            frames=len(trajectory.places),
            points=len(cloud),
            problems=list(trajectory.problems),
        )


def _showing_stages(results: Iterator[Labelled], labeler: Labeler, run: RunFolder, count: int) -> Iterator[Labelled]:
    """Pass results on, keeping pictures of the middle frame's stages for the report."""
    for index, result in enumerate(results):
        if index == count // 2:
            for name in STAGE_NAMES:
                run.write("stages", name, jpeg(stage_picture(name, result, labeler.classes), STAGE_QUALITY), ".jpg")
        yield result
