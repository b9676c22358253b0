"""The graphs that run are the networks that PyTorch defines."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import refuses
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

from densegt_ros import Settings
from densegt_ros.geometry.view import View
from densegt_ros.models.blueprints import appearance_blueprint, depth_blueprint
from densegt_ros.models.inputs import colour_input, shape_input
from densegt_ros.models.model_file import Architecture, ModelFile
from densegt_ros.models.published import WEIGHTS, published_file
from densegt_ros.models.pytorch.dinov2 import Dinov2
from densegt_ros.models.pytorch.glance import picture_features
from densegt_ros.models.pytorch.segmenter import Segmenter
from densegt_ros.models.pytorch.unet import UNet
from densegt_ros.models.runtimes import onnx_runtime
from densegt_ros.models.runtimes.loading import load_network
from densegt_ros.models.runtimes.ways import PLAIN, WAYS
from densegt_ros.models.tokens import cut_tokens, sides_around
from densegt_ros.rig import glance


def run(way, blueprint, inputs, folder):
    way.write(blueprint, folder)
    return way.open(replace(blueprint, example=inputs), folder, threads=1)(*inputs)[0]


def in_pytorch(network, colour, shape):
    with torch.no_grad():
        logits = network(
            torch.from_numpy(colour).permute(2, 0, 1)[None] / 255, torch.from_numpy(shape).permute(2, 0, 1)[None]
        )
    return logits[0].permute(1, 2, 0).softmax(-1).numpy()


@pytest.fixture(scope="module")
def seen(video):
    view = View.of(video[0], (80, 60))
    colour = colour_input(view)
    shape = shape_input(view.depth_m, view.camera.rays)
    return colour, shape, in_pytorch(Segmenter.load(ModelFile.open("small")), colour, shape)


@pytest.mark.parametrize("way", WAYS, ids=lambda way: way.name)
def test_every_way_runs_the_packaged_network(way, seen, tmp_path):
    colour, shape, expected = seen
    found = run(way, appearance_blueprint(ModelFile.open("small"), None, ""), cut_tokens(colour, shape), tmp_path)
    assert np.mean(found.argmax(2) == expected.argmax(2)) > (0.92 if way.in_int8 else 0.98)


@pytest.fixture(scope="module")
def other_backbone(tmp_path_factory):
    """DINOv2 of another width, depth and training size."""
    from transformers import Dinov2Config, Dinov2Model

    folder = tmp_path_factory.mktemp("backbone")
    torch.manual_seed(0)
    config = Dinov2Config(hidden_size=128, num_attention_heads=2, num_hidden_layers=8, image_size=224)
    Dinov2Model(config).save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize(("frozen_quarters", "own_classes"), [(0, ()), (2, ("mug", "dock")), (4, ())])
def test_any_stored_architecture_is_assembled_from_the_pieces(other_backbone, tmp_path, frozen_quarters, own_classes):
    torch.manual_seed(0)
    network = Segmenter(Architecture(other_backbone, 4, frozen_quarters, own_classes=own_classes))
    for name, tensor in network.own_state().items():
        if name.endswith((".up", "embed_shape.weight", "running_mean")):
            tensor.normal_(std=0.1)
    network.save(tmp_path / "mine.safetensors", {})
    model = ModelFile.open(tmp_path / "mine.safetensors")
    colour = np.full((42, 70, 3), (200, 90, 30), np.uint8)
    shape = np.random.default_rng(0).normal(size=(15, 25, 5)).astype(np.float32)
    found = run(PLAIN, appearance_blueprint(model, None, ""), cut_tokens(colour, shape), tmp_path)
    assert found == pytest.approx(in_pytorch(Segmenter.load(model), colour, shape), rel=1e-3)


def test_a_backbone_that_does_not_fit_is_named(other_backbone):
    with refuses("small.safetensors", "does not fit", "needs facebook/dinov2-small"):
        appearance_blueprint(ModelFile.open("small"), other_backbone, "").build()


def test_a_backbone_in_bfloat16_is_read(other_backbone, tmp_path):
    tensors = load_file(f"{other_backbone}/{WEIGHTS}")
    save_file({name: each.bfloat16() for name, each in tensors.items()}, tmp_path / WEIGHTS)
    positions = [Dinov2(f"{folder}/{WEIGHTS}", 0, 4).positions for folder in (other_backbone, tmp_path)]
    assert torch.allclose(*positions, rtol=0.01)


def test_the_depth_graph_is_its_network(tmp_path):
    model = ModelFile.open("depth")
    image = np.random.default_rng(0).uniform(0, 3, (96, 96, 3)).astype(np.float32)
    with torch.no_grad():
        logits = UNet(len(model.classes)).load(model)(torch.from_numpy(image).permute(2, 0, 1)[None])
    expected = logits[0].permute(1, 2, 0).softmax(-1).numpy()
    assert run(PLAIN, depth_blueprint(model), (image,), tmp_path) == pytest.approx(expected, abs=1e-3)


def test_the_glance_is_its_network(video):
    picture = np.ascontiguousarray(video[0].rgb[: glance.SIDE, : glance.SIDE])
    head = load_file(glance.HEAD)
    with torch.no_grad():
        backbone = Dinov2(published_file(glance.BACKBONE), 0, 4).eval()
        expected = picture_features(backbone, torch.from_numpy(picture)[None]) @ head["weight"].T + head["bias"]
    assert glance._network()(*glance._tokens(picture))[0] == pytest.approx(expected.numpy(), abs=1e-2)


@given(st.integers(1, 12), st.integers(1, 12), st.integers(0, 99))
def test_every_patch_has_a_token_that_covers_it(rows, columns, seed):
    sides = np.random.default_rng(seed).choice([1, 2, 4], (rows, columns))
    colour = np.zeros((14 * rows, 14 * columns, 3), np.uint8)
    tokens = cut_tokens(colour, np.zeros((5 * rows, 5 * columns, 5), np.float32), sides)
    assert set(tokens.owners.ravel()) == set(range(len(tokens.colours)))
    token_rows, token_columns = np.divmod(tokens.places[tokens.owners], len(tokens.columns))
    y, x = np.indices(sides.shape) + 0.5
    assert (np.abs((tokens.rows[token_rows] + 1) / 2 * rows - y) <= sides / 2 + 1e-4).all()
    assert (np.abs((tokens.columns[token_columns] + 1) / 2 * columns - x) <= sides / 2 + 1e-4).all()


def test_a_look_at_a_small_part_takes_a_third_of_the_work_and_labels_that_part_alike(video):
    view = View.of(video[0])
    inputs = colour_input(view), shape_input(view.depth_m, view.camera.rays)
    focus = np.zeros((120, 160), bool)
    focus[70:90, 60:85] = True
    model = ModelFile.open("small")
    network = load_network(
        appearance_blueprint(model, None, model.architecture.published().digest()), Settings(device="cpu")
    )
    whole, _ = network(*cut_tokens(*inputs))
    tokens = cut_tokens(*inputs, sides_around(focus))
    part, _ = network(*tokens)
    assert len(tokens.colours) < 768 / 3 and np.mean(part[focus].argmax(1) == whole[focus].argmax(1)) > 0.8


def test_cuda_is_refused_with_the_remedy_where_it_cannot_run(monkeypatch, capsys):
    monkeypatch.setattr(onnx_runtime, "_has_nvidia_driver", lambda: False)
    with refuses("no NVIDIA driver"):
        onnx_runtime.may_use_cuda("cuda")
    monkeypatch.setattr(onnx_runtime, "_has_nvidia_driver", lambda: True)
    monkeypatch.setattr(onnx_runtime._import_onnxruntime(), "get_available_providers", lambda: [onnx_runtime.CPU])
    with refuses("onnxruntime-gpu"):
        onnx_runtime.may_use_cuda("cuda")
    assert not onnx_runtime.may_use_cuda("auto") and "onnxruntime-gpu" in capsys.readouterr().err
