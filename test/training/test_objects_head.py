import torch
from helpers import densegt, saved
from safetensors.numpy import load_file

from densegt_ros.models.model_file import ModelFile
from densegt_ros.training.object_losses import border_loss, embedding_loss


def test_the_losses_prefer_the_truth_and_pass_over_the_unknown():
    segments = torch.tensor([[[1, 2, 0]]]).repeat_interleave(8, 1).repeat_interleave(8, 2)
    apart = 4.0 * (segments == 2)[:, None]
    torch.manual_seed(0)
    assert embedding_loss(apart, segments) < 0.2 < 1 < embedding_loss(0 * apart, segments)
    logits = torch.full(segments.shape, -9.0)
    logits[..., 7:9] = 9
    logits[..., 15:] = 9
    assert border_loss(logits, segments) < 0.01 < 1 < border_loss(-logits, segments)


def test_a_new_head_leaves_the_classes_as_they_were(video_folder, video, tmp_path):
    model = tmp_path / "objects.safetensors"
    quick = "--steps", 2, "--batch", 1, "--views", 1, "--part", 0, 0.02
    status, said = densegt("train", "objects", video_folder, "-o", model, *quick)
    assert status == 0, said
    before = load_file(ModelFile.open("small").path)
    after = load_file(model)
    changed = {name for name in before if (before[name] != after[name]).any()}
    assert changed and all(name.startswith("outliner.") for name in changed)
    assert ModelFile.open(model).architecture.outlines
    no_truth = saved(tmp_path / "plain", video[:1])
    assert densegt("train", "objects", no_truth, "-o", tmp_path / "other.safetensors")[0] == 1
