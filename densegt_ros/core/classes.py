"""Class sets: names, ids and colours, and how one set merges into another."""

import colorsys
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from densegt_ros.util.errors import DensegtError
from densegt_ros.util.textfiles import read_yaml

DATA = Path(__file__).parent / "data"
BUILT_IN = ("nyu13", "nyu40", "sun3d9")
FORMAT_VERSION = 2
MAX_ID = 255
MAX_NAME_LENGTH = 100
# Marks the one member of a class that nyu40 lacks, so that it cannot be taken for one that nyu40 has.
_OWN = "own:"
_HUE_STEP_TURNS = 0.618
_SATURATION = 0.7
_BRIGHTNESS = 0.95


@dataclass(frozen=True)
class LabelClass:
    """`members` are the nyu40 names that the class stands for."""

    id: int
    name: str
    colour: str
    members: frozenset[str]

    @classmethod
    def own(cls, number: int, name: str, colour: str | None = None) -> "LabelClass":
        return cls(number, name, colour or _distinct_colour(number), frozenset([_OWN + name]))

    @property
    def is_own(self) -> bool:
        return self.members == {_OWN + self.name}

    @property
    def is_stuff(self) -> bool:
        """Whether it holds a room's own surfaces, which are not counted as objects."""
        return bool(self.members & {"wall", "floor", "ceiling"})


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

    @cached_property
    def places(self) -> np.ndarray:
        """(256,) by id, each class's place in the set, from 1."""
        places = np.zeros(256, np.uint8)
        places[self.ids] = np.arange(1, len(self) + 1)
        return places

    @cached_property
    def is_stuff(self) -> np.ndarray:
        """(256,) by id."""
        is_stuff = np.zeros(256, bool)
        is_stuff[self.ids] = [each.is_stuff for each in self.classes]
        return is_stuff

    @cached_property
    def is_thing(self) -> np.ndarray:
        """(256,) by id, whether a class is made of objects."""
        is_thing = (self.places > 0) & ~self.is_stuff
        is_thing[0] = False
        return is_thing

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.classes]

    @cached_property
    def palette(self) -> np.ndarray:
        """(256, 3) RGB by id; black where there is no class."""
        palette = np.zeros((256, 3), np.uint8)
        palette[self.ids] = [list(bytes.fromhex(each.colour[1:])) for each in self.classes]
        return palette

    def named(self, name: str) -> LabelClass:
        return self.classes[self.names.index(name)]

    def with_own(self, names: Iterable[str]) -> "ClassSet":
        """Also those of `names` that are new here, as classes of the user's own with the lowest free ids."""
        new = [name for name in dict.fromkeys(names) if name not in self.names]
        free = sorted(set(range(1, MAX_ID + 1)) - {each.id for each in self.classes})
        if len(new) > len(free):
            raise DensegtError(f"there would be more than {MAX_ID} classes; merge some")
        classes = [*self.classes, *(LabelClass.own(number, name) for number, name in zip(free, new, strict=False))]
        return ClassSet(self.name, tuple(sorted(classes, key=lambda each: each.id)))

    def lookup_into(self, coarser: "ClassSet") -> np.ndarray:
        """(256,) the id in `coarser` of each id here; 0 for a class that it leaves out."""
        lookup = np.zeros(256, np.uint8)
        for each in self.classes:
            for target in coarser.classes:
                if each.members <= target.members or (each.is_own and each.name == target.name):
                    lookup[each.id] = target.id
                elif each.members & target.members:
                    raise DensegtError(
                        f"{self.name} cannot be merged into {coarser.name}, which splits its class `{each.name}`; "
                        f"choose {self.name} or a coarser set"
                    )
        return lookup

    def as_document(self) -> dict[str, Any]:
        """The content of a class file that loads as this set."""
        classes = [_as_row(each) for each in self.classes]
        return {"version": FORMAT_VERSION, "base": "nyu40", "classes": classes}

    def as_yaml(self) -> str:
        return yaml.safe_dump(self.as_document(), sort_keys=False, default_flow_style=None, allow_unicode=True)


def _as_row(label_class: LabelClass) -> dict[str, Any]:
    row: dict[str, Any] = {"id": label_class.id, "name": label_class.name, "colour": label_class.colour}
    if label_class.is_own:
        row["own"] = True
    else:
        row["from"] = sorted(label_class.members)
    return row


def checked_name(name: object) -> str:
    """A class name as a user typed it, less stray spaces."""
    if not isinstance(name, str) or not name.strip().isprintable() or not 0 < len(name.strip()) <= MAX_NAME_LENGTH:
        raise ValueError(f"a class name must be one line of 1 to {MAX_NAME_LENGTH} characters")
    return name.strip()


def load_classes(name_or_path: str | Path) -> ClassSet:
    """A built-in set by name, or a class file."""
    if str(name_or_path).lower() in BUILT_IN:
        return _built_in(str(name_or_path).lower())
    path = Path(name_or_path).expanduser()
    if not path.is_file():
        raise DensegtError(f"{path}: no such class set; use {', '.join(BUILT_IN)} or the path of a YAML file")
    return classes_from(read_yaml(path), path)


def classes_from(document: dict[str, Any], source: Path) -> ClassSet:
    try:
        return _parse(document, source.name)
    except ValueError as error:
        raise DensegtError(f"{source}: {error}") from error


@cache
def _built_in(name: str) -> ClassSet:
    document = read_yaml(DATA / f"{name}.yaml")
    if "base" in document:
        return _parse(document, name)
    classes = [
        LabelClass(int(row["id"]), row["name"], row["colour"], frozenset([row["name"]])) for row in document["classes"]
    ]
    return ClassSet(name, tuple(classes))


def _parse(document: dict[str, Any], name: str) -> ClassSet:
    _refuse_other_keys(document, ("version", "base", "classes"))
    known_versions = [str(version) for version in range(1, FORMAT_VERSION + 1)]
    if str(document.get("version", 1)) not in known_versions:
        raise ValueError(f"this release reads class files up to version {FORMAT_VERSION}; upgrade densegt_ros")
    if document.get("base", "nyu40") not in BUILT_IN:
        raise ValueError(f"`base` must be one of {', '.join(BUILT_IN)}")
    base = _built_in(document.get("base", "nyu40"))
    rows = document.get("classes")
    if isinstance(rows, dict):
        rows = [{"name": key, "from": sources} for key, sources in rows.items()]
    if not rows or not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ValueError("`classes` must list the classes, as in `classes: {seat: [chair, sofa], floor: [floor]}`")
    if len(rows) > MAX_ID:
        raise ValueError(f"there are more than {MAX_ID} classes; merge some")
    classes = [_parse_class(row, place, base) for place, row in enumerate(rows, 1)]
    classes.sort(key=lambda each: each.id)
    for index, each in enumerate(classes):
        for other in classes[:index]:
            if each.id == other.id or each.name == other.name or each.members & other.members:
                raise ValueError(f"`{other.name}` and `{each.name}` share an id, a name or a source class")
    return ClassSet(name, tuple(classes))


def _parse_class(row: dict[str, Any], place: int, base: ClassSet) -> LabelClass:
    _refuse_other_keys(row, ("id", "name", "colour", "from", "own"))
    name = row.get("name")
    number = str(row.get("id", place))
    if not name or not isinstance(name, str):
        raise ValueError(f"class {place} needs a `name`")
    if not number.isdecimal() or not 1 <= int(number) <= MAX_ID:
        raise ValueError(f"the id of `{name}` must be 1 to {MAX_ID}; 0 means unlabelled")
    colour = str(row.get("colour", _distinct_colour(int(number)))).lower()
    if not re.fullmatch("#[0-9a-f]{6}", colour):
        raise ValueError(f'the colour of `{name}` must look like "#ff8800", with the quotes')
    if str(row.get("own")).lower() in ("true", "yes"):
        return LabelClass.own(int(number), name, colour)
    sources = row.get("from") or name
    if isinstance(sources, str):
        sources = sources.split(",")
    known = {each.name: each.members for each in base.classes}
    members: frozenset[str] = frozenset()
    for source in sources:
        key = str(source).strip().lower().replace("_", " ")
        if key not in known:
            raise ValueError(f"`{source}` is not a class of {base.name}; choose from: {', '.join(known)}")
        members |= known[key]
    return LabelClass(int(number), name, colour, members)


def _distinct_colour(number: int) -> str:
    """Golden-ratio steps round the hue circle keep neighbouring ids apart."""
    hue = number * _HUE_STEP_TURNS % 1
    rgb = colorsys.hsv_to_rgb(hue, _SATURATION, _BRIGHTNESS)
    return "#" + bytes(round(255 * channel) for channel in rgb).hex()


def _refuse_other_keys(mapping: dict[str, Any], allowed: tuple[str, ...]) -> None:
    if unknown := [key for key in mapping if key not in allowed]:
        raise ValueError(f"unknown key `{unknown[0]}`; the keys here are {', '.join(allowed)}")
