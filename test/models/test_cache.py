import os
import runpy
import subprocess
import sys
from functools import partial
from hashlib import sha256
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import onnx.parser
import pytest
from helpers import densegt, refuses
from hypothesis import given
from hypothesis import strategies as st

from densegt_ros import Settings
from densegt_ros.models.cache import ensure_cached
from densegt_ros.models.model_file import ModelFile
from densegt_ros.models.published import CONFIG, PINS, WEIGHTS, Pin, Published, published_file
from densegt_ros.models.runtimes import choice
from densegt_ros.models.runtimes.loading import load_network
from densegt_ros.models.runtimes.network import Blueprint
from densegt_ros.pipeline.evidence import detectors, networks
from densegt_ros.util.jit import kernel

PIN = Pin("1" * 40, {WEIGHTS: sha256(b"weights").hexdigest()})


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DENSEGT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def builds():
    return []


@pytest.fixture
def doubled(builds):
    """Loads a network that doubles its input, and says whether it does."""

    def build():
        model = onnx.parser.parse_model(
            '<ir_version: 9, opset_import: ["": 20]> g (float[n, 64] x) => (float[n, 64] y) {y = MatMul(x, w)}'
        )
        model.graph.initializer.append(onnx.numpy_helper.from_array(2 * np.eye(64, dtype=np.float32), "w"))
        builds.append(model)
        return model

    def works(**settings):
        values = np.arange(64, dtype=np.float32)[None]
        network = load_network(Blueprint("tiny", "tiny", build, (values,)), Settings(device="cpu", **settings))
        return (network(values)[0] == 2 * values).all()

    return works


def flip(path, share=0.5):
    content = bytearray(path.read_bytes())
    content[int(share * (len(content) - 1))] ^= 0x40
    path.write_bytes(content)


def cut(path, share=0.5):
    os.truncate(path, int(share * (path.stat().st_size - 1)))


@given(st.sampled_from(["model.a", "model.b", "checksums.txt"]), st.sampled_from([flip, cut, None]), st.floats(0, 1))
def test_any_damage_to_an_entry_is_mended(tmp_path_factory, name, damage, share):
    entry = tmp_path_factory.mktemp("cache") / "entry"

    def make(folder):
        for each in ("model.a", "model.b"):
            (folder / each).write_text(each * 99)

    ensure_cached(entry, make)
    whole = {file.name: file.read_bytes() for file in entry.iterdir()}
    if damage:
        damage(entry / name, share)
    else:
        (entry / name).unlink()
    ensure_cached(entry, make)
    assert {file.name: file.read_bytes() for file in entry.iterdir()} == whole
    assert not list(entry.parent.glob(".*"))


def test_a_network_is_built_once_and_again_only_if_its_conversion_is_damaged(cache, doubled, builds):
    doubled = partial(doubled, runtime="openvino")
    assert doubled() and doubled() and len(builds) == 1
    [blob] = cache.rglob("model.blob")
    flip(blob)
    damaged = blob.read_bytes()
    assert doubled() and len(builds) == 1 and blob.read_bytes() != damaged
    flip(next(cache.rglob("model.weights")))
    assert doubled() and len(builds) == 2


@pytest.mark.parametrize("fastest", ["onnxruntime-float", "openvino-float"])
def test_the_ways_are_timed_once_for_each_processor_and_the_fastest_is_kept(cache, monkeypatch, fastest):
    trials = []

    def seconds(ways, *_):
        trials.append([way.name for way in ways])
        return {way.name: 1 if way.name == fastest else 2 for way in ways}

    def chosen(has_ranges=True, **settings):
        return choice.fastest_way(Blueprint("tiny", "tiny", None, (), has_ranges), Settings(**settings), threads=2).name

    monkeypatch.setattr(choice, "_least_seconds", seconds)
    assert chosen() == chosen() == fastest and len(trials) == 1 and len(trials[0]) == 4
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "SSE41")
    assert chosen() == fastest and len(trials) == 2
    assert chosen(int8=False) == chosen(has_ranges=False) == fastest and not any("int8" in way for way in trials[-1])
    assert chosen(int8=False, runtime="openvino") == "openvino-float" and len(trials) == 3


def test_a_cache_that_cannot_be_written_still_gives_the_network(cache, doubled, capsys):
    cache.touch()
    assert doubled() and "DENSEGT_CACHE" in capsys.readouterr().err
    assert "cannot be written" in densegt("prepare")[1]


def test_the_key_follows_the_content_of_a_stand_in_and_not_its_place(tmp_path, monkeypatch, capsys):
    def key(load, **settings):
        keys = []

        def record(blueprint, _):
            keys.append(blueprint.key)
            return SimpleNamespace(description="")

        monkeypatch.setattr(networks, "load_network", record)
        monkeypatch.setattr(detectors, "load_network", record)
        load(Settings(**settings))
        return keys[0]

    usual = key(networks.load_segmentation)
    (tmp_path / WEIGHTS).symlink_to(published_file("facebook/dinov2-small"))
    assert key(networks.load_segmentation, backbone=str(tmp_path)) == usual and not capsys.readouterr().err
    (tmp_path / WEIGHTS).unlink()
    (tmp_path / WEIGHTS).write_text("other weights")
    assert key(networks.load_segmentation, backbone=str(tmp_path)) != usual
    assert "was trained on" in capsys.readouterr().err
    keys = set()
    for config in ("one", "two"):
        (tmp_path / CONFIG).write_text(config)
        keys.add(key(detectors.Detr, detector_weights=str(tmp_path)))
    assert len(keys) == 2


def test_every_default_download_is_pinned():
    bundled = {ModelFile.open(name).architecture.backbone for name in ("small", "base", "depth")}
    assert {*bundled, detectors.DETR} <= PINS.keys()
    assert all(len(pin.revision) == 40 for pin in PINS.values())


def test_a_download_is_of_the_pinned_revision_and_damaged_copies_are_passed_over(cache, tmp_path, monkeypatch):
    published = Published("maker/model", pin=PIN)
    downloaded = tmp_path / WEIGHTS

    def download(source, name, revision, force_download):
        assert revision == PIN.revision and force_download
        downloaded.write_text("weights")
        return str(downloaded)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: str(downloaded))
    published.prepared_folder.mkdir(parents=True)
    (published.prepared_folder / WEIGHTS).write_text("weights")
    assert published.folder() == published.prepared_folder
    flip(published.prepared_folder / WEIGHTS)
    downloaded.write_text("weig")
    assert (published.folder() / WEIGHTS).read_text() == "weights"


def test_a_download_into_a_read_only_home_says_what_to_set(cache, monkeypatch):
    def download(*_, **__):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with refuses("Permission denied", "XDG_CACHE_HOME"):
        Published("maker/model", pin=PIN).folder()


def test_loops_run_with_nowhere_to_keep_them(tmp_path):
    (tmp_path / "loop.py").write_text("from densegt_ros.util.jit import kernel\nprint(kernel(lambda x: x + 1)(1))")
    # A file in a folder's place stops root too.
    (tmp_path / "__pycache__").touch()
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "__pycache__"), "NUMBA_CACHE_DIR": ""}
    done = subprocess.run([sys.executable, tmp_path / "loop.py"], env=environment, capture_output=True, text=True)
    assert done.stdout == "2\n" and "XDG_CACHE_HOME" in done.stderr


def test_a_loop_whose_stored_code_is_cut_short_is_compiled_again(tmp_path):
    (tmp_path / "loop.py").write_text("def plus_one(x):\n    return x + 1")
    plus_one = runpy.run_path(str(tmp_path / "loop.py"), run_name="__main__")["plus_one"]
    assert kernel(plus_one)(1) == 2
    [index] = tmp_path.rglob("*.nbi")
    size = index.stat().st_size
    cut(index)
    assert kernel(plus_one)(1) == 2 and index.stat().st_size == size
