"""Dense labels for indoor RGB-D video."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from densegt_ros.core.camera import Camera
    from densegt_ros.core.frame import Frame, Labelled
    from densegt_ros.io.recordings import open_recording
    from densegt_ros.pipeline.labeler import Labeler
    from densegt_ros.runs.run import open_run
    from densegt_ros.settings import Settings, load_settings
    from densegt_ros.util.errors import DensegtError

__version__ = "0.5.0"
__all__ = [
    "Camera",
    "DensegtError",
    "Frame",
    "Labeler",
    "Labelled",
    "Settings",
    "load_settings",
    "open_recording",
    "open_run",
]

# Lets a source checkout find the `msg` package that colcon generates elsewhere.
__path__ = pkgutil.extend_path(__path__, __name__)

_HOMES = {
    "Camera": "core.camera",
    "DensegtError": "util.errors",
    "Frame": "core.frame",
    "Labeler": "pipeline.labeler",
    "Labelled": "core.frame",
    "Settings": "settings",
    "load_settings": "settings",
    "open_recording": "io.recordings",
    "open_run": "runs.run",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `densegt --help` does not wait for Numba.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
