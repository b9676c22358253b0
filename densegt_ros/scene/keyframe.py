"""A frame and its classes, as the scene takes them in."""

from dataclasses import dataclass

import cv2
import numpy as np

from densegt_ros.core.classes import ClassSet, LabelClass
from densegt_ros.core.frame import Frame, Instances
from densegt_ros.geometry.view import View
from densegt_ros.pipeline.evidence.networks import stretched
from densegt_ros.scene.room.roles import roles_of
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.sampling import nearest_resize

PERSON_SHARE = 0.3
_UNLABELLED = LabelClass(0, "(unlabelled)", "#000000", frozenset(["(unlabelled)"]))


def with_unlabelled(classes: ClassSet) -> ClassSet:
    """The classes of a keyframe that is made from labels. What those leave out must outvote the others too."""
    return ClassSet(classes.name, (*classes.classes, _UNLABELLED))


@dataclass(frozen=True, eq=False)
class Keyframe:
    """labels: (h, w) ids of `classes`. probabilities: (h, w, classes).

    instances: its objects, if their ids last. up: in the camera's axes.
    """

    view: View
    classes: ClassSet
    labels: np.ndarray
    probabilities: np.ndarray
    instances: Instances | None = None
    up: np.ndarray | None = None

    @classmethod
    def of_labels(cls, frame: Frame, classes: ClassSet, labels: np.ndarray) -> "Keyframe":
        classes = with_unlabelled(classes)
        view = View.of(frame)
        labels = nearest_resize(labels, view.camera.size_wh)
        certain = np.zeros((256, len(classes)), np.float32)
        certain[classes.ids, np.arange(len(classes))] = 1
        return cls(view, classes, labels, certain.take(labels, axis=0))

    @classmethod
    def of_probabilities(cls, view: View, classes: ClassSet, probabilities: np.ndarray) -> "Keyframe":
        probabilities = stretched(probabilities, view.camera.size_wh)
        return cls(view, classes, classes.ids[probabilities.argmax(2)], probabilities)

    def roles(self) -> np.ndarray | None:
        """(h, w) each cell's `Role` in the room; None if the classes do not tell wall from floor."""
        try:
            return np.asarray(roles_of(self.classes)[self.labels])
        except DensegtError:
            return None

    def stays(self) -> np.ndarray:
        """(h, w) bool, which is false on people and just round them."""
        is_person = np.array([each.members == {"person"} for each in self.classes.classes])
        people = self.probabilities[..., is_person].sum(2) > PERSON_SHARE
        return np.asarray(cv2.dilate(people.view(np.uint8), np.ones((3, 3), np.uint8)) == 0)
