"""Finding people in frames, and hiding them."""

from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from densegt_ros.core.frame import Frame
from densegt_ros.pipeline.labeler import Labeler
from densegt_ros.settings import Settings
from densegt_ros.util.errors import DensegtError

# Far below even odds, and with a margin round it: a person who is missed costs more than a coat that is blurred.
PERSON_SHARE = 0.1
MARGIN_SHARE = 0.03
# A blurred person is filled in from an image of this size, so nothing can be sharpened back.
BLURRED_WH = (12, 9)


class People:
    """Takes its own look at frames, as a run's classes may merge people with other things.

    To hide them, the network sees every frame. `only_counting`, it sees keyframes; and if it cannot be had, `failure`
    says why and the export goes on.
    """

    def __init__(self, only_counting: bool = False) -> None:
        self._only_counting = only_counting
        self.failure: str | None = None

    def mask(self, frame: Frame, labelled: np.ndarray) -> np.ndarray:
        """(h, w) bool. `labelled` is where the run or its corrections say person."""
        found = labelled | self._seen(frame)
        margin_px = int(MARGIN_SHARE * max(frame.camera.size_wh))
        side = 2 * margin_px + 1
        return np.asarray(cv2.dilate(found.view(np.uint8), np.ones((side, side), np.uint8)), bool)

    def _seen(self, frame: Frame) -> np.ndarray:
        # The network knows people by their colour image; without one, its guess is only worth a precaution.
        if (self._only_counting and frame.rgb is None) or self._labeler is None:
            return np.zeros(frame.camera.size_wh[::-1], bool)
        observation = self._labeler.observe(replace(frame, rgb=frame.picture))
        shares = observation.scores[..., self._labeler.channels.channel_of("person")]
        return cv2.resize(shares, frame.camera.size_wh) > PERSON_SHARE

    @cached_property
    def _labeler(self) -> Labeler | None:
        settings = Settings(classes="nyu40", objects="none")
        if not self._only_counting:
            return Labeler(settings.model_copy(update={"keyframe_change": 0}))
        try:
            return Labeler(settings)
        except DensegtError as error:
            self.failure = str(error)
            return None


def blurred(frame: Frame, mask: np.ndarray) -> Frame:
    tiny = cv2.resize(frame.picture, BLURRED_WH, interpolation=cv2.INTER_AREA)
    coarse = cv2.resize(tiny, frame.camera.size_wh)
    return replace(frame, rgb=np.where(mask[..., None], coarse, frame.picture))
