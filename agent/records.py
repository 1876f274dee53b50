"""What the agent tells its users: recognitions, frame records and the objects that it knows."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Literal

from ..core.poses import Bearing

RECORD_VERSION = 1

type Point = tuple[float, float]
type Origin = Literal["taught", "learned"]
type ViewOrigin = Literal["taught", "learned", "turned"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Recognition:
    """An object seen in a picture. Pixels are those of the picture as given: x right, y down."""

    id: int
    label: str
    track: int | None  # tells copies apart over time; None for a picture on its own
    score: float  # 0.5..1
    center: Point  # where the centre of the taught picture or box now lies
    scale: float
    rotation_deg: float  # anticlockwise on screen
    corners: tuple[Point, ...]  # top left, then clockwise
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


@dataclass(frozen=True, slots=True)
class Change:
    change: Literal["created", "updated", "merged", "removed"]
    object: KnownObject
    into: int | None = None  # the id of a merge's survivor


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


def to_json(record: Any) -> str:
    """One line of strict JSON, from records, or dicts and lists of them."""
    return json.dumps(record, default=asdict, allow_nan=False)
