"""What the agent tells its users: recognitions, frame records and the objects that it knows."""

import json
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import msgspec

from ..core.poses import Bearing

RECORD_VERSION = 1

type Point = tuple[float, float]
type Position = tuple[float, float, float]
type Quaternion = tuple[float, float, float, float]
type State = Literal["present", "hidden", "gone", "unknown"]
type EventKind = Literal["appeared", "moved", "gone"]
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
    bearing: Bearing | None  # None without a head or a known lens
    position_m: Position | None = None  # of `center`, in the camera's optical frame; None without a width and a lens
    orientation_xyzw: Quaternion | None = None  # of the view, which faces the camera at 0, 0, 0, 1; None unless flat


@dataclass(frozen=True, slots=True, kw_only=True)
class KnownObject:
    id: int
    label: str
    origin: Origin
    views: int
    parts: int
    sightings: int  # separate places in which the learner has seen it
    width_m: float | None = None  # as a user gave it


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
    approximate: bool | None = None  # whether the bearings rest on an assumed field of view; None without bearings
    objects: list[Recognition]


@dataclass(frozen=True, slots=True, kw_only=True)
class Whereabouts:
    """One copy of an object, where a camera last saw it."""

    id: int
    label: str
    copy: int  # tells apart the copies that this camera knows
    state: State  # unknown: its spot is out of view, or cannot be seen
    time: float
    source: str | None
    center: Point
    box: tuple[float, float, float, float]
    bearing: Bearing | None
    position_m: Position | None


@dataclass(frozen=True, slots=True, kw_only=True)
class WorldEvent(Whereabouts):
    """What has happened to a copy. Its time is that at which this was known."""

    event: EventKind


@dataclass(frozen=True, slots=True)
class Task:
    """What the head is doing."""

    mode: Literal["explore", "stop", "look_at", "search", "follow"]
    label: str | None = None
    state: Literal["searching", "found", "following", "absent"] | None = None
    bearing: Bearing | None = None


@dataclass(frozen=True, slots=True)
class Addresses:
    """Those that a live agent has taken."""

    events: str
    control: str
    page: str | None


class Health(TypedDict):
    """Each part is "ok", or says what is wrong. The learner and the pretrained networks may also be "off"."""

    learner: str
    store: str
    networks: str
    queued_scenes: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Status:
    """Each part is "ok", says what is wrong, or is null if there is none. The learner and networks may be "off"."""

    time: float
    frames: int
    fps: float
    latency_ms: float | None
    objects: int
    camera: str
    head: str | None
    learner: str
    store: str
    networks: str
    queued_scenes: int
    recorder: str | None
    task: Task | None


TOPICS: dict[str, type] = {
    "recognitions": FrameRecord,
    "world": WorldEvent,
    "learned": Change,
    "task": Task,
    "status": Status,
}


def to_json(record: Any) -> str:
    """One line of strict JSON, from records, NumPy's numbers and arrays, or dicts and lists of them."""
    # msgspec's encoder refuses a file's name that is not valid text, and writes what an ASCII terminal cannot show.
    return json.dumps(msgspec.to_builtins(record, enc_hook=lambda array: array.tolist()), allow_nan=False)
