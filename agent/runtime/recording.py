"""Saves a run, and plays it back to the same results.

A recording is a folder: `rig.json`, `memory.db` and its history as they were at the start, a JPEG for each frame,
and `frames.jsonl`.
"""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import msgspec

from ...calibration.files import Optics
from ...core.arrays import Array
from ...core.errors import FovealError
from ...core.poses import Bearing, Limits
from ...drivers.cameras import paced
from ...drivers.clock import Clock
from ...drivers.files import PRIVATE_FOLDER, open_private, read_typed
from ...drivers.frames import Frame
from ...drivers.pictures import decode_picture, encode_picture, load_picture
from ..narrowing import Narrowing
from .commands import Command

MEMORY_FILE = "memory.db"

_RIG_FILE, _FRAMES_FILE = "rig.json", "frames.jsonl"
_RESERVE_BYTES = 250_000_000


@dataclass(frozen=True, slots=True, kw_only=True)
class RecordedRig:
    version: Literal[1] = 1
    optics: Optics
    limits: Limits | None  # None without a head
    lag_s: float
    sensor: str
    learns: bool
    changes_go_first: bool = False  # else they queued behind the scenes, as in simulated time
    narrowing: Narrowing = field(default_factory=Narrowing)
    name: str | None = None  # of the camera


@dataclass(frozen=True, slots=True, kw_only=True)
class Moment:
    """All that a frame's results depend on, besides its picture."""

    source: str | None
    time: float
    correction_s: float = 0.0  # by which the system's clock had been set since the start
    head: Bearing | None
    is_still: bool
    commands: list[Command]  # carried out just before it
    adopted: int  # how many of the learner's jobs had taken effect
    turns: list[int | None] = field(default_factory=list)  # see `Progress`
    slowness: float = 1.0  # of the processor, by which the frame got fewer looks


def is_recording(path: Path) -> bool:
    return (path / _FRAMES_FILE).is_file()


def check_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FovealError(f"{folder}: a recording needs a new or empty folder")


def _write_new(path: Path, content: bytes) -> None:
    with open(path, "xb", opener=open_private) as file:
        file.write(content)


def _picture_file(folder: Path, number: int) -> Path:
    return folder / f"{number:06}.jpg"


class Recorder:
    """Its files are private. It stops while the memory still has room on the disk, and the run goes on."""

    def __init__(self, folder: Path, rig: RecordedRig, save_memory: Callable[[Path], None]) -> None:
        folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
        _write_new(folder / _RIG_FILE, msgspec.json.format(msgspec.json.encode(rig)))
        save_memory(folder / MEMORY_FILE)
        # A change may need a journal as large as the memory itself.
        self._reserve_bytes = (
            min(_RESERVE_BYTES, shutil.disk_usage(folder).total // 4) + (folder / MEMORY_FILE).stat().st_size
        )
        self._folder, self.health = folder, "ok"
        self._index = open(folder / _FRAMES_FILE, "xb", buffering=0, opener=open_private)  # noqa: SIM115

    def as_saved(self, frame: Frame) -> Frame:
        """The agent is given the picture that a replay will see. `save` must follow."""
        if self.health != "ok":
            return frame
        self._jpeg = encode_picture(frame.picture, ".jpg")
        return replace(frame, picture=decode_picture(self._jpeg))

    def save(self, number: int, moment: Moment) -> None:
        if self.health != "ok":
            return
        try:
            if (free_bytes := shutil.disk_usage(self._folder).free) - len(self._jpeg) < self._reserve_bytes:
                self.health = (
                    f"stopped at frame {number}: the disk's last {free_bytes / 1e6:.0f} MB are left for the memory"
                )
                return
            _write_new(_picture_file(self._folder, number), self._jpeg)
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
            yield Frame(self.picture(number), moment.time, source=moment.source)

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
