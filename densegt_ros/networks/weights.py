"""Finding weight files. Only safetensors and ONNX are read here, so no file can run code."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path
from safetensors import SafetensorError, safe_open

from densegt_ros.classes import ClassSet, LabelClass, classes_from, load_classes
from densegt_ros.errors import DensegtError

BUNDLED = Path(__file__).parents[1] / "weights"
FORMAT_VERSION = 2
METADATA_KEY = "densegt"


@dataclass(frozen=True)
class Architecture:
    """`rank` is the adapters', which the first `frozen_quarters` of the backbone lack. `sees` is rgbd, depth or rgb.

    `own_classes` are a user's, which follow nyu40's in the output.
    """

    backbone: str
    rank: int
    frozen_quarters: int
    sees: str = "rgbd"
    own_classes: Sequence[str] = ()


@dataclass(frozen=True)
class ModelFile:
    """A file that `densegt train` wrote: all that it adds to a published backbone."""

    path: Path
    architecture: Architecture
    digest: str
    card: dict[str, Any]

    @classmethod
    def open(cls, name_or_path: str | Path) -> "ModelFile":
        bundled = {path.stem: path for path in sorted(BUNDLED.glob("*.safetensors"))}
        path = bundled.get(str(name_or_path), Path(name_or_path).expanduser())
        try:
            card = json.loads(_metadata(path)[METADATA_KEY])
        except (OSError, SafetensorError, KeyError, ValueError) as error:
            raise DensegtError(
                f"{path}: not a densegt model; use {', '.join(bundled)} or a file that `densegt train` wrote"
            ) from error
        if card["version"] > FORMAT_VERSION:
            raise DensegtError(f"{path}: written by a later release; upgrade densegt_ros")
        return cls(path, Architecture(**card["architecture"]), hashlib.sha256(path.read_bytes()).hexdigest()[:16], card)

    @property
    def classes(self) -> ClassSet:
        """One for each output, in order of id."""
        if "classes" in self.card:
            return classes_from(self.card["classes"], self.path)
        built_in = load_classes("nyu13" if self.architecture.sees == "depth" else "nyu40")
        own = (LabelClass.own(len(built_in) + k, name) for k, name in enumerate(self.architecture.own_classes, 1))
        return ClassSet(built_in.name, (*built_in.classes, *own))

    @property
    def versions(self) -> dict[str, str]:
        return {"model": self.path.name, "digest": self.digest, "backbone": Path(self.architecture.backbone).name}


def _metadata(path: Path) -> dict[str, str]:
    if path.suffix.lower() != ".onnx":
        with safe_open(path, "numpy") as file:
            return file.metadata() or {}
    import onnx
    from google.protobuf.message import DecodeError

    try:
        return {each.key: each.value for each in onnx.load_from_string(path.read_bytes()).metadata_props}
    except DecodeError as error:
        raise ValueError from error


def model_metadata(architecture: Architecture, recipe: dict[str, object], **more: object) -> dict[str, str]:
    """What `ModelFile.open` reads back."""
    card = {"version": FORMAT_VERSION, "architecture": asdict(architecture), "recipe": recipe}
    return {METADATA_KEY: json.dumps(card | more)}


def cache_folder() -> Path:
    return Path(os.environ.get("DENSEGT_CACHE") or user_cache_path("densegt_ros")).expanduser()


def published_file(source: str, filename: str = "model.safetensors", setting: str = "--backbone") -> Path:
    """A file of a published model, from a folder or from the Hugging Face hub. A cached one needs no connection."""
    for folder in (Path(source).expanduser(), cache_folder() / "published" / source.lstrip("/")):
        if (folder / filename).is_file():
            return folder / filename
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    # For this process only: a download then says nothing of the machine's software.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        cached = try_to_load_from_cache(source, filename)
        return Path(cached if isinstance(cached, str) else hf_hub_download(source, filename))
    except Exception as error:  # The hub's client raises its own, its HTTP library's and the OS's errors.
        raise DensegtError(
            f"{source}: cannot get {filename} from there, as a folder or as a Hugging Face model "
            f"({type(error).__name__}). Connect once so that it downloads, bring what `densegt prepare -o` makes, "
            "or copy the model's folder to this "
            f"machine and name it with {setting}"
        ) from error
