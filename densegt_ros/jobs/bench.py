"""Speed, memory and steadiness, measured on the real command."""

import math
import subprocess
import sys
import time
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import yaml

from densegt_ros.io.plain_folder import PlainFolderWriter
from densegt_ros.io.recordings import ReadOptions, Recording, open_recording
from densegt_ros.jobs.prepare import warm_up
from densegt_ros.models.published import published_file
from densegt_ros.pipeline.labeler import Labeler
from densegt_ros.runs.run_folder import RunFolder
from densegt_ros.runs.scoring.flicker import Flicker
from densegt_ros.settings import Settings
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.progress import track

ALONE_FRAMES = 40
BASELINE_FRAMES = 10
MEMORY_PERIOD_S = 0.02


def played_once(recordings: list[Recording], most_frames: int, folder: Path) -> Path:
    """Where these recordings' first frames are, one after another. Unless that is one whole input, it is `folder`."""
    first = recordings[0]
    if len(recordings) == 1 and len(first) <= most_frames and first.options == ReadOptions():
        return first.path
    writer = PlainFolderWriter(folder)
    count = min(most_frames, sum(map(len, recordings)))
    camera = first.sample(1)[0].camera
    frames = islice(chain.from_iterable(recordings), count)
    for index, frame in enumerate(track(frames, "Copying", count)):
        if frame.camera != camera:
            raise DensegtError(f"{frame.stem}: is of another camera than the first frame; name recordings of one")
        writer.add(replace(frame, stem=f"{index:06d}"))
    return folder


def bench_preset(
    settings: Settings, video: Path, one_frame: Path, scratch: Path, baseline: "Baseline"
) -> dict[str, Any]:
    scratch.mkdir()
    (scratch / "settings.yaml").write_text(yaml.safe_dump(settings.model_dump()), encoding="utf-8")
    labeler = Labeler(settings)
    recording = open_recording(video)
    warm_up(labeler)
    _run_label(one_frame, scratch / "cold")
    warm_start_s, _ = _run_label(one_frame, scratch / "warm")
    # A machine's speed drifts, so the baseline is timed on both sides.
    baseline_s = baseline.seconds()
    seconds, memory_mb = _run_label(video, scratch / "run")
    baseline_s += baseline.seconds()
    run = RunFolder(scratch / "run")
    frames = run.record.counts.labelled
    baseline_frames_per_s = 1 / float(np.median(baseline_s))
    gflop = _gflop(Labeler(settings), recording)
    return {
        "frames_per_s": frames / seconds,
        "baseline_frames_per_s": baseline_frames_per_s,
        "times_baseline": frames / seconds / baseline_frames_per_s,
        "gflop_per_frame": None if gflop is None else gflop / frames,
        "warm_start_s": warm_start_s,
        "peak_memory_mb": max(memory_mb),
        "memory_growth_mb": _growth_mb(memory_mb),
        "frames": frames,
        "keyframes": run.record.counts.keyframes,
        **_steadiness(run, recording, labeler),
        "runtime": labeler.versions.get("runtime") or labeler.versions.get("detector_runtime"),
        "ms_per_frame": run.record.timings.ms_per_frame if run.record.timings else {},
    }


def _gflop(labeler: Labeler, recording: Recording) -> float | None:
    """The same frames give the same keyframes here as in the timed process."""
    for _ in track(labeler.skim(recording), "Counting", len(recording)):
        pass
    return labeler.gflop()


def _growth_mb(memory_mb: list[float]) -> float:
    """From the first third to the last, of what follows the quarter that starting up takes."""
    later = memory_mb[len(memory_mb) // 4 :]
    first_third = later[: len(later) // 3 + 1]
    last_third = later[-math.ceil(len(later) / 3) :]
    return float(np.median(last_third) - np.median(first_third))


def _run_label(recording: Path, output: Path) -> tuple[float, list[float]]:
    """Seconds from start to exit, and resident memory along the way."""
    options = ["-o", output, "--config", output.parent / "settings.yaml"]
    log = output.with_suffix(".log")
    memory_mb = []
    started = time.perf_counter()
    with log.open("wb") as file:
        command = [sys.executable, "-m", "densegt_ros", "label", recording, *options]
        process = psutil.Popen(list(map(str, command)), stdout=file, stderr=subprocess.STDOUT)
        while process.poll() is None:
            memory_mb.append(process.memory_info().rss / 1e6)
            time.sleep(MEMORY_PERIOD_S)
    if process.returncode:
        raise DensegtError(log.read_text(errors="replace").strip())
    return time.perf_counter() - started, memory_mb


def _steadiness(run: RunFolder, recording: Recording, labeler: Labeler) -> dict[str, float | None]:
    flicker = Flicker()
    agreement = []
    alone_every = math.ceil(len(recording) / ALONE_FRAMES)
    for index, frame in enumerate(track(recording, "Comparing", len(recording))):
        labels = run.labels(frame.stem)
        flicker.add(frame, labels)
        if index % alone_every == alone_every // 2:
            labeler.reset()
            agreement.append(np.mean(labeler.label(frame).labels == labels))
    return {"flicker_percent": flicker.percent, "agreement_percent": 100 * float(np.mean(agreement))}


class Baseline:
    """The published DINOv2-small alone, at 448x336, in PyTorch on the CPU: no reading, head or writing."""

    def __init__(self) -> None:
        from safetensors.torch import load_file
        from transformers import Dinov2Config, Dinov2Model

        source = "facebook/dinov2-small"
        self._network = Dinov2Model(Dinov2Config.from_json_file(published_file(source, "config.json"))).eval()
        self._network.load_state_dict(load_file(published_file(source)), strict=False)

    def seconds(self) -> list[float]:
        """Of several frames."""
        import torch

        image = torch.rand(1, 3, 336, 448)
        seconds = []
        with torch.inference_mode():
            for _ in track(range(BASELINE_FRAMES), "Baseline"):
                started = time.perf_counter()
                self._network(image)
                seconds.append(time.perf_counter() - started)
        return seconds
