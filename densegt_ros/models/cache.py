"""The model cache: folders that are named for all that went into them, and made again when they are damaged."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path

from filelock import FileLock
from isal.isal_zlib import crc32
from platformdirs import user_cache_path

from densegt_ros.util.errors import DensegtError
from densegt_ros.util.files import remove, scratch_folder
from densegt_ros.util.progress import console

CHECKSUMS = "checksums.txt"
CHUNK_BYTES = 2**20


class ReadOnlyCacheError(DensegtError):
    """An entry is missing or damaged, and cannot be written."""


def cache_folder() -> Path:
    return Path(os.environ.get("DENSEGT_CACHE") or user_cache_path("densegt_ros")).expanduser()


def digest_of(*ingredients: object) -> str:
    """Each ingredient's `repr` must say all that there is to it."""
    return hashlib.sha256(repr(ingredients).encode()).hexdigest()[:16]


def cached(name: str, make: Callable[[Path], None]) -> Path:
    """The cache's entry of this name. Where that cannot be written, it is made for this process alone."""
    try:
        ensure_cached(cache_folder() / name, make)
    except ReadOnlyCacheError as error:
        entry = Path(_stand_in_cache(str(error)).name, name)
        ensure_cached(entry, make)
        return entry
    return cache_folder() / name


@cache
def _stand_in_cache(cause: str) -> tempfile.TemporaryDirectory[str]:
    """It is deleted when the process ends."""
    console.print(f"{cause}, so every start prepares the networks. Set DENSEGT_CACHE to a folder that can be.")
    return tempfile.TemporaryDirectory()


def ensure_cached(entry: Path, make: Callable[[Path], None]) -> None:
    """Unless the folder `entry` is as it was made, have `make` write files named `model.*` into a new one."""
    if _is_whole(entry):
        return
    with ExitStack() as stack:
        try:
            entry.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(entry.parent / "converting.lock"))
            if _is_whole(entry):
                return
            if entry.exists():
                console.print(f"{entry}: is damaged, and will be made again.")
                remove(entry)
            made = stack.enter_context(scratch_folder(entry.parent)) / entry.name
            made.mkdir()
        except OSError as error:
            raise ReadOnlyCacheError(f"{entry.parent}: cannot be written ({error.strerror})") from error
        make(made)
        (made / CHECKSUMS).write_bytes(_checksums(made))
        made.rename(entry)


def _is_whole(entry: Path) -> bool:
    try:
        return (entry / CHECKSUMS).read_bytes() == _checksums(entry)
    except OSError:
        return False


def _checksums(entry: Path) -> bytes:
    files = sorted(entry.glob("model.*"))
    return "".join(f"{entry.name}/{path.name} {path.stat().st_size} {_crc(path):08x}\n" for path in files).encode()


def _crc(path: Path) -> int:
    """As fast as the file can be read, which a cryptographic hash is not on a robot's processor."""
    value = 0
    with path.open("rb") as file:
        for chunk in iter(partial(file.read, CHUNK_BYTES), b""):
            value = crc32(chunk, value)
    return value
