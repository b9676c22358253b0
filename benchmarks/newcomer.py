"""How long a chair that enters a still view takes to be labelled, at 30 Hz.

usage: python benchmarks/newcomer.py FOLDER, of frames with labels/
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from densegt_ros import Labeler, open_recording
from densegt_ros.io.recordings.truth import LabelFolder
from densegt_ros.jobs.prepare import warm_up
from densegt_ros.util.sampling import nearest_resize

TRIALS = 10
PERIOD_S = 1 / 30
STILL_FRAMES = 20
GIVE_UP_S = 2
# The chair covers this share of the view.
SMALLEST = 0.01
LARGEST = 0.08

folder = Path(sys.argv[1])
truth = LabelFolder(folder)
labeler = Labeler(live=True)
warm_up(labeler)
chair = labeler.classes.named("chair").id


def scenes():
    """A frame with its largest chair painted out, the frame itself, and where the chair is."""
    for frame in open_recording(folder):
        is_chair = truth[frame.stem] == truth.classes.named("chair").id
        count, pieces, sizes, _ = cv2.connectedComponentsWithStats(is_chair.view(np.uint8))
        if count < 2:
            continue
        mask = pieces == 1 + sizes[1:, cv2.CC_STAT_AREA].argmax()
        if not SMALLEST < mask.mean() < LARGEST:
            continue
        around = cv2.dilate(mask.view(np.uint8), np.ones((15, 15), np.uint8))
        depth_m = frame.depth_m + nearest_resize(around, frame.depth_m.shape[::-1]) / np.float32(2)
        yield replace(frame, rgb=cv2.inpaint(frame.rgb, around, 3, cv2.INPAINT_TELEA), depth_m=depth_m), frame, mask


def shows_chair(frame, mask):
    """It takes a camera's period, unless labelling takes longer."""
    started = time.monotonic()
    labels = labeler.label(frame).labels
    time.sleep(max(started + PERIOD_S - time.monotonic(), 0))
    return np.mean(labels[mask] == chair) > 0.5


delays_s = []
for before, after, mask in scenes():
    labeler.reset()
    is_known = shows_chair(after, mask)
    labeler.reset()
    seen_before = [shows_chair(before, mask) for _ in range(STILL_FRAMES)]
    if any(seen_before) or not is_known:
        continue
    entered_s = time.monotonic()
    while not shows_chair(after, mask) and time.monotonic() - entered_s < GIVE_UP_S:
        pass
    delays_s.append(time.monotonic() - entered_s)
    if len(delays_s) == TRIALS:
        break
print("seconds:", *np.sort(delays_s).round(2))
