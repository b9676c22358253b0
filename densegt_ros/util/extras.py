"""Libraries that only the full install has."""

from importlib.util import find_spec
from typing import Any

from densegt_ros.util.errors import DensegtError

_FULL_INSTALL = "the full install: run `make install`, or `pip install '.[full]'`, in densegt_ros's folder"


class NotInstalledError(DensegtError, ImportError):
    """A part of the product is asked for that the light install leaves out."""


def require_full_install(purpose: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise NotInstalledError(f"{purpose} needs {_FULL_INSTALL}")


def import_open3d(purpose: str) -> Any:
    if not find_spec("open3d"):
        raise NotInstalledError(f"{purpose} needs Open3D, which on x86-64 comes with {_FULL_INSTALL}")
    try:
        import open3d
    except (ImportError, OSError) as error:
        raise DensegtError(
            f"{purpose} needs Open3D, which does not load ({error}); install its system libraries with "
            "`apt install libusb-1.0-0 libgl1 libegl1 libgomp1`"
        ) from error
    return open3d
