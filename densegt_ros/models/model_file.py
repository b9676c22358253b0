"""Model files. Only safetensors and ONNX are read here, so no file can run code."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from densegt_ros.core.classes import ClassSet, LabelClass, classes_from, load_classes
from densegt_ros.models.published import Pin, Published
from densegt_ros.util.errors import DensegtError

BUNDLED = Path(__file__).parent / "weights"
# Version 4 has the head that tells objects apart.
FORMAT_VERSION = 4
METADATA_KEY = "densegt"
# It stands for no nyu40 class, and so merges into none.
BACKGROUND = LabelClass(0, "(background)", "#000000", frozenset(["background"]))


@dataclass(frozen=True)
class Architecture:
    """`rank` is the adapters', which the first `frozen_quarters` of the backbone lack. `sees` is rgbd, depth or rgb.

    `own_classes` are a user's, which follow nyu40's in the output. `pin` is of the backbone that was trained on.
    `outlines` says whether it has the head that tells objects apart.
    """

    backbone: str
    rank: int
    frozen_quarters: int
    sees: str = "rgbd"
    own_classes: Sequence[str] = ()
    pin: Pin | None = None
    outlines: bool = False

    @classmethod
    def from_card(cls, fields: dict[str, Any]) -> "Architecture":
        pin = Pin(**fields["pin"]) if fields.get("pin") else None
        with_pin: dict[str, Any] = fields | {"pin": pin}
        return cls(**with_pin)

    def published(self, stand_in: str | None = None) -> Published:
        """The backbone, or the one that a user names in its place."""
        if stand_in:
            return Published(stand_in, setting="--backbone")
        return Published(self.backbone, setting="--backbone", pin=self.pin)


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
        digest = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
        return cls(path, Architecture.from_card(card["architecture"]), digest, card)

    @property
    def classes(self) -> ClassSet:
        """In order of id."""
        if "classes" in self.card:
            return classes_from(self.card["classes"], self.path)
        built_in = load_classes("nyu13" if self.architecture.sees == "depth" else "nyu40")
        first_id = len(built_in) + 1
        own = [LabelClass.own(number, name) for number, name in enumerate(self.architecture.own_classes, first_id)]
        return ClassSet(built_in.name, (*built_in.classes, *own))

    @property
    def outputs(self) -> ClassSet:
        """One for each output: `classes`, and then any background."""
        classes = self.classes
        return ClassSet(classes.name, (*classes.classes, BACKGROUND)) if self.card.get("background") else classes

    @property
    def versions(self) -> dict[str, str]:
        """`digest` is of what gives the labels: a model with a head added for objects keeps the one it had."""
        versions = {"model": self.path.name, "digest": self.digest, "backbone": Path(self.architecture.backbone).name}
        if added := self.card.get("recipe", {}).get("objects"):
            versions |= {"digest": added["model"], "objects_digest": self.digest}
        return versions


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
