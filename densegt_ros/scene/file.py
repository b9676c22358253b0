"""scene.npz: a scene's arrays, and under `index` a JSON document of all else, which names them."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from densegt_ros.core.camera import Camera
from densegt_ros.geometry.scans import Scan
from densegt_ros.scene.objects.scene_object import SceneObject
from densegt_ros.scene.room.survey import Survey, Wall
from densegt_ros.scene.scene import Block, Scene
from densegt_ros.scene.trajectory.trajectory import Place, Stretch, Trajectory
from densegt_ros.scene.voxels import Voxels
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.files import replacing

FORMAT = "densegt scene"
# Version 2 lists the objects apart from the blocks, with their boxes.
FORMAT_VERSION = 2
_ARRAY = "$array"


class DamagedSceneError(DensegtError):
    pass


def save_scene(scene: Scene, made_from: dict[str, Any], path: Path) -> None:
    arrays: dict[str, Any] = {}

    def stored_apart(array: np.ndarray) -> dict[str, str]:
        name = f"array{len(arrays)}"
        arrays[name] = array
        return {_ARRAY: name}

    index = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "made_from": made_from,
        "trajectory": _trajectory_document(scene.trajectory),
        "channel_ids": scene.channel_ids,
        "blocks": [_block_document(stretch, block) for stretch, block in scene.blocks.items()],
        "objects": list(map(asdict, scene.objects_on_map)),
        "surveys": {world: _survey_document(survey) for world, survey in scene.surveys.items()},
    }
    text = json.dumps(index, default=stored_apart)
    with replacing(path) as partial:
        np.savez_compressed(partial, index=np.frombuffer(text.encode(), np.uint8), **arrays)


def load_scene(path: Path) -> tuple[Scene, dict[str, Any]]:
    """The scene, and what it was made from."""
    with path.open("rb") as file:
        try:
            arrays = np.load(file)
            text = arrays["index"].tobytes()
            index = json.loads(text, object_hook=lambda item: arrays[item[_ARRAY]] if _ARRAY in item else item)
        except Exception as error:  # zipfile and NumPy raise many kinds on a damaged archive.
            raise DamagedSceneError(f"{path}: is damaged") from error
    if index["version"] > FORMAT_VERSION:
        raise DensegtError(f"{path}: this release reads versions up to {FORMAT_VERSION}; upgrade densegt_ros")
    blocks = {Stretch(*each["stretch"]): _block(each) for each in index["blocks"]}
    surveys = {int(world): _survey(each) for world, each in index["surveys"].items()}
    trajectory = _trajectory(index["trajectory"])
    if index["version"] == 1:
        main_blocks = [each for each in index["blocks"] if Stretch(*each["stretch"]).world == trajectory.main_world]
        index["objects"] = [each for block in main_blocks for each in block["objects"]]
    objects = tuple(map(SceneObject.from_document, index["objects"]))
    return Scene(trajectory, index["channel_ids"], blocks, surveys, objects), index["made_from"]


def _trajectory_document(trajectory: Trajectory) -> dict[str, Any]:
    places = trajectory.places.values()
    return {
        "stems": list(trajectory.places),
        "poses": np.array([place.pose for place in places]),
        "counts": np.array([(place.jumps, place.world, place.anchors) for place in places]),
        "to_worlds": np.array(trajectory.to_worlds),
        "scans": [(stem, asdict(scan.camera), scan.depth_m) for stem, scan in trajectory.scans.items()],
        "is_estimated": trajectory.is_estimated,
        "problems": trajectory.problems,
    }


def _trajectory(document: dict[str, Any]) -> Trajectory:
    rows = zip(document["stems"], document["poses"], document["counts"].tolist(), strict=True)
    places = {stem: Place(pose, *counts) for stem, pose, counts in rows}
    scans = {}
    for stem, camera, depth_m in document["scans"]:
        scans[stem] = Scan(Camera(**camera | {"distortion": tuple(camera["distortion"])}), depth_m)
    to_worlds = tuple(document["to_worlds"])
    return Trajectory(places, to_worlds, scans, document["is_estimated"], tuple(document["problems"]))


def _block_document(stretch: Stretch, block: Block) -> dict[str, Any]:
    return {"stretch": stretch, "voxels": vars(block.voxels), "object_ids": block.object_ids}


def _block(document: dict[str, Any]) -> Block:
    return Block(Voxels(**document["voxels"]), document["object_ids"])


def _survey_document(survey: Survey) -> dict[str, Any]:
    # There may be thousands of sights, and each array is a file in the archive.
    sights = [sight.tolist() for sight in survey.sights]
    return asdict(survey) | {"sights": sights}


def _survey(document: dict[str, Any]) -> Survey:
    document["walls"] = [Wall(**each) for each in document["walls"]]
    document["sights"] = [np.array(each) for each in document["sights"]]
    return Survey(**document)
