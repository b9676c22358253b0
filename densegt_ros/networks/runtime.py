"""Runs a PyTorch network: as it is on CUDA, and on a CPU as an OpenVINO model that is converted once and cached."""

import ctypes
import os
import sys
import tempfile
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from filelock import FileLock

from densegt_ros.errors import DensegtError
from densegt_ros.networks.weights import cache_folder
from densegt_ros.progress import console
from densegt_ros.settings import Settings

# Raise this whenever the same weights would convert to another graph.
CONVERSION_VERSION = 1
Shapes = tuple[tuple[int, ...], ...]


class Network(Protocol):
    description: str

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]: ...


def load_network(
    build: Callable[[], Any], example: tuple[np.ndarray, ...], key: str, settings: Settings, int8: bool = False
) -> Network:
    """`build` makes the PyTorch module. On a CPU it is called only if nothing is cached under `key`."""
    if uses_cuda(settings):
        return TorchNetwork(build(), "cuda")
    folder = cache_folder() / f"{key}-{'int8' if int8 else 'float'}-v{CONVERSION_VERSION}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.parent / "converting.lock"):
            if not folder.exists():
                _convert(build(), example, int8, folder)
    return _OpenVinoNetwork(folder / "model.xml", folder, settings.threads, int8, tuple(each.shape for each in example))


def load_onnx(path: Path, usual_shape: tuple[int, ...], settings: Settings) -> Network:
    """Always on the CPU: these networks are small."""
    return _OpenVinoNetwork(path, None, settings.threads, False, (usual_shape,))


def uses_cuda(settings: Settings) -> bool:
    if settings.device == "cpu":
        return False
    available = _has_nvidia_driver() and __import__("torch").cuda.is_available()
    if settings.device == "cuda" and not available:
        raise DensegtError("device is cuda, but PyTorch finds no CUDA GPU; use --device cpu or install a CUDA build")
    return bool(available)


def _has_nvidia_driver() -> bool:
    """Asked first, because importing PyTorch takes longer than the rest of start-up together."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


class TorchNetwork:
    def __init__(self, module: Any, device: str, threads: int = 0) -> None:
        if threads:
            __import__("torch").set_num_threads(threads)
        self._module, self._device = module.eval().to(device), device
        self.description = f"PyTorch on {device}"

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        import torch

        with torch.inference_mode(), torch.autocast("cuda", torch.float16, enabled=self._device == "cuda"):
            outputs = self._module(*(torch.tensor(np.ascontiguousarray(each), device=self._device) for each in inputs))
        return [each.float().cpu().numpy() for each in (outputs if isinstance(outputs, tuple) else (outputs,))]


class _OpenVinoNetwork:
    def __init__(self, path: Path, folder: Path | None, threads: int, int8: bool, usual_shapes: Shapes) -> None:
        openvino = _import_openvino()
        self._core = openvino.Core()
        try:
            self._model = self._core.read_model(path)
        except RuntimeError as error:
            raise DensegtError(f"{folder or path}: this model is damaged; delete it and make it again") from error
        self._config: dict[str, Any] = {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
        # Compiling takes longer than the rest of start-up, so its result is kept too. OpenVINO keys it by processor.
        self._config |= {"CACHE_DIR": str(folder / "compiled")} if folder and os.access(folder, os.W_OK) else {}
        self.description = f"OpenVINO {openvino.__version__.split('-')[0]}{', int8' if int8 else ''}"
        self._request_for = lru_cache(maxsize=4)(self._compile)
        # The usual shape compiles on another core while the caller gets on with starting up.
        self._started = ThreadPoolExecutor(1).submit(self._request_for, usual_shapes)

    def _compile(self, shapes: Shapes) -> Any:
        """A graph compiled for one shape runs faster than one that takes any."""
        model = self._model.clone()
        model.reshape({index: list(shape) for index, shape in enumerate(shapes)})
        return self._core.compile_model(model, "CPU", self._config).create_infer_request()

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        self._started.result()
        return list(self._request_for(tuple(each.shape for each in inputs)).infer(list(inputs)).to_tuple())


def _convert(module: Any, example: tuple[np.ndarray, ...], int8: bool, folder: Path) -> None:
    import torch

    from densegt_ros.networks.int8 import quantise

    console.print("Converting the network for the CPU. This happens once.")
    openvino = _import_openvino()
    if int8:
        quantise(module)
    with torch.no_grad(), warnings.catch_warnings(), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        warnings.simplefilter("ignore")
        model = openvino.convert_model(module.eval(), example_input=tuple(map(torch.from_numpy, example)))
        openvino.save_model(model, Path(scratch, "model", "model.xml"), compress_to_fp16=not int8)
        Path(scratch, "model").rename(folder)


def _import_openvino() -> Any:
    # OpenVINO reports its own import to Intel unless its telemetry package cannot be imported.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    return openvino
