"""A network, stored once as ONNX and run in the fastest way."""

import threading
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from densegt_ros.models.cache import cached, digest_of
from densegt_ros.models.runtimes import open_vino
from densegt_ros.models.runtimes.choice import fastest_way
from densegt_ros.models.runtimes.network import Blueprint, Session, Shapes, shapes_of
from densegt_ros.models.runtimes.onnx_runtime import CUDA, OnnxRuntimeSession, may_use_cuda, without_cuda
from densegt_ros.models.runtimes.processor import usable_cores
from densegt_ros.models.runtimes.ways import GRAPH, PLAIN, Way
from densegt_ros.settings import Settings

# Raise this whenever the same weights would give another graph.
GRAPH_VERSION = 3


class Network:
    """It counts its work, for benchmarks."""

    def __init__(self, opening: Future[Session], folder: Path, description: str) -> None:
        self._opening = opening
        self._lock = threading.Lock()
        self._calls: Counter[Shapes] = Counter()
        self.graph = folder / GRAPH
        self.description = description

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        # A loop that its caller has left may still be looking ahead on a thread of its own.
        with self._lock:
            self._calls[shapes_of(inputs)] += 1
            return self._opening.result()(*inputs)

    def gflop(self) -> float:
        """Of all calls so far."""
        return sum(count * open_vino.gflop(self.graph, shapes) for shapes, count in self._calls.items())


def load_network(blueprint: Blueprint, settings: Settings) -> Network:
    threads = settings.threads or usable_cores()
    # A session opens on another core, while the caller gets on with starting up.
    opener = ThreadPoolExecutor(1, "opening")
    if may_use_cuda(settings.device):
        folder = _stored(blueprint, PLAIN)
        on_gpu = OnnxRuntimeSession(folder / GRAPH, threads, CUDA)
        if on_gpu.is_on_gpu:
            return Network(opener.submit(lambda: on_gpu), folder, f"{PLAIN.description} on CUDA")
        without_cuda(settings.device, "ONNX Runtime cannot load CUDA's libraries")
    # Timing and storing may each need the graph.
    blueprint = replace(blueprint, build=cache(blueprint.build))
    way = fastest_way(blueprint, settings, threads)
    folder = _stored(blueprint, way)
    return Network(opener.submit(way.open, blueprint, folder, threads), folder, way.description)


def _stored(blueprint: Blueprint, way: Way) -> Path:
    return cached(f"{blueprint.key}-{digest_of(GRAPH_VERSION, way.in_int8)}", partial(way.write, blueprint))
