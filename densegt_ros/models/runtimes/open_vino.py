"""OpenVINO, on a CPU."""

import math
import sys
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from densegt_ros.models.cache import ReadOnlyCacheError, digest_of, ensure_cached
from densegt_ros.models.runtimes.network import Shapes, shapes_of
from densegt_ros.models.runtimes.processor import processor


class OpenVinoSession:
    """A graph compiled for one shape runs faster than one that takes any, so the `usual` shapes get their own.

    Compiling takes longer than the rest of start-up, so its results are kept beside the graph.
    """

    def __init__(self, path: Path, threads: int, usual: Shapes) -> None:
        self._core = _import_openvino().Core()
        self._path = path
        self._usual = usual
        self._config = {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
        self._request_for = cache(self._request)
        self._request_for(usual)

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        request, _ = self._request_for(self._usual if shapes_of(inputs) == self._usual else None)
        return list(request.infer(list(inputs)).to_tuple())

    def _request(self, shapes: Shapes | None) -> tuple[Any, Any]:
        """A request, and the memory that it needs to be kept."""

        def export(folder: Path) -> None:
            (folder / "model.blob").write_bytes(self._compile(shapes).export_model().getbuffer())

        entry = self._path.parent / "compiled" / digest_of(version(), processor(), self._config, shapes)
        try:
            ensure_cached(entry, export)
        except (ReadOnlyCacheError, OSError):
            return self._compile(shapes).create_infer_request(), None
        # OpenVINO's own CACHE_DIR would load a damaged file without a word.
        blob = _import_openvino().Tensor(np.memmap(entry / "model.blob", np.uint8, "c"), shared_memory=True)
        return self._core.import_model(blob, "CPU", self._config).create_infer_request(), blob

    def _compile(self, shapes: Shapes | None) -> Any:
        return self._core.compile_model(_read(self._core, self._path, shapes), "CPU", self._config)


@cache
def version() -> str:
    return metadata.version("openvino")


def gflop(path: Path, shapes: Shapes) -> float:
    """The multiplications and additions in a graph's matrix products and convolutions, in billions."""
    products = 0
    for operation in _read(_import_openvino().Core(), path, shapes).get_ops():
        kind = operation.get_type_name()
        if kind == "MatMul":
            summed_axis = -2 if operation.get_attributes()["transpose_a"] else -1
            terms = list(operation.input(0).get_shape())[summed_axis]
        elif kind == "Convolution":
            terms = math.prod(list(operation.input(1).get_shape())[1:])
        else:
            continue
        products += terms * math.prod(operation.get_output_shape(0))
    return 2 * products / 1e9


def _read(core: Any, path: Path, shapes: Shapes | None) -> Any:
    model = core.read_model(path)
    if shapes:
        model.reshape({index: list(shape) for index, shape in enumerate(shapes)})
    return model


def _import_openvino() -> Any:
    # OpenVINO reports its own import to Intel unless its telemetry package cannot be imported.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    return openvino
