"""How alike two pictures are, and finding the most alike among many."""

from typing import Generic, TypeVar

import cv2
import numpy as np
from scipy.spatial import KDTree

THUMBNAIL_WH = (32, 24)
# Likenesses: of a view that teaches nothing new, of neighbours in a video, and of one frame compressed or resized.
ALIKE = 0.9
NEIGHBOUR = 0.98
TWIN = 0.995
# In grey levels. Differences below the first are noise, and a picture below the second shows nothing to know it by.
NOISE = 0.5
BLANK = 4.0
# The search tree holds the lowest frequencies, offers this many candidates, and is built again this often.
FREQUENCIES = 4
CANDIDATES = 32
REBUILD_EVERY = 512
Owner = TypeVar("Owner")


def thumbnail(picture: np.ndarray) -> np.ndarray:
    """A unit vector. The dot product of two is their likeness: a correlation, but 1 between blank pictures."""
    small = cv2.resize(picture, THUMBNAIL_WH, interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    centred = (grey - grey.mean() + NOISE).astype(np.float32)
    vector: np.ndarray = centred.ravel() / np.linalg.norm(centred)
    return vector


def is_blank(vector: np.ndarray) -> bool:
    # A thumbnail's mean was `NOISE` grey levels before it was scaled, which gives its spread in grey levels too.
    return bool(vector.std() * NOISE < vector.mean() * BLANK)


class Album(Generic[Owner]):
    """Thumbnails and whose they are. A search does not go through them all."""

    def __init__(self) -> None:
        self._vectors: list[np.ndarray] = []
        self._outlines: list[np.ndarray] = []
        self._owners: list[Owner] = []
        self._tree: KDTree | None = None

    def add(self, vector: np.ndarray, owner: Owner) -> None:
        self._vectors.append(vector)
        self._outlines.append(_outline(vector))
        self._owners.append(owner)

    def most_like(self, vector: np.ndarray, at_least: float) -> Owner | None:
        """The owner of the best match, if that is good enough."""
        candidates = self._candidates(vector, at_least)
        if not candidates:
            return None
        likenesses = np.array([self._vectors[number] for number in candidates]) @ vector
        best = int(likenesses.argmax())
        return self._owners[candidates[best]] if likenesses[best] >= at_least else None

    def _candidates(self, vector: np.ndarray, at_least: float) -> list[int]:
        indexed = self._tree.n if self._tree else 0
        if len(self._vectors) - indexed >= REBUILD_EVERY:
            self._tree = KDTree(self._outlines)
            indexed = self._tree.n
        recent = list(range(indexed, len(self._vectors)))
        if self._tree is None:
            return recent
        # Outlines are never further apart than the vectors that they are part of.
        reach = np.sqrt(2 * (1 - at_least))
        _, nearest = self._tree.query(_outline(vector), CANDIDATES, distance_upper_bound=reach)
        return [*nearest[nearest < indexed].tolist(), *recent]


def _outline(vector: np.ndarray) -> np.ndarray:
    return cv2.dct(vector.reshape(THUMBNAIL_WH[::-1]))[:FREQUENCIES, :FREQUENCIES].flatten()
