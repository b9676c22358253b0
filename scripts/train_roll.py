"""Trains the network that tells how a camera is rolled: python scripts/train_roll.py nyuv2/train OUTPUT.onnx"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from rig_examples import box_scene, furnished_rooms, photographs, random
from torch import nn

from densegt_ros.models.pytorch.onnx_export import as_onnx
from densegt_ros.rig.roll_network import COLOUR_CHANNELS, SIDE, roll_input, turned_input
from densegt_ros.training.rough_depth import roughen

STEPS = 8000
BATCH = 64


def example(frame):
    if random.random() < 0.4:
        rough = roughen(frame.depth_m, np.zeros(frame.depth_m.shape, np.uint8), random)
        frame = replace(frame, depth_m=rough)
    return roll_input(frame).astype(np.float16)


def batch_from(examples):
    layers = examples[random.integers(len(examples), size=BATCH)].astype(np.float32)
    mirrored = random.random(BATCH) < 0.5
    layers[mirrored] = layers[mirrored, :, :, ::-1]
    layers[mirrored, 0] *= -1
    layers[:, COLOUR_CHANNELS] *= random.uniform(0.6, 1.3, (BATCH, 3, 1, 1))
    layers[random.random(BATCH) < 0.35, COLOUR_CHANNELS] = 0
    quarters = [turned_input(quarter, -turns) for turns, quarter in enumerate(np.split(layers, 4))]
    return torch.from_numpy(np.concatenate(quarters)), torch.arange(4).repeat_interleave(BATCH // 4)


def train(examples, output):
    torch.manual_seed(0)
    network = nn.Sequential()
    for inputs, outputs, stride in ((8, 24, 2), (24, 48, 2), (48, 48, 1), (48, 64, 2), (64, 64, 1), (64, 96, 2)):
        network.extend([nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()])
    network.extend([nn.Flatten(), nn.Dropout(0.2), nn.Linear(96 * (SIDE // 16) ** 2, 4)])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=STEPS, pct_start=0.1)
    for step in range(STEPS):
        layers, turns = batch_from(examples)
        logits = network(layers.contiguous(memory_format=torch.channels_last))
        loss = nn.functional.cross_entropy(logits, turns, label_smoothing=0.01)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 200 == 0:
            print(f"Step {step} of {STEPS}: loss {loss.item():.3f}", flush=True)
    Path(output).write_bytes(as_onnx(network, {"layers": torch.zeros(4, 8, SIDE, SIDE)}, {}))


def main(folder, output):
    examples = [example(frame) for frame in photographs(Path(folder), 2 * SIDE, crops=16, smallest=0.45)]
    examples += [example(frame) for frame in furnished_rooms(2 * SIDE, rooms=160, views=40)]
    examples += [example(box_scene(2 * SIDE)) for _ in range(6000)]
    train(np.stack(examples), output)


if __name__ == "__main__":
    main(*sys.argv[1:])
