import numpy as np
import pytest
import torch
from helpers import copy_of, densegt, refuses
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file

from densegt_ros.io.pictures import png
from densegt_ros.models.model_file import ModelFile
from densegt_ros.training.fine_labels import FINE_COUNT, FINE_STEP, FineTask, with_fine
from densegt_ros.training.losses import imitation_loss


@given(st.integers(0, 40), st.integers(0, FINE_COUNT))
def test_both_labels_are_read_back(label, fine):
    [both] = with_fine(np.uint8([label]), np.int32([fine]), "frame")
    assert divmod(both, FINE_STEP) == (fine, label)


def test_fine_labels_that_do_not_fit_are_refused():
    with refuses("frame 7", "up to 255"):
        with_fine(np.uint8([1]), np.int32([894]), "frame 7")


def test_frames_with_no_fine_labels_teach_the_second_task_nothing():
    task = FineTask(4)
    features = torch.ones(1, 4, 2, 2)
    labels = torch.full((1, 10, 10), 5)
    assert task(features, labels) == 0 < task(features, labels + FINE_STEP)


@pytest.mark.parametrize(("label", "is_followed"), [(0, True), (1, True), (2, False)])
def test_a_teacher_is_followed_unless_the_label_says_otherwise(label, is_followed):
    teacher = torch.tensor([5.0, 0]).view(1, 2, 1, 1)
    assert (imitation_loss(0 * teacher, teacher, torch.full((1, 1, 1), label)) > 0) == is_followed


def test_tuning_the_decoder_leaves_the_backbone_and_the_head_for_objects(video_folder, tmp_path):
    folder = copy_of(video_folder, tmp_path / "room")
    (folder / "fine").mkdir()
    for file in (folder / "labels").iterdir():
        (folder / "fine" / file.name).write_bytes(png(np.full((240, 320), 200, np.uint8)))
    model = tmp_path / "tuned.safetensors"
    command = "train", "appearance", folder, "-o", model, "--start-from", "small", "--decoder-only"
    quick = "--steps", 2, "--batch", 1, "--cached-views", 1, "--part", 0, 0.02
    assert "--frozen-quarters 3" in densegt(*command, *quick)[1]
    status, said = densegt(*command, *quick, "--frozen-quarters", 3)
    assert status == 0, said
    before = load_file(ModelFile.open("small").path)
    after = load_file(model)
    changed = {name for name in before if (before[name] != after[name]).any() and not name.endswith("bounds")}
    assert "classify.weight" in changed and before.keys() == after.keys()
    assert not any(name.startswith(("backbone", "outliner", "norms", "embed_shape")) for name in changed)
