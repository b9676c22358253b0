"""Finding a recording's room, and drawing it into every frame."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from densegt_ros.errors import DensegtError
from densegt_ros.files import write_atomically
from densegt_ros.frame import Frame
from densegt_ros.labeler import Labeler
from densegt_ros.outputs.report import write_report
from densegt_ros.outputs.room_files import room_obj, save_layout
from densegt_ros.outputs.run_folder import RunFolder
from densegt_ros.prefetch import map_ahead, prefetch
from densegt_ros.progress import track
from densegt_ros.recordings import Recording
from densegt_ros.settings import Settings
from densegt_ros.wireframe.clicks import Clicks
from densegt_ros.wireframe.correction import corrected
from densegt_ros.wireframe.drift import DriftCorrector
from densegt_ros.wireframe.floor_plan import close_room
from densegt_ros.wireframe.from_clicks import survey_clicks
from densegt_ros.wireframe.mapping import Mapper
from densegt_ros.wireframe.projection import project_room
from densegt_ros.wireframe.roles import roles_of
from densegt_ros.wireframe.room import Room
from densegt_ros.wireframe.survey import Survey

MIN_CLICKED_WALLS = 2


def wireframe_recording(
    recording: Recording, output: Path, clicks_file: Path | None = None, automatic: bool | None = None
) -> RunFolder:
    """Clicks are `clicks_file`'s, or else the run's own.

    By default, clicks correct the automatic room of a run that has one or has labels, and otherwise stand alone.
    """
    started = time.perf_counter()
    require_poses(recording)
    clicks = Clicks.load(clicks_file, recording) if clicks_file else None
    with RunFolder.writing(output, recording) as run:
        clicks = clicks or run.clicks(recording)
        if automatic is None:
            automatic = not clicks.lines or run.finds_room_automatically
        survey, to_final = survey_recording(recording, run) if automatic else (None, {})
        room, notes = build_room(recording.__getitem__, survey, clicks, to_final)
        if clicks_file and not run.clicks(recording).lines:
            clicks.save(run.path / "clicks.json")
        # Until the last frame is drawn, the layouts are a mix of two rooms and must not be exported.
        run.update(wireframe=run.record.get("wireframe", {}) | {"clicks": None})
        run.link(recording)
        room.save(run.path / "wireframe.json")
        write_atomically(run.path / "room.obj", room_obj(room))
        corrector = DriftCorrector(room)
        frames = recording.frames(range(len(recording)), need_colour=False)
        posed = (in_final_world(frame, to_final) for frame in frames)
        placed = prefetch((frame, corrector.corrected(frame, frame.pose)) for frame in posed if frame.pose is not None)
        written = map_ahead(lambda each: save_layout(run, each[0].stem, project_room(room, *each)), placed)
        count = sum(1 for _ in track(written, "Projecting", len(recording)))
        method = " and ".join(["planes"] * automatic + ["clicks"] * bool(clicks.lines))
        timing = {"frames": count, "frames_per_s": round(count / (time.perf_counter() - started), 1)}
        run.update(wireframe={"from": method, "notes": notes, "clicks": clicks.revision, **timing})
        write_report(run, recording)
        return run


def require_poses(recording: Recording) -> None:
    if not any(frame.pose is not None for frame in recording.sample(30)):
        raise DensegtError(
            f"{recording.path}: has no camera poses, which a room's wireframe needs; add poses.txt from a SLAM "
            "system, or record /tf or odometry in the bag"
        )


def survey_recording(recording: Recording, run: RunFolder) -> tuple[Survey | None, dict[str, np.ndarray]]:
    """Also, for each frame before a jump in the poses' world, the transform into the world after the last one."""
    mapper, worlds = Mapper(), {}
    stored = roles_of(run.classes) if run.is_labelled else None

    @cache
    def labeler(has_colour: bool) -> Labeler:
        # These labels are not stored, so that `densegt label` can still fill the folder with any settings.
        return Labeler(Settings(preset="fast" if has_colour else "depth"))

    finished = stored is not None and run.record["complete"]
    frames = recording.frames(range(len(recording)), need_colour=not finished)
    for frame in track(prefetch(frames), "Surveying", len(recording)):
        pose = mapper.follow(frame)
        if pose is not None and stored is not None and run.has(frame.stem):
            mapper.add(frame, pose, stored[run.labels(frame.stem)[::2, ::2]])
        elif pose is not None and not finished:
            stand_in = labeler(frame.rgb is not None)
            mapper.add(frame, pose, roles_of(stand_in.classes)[stand_in.label(frame).labels])
        worlds[frame.stem] = mapper.jumps.map_to_world
    final = mapper.jumps.map_to_world
    return mapper.survey(), {stem: final @ np.linalg.inv(world) for stem, world in worlds.items() if world is not final}


def in_final_world(frame: Frame, to_final: dict[str, np.ndarray]) -> Frame:
    return (
        replace(frame, pose=to_final[frame.stem] @ frame.pose)
        if frame.stem in to_final and frame.pose is not None
        else frame
    )


def build_room(
    frame_at: Callable[[str], Frame], survey: Survey | None, clicks: Clicks, to_final: dict[str, np.ndarray]
) -> tuple[Room, list[str]]:
    """The room, and what the user should know about their clicks."""
    keyframes = [(in_final_world(frame_at(stem), to_final), rows) for stem, rows in clicks.lines.items()]
    clicked, notes = survey_clicks(keyframes, survey)
    if survey and clicked:
        survey = corrected(survey, clicked)
    elif clicked and len(clicked.walls) >= MIN_CLICKED_WALLS:
        survey = clicked
    if room := survey and close_room(survey):
        return room, notes
    if clicks.lines:
        cause = "too few usable lines to close a room; click the floor or ceiling edge of each wall"
    else:
        cause = "no wall was found; record more of the room, or click its edges with `densegt annotate`"
    raise DensegtError("\n  ".join([cause, *notes]))
