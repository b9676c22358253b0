"""Class sets: names, ids and colours, and how one set merges into another."""

import colorsys
import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from densegt_ros.errors import DensegtError
from densegt_ros.textfiles import read_yaml

DATA = Path(__file__).parent / "data"
BUILT_IN = ("nyu13", "nyu40", "sun3d9")
FORMAT_VERSION = 1


@dataclass(frozen=True)
class LabelClass:
    """`members` are the nyu40 names that the class stands for."""

    id: int
    name: str
    colour: str
    members: frozenset[str]


@dataclass(frozen=True)
class ClassSet:
    """Classes in order of id. Id 0, unlabelled, is in no set."""

    name: str
    classes: tuple[LabelClass, ...]

    def __len__(self) -> int:
        return len(self.classes)

    @cached_property
    def ids(self) -> np.ndarray:
        return np.array([each.id for each in self.classes], np.uint8)

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.classes]

    @cached_property
    def palette(self) -> np.ndarray:
        """(256, 3) RGB by id; black where there is no class."""
        palette = np.zeros((256, 3), np.uint8)
        palette[self.ids] = [list(bytes.fromhex(each.colour[1:])) for each in self.classes]
        return palette

    def lookup_into(self, coarser: "ClassSet") -> np.ndarray:
        """(256,) the id in `coarser` of each id here; 0 for a class that it leaves out."""
        lookup = np.zeros(256, np.uint8)
        for each in self.classes:
            for target in coarser.classes:
                if each.members <= target.members:
                    lookup[each.id] = target.id
                elif each.members & target.members:
                    raise DensegtError(
                        f"{self.name} cannot be merged into {coarser.name}, which splits its class `{each.name}`; "
                        f"choose {self.name} or a coarser set"
                    )
        return lookup

    def as_document(self) -> dict[str, Any]:
        """The content of a class file that loads as this set."""
        classes = [{"id": c.id, "name": c.name, "colour": c.colour, "from": sorted(c.members)} for c in self.classes]
        return {"version": FORMAT_VERSION, "base": "nyu40", "classes": classes}


def load_classes(name_or_path: str | Path) -> ClassSet:
    """A built-in set by name, or a class file."""
    if str(name_or_path).lower() in BUILT_IN:
        return _built_in(str(name_or_path).lower())
    path = Path(name_or_path).expanduser()
    if not path.is_file():
        raise DensegtError(f"{path}: no such class set; use {', '.join(BUILT_IN)} or the path of a YAML file")
    document = read_yaml(path)
    try:
        return _parse(document, path.name)
    except ValueError as error:
        raise DensegtError(f"{path}: {error}") from error


@cache
def _built_in(name: str) -> ClassSet:
    document = read_yaml(DATA / f"{name}.yaml")
    if "base" in document:
        return _parse(document, name)
    rows = document["classes"]
    return ClassSet(name, tuple(LabelClass(int(r["id"]), r["name"], r["colour"], frozenset([r["name"]])) for r in rows))


def _parse(document: dict[str, Any], name: str) -> ClassSet:
    _refuse_other_keys(document, ("version", "base", "classes"))
    if document.get("version", "1") != str(FORMAT_VERSION):
        raise ValueError(f"this release reads class files of version {FORMAT_VERSION}; upgrade densegt_ros")
    if document.get("base", "nyu40") not in BUILT_IN:
        raise ValueError(f"`base` must be one of {', '.join(BUILT_IN)}")
    base = _built_in(document.get("base", "nyu40"))
    rows = document.get("classes")
    if isinstance(rows, dict):
        rows = [{"name": key, "from": sources} for key, sources in rows.items()]
    if not rows or not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ValueError("`classes` must list the classes, as in `classes: {seat: [chair, sofa], floor: [floor]}`")
    classes = sorted((_parse_class(row, place, base) for place, row in enumerate(rows, 1)), key=lambda each: each.id)
    for index, each in enumerate(classes):
        for other in classes[:index]:
            if each.id == other.id or each.name == other.name or each.members & other.members:
                raise ValueError(f"`{other.name}` and `{each.name}` share an id, a name or a source class")
    return ClassSet(name, tuple(classes))


def _parse_class(row: dict[str, Any], place: int, base: ClassSet) -> LabelClass:
    _refuse_other_keys(row, ("id", "name", "colour", "from"))
    name, number = row.get("name"), str(row.get("id", place))
    if not name or not isinstance(name, str):
        raise ValueError(f"class {place} needs a `name`")
    if not number.isdecimal() or not 1 <= int(number) <= 255:
        raise ValueError(f"the id of `{name}` must be 1 to 255; 0 means unlabelled")
    sources = row.get("from") or name
    known = {each.name: each.members for each in base.classes}
    members: frozenset[str] = frozenset()
    for source in sources.split(",") if isinstance(sources, str) else sources:
        key = str(source).strip().lower().replace("_", " ")
        if key not in known:
            raise ValueError(f"`{source}` is not a class of {base.name}; choose from: {', '.join(known)}")
        members |= known[key]
    # Golden-ratio steps round the hue circle keep neighbouring ids apart.
    distinct = "#" + bytes(round(255 * c) for c in colorsys.hsv_to_rgb(int(number) * 0.618 % 1, 0.7, 0.95)).hex()
    colour = str(row.get("colour", distinct))
    if not re.fullmatch("#[0-9a-fA-F]{6}", colour):
        raise ValueError(f'the colour of `{name}` must look like "#ff8800", with the quotes')
    return LabelClass(int(number), name, colour.lower(), members)


def _refuse_other_keys(mapping: dict[str, Any], allowed: tuple[str, ...]) -> None:
    if unknown := [key for key in mapping if key not in allowed]:
        raise ValueError(f"unknown key `{unknown[0]}`; the keys here are {', '.join(allowed)}")
