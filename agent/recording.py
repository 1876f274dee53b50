"""Saves a run, and plays it back to the same results.

A recording is a folder: `rig.json`, `memory.db` as it was at the start, a JPEG for each frame, and `frames.jsonl`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import msgspec

from ..calibration.files import Optics
from ..drivers.arrays import Array
from ..drivers.cameras import paced
from ..drivers.clock import Clock
from ..drivers.errors import FovealError
from ..drivers.files import read_typed
from ..drivers.pictures import decode_picture, encode_picture, load_picture
from ..drivers.poses import Bearing, Limits
from ..drivers.sources import Frame
from .commands import Command

MEMORY_FILE = "memory.db"

_RIG_FILE, _FRAMES_FILE = "rig.json", "frames.jsonl"


@dataclass(frozen=True, slots=True, kw_only=True)
class RecordedRig:
    version: Literal[1] = 1
    optics: Optics
    limits: Limits | None  # None without a head
    lag_s: float
    sensor: str
    learns: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Moment:
    """All that a frame's results depend on, besides its picture."""

    source: str | None
    time: float
    head: Bearing | None
    is_still: bool
    commands: list[Command]  # carried out just before it
    adopted: int  # how many of the learner's jobs had taken effect


def is_recording(path: Path) -> bool:
    return (path / _FRAMES_FILE).is_file()


def check_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FovealError(f"{folder}: a recording needs a new or empty folder")


def _picture_file(folder: Path, number: int) -> Path:
    return folder / f"{number:06}.jpg"


class Recorder:
    """A full disk ends the recording, and not the run."""

    def __init__(self, folder: Path, rig: RecordedRig) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _RIG_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(rig)))
        self._folder, self._index, self.health = folder, (folder / _FRAMES_FILE).open("wb", buffering=0), "ok"

    def as_saved(self, frame: Frame) -> Frame:
        """The agent is given the picture that a replay will see. `save` must follow."""
        self._jpeg = encode_picture(frame.picture, ".jpg")
        return replace(frame, picture=decode_picture(self._jpeg))

    def save(self, number: int, moment: Moment) -> None:
        try:
            if self.health == "ok":
                _picture_file(self._folder, number).write_bytes(self._jpeg)
                self._index.write(msgspec.json.encode(moment) + b"\n")
        except OSError as error:
            self.health = f"stopped at frame {number}: {error.strerror}"

    def close(self) -> None:
        self._index.close()


class Replay:
    """Stands in for the camera and the head."""

    health = "ok"

    def __init__(self, folder: Path, clock: Clock) -> None:
        self._folder, self._clock, self.rig = (
            folder,
            clock,
            read_typed(folder / _RIG_FILE, msgspec.json.decode, RecordedRig),
        )
        self.limits = self.rig.limits or Limits()
        try:
            whole_lines = (folder / _FRAMES_FILE).read_bytes().rpartition(b"\n")[0]  # a crash may have cut the last
            self._moments = msgspec.json.Decoder(Moment).decode_lines(whole_lines)
        except msgspec.MsgspecError as error:
            raise FovealError(f"{folder / _FRAMES_FILE}: {error}") from None

    def frames(self) -> Iterator[Frame | None]:
        start_s = self._clock.now_s()
        for number, moment in enumerate(self._moments):
            yield from paced(self._clock, start_s + moment.time - self._moments[0].time)
            self.moment = moment
            yield Frame(self.picture(number), moment.source, moment.time)

    def picture(self, number: int) -> Array:
        return load_picture(_picture_file(self._folder, number))

    def pose_at(self, time_s: float) -> tuple[Bearing | None, bool]:
        return self.moment.head, self.moment.is_still

    def move_to(self, target: Bearing) -> Bearing:
        return self.limits.clamp(target)

    def halt(self) -> None:
        """What the head did is on record."""

    def close(self) -> None:
        """It holds nothing open."""
