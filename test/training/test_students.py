import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from helpers import refuses

from densegt_ros import Camera, Frame, Labeler, Settings
from densegt_ros.core.classes import classes_from, load_classes
from densegt_ros.io.plain_folder import PlainFolderWriter
from densegt_ros.io.recordings.formats import read_recording
from densegt_ros.io.recordings.options import ReadOptions
from densegt_ros.models.inputs import student_input
from densegt_ros.models.model_file import ModelFile
from densegt_ros.models.pytorch.student import save_student
from densegt_ros.pipeline.evidence.channels import Channels
from densegt_ros.pipeline.evidence.objects import ObjectScores
from densegt_ros.runs.exports.background import background_lookup
from densegt_ros.training import examples, loop, student
from densegt_ros.training.student import StudentRecipe, train_student
from densegt_ros.training.student_data import StudentData
from densegt_ros.training.views import _cropped

NYU40 = load_classes("nyu40")


def classes_of(**members):
    return classes_from({"classes": members}, Path("mine"))


class Tiny(torch.nn.Module):
    """Stands in for the U-Net. It tells classes by their colour."""

    def __init__(self, count, *_, **__):
        super().__init__()
        self.classify = torch.nn.Conv2d(3, count, 1, 4)

    def start_from_imagenet(self):
        pass

    def forward(self, image):
        return self.classify(8 * (image - image.mean(1, keepdim=True)))


@pytest.fixture(autouse=True)
def tiny_student(monkeypatch):
    monkeypatch.setattr(student, "UNet", Tiny)
    monkeypatch.setattr(examples, "open_recording", lambda folder: read_recording(folder, ReadOptions()))


def red_chair(width=128, height=72):
    """On the left of a blue wall."""
    is_chair = np.indices((height, width))[1] < width // 2
    rgb = np.where(is_chair[..., None], (200, 40, 40), (40, 40, 200)).astype(np.uint8)
    camera = Camera(100, 100, width / 2, height / 2, width, height)
    labels = np.where(is_chair, NYU40.named("chair").id, NYU40.named("wall").id).astype(np.uint8)
    return Frame("0", rgb, np.full((height, width), 2, np.float32), camera), labels


def folder_of(path, frame, labels):
    PlainFolderWriter(path).add(frame, labels=labels)
    return path


def test_a_student_of_some_classes_leaves_the_rest_unlabelled(tmp_path):
    frame, labels = red_chair()
    (tmp_path / "seats.yaml").write_text("classes: {seat: [chair, sofa]}")
    recipe = StudentRecipe(steps=15, batch=1, learning_rate=0.3, classes=str(tmp_path / "seats.yaml"))
    train_student([folder_of(tmp_path / "data", frame, labels)], tmp_path / "s.onnx", recipe)
    labeler = Labeler(Settings(model=str(tmp_path / "s.onnx")))
    assert labeler.classes.names == ["seat"]
    assert np.mean(labeler.label(frame).labels == (labels == NYU40.named("chair").id)) > 0.97


def test_a_student_of_version_2_has_no_background(tmp_path):
    network = Tiny(2)
    network.classify.load_state_dict({"weight": torch.eye(3)[::2, :, None, None], "bias": torch.zeros(2)})
    save_student(network, classes_of(seat=["chair"], wall=["wall"]), tmp_path / "s.onnx", {})
    model = onnx.load(tmp_path / "s.onnx")
    card = json.loads(model.metadata_props[0].value)
    del card["background"], card["architecture"]["pin"]
    onnx.helper.set_model_props(model, {"densegt": json.dumps(card | {"version": 2})})
    onnx.save(model, tmp_path / "s.onnx")
    assert ModelFile.open(tmp_path / "s.onnx").outputs.names == ["seat", "wall"]
    labels = Labeler(Settings(model=str(tmp_path / "s.onnx"))).label(red_chair()[0]).labels
    assert (labels[:, :60] == 1).all() and (labels[:, 68:] == 2).all()


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (load_classes("nyu13"), load_classes("nyu13"), []),
        (classes_of(chair=["chair"], bed=["bed"]), classes_of(chair=["chair"]), [0, 2]),
        (classes_of(chair=["chair"], bed=["bed"]), classes_of(chair=["chair"], sofa=["sofa"]), [2]),
        (classes_of(chair=["chair"]), NYU40, []),
        (load_classes("nyu13"), classes_of(bed=["bed"]), list(range(2, 14))),
    ],
)
def test_background_is_only_what_is_known_to_be_left_out(source, target, expected):
    assert np.flatnonzero(background_lookup(source, target)).tolist() == expected


def test_training_shows_each_image_in_the_shape_that_it_has_in_use():
    pairs = [(frame.rgb, labels) for frame, labels in (red_chair(128, 72), red_chair(64, 48), red_chair(72, 128))]
    data = StudentData(pairs, torch.device("cpu"))
    torch.manual_seed(0)
    drawn = {data.draw(2)[0].shape[2:] for _ in range(20)}
    assert drawn == {student_input(rgb).shape[:2] for rgb, _ in pairs} and len(drawn) == 3


def test_the_appearance_network_trains_on_the_middle_of_a_wide_image_unstretched():
    frame, labels = red_chair(128, 72)
    cropped, kept = _cropped(frame, labels)
    assert (cropped.rgb == frame.rgb[:, 16:112]).all() and (kept == labels[:, 16:112]).all()
    assert np.allclose(cropped.camera.rays, frame.camera.rays[:, 16:112])


@pytest.mark.parametrize("change", ["image", "labels", "steps", "damage"])
def test_a_checkpoint_goes_on_only_with_its_own_training(tmp_path, monkeypatch, change):
    def interrupt(*_):
        raise KeyboardInterrupt

    frame, labels = red_chair()
    recipe = StudentRecipe(steps=1, batch=1, classes="nyu13")
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr(student, "save_student", interrupt)
    for name in ("data", "moved"):
        with pytest.raises(KeyboardInterrupt):
            train_student([folder_of(tmp_path / name, frame, labels)], tmp_path / "s.onnx", recipe)
    if change == "image":
        frame = replace(frame, rgb=frame.rgb // 2)
    if change == "labels":
        labels = np.roll(labels, 9)
    if change == "steps":
        recipe = replace(recipe, steps=2)
    if change == "damage":
        checkpoint = tmp_path / "s.onnx.checkpoint"
        checkpoint.write_bytes(checkpoint.read_bytes().replace(b"classify", b"klassify"))
    with refuses("s.onnx.checkpoint", {"damage": "is damaged", "steps": r"\(steps\)"}.get(change, r"\(data\)")):
        train_student([folder_of(tmp_path / "other", frame, labels)], tmp_path / "s.onnx", recipe)


@pytest.mark.parametrize("classes", [classes_of(seat=["chair"]), classes_of(shell=["floor", "wall"], seat=["chair"])])
def test_a_class_that_a_student_lacks_is_not_taken_for_its_first(classes):
    channels = Channels(classes, classes)
    assert channels.channel_of("person") is None
    assert not channels.floor_share(np.ones((2, 2, len(channels)), np.float32)).any()
    assert {name for name, _ in ObjectScores(channels, 0.5)._known.values()} == {"chair"}
