"""What an export leaves out or hides: repeats, and people."""

from dataclasses import replace

import cv2
import numpy as np

from densegt_ros.frame import Frame
from densegt_ros.geometry.view import shrink
from densegt_ros.settings import Settings

ALIKE, REMEMBERED = 0.9, 4096
# Far below even odds, and with a margin round it: a person who is missed costs more than a coat that is blurred.
PERSON_SHARE, MARGIN_SHARE = 0.1, 0.03


class Repeats:
    """Compares each picture with those kept before it, so that coming back to a view is a repeat too."""

    def __init__(self) -> None:
        self._kept, self._count = np.zeros((REMEMBERED, 24 * 32), np.float32), 0

    def is_new(self, frame: Frame) -> bool:
        small = cv2.cvtColor(shrink(frame.picture, (32, 24)), cv2.COLOR_RGB2GRAY).astype(np.float32).ravel()
        small -= small.mean()
        small /= max(float(np.linalg.norm(small)), 1e-6)
        if (self._kept[: self._count] @ small > ALIKE).any():
            return False
        self._kept[self._count % REMEMBERED], self._count = small, self._count + 1
        return True


class People:
    """Looks at every frame afresh, as a run's classes may merge people with other things."""

    def __init__(self) -> None:
        from densegt_ros.labeler import Labeler

        self._labeler = Labeler(Settings(classes="nyu40", keyframe_change=0, temporal_frames=0, crf="off"))
        self._channel = int(self._labeler.channels.holding(["person"]).argmax())

    def mask(self, frame: Frame, labelled: np.ndarray) -> np.ndarray:
        """(h, w) bool. `labelled` is where the run or its corrections say person."""
        self._labeler.label(replace(frame, rgb=frame.picture))
        shares = cv2.resize(self._labeler.stages.objects[..., self._channel], frame.camera.size_wh)
        side = 2 * int(MARGIN_SHARE * max(frame.camera.size_wh)) + 1
        found = ((shares > PERSON_SHARE) | labelled).view(np.uint8)
        return np.asarray(cv2.dilate(found, np.ones((side, side), np.uint8)), bool)


def blurred(frame: Frame, mask: np.ndarray) -> Frame:
    """Under the mask, only a dozen colours across the image are left, so nothing can be sharpened back."""
    coarse = cv2.resize(cv2.resize(frame.picture, (12, 9), interpolation=cv2.INTER_AREA), frame.camera.size_wh)
    return replace(frame, rgb=np.where(mask[..., None], coarse, frame.picture))
