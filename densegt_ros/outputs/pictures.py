"""Turning results into pictures and image files."""

import cv2
import numpy as np

from densegt_ros.classes import ClassSet


def colourise(labels: np.ndarray, classes: ClassSet) -> np.ndarray:
    return cv2.LUT(cv2.cvtColor(labels, cv2.COLOR_GRAY2RGB), classes.palette[None])


def outlines(regions: np.ndarray) -> np.ndarray:
    """(h, w) bool: where a pixel differs from the one to its left or above."""
    edges = np.zeros(regions.shape, bool)
    edges[1:] = regions[1:] != regions[:-1]
    edges[:, 1:] |= regions[:, 1:] != regions[:, :-1]
    return edges


def overlay(rgb: np.ndarray, labels: np.ndarray, classes: ClassSet) -> np.ndarray:
    """The image tinted by class, with white label edges."""
    tinted = cv2.addWeighted(rgb, 0.5, colourise(labels, classes), 0.5, 0)
    return cv2.bitwise_or(tinted, cv2.cvtColor(outlines(labels).view(np.uint8) * np.uint8(255), cv2.COLOR_GRAY2RGB))


def heat(confidence: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.applyColorMap(confidence, cv2.COLORMAP_VIRIDIS), cv2.COLOR_BGR2RGB)


def _encode(suffix: str, image: np.ndarray, *options: int) -> bytes:
    image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    return cv2.imencode(suffix, image, options)[1].tobytes()


def png(image: np.ndarray) -> bytes:
    """RGB or one channel. OpenCV's defaults are its fastest setting."""
    return _encode(".png", image)


def jpeg(rgb: np.ndarray, quality: int = 95) -> bytes:
    return _encode(".jpg", rgb, cv2.IMWRITE_JPEG_QUALITY, quality)
