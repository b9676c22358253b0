"""Readers for recordings on disk, behind `open_recording`."""

from pathlib import Path

from densegt_ros.errors import DensegtError
from densegt_ros.images import check_depth_units
from densegt_ros.recordings import avd, bag, gmu, plain, scannet, seven_scenes, sun3d, tum
from densegt_ros.recordings.listing import visible
from densegt_ros.recordings.recording import ReadOptions, Recording

__all__ = ["ReadOptions", "Recording", "open_recording"]

# The first match wins: a TUM folder also has the plain folder's rgb/.
_READERS = {
    "TUM": tum,
    "SUN3D": sun3d,
    "AVD": avd,
    "GMU Kitchens": gmu,
    "ScanNet": scannet,
    "a plain folder": plain,
    "7-Scenes": seven_scenes,
    "a ROS bag": bag,
}


def open_recording(path: str | Path, options: ReadOptions | None = None) -> Recording:
    """Work out the format of `path` from what is there, and open it."""
    path, options = Path(path).expanduser(), options or ReadOptions()
    if not path.exists():
        raise DensegtError(f"{path}: no such file or folder; check the path")
    for reader in _READERS.values():
        if reader.matches(path):
            recording: Recording = reader.read(path, options)
            frames = recording.sample(5)
            if options.depth_scale is None:
                check_depth_units([frame.depth_m for frame in frames], path)
            return recording
    raise _not_a_recording(path)


def _not_a_recording(path: Path) -> DensegtError:
    inside = visible(path) if path.is_dir() else []
    if choices := [str(each) for each in inside[:200] if any(reader.matches(each) for reader in _READERS.values())]:
        return DensegtError(f"{path}: holds recordings but is not one; name one or more of: {', '.join(choices)}")
    cause = "the folder is empty" if path.is_dir() and not inside else "not a recording"
    formats = "; ".join(f"{name} ({reader.LOOKS_LIKE})" for name, reader in _READERS.items())
    return DensegtError(f"{path}: {cause}. Give one of: {formats}")
