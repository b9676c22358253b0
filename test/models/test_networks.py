import os
import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest
import torch
from helpers import densegt, refuses

from densegt_ros import Labeler, Settings
from densegt_ros.models.cache import cache_folder
from densegt_ros.models.published import published_file
from densegt_ros.models.pytorch.dinov2 import Dinov2
from densegt_ros.pipeline.evidence.detectors import MaskRcnn
from densegt_ros.training import loop
from densegt_ros.training.checkpoint import Checkpoint


def test_the_backbone_is_the_published_dinov2():
    from transformers import Dinov2Model

    published_file("facebook/dinov2-small", "config.json")
    checkpoint = published_file("facebook/dinov2-small")
    image = torch.rand(1, 3, 56, 84)
    with torch.no_grad():
        expected = Dinov2Model.from_pretrained(checkpoint.parent)(image, output_hidden_states=True).hidden_states[-1]
        assert torch.allclose(Dinov2(checkpoint, 0, 4).eval().fixed(image)[-1], expected, atol=1e-2)


def test_a_warm_run_opens_no_connection_and_imports_no_pytorch(labeler, video_folder, tmp_path):
    script = (
        "import sys\n"
        "sys.addaudithook(lambda e, a: e in ('socket.connect', 'socket.getaddrinfo') and __import__('os')._exit(9))\n"
        "from densegt_ros.cli import app\n"
        "app(sys.argv[1:], standalone_mode=False)\n"
        "assert 'torch' not in sys.modules and not sys.modules.get('openvino_telemetry')\n"
    )
    # ONNX Runtime's telemetry is native code, which shows itself by the identifier that it stores.
    environment = os.environ | {
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": str(tmp_path),
        "DENSEGT_CACHE": str(cache_folder()),
    }
    environment.pop("ORT_DISABLE_TELEMETRY", None)
    environment["HF_HOME"] = huggingface_hub.constants.HF_HOME
    command = [sys.executable, "-c", script, "label", video_folder, "-o", tmp_path / "run", "--device", "cpu"]
    subprocess.run(command, check=True, env=environment)
    assert not list(tmp_path.rglob("*onnxruntime*"))
    assert len(list(tmp_path.glob("run/labels/*"))) == 12


def test_a_prepared_folder_works_offline_and_an_empty_one_says_what_to_do(video_folder, tmp_path):
    def run(cache, *arguments, offline=True):
        environment = os.environ | {"DENSEGT_CACHE": str(cache)}
        environment |= {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "no hub")} if offline else {}
        return subprocess.run(
            [sys.executable, "-m", "densegt_ros", *arguments], env=environment, capture_output=True, text=True
        )

    failed = run(tmp_path / "empty", "label", video_folder, "-o", tmp_path / "a")
    assert failed.returncode == 1 and "densegt prepare" in failed.stderr and "Traceback" not in failed.stderr
    assert not (tmp_path / "a").exists()
    assert run(tmp_path / "unused", "prepare", "-o", tmp_path / "models", offline=False).returncode == 0
    assert run(tmp_path / "models", "label", video_folder, "-o", tmp_path / "b").returncode == 0


class Planted:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_wrong_weights_are_a_clear_error_and_never_run_code(tmp_path):
    torch.save({"model": Planted(tmp_path / "ran")}, tmp_path / "weights.pth")
    with refuses("weights.pth", "Mask R-CNN", "--detector-weights"):
        MaskRcnn(Settings(detector_weights=str(tmp_path / "weights.pth")))
    with refuses("weights.pth", "not a densegt model"):
        Labeler(Settings(model=str(tmp_path / "weights.pth")))
    assert not (tmp_path / "ran").exists()


def test_mask_rcnn_is_wired_through_its_real_architecture(video, tmp_path):
    from torchvision.models.detection import maskrcnn_resnet50_fpn

    torch.manual_seed(0)
    state = maskrcnn_resnet50_fpn(weights=None, weights_backbone=None).state_dict()
    # Heads that call every proposal a chair, and fill its box.
    for name in ("box_predictor.cls_score", "box_predictor.bbox_pred", "mask_predictor.mask_fcn_logits"):
        state[f"roi_heads.{name}.weight"].zero_(), state[f"roi_heads.{name}.bias"].zero_()
    state["rpn.head.bbox_pred.weight"].zero_()
    state["roi_heads.box_predictor.cls_score.bias"][62] = state["roi_heads.mask_predictor.mask_fcn_logits.bias"][62] = (
        10
    )
    torch.save(state, tmp_path / "weights.pth")
    settings = Settings(preset="paper", detector="maskrcnn", detector_weights=str(tmp_path / "weights.pth"), detail=1)
    result = Labeler(settings).label(video[0])
    assert {each.name for each in result.instances.objects} == {"chair"}
    assert np.mean(result.labels[result.instances.mask > 0] == 3) > 0.6


def test_training_resumes_to_the_very_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)

    def train(name, stop_at=None, recipe=1):
        torch.manual_seed(0)
        network = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.BatchNorm1d(3))
        calls = iter(range(99))

        def loss():
            if next(calls) == stop_at:
                raise KeyboardInterrupt
            return (network(torch.randn(8, 3)) - 1).square().mean()

        loop.optimise(
            network,
            loss,
            steps=9,
            learning_rate=lambda _: 0.1,
            checkpoint=Checkpoint(tmp_path / name, {"a": recipe}),
            seed=0,
        )
        return network.state_dict(), next(calls)

    with pytest.raises(KeyboardInterrupt):
        train("broken", stop_at=5)
    with refuses("other data or options"):
        train("broken", recipe=2)
    (whole, _) = train("whole")
    (resumed, steps_run) = train("broken")
    assert steps_run == 4 and all(torch.equal(whole[name], resumed[name]) for name in whole)


@pytest.mark.parametrize(
    "options",
    [
        ["depth", "--steps", 25, "--batch", 2],
        ["appearance", "--steps", 30, "--batch", 2, "--frozen-quarters", 4, "--cached-views", 2, "--part", 0, 0.02],
    ],
)
def test_a_trained_file_learns_its_frames_and_is_never_overwritten(video_folder, video, tmp_path, options):
    from densegt_ros.io.recordings.truth import LabelFolder

    command = [
        "train",
        options[0],
        video_folder,
        "-o",
        tmp_path / "mine.safetensors",
        "--learning-rate",
        0.004,
        *options[1:],
    ]
    assert densegt(*command)[0] == 0
    labeler = Labeler(Settings(model=str(tmp_path / "mine.safetensors")))
    truth = LabelFolder(video_folder)
    assert np.mean(labeler.label(video[0]).labels == truth.classes.lookup_into(labeler.classes)[truth["0"]]) > 0.6
    assert "already exists" in densegt(*command)[1]
