"""One run being annotated: its clicks, and the room that they give."""

import threading
from functools import lru_cache
from typing import Any

from densegt_ros.annotate.suggestions import suggest_keyframes
from densegt_ros.errors import DensegtError
from densegt_ros.jobs.wireframe import build_room, in_final_world, require_poses, survey_recording, wireframe_recording
from densegt_ros.outputs.room_files import floor_plan_svg
from densegt_ros.outputs.run_folder import RunFolder
from densegt_ros.recordings import Recording
from densegt_ros.wireframe.clicks import Clicks, checked_lines
from densegt_ros.wireframe.drift import DriftCorrector
from densegt_ros.wireframe.projection import project_lines, render_room
from densegt_ros.wireframe.room import Room


class ConflictError(DensegtError):
    """The clicks on disk are no longer the ones that the page started from."""


class Session:
    def __init__(self, run: RunFolder, recording: Recording) -> None:
        self.run, self.recording = run, recording
        self.frame = lru_cache(maxsize=48)(recording.__getitem__)
        self._lock = threading.Lock()
        self._suggested = suggest_keyframes(recording)
        self._survey, self._to_final = survey_recording(recording, run) if run.finds_room_automatically else (None, {})
        self._room: Room | None = None
        self._rebuild(run.clicks(recording))

    def describe(self) -> dict[str, Any]:
        clicks = self.run.clicks(self.recording)
        with self._lock:
            if clicks.revision != self._clicks.revision:
                self._rebuild(clicks)
        return {
            "name": self.run.record["input"]["name"],
            "stems": self.recording.stems,
            "suggested": self._suggested,
            "classes": [[each.name, each.colour] for each in self.run.classes.classes] if self.run.is_labelled else [],
            "lines": self._clicks.lines,
            **self._status(),
        }

    def replace_clicks(self, lines: Any, revision: Any) -> dict[str, Any]:
        with self._lock:
            if revision != self.run.clicks(self.recording).revision:
                raise ConflictError("The clicks were changed in another window; reload this page.")
            clicks = Clicks(self.recording.fingerprint, checked_lines(lines, self.recording))
            clicks.save(self.run.path / "clicks.json")
            self._rebuild(clicks)
            return self._status()

    def write_layouts(self) -> dict[str, Any]:
        with self._lock:
            self.run = wireframe_recording(self.recording, self.run.path)
            return self._status()

    def view(self, stem: str) -> dict[str, Any]:
        """The room as this frame sees it, and the floor plan with its camera."""
        frame, room = in_final_world(self.frame(stem), self._to_final), self._room
        if room is None or frame.pose is None:
            return {"lines": [], "plan": room and floor_plan_svg(room)}
        pose = DriftCorrector(room).corrected(frame, frame.pose)
        depth_m = render_room(room, frame.camera.resized((320, 240)), pose)[1]
        return {"lines": project_lines(room, frame, pose, depth_m)["lines"], "plan": floor_plan_svg(room, pose)}

    def _rebuild(self, clicks: Clicks) -> None:
        self._clicks = clicks
        try:
            if not self._suggested:
                require_poses(self.recording)
            self._room, self._notes = build_room(self.frame, self._survey, clicks, self._to_final)
        except DensegtError as error:
            self._room, self._notes = None, [str(error)] if clicks.lines or not self._suggested else []

    def _status(self) -> dict[str, Any]:
        written = self.run.record.get("wireframe", {}).get("clicks") == self._clicks.revision
        return {
            "revision": self._clicks.revision,
            "notes": self._notes,
            "has_room": bool(self._room),
            "written": written,
        }
