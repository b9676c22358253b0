"""ONNX Runtime, on a CPU or an NVIDIA GPU."""

import ctypes
import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from densegt_ros.util.errors import DensegtError
from densegt_ros.util.progress import console

CUDA = "CUDAExecutionProvider"
CPU = "CPUExecutionProvider"
_ERRORS_ONLY = 3
_GPU_ADVICE = "`pip uninstall onnxruntime`, then `pip install 'onnxruntime-gpu[cuda,cudnn]'` or a Jetson's own build"


class OnnxRuntimeSession:
    def __init__(self, path: Path, threads: int, provider: str = CPU) -> None:
        runtime = _import_onnxruntime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = _ERRORS_ONLY
        # A thread that spins while it waits would keep the other stages from its core.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = runtime.InferenceSession(path, options, [provider])
        self._names = [each.name for each in self._session.get_inputs()]
        # A provider whose libraries do not load is passed over without an error.
        self.is_on_gpu = CUDA in self._session.get_providers()

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        return list(self._session.run(None, dict(zip(self._names, inputs, strict=True))))


def version() -> str:
    return str(_import_onnxruntime().__version__)


def may_use_cuda(device: str) -> bool:
    if device == "cpu":
        return False
    if not _has_nvidia_driver():
        if device == "cuda":
            raise DensegtError("device is cuda, but this machine has no NVIDIA driver; use --device cpu")
        return False
    runtime = _import_onnxruntime()
    if CUDA not in runtime.get_available_providers():
        without_cuda(device, "this build of ONNX Runtime has no CUDA")
        return False
    # From NVIDIA's wheels. A Jetson's build may predate this, and finds the system's libraries.
    if hasattr(runtime, "preload_dlls"):
        runtime.preload_dlls()
    return True


@cache
def without_cuda(device: str, cause: str) -> None:
    if device == "cuda":
        raise DensegtError(f"device is cuda, but {cause}; {_GPU_ADVICE}, or use --device cpu")
    console.print(f"The GPU is not used, as {cause}. For it, {_GPU_ADVICE}.")


def _has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def _import_onnxruntime() -> Any:
    # ONNX Runtime reports to Microsoft unless this is set before it is loaded.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    # In case the caller's program has loaded it already.
    onnxruntime.disable_telemetry_events()
    return onnxruntime
