"""objects.json: every object that a run's masks hold."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from densegt_ros.scene.objects.scene_object import SceneObject
from densegt_ros.util.files import write_atomically
from densegt_ros.util.textfiles import read_json

OBJECTS = "objects.json"
FORMAT = "densegt objects"
FORMAT_VERSION = 1


def save_objects(objects: Iterable[SceneObject], folder: Path) -> None:
    content = {"format": FORMAT, "version": FORMAT_VERSION, "objects": list(map(asdict, objects))}
    write_atomically(folder / OBJECTS, json.dumps(content))


def load_objects(folder: Path) -> list[SceneObject]:
    return list(map(SceneObject.from_document, read_json(folder / OBJECTS, FORMAT, FORMAT_VERSION)["objects"]))
