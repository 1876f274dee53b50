"""Frames from files: a picture, a folder of pictures, or a video."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from natsort import natsorted, ns

from ..core.arrays import Array
from ..core.errors import FovealError
from .addresses import is_address, shown
from .frames import Frame
from .pictures import PICTURE_SUFFIXES, Reduced, as_reduced, load_picture, load_reduced, opaque
from .videos import read_video, stated_frames

VIDEO_SUFFIXES = frozenset({
    ".3gp", ".avi", ".flv", ".h264", ".h265", ".m2ts", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg",
    ".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv",
})  # fmt: skip


@dataclass(frozen=True, slots=True)
class Shot:
    """A video's frame, or a picture file that is left for whoever uses it to decode. Only then does a fault show."""

    path: Path
    content: Array | bytes | FovealError | None = None  # None while it is only on disk
    time_s: float | None = None

    def whole(self) -> Array:
        content = self._sound_content()
        return opaque(load_picture(self.path, content)) if isinstance(content, bytes | None) else content

    def reduced(self) -> Reduced:
        content = self._sound_content()
        return load_reduced(self.path, content) if isinstance(content, bytes | None) else as_reduced(content)

    @property
    def size_bytes(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else getattr(self.content, "nbytes", 0)

    def portable(self) -> Shot:
        """For a machine that cannot see the file."""
        try:
            return replace(self, content=self.path.read_bytes()) if self.content is None else self
        except OSError as error:
            return replace(self, content=FovealError(f"{self.path}: {error.strerror}"))

    def _sound_content(self) -> Array | bytes | None:
        if isinstance(self.content, FovealError):
            raise self.content
        return self.content


class Skips(Protocol):
    """Hears of the input that is not used."""

    def __call__(self, error: FovealError) -> None:
        """A file that cannot be read, or not all of it."""

    def left_out(self, text: str) -> None:
        """What lies in a folder beside its pictures."""


def refuse(error: FovealError) -> None:
    raise error


def list_files(
    sources: Sequence[Path],
    on_bad_file: Callable[[FovealError], None] = refuse,
    on_left_out: Callable[[str], None] = lambda _: None,
) -> list[Path]:
    """Replaces each folder by the pictures in it, in natural order."""
    files = []
    for source in sources:
        try:
            if is_address(str(source)):
                raise FovealError(f"{shown(source)}: not a file; a stream is for `foveal run --camera URL`")
            files += _pictures_in(source, on_left_out) if source.is_dir() else [source]
        except OSError as error:
            on_bad_file(FovealError(f"{source}: {error.strerror}"))
        except FovealError as error:
            on_bad_file(error)
    return files


def inner_folders(source: Path) -> list[Path]:
    """Those of a folder of folders, which has no pictures of its own; else none."""
    try:
        entries = _entries_of(source)
    except OSError:  # a file, or a fault that `list_files` names
        return []
    return [] if any(map(_is_picture, entries)) else [path for path in entries if path.is_dir()]


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def estimate_frames(files: Sequence[Path]) -> int:
    """A video's count is only a hint, and some give none."""
    total = 0
    for path in files:
        with suppress(FovealError):
            total += stated_frames(path) if is_video(path) else 1
    return total


def read_shots(files: Sequence[Path]) -> Iterator[Shot]:
    """In order and one at a time. A video's damage comes after the frames that could be read."""
    for path in files:
        try:
            yield from (Shot(path, *frame) for frame in read_video(path)) if is_video(path) else [Shot(path)]
        except FovealError as error:
            yield Shot(path, error)


def frames_of(shots: Iterable[Shot], on_bad_file: Callable[[FovealError], None]) -> Iterator[Frame]:
    """A file that cannot be read is handed over and skipped."""
    for shot in shots:
        try:
            yield Frame(shot.whole(), shot.time_s, source=str(shot.path))
        except FovealError as error:
            on_bad_file(error)


def read_frames(files: Sequence[Path], on_bad_file: Callable[[FovealError], None]) -> Iterator[Frame]:
    return frames_of(read_shots(files), on_bad_file)


def _is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES and not path.is_dir()


def _entries_of(folder: Path) -> list[Path]:
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return natsorted(visible, key=lambda path: path.name, alg=ns.IGNORECASE | ns.PATH | ns.PRESORT)


def _pictures_in(folder: Path, on_left_out: Callable[[str], None]) -> list[Path]:
    entries = _entries_of(folder)
    if not (pictures := list(filter(_is_picture, entries))):
        raise FovealError(f"{folder}: the folder holds no pictures; videos and inner folders must be named one by one")
    if others := [path.name for path in entries if is_video(path) or path.is_dir()]:
        names = ", ".join(others[:3]) + f" and {len(others) - 3} more" * (len(others) > 3)
        on_left_out(f"{folder}: left out {names}; videos and inner folders must be named one by one")
    return pictures
