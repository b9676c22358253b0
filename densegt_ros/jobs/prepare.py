"""Getting everything ready that the first frame would otherwise wait for."""

import shutil
from dataclasses import replace

import numpy as np

from densegt_ros.camera import Camera
from densegt_ros.evidence.detectors import DETR
from densegt_ros.files import replacing
from densegt_ros.frame import Frame
from densegt_ros.labeler import Labeler
from densegt_ros.networks.weights import ModelFile, cache_folder, published_file
from densegt_ros.settings import Settings


def prepare_models(settings: Settings, copy_published: bool) -> None:
    """With `copy_published`, the cache also gets the published weights, which a GPU needs unconverted."""
    warm_up(Labeler(settings))
    needed = [(DETR, "config.json"), (DETR, "model.safetensors")] * (settings.detector == "detr")
    if settings.model != "none" and (architecture := ModelFile.open(settings.model).architecture).sees == "rgbd":
        needed.append((architecture.backbone, "model.safetensors"))
    for source, name in needed if copy_published else []:
        stand_in = settings.detector_weights if source == DETR else settings.backbone
        copy = cache_folder() / "published" / source.lstrip("/") / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        with replacing(copy) as partial:
            shutil.copyfile(published_file(stand_in or source, name), partial)


def warm_up(labeler: Labeler) -> None:
    """Label a made-up wall, by pose and by flow, so that every loop is compiled and the network is loaded."""
    texture = np.random.default_rng(0).integers(0, 255, (30, 40, 3), np.uint8).repeat(16, 0).repeat(16, 1)
    wall = Frame("warm-up", texture, np.full((480, 640), 2, np.float32), Camera(525, 525, 319.5, 239.5, 640, 480))
    for step in range(3 if labeler.settings.keyframe_change else 1):
        labeler.label(replace(wall, pose=np.eye(4) if step else None))
    labeler.reset()
