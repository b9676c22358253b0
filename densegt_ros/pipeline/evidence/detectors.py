"""COCO object detectors."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from densegt_ros.geometry.view import shrink
from densegt_ros.models.published import CONFIG, WEIGHTS, Published
from densegt_ros.models.runtimes.loading import load_network
from densegt_ros.models.runtimes.network import Blueprint
from densegt_ros.settings import Settings
from densegt_ros.util.extras import require_full_install

if TYPE_CHECKING:
    from onnx import ModelProto

DETR = "facebook/detr-resnet-50"
DETR_WH = (800, 600)
MASK_RCNN_SIDE_PX = 480
MASK_THRESHOLD = 0.5


@dataclass(frozen=True, eq=False)
class Detection:
    """`box` is left, top, right, bottom as shares of the image. `mask`, if the detector has one, may be any size."""

    coco_id: int
    score: float
    box: np.ndarray
    mask: np.ndarray | None = None


class Detector(Protocol):
    versions: dict[str, str]
    network: Any

    def __call__(self, rgb: np.ndarray) -> list[Detection]: ...


def load_detector(settings: Settings) -> Detector:
    return Detr(settings) if settings.detector == "detr" else MaskRcnn(settings)


def published_detr(stand_in: str | None = None) -> Published:
    return Published(stand_in or DETR, (CONFIG, WEIGHTS), "--detector-weights")


class Detr:
    def __init__(self, settings: Settings) -> None:
        published = published_detr(settings.detector_weights)
        example = np.zeros((*DETR_WH[::-1], 3), np.uint8)

        def build() -> "ModelProto":
            require_full_install("preparing DETR", "torch", "transformers", "timm")
            from densegt_ros.models.pytorch.detection import detr_graph

            return detr_graph(published, example)

        digest = published.digest()
        self.network = load_network(Blueprint(published.source, f"detr-{digest}", build, (example,)), settings)
        self.versions = {
            "detector": f"DETR ({Path(published.source).name})",
            "detector_digest": digest,
            "detector_runtime": self.network.description,
        }

    def __call__(self, rgb: np.ndarray) -> list[Detection]:
        probabilities, boxes = self.network(shrink(rgb, DETR_WH))
        centres = boxes[:, :2]
        half_sizes = boxes[:, 2:] / 2
        corners = np.hstack([centres - half_sizes, centres + half_sizes]).clip(0, 1)
        # The last class is DETR's "no object".
        found = probabilities[:, :-1]
        return [Detection(int(row.argmax()), float(row.max()), box) for row, box in zip(found, corners, strict=True)]


class MaskRcnn:
    def __init__(self, settings: Settings) -> None:
        require_full_install("Mask R-CNN", "torch", "torchvision")
        from densegt_ros.models.pytorch.detection import MaskRcnnNetwork

        # Its number of outputs varies from image to image, so it stays in PyTorch on a CPU too.
        self.network = MaskRcnnNetwork(settings)
        weights = Path(settings.detector_weights or "COCO_V1").name
        self.versions = {"detector": f"Mask R-CNN ({weights})", "detector_runtime": self.network.description}

    def __call__(self, rgb: np.ndarray) -> list[Detection]:
        scale = min(MASK_RCNN_SIDE_PX / min(rgb.shape[:2]), 1)
        width = round(rgb.shape[1] * scale)
        height = round(rgb.shape[0] * scale)
        found = zip(*self.network(shrink(rgb, (width, height))), strict=True)
        return [
            Detection(int(label), float(score), box / (width, height, width, height), mask > MASK_THRESHOLD)
            for label, score, box, mask in found
        ]
