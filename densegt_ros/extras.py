"""Libraries that not every installation has."""

from typing import Any

from densegt_ros.errors import DensegtError


def import_open3d(otherwise: str) -> Any:
    try:
        import open3d
    except (ImportError, OSError) as error:
        raise DensegtError(
            f"Open3D does not load ({error}); install it with `pip install open3d` and its system libraries with "
            f"`apt install libusb-1.0-0 libgl1 libegl1 libgomp1`, {otherwise}"
        ) from error
    return open3d
