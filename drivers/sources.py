"""Frames from files: a picture, a folder of pictures, or a video."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
from natsort import natsorted, ns

from .arrays import Array
from .errors import FovealError
from .pictures import PICTURE_SUFFIXES, load_picture, opaque

VIDEO_SUFFIXES = frozenset(
    {
        ".3gp",
        ".avi",
        ".flv",
        ".m4v",
        ".mjpeg",
        ".mjpg",
        ".mkv",
        ".mov",
        ".mp4",
        ".mpeg",
        ".mpg",
        ".mts",
        ".ogv",
        ".ts",
        ".webm",
        ".wmv",
    }
)


@dataclass(frozen=True, slots=True)
class Frame:
    picture: Array  # BGR
    source: str | None = None
    time_s: float | None = None  # of the exposure; in a video file, from its start; None for a picture on its own


def refuse(error: FovealError) -> None:
    raise error


def list_files(sources: Sequence[Path], on_bad_file: Callable[[FovealError], None] = refuse) -> list[Path]:
    """Replaces each folder by the pictures in it, in natural order."""
    files = []
    for source in sources:
        if source.is_dir():
            pictures = [
                p for p in source.iterdir() if p.suffix.lower() in PICTURE_SUFFIXES and not p.name.startswith(".")
            ]
            if not pictures:
                on_bad_file(FovealError(f"{source}: the folder holds no pictures"))
            files += natsorted(pictures, key=lambda path: path.name, alg=ns.IGNORECASE | ns.PATH | ns.PRESORT)
        else:
            files.append(source)
    return files


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def read_frames(files: Sequence[Path], on_bad_file: Callable[[FovealError], None]) -> Iterator[Frame]:
    """Every frame, in order and one at a time. A file that cannot be read is handed over and skipped."""
    for path in files:
        try:
            yield from _read_video(path) if is_video(path) else [Frame(opaque(load_picture(path)), str(path))]
        except FovealError as error:
            on_bad_file(error)


def _read_video(path: Path) -> Iterator[Frame]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise FovealError(f"{path}: {error.strerror}") from None
    # Through a file object, OpenCV never sees the name, which it might take for a URL or fail to decode.
    with file:
        capture = cv2.VideoCapture(file, cv2.CAP_FFMPEG, [])  # type: ignore[call-overload]
        try:
            capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
            was_read, picture = capture.read()
            if not was_read:
                raise FovealError(f"{path}: not a video that can be decoded")
            while was_read:
                yield Frame(picture, str(path), capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
                was_read, picture = capture.read()
        finally:
            capture.release()
