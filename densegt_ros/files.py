"""Writing a file so that it is either whole or absent."""

import os
import shutil
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL = ".partial-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to, and move it to `path` once the block has succeeded."""
    partial = path.with_name(f"{PARTIAL}{threading.get_native_id()}-{zlib.crc32(os.fsencode(path.name))}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes | memoryview | str) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)


def remove_leftovers(folder: Path) -> None:
    """Delete the half-written files of a killed writer, in the folders below one that the caller has locked."""
    for path in folder.glob(f"*/{PARTIAL}*"):
        path.unlink()
    for path in filter(Path.is_dir, folder.glob(f"{PARTIAL}*")):
        shutil.rmtree(path)
