"""Getting everything ready that the first frame would otherwise wait for."""

import shutil
import tempfile
from dataclasses import replace

import numpy as np

from densegt_ros.core.camera import Camera
from densegt_ros.core.frame import Frame
from densegt_ros.models.cache import cache_folder
from densegt_ros.models.model_file import ModelFile
from densegt_ros.models.published import Published
from densegt_ros.models.sam import published_sam
from densegt_ros.pipeline.evidence.detectors import published_detr
from densegt_ros.pipeline.labeler import Labeler
from densegt_ros.rig.glance import BACKBONE as GLANCE_BACKBONE
from densegt_ros.rig.glance import prepare_glance
from densegt_ros.settings import Settings
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.files import replacing
from densegt_ros.util.progress import console


def prepare_models(settings: Settings, copy_published: bool) -> None:
    """With `copy_published`, the cache also gets the published weights, from which any processor makes its graphs."""
    _require_writable_cache()
    labeler = Labeler(settings)
    warm_up(labeler)
    if labeler.needs_colour:
        prepare_glance()
    if not copy_published:
        return
    if labeler.needs_colour:
        _copy(Published(GLANCE_BACKBONE), Published(GLANCE_BACKBONE))
    if settings.detector == "detr":
        _copy(published_detr(), published_detr(settings.detector_weights))
    if settings.objects == "sam":
        _copy(published_sam(), published_sam(settings.sam_weights))
    if settings.model != "none":
        architecture = ModelFile.open(settings.model).architecture
        if architecture.sees == "rgbd":
            _copy(architecture.published(), architecture.published(settings.backbone))


def _require_writable_cache() -> None:
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache_folder()).close()
    except OSError as error:
        raise DensegtError(
            f"{cache_folder()}: cannot be written ({error.strerror}), so nothing could be kept; name another folder "
            "with -o or DENSEGT_CACHE"
        ) from error


def _copy(needed: Published, used: Published) -> None:
    if needed.expected_digest() not in (used.digest(), None):
        console.print(f"{used.source}: is not {needed.source}, so it is left out. Copy it too, and name it there.")
        return
    folder = used.folder()
    needed.prepared_folder.mkdir(parents=True, exist_ok=True)
    for name in needed.files:
        with replacing(needed.prepared_folder / name) as partial:
            shutil.copyfile(folder / name, partial)


def warm_up(labeler: Labeler) -> None:
    """Label a made-up wall, by pose, by flow and with a change, to compile every loop and load the network."""
    camera = Camera(525, 525, 319.5, 239.5, 640, 480)
    tile_px = 16
    tiles = np.random.default_rng(0).integers(0, 255, (camera.height // tile_px, camera.width // tile_px, 3), np.uint8)
    texture = tiles.repeat(tile_px, 0).repeat(tile_px, 1)
    depth_m = np.full((camera.height, camera.width), 2, np.float32)
    wall = Frame("warm-up", texture, depth_m, camera)
    labeler.label(wall)
    if labeler.settings.keyframe_change:
        posed = replace(wall, pose=np.eye(4))
        with_newcomer = replace(posed, rgb=texture.copy())
        with_newcomer.picture[200:280, 280:360] = 0
        # The first of these follows a frame with no pose, and so goes by flow.
        for frame in (posed, posed, posed, with_newcomer, with_newcomer):
            labeler.label(frame)
        # Live, the look at the newcomer is still under way, and this waits behind it.
        labeler.reset()
        labeler.label(wall)
    labeler.reset()
