"""What the agent tells its users: recognitions, frame records and the objects that it knows."""

import json
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import msgspec

from ..core.poses import Bearing

RECORD_VERSION = 1

type Point = tuple[float, float]
type Origin = Literal["taught", "learned"]
type ChangeKind = Literal["created", "updated", "merged", "removed"]
type ViewOrigin = Literal["taught", "learned", "turned"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Recognition:
    """An object seen in a picture. Pixels are those of the picture as given: x right, y down."""

    id: int
    label: str
    track: int | None  # tells copies apart over time; None for a picture on its own
    score: float  # 0.5..1
    box: tuple[float, float, float, float]  # x, y, width, height: upright, round the object itself, within the picture
    view: int  # the id of the stored view that the next four refer to
    center: Point  # where the centre of the taught picture or box now lies
    scale: float
    rotation_deg: float | None  # anticlockwise on screen; None if no view was aligned
    corners: tuple[Point, ...]  # top left, then clockwise; those of `box` if no view was aligned
    agreement: float | None  # 0..1, the share of the aligned view that is visibly the same
    symmetry: int  # how many turns of the view look alike; 0 if it is round
    bearing: Bearing | None  # None without a head


@dataclass(frozen=True, slots=True, kw_only=True)
class KnownObject:
    id: int
    label: str
    origin: Origin
    views: int
    parts: int
    sightings: int  # separate places in which the learner has seen it


@dataclass(frozen=True, slots=True, kw_only=True)
class KnownView:
    """One stored picture of an object. What was not recorded is None."""

    id: int
    origin: ViewOrigin | None  # turned: the object was followed as it turned this side to the camera
    source: str | None  # the file or the camera
    time: float | None  # Unix time, when it was made
    linked_to: tuple[int, ...]  # the views that it was seen to turn into or out of, or was aligned with


@dataclass(frozen=True, slots=True, kw_only=True)
class TaughtVideo:
    """What came of teaching from a video. Frames count from 0."""

    object: KnownObject
    frames: int
    views: int  # that this video gave
    lost: tuple[tuple[int, int], ...]  # the first and last frame of each stretch in which the thing was not seen
    full_at: int | None  # the frame from which there was no room for more views


@dataclass(frozen=True, slots=True, kw_only=True)
class Change(KnownObject):
    """What has happened to an object."""

    change: ChangeKind
    into: int | None  # the id of a merge's survivor


@dataclass(frozen=True, slots=True, kw_only=True)
class FrameRecord:
    version: int = RECORD_VERSION
    source: str | None
    frame: int
    time: float | None
    size: tuple[int, int]
    head: Bearing | None
    approximate: bool | None = None  # whether the bearings rest on an assumed field of view; None without a head
    objects: list[Recognition]


@dataclass(frozen=True, slots=True)
class Task:
    """What the head is doing."""

    mode: Literal["explore", "stop", "look_at", "search", "follow"]
    label: str | None = None
    state: Literal["searching", "found", "following", "absent"] | None = None
    bearing: Bearing | None = None


class Health(TypedDict):
    """Each part is "ok", or says what is wrong. The learner and the pretrained networks may also be "off"."""

    learner: str
    store: str
    networks: str
    queued_scenes: int


class Status(Health):
    """Each device is "ok", says what is wrong, or is null if there is none."""

    time: float
    frames: int
    fps: float
    latency_ms: float | None
    objects: int
    camera: str
    head: str | None
    recorder: str | None
    task: Task | None


def to_json(record: Any) -> str:
    """One line of strict JSON, from records, NumPy's numbers and arrays, or dicts and lists of them."""
    # msgspec's encoder refuses a file's name that is not valid text, and writes what an ASCII terminal cannot show.
    return json.dumps(msgspec.to_builtins(record, enc_hook=lambda array: array.tolist()), allow_nan=False)
