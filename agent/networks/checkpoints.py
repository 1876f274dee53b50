"""Other people's trained weights: which ones Foveal borrows, where they are kept, and how they get there."""

import hashlib
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from ...core.errors import FovealError

FOLDER_VARIABLE = "FOVEAL_MODELS"
SWITCHED_OFF = "none"

_FAILURE_FILE = ".last-failure"
_RETRY_AFTER_S = 24 * 3600
_TIMEOUT_S = 5


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A safetensors file on the Hugging Face hub."""

    repository: str
    revision: str
    sha256: str
    size_bytes: int
    licence: str

    @property
    def file_name(self) -> str:
        return f"{self.repository.rpartition('/')[2]}.safetensors"

    @property
    def url(self) -> str:
        hub = os.environ.get("HF_ENDPOINT") or "https://huggingface.co"
        return f"{hub.rstrip('/')}/{self.repository}/resolve/{self.revision}/model.safetensors"

    def is_in(self, folder: Path) -> bool:
        try:
            with (folder / self.file_name).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256
        except OSError:
            return False


CHECKPOINTS = {
    "cells": Checkpoint(
        "timm/mobilenetv3_small_100.lamb_in1k",
        "76b303ec28c466e9df37f4745dfb7aef20ab87ae",
        "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697",
        10_241_912,
        "Apache-2.0",
    ),
    "look": Checkpoint(
        "timm/mobilenetv3_large_100.ra_in1k",
        "96f46a1c52932f27492dff66c72378eb99b443a7",
        "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
        22_058_321,
        "Apache-2.0",
    ),
    "people": Checkpoint(
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        88_249_960,
        "Apache-2.0",
    ),
    "segmenter": Checkpoint(
        "facebook/sam2.1-hiera-tiny",
        "de431c4043854a71d8101e17995dfe596bf101a5",
        "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
        155_908_064,
        "Apache-2.0",
    ),
}
"""By the name of the graph in `weights/` that borrows from each."""


def use_models(folder: str | os.PathLike[str] | None) -> None:
    """Makes this process and its children read pretrained weights from a folder, and never fetch them.

    Call it before opening an agent. "none" does without them, and None goes back to the cache.
    """
    if folder is None:
        os.environ.pop(FOLDER_VARIABLE, None)
    elif folder == SWITCHED_OFF:
        os.environ[FOLDER_VARIABLE] = SWITCHED_OFF
    elif (path := _as_folder(folder)).is_dir():
        os.environ[FOLDER_VARIABLE] = str(path)
    else:
        raise FovealError(f"{folder}: no such folder; `foveal models fetch DIR` makes one with the weights in it")


def fetch_models(folder: str | os.PathLike[str] | None = None) -> list[Path]:
    """Fetches the pretrained weights that a folder lacks, by default the one in use, and gives all their paths."""
    target = (_chosen_folder() or _cache_folder()) if folder is None else _as_folder(folder)
    checkpoints = dict.fromkeys(CHECKPOINTS.values())
    for checkpoint in checkpoints:
        if not checkpoint.is_in(target):
            _fetch(checkpoint, target, is_asked_for=True)
    return [target / checkpoint.file_name for checkpoint in checkpoints]


def located(checkpoint: Checkpoint) -> Path:
    """Its file, checked against the hash. It is fetched if need be, unless the user has chosen a folder."""
    chosen = _chosen_folder()
    folder = chosen or _cache_folder()
    path = folder / checkpoint.file_name
    if not checkpoint.is_in(folder):
        if chosen:
            raise FovealError(f"{path} is {'damaged or unreadable' if os.path.lexists(path) else 'missing'}")
        if os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "on", "yes", "true"):
            raise FovealError(f"{path} is missing, and HF_HUB_OFFLINE is set")
        _fetch(checkpoint, folder, is_asked_for=False)
    return path


def _as_folder(folder: object) -> Path:
    if not isinstance(folder, str | os.PathLike) or "\0" in str(folder):
        raise FovealError(f"A folder of weights is given by its name, not by {folder!r:.60}")
    return Path(folder).expanduser().absolute()


def _chosen_folder() -> Path | None:
    chosen = os.environ.get(FOLDER_VARIABLE, "")
    return None if chosen in ("", SWITCHED_OFF) else _as_folder(chosen)


def _cache_folder() -> Path:
    return user_cache_path("foveal", appauthor=False) / "models"


def _fetch(checkpoint: Checkpoint, folder: Path, *, is_asked_for: bool) -> None:
    """One process fetches while the others wait. A failure is noted, so that the next start does not wait again."""
    from ...drivers.downloads import download

    failure, timeout_s = folder / _FAILURE_FILE, float(_TIMEOUT_S)
    with suppress(KeyError, ValueError):
        timeout_s = float(os.environ["HF_HUB_DOWNLOAD_TIMEOUT"])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            if checkpoint.is_in(folder):
                return
            if not is_asked_for and failure.exists() and abs(time.time() - failure.stat().st_mtime) < _RETRY_AFTER_S:
                raise FovealError(f"at the last try, {failure.read_text('utf-8', 'replace')}")
            try:
                path, size_bytes = folder / checkpoint.file_name, checkpoint.size_bytes
                download(checkpoint.url, path, sha256=checkpoint.sha256, size_bytes=size_bytes, timeout_s=timeout_s)
            except FovealError as error:
                with suppress(OSError):
                    failure.write_text(str(error), "utf-8")
                raise
            failure.unlink(missing_ok=True)
    except OSError as error:
        raise FovealError(f"{folder} cannot be written to ({error.strerror})") from None
