"""Finding image files, putting them in order, and pairing them by name or by time."""

import re
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path

from densegt_ros.errors import DensegtError
from densegt_ros.stamps import max_pair_gap_ns, nearest

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png")
StemKey = tuple[str | Decimal, ...]


def stem_key(stem: str) -> StemKey:
    """Sorts 2 before 10 and 1.25 before 1.5, and is the same for `007` and `7`."""
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", stem)
    return tuple(Decimal(part) if index % 2 else part for index, part in enumerate(parts))


def visible(folder: Path) -> list[Path]:
    """A folder's entries in natural order, less hidden ones such as .DS_Store and ._ copies."""
    return sorted(
        (path for path in folder.iterdir() if not path.name.startswith(".")),
        key=lambda path: (stem_key(path.stem), path.name),
    )


def child(folder: Path, *names: str) -> Path | None:
    """The first of `names` that is in `folder`, in any letter case."""
    present = {path.name.lower(): path for path in folder.iterdir()} if folder.is_dir() else {}
    return next((present[name.lower()] for name in names if name.lower() in present), None)


def images_in(folder: Path | None, suffixes: tuple[str, ...] = IMAGE_SUFFIXES) -> list[Path]:
    return [path for path in visible(folder) if path.suffix.lower() in suffixes] if folder and folder.is_dir() else []


def by_stem(paths: Iterable[Path]) -> dict[StemKey, Path]:
    found: dict[StemKey, Path] = {}
    for path in paths:
        other = found.setdefault(stem_key(path.stem), path)
        if other != path:
            raise DensegtError(f"{other} and {path.name} name the same frame; remove or rename one of them")
    return found


def pair_by_time(stamps_ns: Iterable[int], timed_files: Iterable[tuple[int, Path]]) -> list[Path | None]:
    """For each stamp, the file nearest in time."""
    ordered = sorted(timed_files)
    times = [stamp for stamp, _ in ordered]
    limit = max_pair_gap_ns(times)
    places = (nearest(times, stamp, limit) for stamp in stamps_ns)
    return [None if place is None else ordered[place][1] for place in places]
