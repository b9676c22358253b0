"""What works, and what is said, without the libraries of the full install."""

import os
import subprocess
import sys

import pytest

FULL = ("torch", "torchvision", "transformers", "timm", "open3d", "flask", "waitress", "trimesh")
# A None in `sys.modules` makes an import fail as that of a missing library does.
WITHOUT_FULL = f"import sys; sys.modules.update(dict.fromkeys({FULL})); from densegt_ros.cli import main; main()"


@pytest.fixture
def light(tmp_path):
    def run(*arguments):
        environment = os.environ | {"DENSEGT_CACHE": str(tmp_path / "empty cache")}
        command = [sys.executable, "-c", WITHOUT_FULL, *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


def test_the_main_jobs_run_from_an_empty_cache(light, video_folder, tmp_path):
    for command in (
        ["label", video_folder, "-o", "run"],
        ["label", video_folder, "-o", "by depth", "--preset", "depth"],
        ["evaluate", "run", video_folder],
        ["export", "run", "--format", "coco", "-o", "set"],
    ):
        done = light(*command)
        assert done.returncode == 0, done.stderr
    assert len(list(tmp_path.glob("*/labels/*.png"))) >= 24 and (tmp_path / "run/confusion.png").exists()


@pytest.mark.parametrize(
    "command",
    [
        "train student in -o model.onnx",
        "annotate run",
        "bench in",
        "synth -o rooms --frames 1",
        "label in -o run --preset paper",
        "label in -o run --preset paper --detector maskrcnn",
    ],
)
def test_the_rest_says_how_to_get_it(light, video_folder, tmp_path, command):
    (tmp_path / "in").symlink_to(video_folder)
    done = light(*command.split())
    assert done.returncode == 1 and "pip install '.[full]'" in done.stderr and "Traceback" not in done.stderr
