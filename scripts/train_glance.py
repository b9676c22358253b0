"""Fits the layer that tells roll and scale: python scripts/train_glance.py nyuv2/train OUTPUT.safetensors"""

import sys
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
import torch
from rig_examples import box_scene, close_ups, furnished_rooms, halls, photographs, random
from safetensors.torch import save_file
from torch.nn import functional

from densegt_ros.geometry.view import median_depth_m
from densegt_ros.models.backbone import QUARTERS
from densegt_ros.models.published import WEIGHTS, Published
from densegt_ros.models.pytorch.dinov2 import Dinov2
from densegt_ros.models.pytorch.glance import picture_features
from densegt_ros.rig.glance import BACKBONE, SIDE, width_at_one_metre

STEPS = 3000
BATCH = 512
# The log of the factor by which a drawn scene may be of another size than it looks.
ROOM_SPREAD = 0.4
BOX_SPREAD = 1.0
SIZE_WEIGHT = 0.5
DECAY = 0.02
# Four turns, then the log of the scene's width and the log of that figure's spread.
OUTPUTS = 6


def log_width(frame, spread):
    return np.log((median_depth_m([frame.depth_m]) or 1) * width_at_one_metre(frame.camera)) + random.normal(0, spread)


def pictures(folder):
    """Each picture, whether it has an upright, and the log of its width in metres."""
    for frame in photographs(folder, SIDE, crops=5, smallest=0.2):
        blurred = cv2.blur(frame.rgb, random.choice([1, 1, 1, 2, 4], 2).tolist())
        yield blurred, True, log_width(frame, 0)
    for frame in chain(furnished_rooms(SIDE, rooms=60, views=10), halls(SIDE, rooms=50, views=8), close_ups(SIDE, 80)):
        yield frame.rgb, True, log_width(frame, ROOM_SPREAD)
    for _ in range(1000):
        frame = box_scene(SIDE)
        yield frame.rgb, True, log_width(frame, BOX_SPREAD)
    for _ in range(150):
        noise = random.integers(0, 255, (*random.integers(1, SIDE // 2, 2), 3), np.uint8)
        yield cv2.resize(noise, (SIDE, SIDE)), False, random.normal(0, 2 * BOX_SPREAD)


def examples(backbone, folder):
    for picture, has_upright, width in pictures(folder):
        turns = random.integers(4)
        mirrored = picture[:, ::-1] if random.random() < 0.5 else picture
        turned = np.rot90(mirrored, -turns).copy()
        with torch.no_grad():
            [features] = picture_features(backbone, torch.from_numpy(turned)[None])
        yield features, torch.eye(4)[turns] if has_upright else torch.full((4,), 0.25), torch.tensor(float(width))


def fit(head, features, turns, widths):
    mean = features.mean(0)
    optimiser = torch.optim.Adam(head.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=STEPS)
    for _ in range(STEPS):
        batch = torch.randint(len(features), (BATCH,))
        outputs = head(functional.dropout(features[batch] - mean, 0.2))
        size_loss = functional.gaussian_nll_loss(outputs[:, 4], widths[batch], (2 * outputs[:, 5]).exp())
        roll_loss = functional.cross_entropy(outputs[:, :4], turns[batch])
        optimiser.zero_grad()
        (roll_loss + SIZE_WEIGHT * size_loss + DECAY * head.weight.square().sum()).backward()
        optimiser.step()
        schedule.step()
    head.bias.data -= head.weight.data @ mean


def main(folder, output):
    torch.manual_seed(0)
    backbone = Dinov2(Published(BACKBONE).folder() / WEIGHTS, rank=0, frozen_quarters=QUARTERS).eval()
    features, turns, widths = map(torch.stack, zip(*examples(backbone, Path(folder)), strict=True))
    head = torch.nn.Linear(features.shape[1], OUTPUTS)
    fit(head, features, turns, widths)
    save_file(head.state_dict(), output)


if __name__ == "__main__":
    main(*sys.argv[1:])
