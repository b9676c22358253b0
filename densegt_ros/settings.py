"""Every setting of the pipeline, for the command line, Python and ROS alike."""

import os
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from densegt_ros.core.classes import BUILT_IN
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.textfiles import read_yaml

PRESETS = Path(__file__).parent / "presets"
_PATHS = ("classes", "model", "backbone", "detector_weights", "sam_weights")
# These are never paths, whatever a folder happens to be called.
_NAMES = (*BUILT_IN, "small", "base", "depth", "none", None)


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.yaml"))


class Settings(BaseModel):
    """A preset's values fill in whatever is not given."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    preset: str = Field("fast", description="The settings file to start from.")
    classes: str = Field("nyu13", description="nyu13, nyu40, sun3d9, or a YAML file that merges or renames them.")
    model: str = Field("small", description="small, base, depth, none, or a file from `densegt train`.")
    backbone: str | None = Field(None, description="A folder with the model's published backbone, in place of the hub.")
    device: Literal["auto", "cpu", "cuda"] = Field("auto", description="Where the network runs; auto prefers CUDA.")
    runtime: Literal["auto", "onnxruntime", "openvino"] = Field(
        "auto", description="What runs the network on a CPU; auto takes the fastest."
    )
    int8: bool = Field(True, description="Let the network run in 8 bits on a CPU, where that is faster.")
    threads: int = Field(0, ge=0, le=1024, description="The most CPU threads for the network; 0 takes every core.")
    detector: Literal["none", "detr", "maskrcnn"] = Field("none", description="A COCO detector to add as evidence.")
    detector_weights: str | None = Field(
        None, description="DETR's folder or Mask R-CNN's file, in place of a download."
    )
    detector_threshold: float = Field(0.7, gt=0, le=1, description="The least score of a detection that is used.")
    detector_weight: float = Field(0.2, ge=0, le=10, description="What a detection adds to its class's score.")
    objects: Literal["none", "network", "sam"] = Field(
        "network", description="What outlines the objects. A detector's take their place, unless there is a map."
    )
    sam_weights: str | None = Field(None, description="A folder with SAM 2.1, in place of a download.")
    keyframe_change: float = Field(
        0.1, ge=0, le=1, description="The new or changed share of the view that makes a keyframe; 0 takes every frame."
    )
    still_views: int = Field(
        1, ge=1, le=6, description="Offline, how many mirrored and enlarged views of a frame after a cut are averaged."
    )
    map_weight: float = Field(
        0, ge=0, le=100, description="The 3D label map's weight against a frame's own evidence; 0 makes no map."
    )
    voxel_m: float = Field(0.05, ge=0.01, le=0.2, description="The side of the label map's cubes.")
    temporal_frames: int = Field(3, ge=0, le=10, description="Earlier frames in the temporal term; 0 turns it off.")
    use_poses: bool = Field(True, description="Move evidence by pose and depth where poses exist, and not by flow.")
    layout: Literal["visible", "whole"] = Field(
        "visible", description="Score the room's planes where they are seen, or over the whole image."
    )
    layout_score: float = Field(0.03, ge=0, le=10, description="Added to floor, wall or ceiling on their planes.")
    layout_support: float = Field(0.2, ge=0, le=10, description="The relative gain of classes that fit such a plane.")
    clutter_score: float = Field(
        0, ge=0, le=10, description="With the whole layout: added to furniture in front of it."
    )
    detail: int = Field(1, ge=1, le=4, description="Scores live on a grid of about 160x120 cells, times this.")
    crf: Literal["superpixels", "pixels", "off"] = Field("superpixels", description="What the graph cut's nodes are.")
    superpixels: int = Field(1200, ge=4, le=20000, description="About how many superpixels an image is cut into.")
    smoothness: float = Field(0.3, ge=0, le=100, description="The Potts penalty for unlike neighbours.")

    @property
    def tracks_objects(self) -> bool:
        """Whether objects have ids that last from frame to frame."""
        is_left_to_detector = self.detector != "none" and not self.map_weight
        return self.objects != "none" and self.model != "none" and not is_left_to_detector

    def with_absolute_paths(self) -> "Settings":
        """For a process with another working directory."""
        paths = {name: Path(value).expanduser() for name in _PATHS if (value := getattr(self, name)) not in _NAMES}
        return self.model_copy(update={name: str(path.resolve()) for name, path in paths.items() if path.exists()})

    @model_validator(mode="before")
    @classmethod
    def _start_from_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        preset = given.get("preset", "fast")
        if preset not in preset_names():
            raise ValueError(f"there is no preset `{preset}`; choose from {', '.join(preset_names())}")
        return read_yaml(PRESETS / f"{preset}.yaml") | given


def load_settings(config: str | Path | None = None, **overrides: Any) -> Settings:
    """The preset, then a YAML file of settings, then those `overrides` that are not None."""
    from_file = _read_config(Path(config)) if config else {}
    overrides = {name: value for name, value in overrides.items() if value is not None}
    try:
        return Settings(**(from_file | overrides))
    except ValidationError as error:
        name, cause = explain(error)
        raise DensegtError(f"{f'{config}: ' if name in from_file.keys() - overrides else ''}{name}: {cause}") from error


def explain(error: ValidationError) -> tuple[str, str]:
    """The first wrong setting, and what is wrong with it."""
    first = error.errors()[0]
    cause = first["msg"].removeprefix("Value error, ")
    if first["type"] == "extra_forbidden":
        cause = f"no such setting; the settings are {', '.join(Settings.model_fields)}"
    return str(first["loc"][0]) if first["loc"] else "preset", cause


def _read_config(path: Path) -> dict[str, Any]:
    given = {name: value for name, value in read_yaml(path).items() if value not in ("", "null", "~")}
    # A path in a file is relative to that file.
    for name in given.keys() & _PATHS:
        if given[name] not in _NAMES and os.path.lexists(beside := path.parent / str(given[name])):
            given[name] = str(beside)
    return given
