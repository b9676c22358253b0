"""Whole-process seconds and peak memory of the commands, over image sizes, lengths and kinds of input.

usage: python benchmarks/sweep.py INPUT OUT WIDTHxHEIGHT:FRAMES... [-- COMMAND...]
"""

import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2

from densegt_ros import open_recording
from densegt_ros.util.sampling import nearest_resize

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from long_inputs import there_and_back

COMMANDS = {
    "label": "label in -o run",
    "inspect": "inspect in",
    "convert": "convert in -o bag",
    "label-bag": "label bag -o bag-run",
    "depth": "label in -o depth-run --preset depth",
    "best": "label in -o best-run --preset best",
    "paper": "label in -o paper-run --preset paper",
    "wireframe": "wireframe in -o run",
    "evaluate": "evaluate run run",
    **{kind: f"export run --format {kind} -o {kind}" for kind in ("coco", "yolo", "voc", "cvat", "layout")},
}
cases, _, chosen = " ".join(sys.argv[3:]).partition("--")
for case in cases.split():
    size, count = case.split(":")
    recording = open_recording(sys.argv[1])
    size_wh = tuple(map(int, size.split("x")))
    folder = Path(sys.argv[2], case)

    def resized(index, need_colour=True, read=recording._read, size_wh=size_wh):
        frame = read(index)
        images = {"rgb": cv2.resize(frame.rgb, size_wh), "depth_m": nearest_resize(frame.depth_m, size_wh)}
        return replace(frame, camera=frame.camera.resized(size_wh), **images)

    recording._read = resized
    there_and_back(recording, int(count), folder / "in")
    for name in chosen.split() or COMMANDS:
        started = time.perf_counter()
        command = [sys.executable, "-m", "densegt_ros", *COMMANDS[name].split()]
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL).pid, 0)
        seconds = time.perf_counter() - started
        failed = " FAILED" * bool(status)
        print(
            f"{case} {name}: {seconds:.1f} s, {int(count) / seconds:.1f}/s, {usage.ru_maxrss / 1000:.0f} MB{failed}",
            flush=True,
        )
