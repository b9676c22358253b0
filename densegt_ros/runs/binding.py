"""What ties a run to its recording: checking one against the other, and taking a changed recording on."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from densegt_ros.io.recordings import Recording, open_recording
from densegt_ros.io.recordings.listing import stem_key
from densegt_ros.rig.rig import Rig
from densegt_ros.runs.corrections.file import FILE_NAME as CORRECTIONS
from densegt_ros.runs.ledger import Changes, Ledger, ledger_of, load_ledger, save_ledger
from densegt_ros.runs.record import Input
from densegt_ros.runs.tally import mean_confidences
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.files import remove

if TYPE_CHECKING:
    from densegt_ros.runs.run_folder import RunFolder

LEDGER = "input.json"
EVIDENCE = ".evidence"
# These say how far to trust a frame's pose, and change no frame.
_HINTS = {"up", "trust_poses"}
# What these change shows in the ledger, which is compared in their place.
_SHOWN = {"intrinsics", "pose_topic", "world_frame", "pose_frame", "color_topic", "depth_topic"}


class OtherRecordingError(DensegtError):
    """A recording has nothing in common with the run that it was given for."""


def refit_any_corrections(run: "RunFolder", recording: Recording) -> None:
    """Most runs have none, and are spared imports that would add a tenth to their start."""
    if (run.path / CORRECTIONS).exists():
        from densegt_ros.runs.corrections.keeping import refit_corrections

        refit_corrections(run, recording)


class Binding:
    """A recording as it is now, against what `run` was made from. Another recording is refused.

    `now` is its ledger, if that has just been made.
    """

    def __init__(self, run: "RunFolder", recording: Recording, now: Ledger | None = None) -> None:
        self._run = run
        self._recording = recording
        self._rig = recording.rig
        self._file = run.path / LEDGER
        self._has_ledger = self._file.exists()
        known = load_ledger(self._file) if self._has_ledger else {}
        now = now or ledger_of(recording, known)
        # Earlier releases kept no ledger. If their fingerprint fits, the frames are taken to be as they were.
        self._is_confirmed = self._has_ledger or self._fingerprint_fits()
        self.changes = Changes(known if self._has_ledger else now, now)
        if not self._is_the_runs():
            raise OtherRecordingError(
                f"{run.path}: holds the run of another recording than {recording.path}, and is kept; "
                "name its own recording, or choose a new folder"
            )

    def is_of(self, recording: Recording) -> bool:
        return recording is self._recording and recording.rig == self._rig

    @cached_property
    def causes(self) -> list[str]:
        """Why the run's results no longer fit the recording. Empty if they do."""
        changes = self.changes
        causes = [] if self._is_confirmed else ["its frames are not the same"]
        replaced = list(filter(self._is_in_use, changes.replaced))
        for what, stems in (("images", replaced), ("calibration", changes.recalibrated), ("poses", changes.moved)):
            if stems:
                causes.append(f"the {what} of {some_frames(stems)}")
        if changes.known and not changes.same_views and not causes:
            causes.append("none of its frames is left")
        ignored = _HINTS | _SHOWN if self._has_ledger else _HINTS
        causes += differing_flags(self._run.options, self._recording.options.as_json(), ignored)
        if not causes and not self._has_the_same_rig():
            causes.append("what its camera needs mended")
        return causes

    def require_unchanged(self) -> None:
        if not self.causes:
            return
        if self._run.is_labelled:
            fix = "run `densegt label` with --redo, which keeps clicks and corrections"
        else:
            fix = "run `densegt wireframe` again, which keeps the clicks"
        raise DensegtError(
            f"{self._run.path}: its input has changed since it was made ({'; '.join(self.causes)}); "
            f"put that back, or {fix}"
        )

    def begin_ledger(self) -> None:
        """Let a run of an earlier release notice changes from now on. Its poses may have changed unnoticed already."""
        if not self._has_ledger:
            refit_any_corrections(self._run, self._recording)
            # A run that cannot be written to can still be read.
            with suppress(OSError):
                save_ledger(self.changes.now, self._file)
            self._has_ledger = True

    def keep_marks(self) -> None:
        """Take clicks and corrections off the frames that are gone or show something else, while labels last."""
        from densegt_ros.runs.corrections.keeping import keep_clicks, keep_corrections

        keep_corrections(self._run, self._recording, self.changes)
        keep_clicks(self._run, self.changes)

    def adopt(self) -> None:
        """Make the recording the run's own. Each step can be repeated, and the run is changed last."""
        run = self._run
        recording = self._recording
        ledger: Ledger = self.changes.now
        if self.causes or self.changes.replaced:
            self.keep_marks()
            remove(run.path / EVIDENCE)
        if self.causes:
            run.remove_room()
        else:
            self.begin_ledger()
            # A deleted frame keeps its results, so it must be known if it comes back.
            ledger = self.changes.known | ledger
        save_ledger(ledger, self._file)
        with run.changing_record() as record:
            record.input = described(recording, run.path, record.input.name, record.input.fingerprint)
            record.rig = recording.rig

    def _is_in_use(self, stem: str) -> bool:
        """Not so for a frame that labelling has skipped or not reached, which may therefore be repaired."""
        run = self._run
        return not run.is_labelled or run.has(stem) or run.file("layout", stem, ".json").exists()

    def _fingerprint_fits(self) -> bool:
        recording = self._recording
        skipped = self._run.record.skipped
        fingerprint = self._run.record.input.fingerprint
        if recording.fingerprint == fingerprint:
            return True
        labelled = list(mean_confidences(self._run))
        stems = sorted([*labelled, *skipped], key=stem_key) if skipped else labelled
        return bool(stems) and recording.fingerprint_of(stems) == fingerprint

    def _is_the_runs(self) -> bool:
        place = self._run.input_path
        if place == self._recording.path.resolve():
            return True
        if self._is_confirmed:
            return bool(self.changes.same_views)
        # Only the names of its frames are left to know it by.
        return not place.exists() and any(map(self._run.has, self._recording.stems))

    def _has_the_same_rig(self) -> bool:
        rig = self._rig
        if self.changes.posed and not any(each.pose for each in self.changes.known.values()):
            # The stored rig was found with no poses to check.
            rig = open_recording(self._recording.path, self._recording.options).rig
        return _mends(rig) == _mends(self._run.rig)


def _mends(rig: Rig) -> dict[str, Any]:
    # A rig that leaves the roll to each frame turns no upright one.
    return rig.model_dump(exclude={"problems"}) | {"turns": rig.turns or 0}


def described(recording: Recording, folder: Path, name: str, fingerprint: str) -> Input:
    """`name` and `fingerprint` stay those that the run began with."""
    return Input(
        name=name,
        fingerprint=fingerprint,
        synthetic=recording.synthetic,
        format=recording.format,
        frames=len(recording),
        path=place_of(recording, folder),
        options=recording.options.as_json(),
    )


def place_of(recording: Recording, folder: Path) -> str:
    return os.path.relpath(recording.path.resolve(), folder.resolve())


def differing_flags(before: dict[str, Any], now: dict[str, Any], ignored: set[str] = _SHOWN) -> list[str]:
    names = sorted((before.keys() | now.keys()) - ignored)
    return [f"--{name.replace('_', '-')}" for name in names if before.get(name, "auto") != now.get(name, "auto")]


def some_frames(stems: list[str]) -> str:
    return f"frame {stems[0]}" if len(stems) == 1 else f"{len(stems)} frames, the first being {stems[0]}"
