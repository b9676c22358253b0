"""What tests in several folders share."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from densegt_ros import Camera, DensegtError, Frame
from densegt_ros.cli import app

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
CAMERA = Camera(260, 260, 159.5, 119.5, 320, 240)


def real(name):
    if not (DATA / name).exists():
        pytest.skip(f"needs the public data in ../shared/data/{name}")
    return DATA / name


def densegt(*arguments):
    """The command's status and output. A crash, as against a user's error, fails the test."""
    result = CliRunner().invoke(app, list(map(str, arguments)))
    if isinstance(result.exception, DensegtError):
        return 1, str(result.exception)
    if result.exception and not isinstance(result.exception, SystemExit):
        raise result.exception
    return result.exit_code, result.output


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("[!.]*.png")}


def copy_of(folder, destination):
    shutil.copytree(folder, destination, copy_function=shutil.copyfile)
    for path in [destination, *destination.rglob("*")]:
        path.chmod(0o755)
    return destination


def copy_of_run(run, recording, destination):
    from densegt_ros.outputs.run_folder import RunFolder

    copy = RunFolder(copy_of(run.path, destination))
    copy.link(recording)
    return copy


def texture(seed, size_wh=CAMERA.size_wh):
    import cv2

    return cv2.resize(np.random.default_rng(seed).integers(0, 255, (24, 32, 3), np.uint8), size_wh)


def wall_frame(rgb=None, depth_m=2.0, **fields):
    depth = np.broadcast_to(np.float32(depth_m), (240, 320)).copy()
    return Frame("wall", texture(0) if rgb is None else rgb, depth, CAMERA, **fields)


def refuses(*words):
    return pytest.raises(DensegtError, match="(?s)" + ".*".join(words))
