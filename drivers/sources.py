"""Frames from files: a picture, a folder of pictures, or a video."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
from natsort import natsorted, ns

from .arrays import Array
from .errors import FovealError
from .pictures import PICTURE_SUFFIXES, Reduced, as_reduced, load_picture, load_reduced, opaque

VIDEO_SUFFIXES = frozenset({
    ".3gp", ".avi", ".flv", ".h264", ".h265", ".m2ts", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg",
    ".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv",
})  # fmt: skip


@dataclass(frozen=True, slots=True)
class Frame:
    picture: Array  # BGR
    source: str | None = None
    time_s: float | None = None  # of the exposure; in a video file, from its start; None for a picture on its own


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

    def portable(self) -> "Shot":
        """For a machine that cannot see the file."""
        try:
            return replace(self, content=self.path.read_bytes()) if self.content is None else self
        except OSError as error:
            return replace(self, content=FovealError(f"{self.path}: {error.strerror}"))

    def _sound_content(self) -> Array | bytes | None:
        if isinstance(self.content, FovealError):
            raise self.content
        return self.content


def refuse(error: FovealError) -> None:
    raise error


def list_files(sources: Sequence[Path], on_bad_file: Callable[[FovealError], None] = refuse) -> list[Path]:
    """Replaces each folder by the pictures in it, in natural order."""
    files = []
    for source in sources:
        try:
            files += _pictures_in(source) if source.is_dir() else [source]
        except OSError as error:
            on_bad_file(FovealError(f"{source}: {error.strerror}"))
        except FovealError as error:
            on_bad_file(error)
    return files


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def estimate_frames(files: Sequence[Path]) -> int:
    """A video's count is only a hint, and some give none."""
    total = 0
    for path in files:
        with suppress(FovealError):
            total += _stated_frames(path) if is_video(path) else 1
    return total


def read_shots(files: Sequence[Path]) -> Iterator[Shot]:
    """In order and one at a time."""
    for path in files:
        try:
            yield from _read_video(path) if is_video(path) else [Shot(path)]
        except FovealError as error:
            yield Shot(path, error)


def read_frames(files: Sequence[Path], on_bad_file: Callable[[FovealError], None]) -> Iterator[Frame]:
    """A file that cannot be read is handed over and skipped."""
    for shot in read_shots(files):
        try:
            yield Frame(shot.whole(), str(shot.path), shot.time_s)
        except FovealError as error:
            on_bad_file(error)


def _pictures_in(folder: Path) -> list[Path]:
    pictures = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".") and not path.is_dir()
    ]
    if not pictures:
        raise FovealError(f"{folder}: the folder holds no pictures; videos and inner folders must be named one by one")
    return natsorted(pictures, key=lambda path: path.name, alg=ns.IGNORECASE | ns.PATH | ns.PRESORT)


@contextmanager
def _opened_video(path: Path) -> Iterator[cv2.VideoCapture]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise FovealError(f"{path}: {error.strerror}") from None
    # Through a file object, OpenCV never sees the name, which it might take for a URL or fail to decode.
    with file:
        capture = cv2.VideoCapture(file, cv2.CAP_FFMPEG, [])  # type: ignore[call-overload]
        try:
            capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
            yield capture
        finally:
            capture.release()


def _stated_frames(path: Path) -> int:
    with _opened_video(path) as capture:
        return max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)


def _read_video(path: Path) -> Iterator[Shot]:
    with _opened_video(path) as capture:
        was_read, picture = capture.read()
        if not was_read:
            raise FovealError(f"{path}: not a video that can be decoded")
        period_s = 1 / max(capture.get(cv2.CAP_PROP_FPS), 1)
        time_s = -period_s
        while was_read:
            # A raw stream, as a Raspberry Pi records it, has a rate but no times.
            time_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 or time_s + period_s
            yield Shot(path, picture, time_s)
            was_read, picture = capture.read()
