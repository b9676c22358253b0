"""Which way runs a network fastest on this processor. The ways are timed once, and the times are kept."""

import json
import math
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

from densegt_ros.models.cache import cached, digest_of
from densegt_ros.models.runtimes import onnx_runtime, open_vino
from densegt_ros.models.runtimes.network import Blueprint
from densegt_ros.models.runtimes.processor import processor
from densegt_ros.models.runtimes.ways import WAYS, Way
from densegt_ros.settings import Settings
from densegt_ros.util.files import scratch_folder
from densegt_ros.util.progress import console

TIMES = "model.json"
# The ways take turns for this long, and at least this often, so that a busy moment slows them all alike.
TRIAL_S = 1.5
LEAST_ROUNDS = 3


def fastest_way(blueprint: Blueprint, settings: Settings, threads: int) -> Way:
    ways = [way for way in WAYS if _is_allowed(way, blueprint, settings)]
    if len(ways) == 1:
        return ways[0]
    trial = blueprint.trial or blueprint

    def write_times(folder: Path) -> None:
        console.print("Timing the ways to run the network on this processor.")
        with scratch_folder(folder) as scratch:
            seconds = _least_seconds(ways, trial, threads, scratch)
        (folder / TIMES).write_text(json.dumps(seconds))

    circumstances = digest_of(ways, processor(), threads, onnx_runtime.version(), open_vino.version())
    seconds = json.loads((cached(f"times-{trial.key}-{circumstances}", write_times) / TIMES).read_text())
    return min(ways, key=lambda way: seconds[way.name])


def _is_allowed(way: Way, blueprint: Blueprint, settings: Settings) -> bool:
    if way.in_int8 and not (settings.int8 and blueprint.has_ranges):
        return False
    return settings.runtime in ("auto", way.runtime)


def _least_seconds(ways: list[Way], trial: Blueprint, threads: int, scratch: Path) -> dict[str, float]:
    trial = replace(trial, build=cache(trial.build))
    sessions = {}
    for way in ways:
        folder = scratch / way.name
        folder.mkdir()
        way.write(trial, folder)
        sessions[way.name] = way.open(trial, folder, threads)
    least = dict.fromkeys(sessions, math.inf)
    ends = time.perf_counter() + TRIAL_S
    rounds = 0
    while rounds < LEAST_ROUNDS or time.perf_counter() < ends:
        for name, session in sessions.items():
            started = time.perf_counter()
            session(*trial.example)
            least[name] = min(least[name], time.perf_counter() - started)
        rounds += 1
    return least
