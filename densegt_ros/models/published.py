"""Other people's weights: from a folder, or from the Hugging Face hub at a pinned revision."""

import errno
import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from densegt_ros.models.cache import CHUNK_BYTES, cache_folder, digest_of
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.progress import console

WEIGHTS = "model.safetensors"
CONFIG = "config.json"
# The hub's HTTP library overflows on a timeout of months, which some machines set to mean none.
_LONGEST_TIMEOUT_S = 24 * 3600
_UNWRITABLE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.ENOTDIR, errno.ENOENT)


@dataclass(frozen=True)
class Pin:
    """A commit on the hub, or None for weights from a folder, and the SHA-256 of each file."""

    revision: str | None
    sha256: Mapping[str, str]


PINS = {
    "facebook/dinov2-small": Pin(
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        {
            WEIGHTS: "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
            CONFIG: "1809f83e3bdb1609a501a610ad4a742f4fd8ae44d72ca4aa0df52d1f2ac8628d",
        },
    ),
    "facebook/dinov2-base": Pin(
        "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
        {WEIGHTS: "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841"},
    ),
    "facebook/dinov2-large": Pin(
        "47b73eefe95e8d44ec3623f8890bd894b6ea2d6c",
        {WEIGHTS: "399fba97a95f22c36834418bc69373364a99af3a1153da1c0fb31db567c92e23"},
    ),
    "facebook/detr-resnet-50": Pin(
        "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
        {
            WEIGHTS: "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
            CONFIG: "e7bcf3992363f27717a863f14b193140ad2e41d4338ee012730e58a92cae17e6",
        },
    ),
    "facebook/sam2.1-hiera-tiny": Pin(
        "de431c4043854a71d8101e17995dfe596bf101a5",
        {
            WEIGHTS: "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
            CONFIG: "860aff9751b139d83a4ad7df1e5535416fded533e0ead02625edbefcb9953cce",
        },
    ),
    "timm/resnet18.a1_in1k": Pin(
        "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        {WEIGHTS: "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"},
    ),
}


class Published:
    """The `files` of `source`, which is a folder or a name on the hub. `setting` names a folder in its place.

    `pin` is for a model that `PINS` lacks. With neither, the hub's main branch is taken.
    """

    def __init__(
        self, source: str, files: tuple[str, ...] = (WEIGHTS,), setting: str | None = None, pin: Pin | None = None
    ) -> None:
        self.source = source
        self.files = files
        self._setting = setting
        self._expected = pin or PINS.get(source)
        self._named_folder = Path(source).expanduser()

    @property
    def prepared_folder(self) -> Path:
        """Where `densegt prepare -o` puts a copy."""
        return cache_folder() / "published" / self.source.lstrip("/")

    def folder(self) -> Path:
        """Holds the files. A download is checked against its pin, and once cached it needs no connection."""
        if self._has_files(self._named_folder):
            return self._named_folder
        if self._has_files(self.prepared_folder):
            if self._is_as_pinned(self.prepared_folder):
                return self.prepared_folder
            console.print(f"{self.prepared_folder}: is damaged, and is passed over.")
        for afresh in (False, True):
            folder = self._downloaded(afresh)
            if self._is_as_pinned(folder):
                return folder
        raise DensegtError(f"{self.source}: the download arrives damaged; check the connection and any proxy")

    def pin(self) -> Pin:
        """What `folder` will hold. A pinned download is neither fetched nor read for it."""
        if self._has_files(self._named_folder):
            return Pin(None, self._sha256s(self._named_folder))
        if self._expected:
            return self._expected
        folder = self.folder()
        # The hub's client names a download's folder for its commit.
        return Pin(folder.name if folder.parent.name == "snapshots" else None, self._sha256s(folder))

    def digest(self) -> str:
        """The same for every true copy, wherever it is."""
        return self._digest(self.pin())

    def expected_digest(self) -> str | None:
        return None if self._expected is None else self._digest(self._expected)

    def _digest(self, pin: Pin) -> str:
        return digest_of(*(pin.sha256[name] for name in self.files))

    def _has_files(self, folder: Path) -> bool:
        return all(os.access(folder / name, os.R_OK) for name in self.files)

    def _is_as_pinned(self, folder: Path) -> bool:
        if self._expected is None:
            return True
        pinned = self._expected.sha256
        return all(pinned.get(name) == digest for name, digest in self._sha256s(folder).items())

    def _sha256s(self, folder: Path) -> dict[str, str]:
        return {name: _sha256(folder / name) for name in self.files}

    def _downloaded(self, afresh: bool) -> Path:
        from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

        # For this process only: a download then says nothing of the machine's software.
        constants.HF_HUB_DISABLE_TELEMETRY = True
        constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_TIMEOUT_S)
        revision = self._expected.revision if self._expected else None
        try:
            for name in self.files:
                path = None if afresh else try_to_load_from_cache(self.source, name, revision=revision)
                if not isinstance(path, str):
                    path = hf_hub_download(self.source, name, revision=revision, force_download=afresh)
                folder = Path(path).parent
        except Exception as error:  # The hub's client raises its own, its HTTP library's and the OS's errors.
            raise DensegtError(self._why_not(error, constants.HF_HUB_CACHE, afresh)) from error
        return folder

    def _why_not(self, error: Exception, hub_cache: str, is_damaged: bool) -> str:
        files = " and ".join(self.files)
        if isinstance(error, OSError) and error.errno in _UNWRITABLE:
            return (
                f"{self.source}: cannot be downloaded into {hub_cache} ({error.strerror}); set XDG_CACHE_HOME or "
                "HF_HOME to a folder that can be written, or DENSEGT_CACHE to what `densegt prepare -o` makes"
            )
        cause = f"cannot get {files} from there, as a folder or as a Hugging Face model"
        if is_damaged:
            cause = f"its copy in {hub_cache} is damaged, and cannot be downloaded again"
        otherwise = ""
        if self._setting:
            otherwise = f", or copy the model's folder to this machine and name it with {self._setting}"
        return (
            f"{self.source}: {cause} ({type(error).__name__}). Connect once so that it downloads, or bring what "
            f"`densegt prepare -o` makes{otherwise}"
        )


def published_file(source: str, filename: str = WEIGHTS) -> Path:
    return Published(source, (filename,)).folder() / filename


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for chunk in iter(partial(file.read, CHUNK_BYTES), b""):
            digest.update(chunk)
    return digest.hexdigest()
