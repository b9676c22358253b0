import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from helpers import contents, copy_of, densegt
from long_inputs import there_and_back

from densegt_ros import open_recording
from densegt_ros.runs.run_folder import RunFolder

QUICK_LABEL = "label", "--preset", "depth"


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def start(*arguments):
    return psutil.Popen([sys.executable, "-m", *map(str, arguments)], stderr=subprocess.DEVNULL)


@pytest.fixture(scope="module")
def inputs(video_folder, tmp_path_factory):
    parent = tmp_path_factory.mktemp("inputs")
    for name in "ab":
        there_and_back(open_recording(video_folder), 150, parent / name)
    return [parent / "a", parent / "b", parent / "missing"]


def is_whole(folder):
    return RunFolder(folder).record.complete and len(list(folder.glob("labels/*"))) == 150


def test_a_cluster_finishes_the_work_of_a_worker_that_is_killed(inputs, tmp_path):
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    found = "--scheduler-file", tmp_path / "scheduler.json"
    processes = [start("distributed.cli.dask_scheduler", *local, "--port", 0, *found)]
    try:
        wait_until(lambda: found[1].exists() and found[1].read_text().rstrip().endswith("}"))
        address = json.loads(found[1].read_text())["address"]
        processes += [
            start("distributed.cli.dask_worker", address, *local, "--no-nanny", "--nthreads", 1) for _ in "ab"
        ]
        processes.append(start("densegt_ros", *QUICK_LABEL, *inputs, "-o", tmp_path / "out", "--scheduler", address))
        first = wait_until(lambda: next(tmp_path.glob("out/*/labels/000005.png"), None))
        kept = first.stat().st_ino
        lock = str(first.parents[1] / ".lock")
        next(each for each in processes[1:3] if lock in [file.path for file in each.open_files()]).kill()
        assert not RunFolder(first.parents[1]).record.complete
        assert processes[-1].wait(300) == 1
        assert is_whole(tmp_path / "out/a") and is_whole(tmp_path / "out/b") and first.stat().st_ino == kept
    finally:
        for each in processes:
            each.kill() if each.poll() is None else None
            each.wait()


def test_a_killed_command_takes_its_workers_along_and_the_same_command_finishes(inputs, tmp_path):
    command = *QUICK_LABEL, *inputs[:2], "-o", tmp_path, "--workers", 2
    process = start("densegt_ros", *command)
    wait_until(lambda: next(tmp_path.glob("*/labels/000005.png"), None))
    workers = process.children()
    process.send_signal(signal.SIGKILL)
    process.wait()
    wait_until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in workers))
    before = {name: data for name, data in contents(tmp_path).items() if str(name.parent).endswith("labels")}
    assert densegt(*command)[0] == 0 and is_whole(tmp_path / "a") and is_whole(tmp_path / "b")
    assert before.items() <= contents(tmp_path).items()


def test_a_write_that_fails_loses_nothing_and_the_same_command_finishes(video_folder, tmp_path):
    command = [
        sys.executable,
        "-m",
        "densegt_ros",
        "label",
        copy_of(video_folder, tmp_path / "in"),
        "-o",
        tmp_path / "run",
    ]

    def fill_up():
        import resource

        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    assert densegt("label", video_folder, "-o", tmp_path / "whole")[0] == 0
    failed = subprocess.run(command, preexec_fn=fill_up, capture_output=True, text=True, env=os.environ)
    assert failed.returncode == 1 and "run the same command again" in failed.stderr and "Traceback" not in failed.stderr
    assert densegt(*command[3:])[0] == 0 and contents(tmp_path / "run") == contents(tmp_path / "whole")
