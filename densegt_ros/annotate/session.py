"""One run being annotated: its clicks and the room that they give, and the review of its labels."""

import threading
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from densegt_ros.annotate.review import Review
from densegt_ros.annotate.suggestions import suggest_keyframes
from densegt_ros.errors import ConflictError, DensegtError
from densegt_ros.jobs.wireframe import build_room, in_final_world, require_poses, survey_recording, wireframe_recording
from densegt_ros.outputs.room_files import floor_plan_svg
from densegt_ros.outputs.run_folder import RunFolder
from densegt_ros.recordings import Recording
from densegt_ros.wireframe.clicks import Clicks, checked_lines
from densegt_ros.wireframe.drift import DriftCorrector
from densegt_ros.wireframe.projection import project_lines, render_room
from densegt_ros.wireframe.room import Room
from densegt_ros.wireframe.survey import Survey


class Session:
    def __init__(self, run: RunFolder, recording: Recording) -> None:
        self.run, self.recording = run, recording
        self.frame = lru_cache(maxsize=48)(recording.__getitem__)
        self._lock = threading.Lock()
        self.review = Review(run, recording) if run.is_labelled else None
        self._room: Room | None = None

    def describe(self) -> dict[str, Any]:
        review = self.review and self.review.describe()
        return {"name": self.run.record["input"]["name"], "stems": self.recording.stems, "review": review}

    def describe_room(self) -> dict[str, Any]:
        with self._lock:
            self._rebuild(self.run.clicks(self.recording))
            return {"suggested": self._suggested, "lines": self._clicks.lines, **self._status()}

    # These read much of the recording, so they wait until the room is asked for.
    @cached_property
    def _suggested(self) -> list[str]:
        return suggest_keyframes(self.recording)

    @cached_property
    def _surveyed(self) -> tuple[Survey | None, dict[str, np.ndarray]]:
        return survey_recording(self.recording, self.run) if self.run.finds_room_automatically else (None, {})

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
            self._rebuild(self.run.clicks(self.recording))
            return self._status()

    def view(self, stem: str) -> dict[str, Any]:
        """The room as this frame sees it, and the floor plan with its camera."""
        room = self._room
        frame = in_final_world(self.frame(stem), self._surveyed[1] if room else {})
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
            self._room, self._notes = build_room(self.frame, self._surveyed[0], clicks, self._surveyed[1])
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
