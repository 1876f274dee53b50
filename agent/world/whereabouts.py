"""Where each copy of an object is, and what has happened to it."""

from dataclasses import dataclass
from typing import Literal

from ...core.poses import Bearing
from ..records import Point


@dataclass(frozen=True, slots=True)
class Location:
    time: float  # Unix time
    source: str | None  # the camera
    center: Point
    box: tuple[float, float, float, float]
    bearing: Bearing | None = None
    position_m: tuple[float, float, float] | None = None


@dataclass(frozen=True, slots=True)
class Copy:
    """One physical instance of an object."""

    object_id: int
    state: Literal["present", "hidden", "gone", "unknown"]
    last_seen: Location
    id: int | None = None  # until it is stored


@dataclass(frozen=True, slots=True)
class Event:
    copy_id: int
    event: Literal["appeared", "moved", "gone"]
    location: Location
