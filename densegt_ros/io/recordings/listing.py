"""Finding image files and putting them in order."""

import os
import re
from collections.abc import Iterable
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from densegt_ros.util.errors import DensegtError

COMMON_SUFFIXES = (".jpg", ".jpeg", ".png")
IMAGE_SUFFIXES = (*COMMON_SUFFIXES, ".bmp", ".tif", ".tiff", ".ppm", ".pgm", ".npy", ".exr")
NUMBER = re.compile(r"([0-9]+(?:\.[0-9]+)?)")
# Zeros that lead after a point stay text, so that `a1.05` is not `a1.5`.
_COUNTER = re.compile(r"((?<![0-9]\.)(?<![0-9])[0-9]+|[1-9][0-9]*|0(?![0-9]))")
# A longer run of digits after a point is a fraction of a second.
_MAX_COUNTER_DIGITS = 4
_MAX_COUNTER_STEP = 2
StemKey = tuple[str | Decimal, ...]


def stem_key(stem: str) -> StemKey:
    """The same for two spellings of one name: `007` and `7`, or `1.50` and `1.5`, but not `take1.10` and `take1.1`."""
    if NUMBER.fullmatch(stem):
        return _as_decimals(stem)
    return _split(_COUNTER.split(stem))


def _as_decimals(stem: str) -> StemKey:
    return _split(NUMBER.split(stem))


def _split(parts: list[str]) -> StemKey:
    """Text and numbers take turns in `parts`."""
    return tuple(Decimal(part) if index % 2 else part for index, part in enumerate(parts))


def in_order(paths: Iterable[Path]) -> list[Path]:
    """Puts 2 before 10, `take1.9` before `take1.10`, and the time `frame_1.25` before `frame_1.5`."""
    stems = {path: _without_extension(path) for path in paths}
    key = stem_key if _count_after_the_point(stems.values()) else _as_decimals
    return sorted(stems, key=lambda path: (key(stems[path]), path.name))


def _without_extension(path: Path) -> str:
    return path.name if path.suffix[1:].isdigit() else path.stem


def _count_after_the_point(stems: Iterable[str]) -> bool:
    """Whether these names number parts after a point. One name cannot tell, but its neighbours can."""
    with_text = [stem for stem in stems if not NUMBER.fullmatch(stem)]
    tails = {tail for stem in with_text for tail in re.findall(r"[0-9]\.([0-9]+)", stem)}
    long_tails = [tail for tail in tails if len(tail) > 1]
    if any(tail.startswith("0") or len(tail) > _MAX_COUNTER_DIGITS for tail in long_tails):
        return False
    # Programs drop a fraction's last zeros, unless they write all at one length, which sorts alike either way.
    if any(tail.endswith("0") for tail in long_tails):
        return True
    counts = sorted(map(int, tails))
    steps = [after - before for before, after in pairwise(counts)]
    return max(steps, default=0) <= _MAX_COUNTER_STEP


def visible(folder: Path) -> list[Path]:
    """A folder's entries in natural order, less hidden ones such as .DS_Store and ._ copies."""
    return in_order(path for path in folder.iterdir() if not path.name.startswith("."))


def child(folder: Path, *names: str) -> Path | None:
    """The first of `names` that is in `folder`, in any letter case."""
    present = {each.name.lower(): each.name for each in os.scandir(folder)} if folder.is_dir() else {}
    return next((folder / present[name.lower()] for name in names if name.lower() in present), None)


def files_in(folder: Path | None, suffixes: tuple[str, ...]) -> list[Path]:
    if folder is None or not folder.is_dir():
        return []
    return [path for path in visible(folder) if path.suffix.lower() in suffixes]


def images_in(folder: Path | None) -> list[Path]:
    """Beside PNG or JPEG frames, a file of another type is a frame only if it is named like them and is no copy."""
    files = files_in(folder, IMAGE_SUFFIXES)
    common = {file.stem for file in files if file.suffix.lower() in COMMON_SUFFIXES}
    patterns = {NUMBER.sub("0", stem) for stem in common if NUMBER.search(stem)}

    def is_frame(file: Path) -> bool:
        if file.stem in common:
            return file.suffix.lower() in COMMON_SUFFIXES
        return not patterns or NUMBER.sub("0", file.stem) in patterns

    return list(filter(is_frame, files))


def by_stem(paths: Iterable[Path]) -> dict[StemKey, Path]:
    found: dict[StemKey, Path] = {}
    for path in paths:
        other = found.setdefault(stem_key(path.stem), path)
        if other != path:
            raise DensegtError(f"{other} and {path.name} name the same frame; remove or rename one of them")
    return found


def frame_number(file: Path) -> int | None:
    """The last whole number in a file's name."""
    numbers = re.findall("[0-9]+", file.stem)
    return int(numbers[-1]) if numbers else None


def by_frame_number(files: Iterable[Path]) -> dict[int, Path]:
    """Files without a number are left out."""
    found = {}
    for file in files:
        number = frame_number(file)
        if number is not None:
            found[number] = file
    return found
