"""Where each copy of an object is, and what has happened to it, as the history keeps them."""

from dataclasses import dataclass

from ...core.poses import Bearing
from ..records import Point, Position, State, Whereabouts, WorldEvent
from .anchors import Anchor


@dataclass(frozen=True, slots=True)
class Location:
    center: Point
    box: tuple[float, float, float, float]
    bearing: Bearing | None
    position_m: Position | None


@dataclass(frozen=True, slots=True)
class Copy:
    """One physical instance of an object, as one camera knows it."""

    source: str | None
    number: int  # among that camera's
    object_id: int
    state: State
    time: float  # when it was last seen
    location: Location
    anchors: tuple[Anchor, ...] = ()  # where it has come to rest: as that looked first, and last

    def report(self, present_id: int, label: str) -> Whereabouts:
        at = self.location
        return Whereabouts(
            id=present_id, label=label, copy=self.number, state=self.state, time=self.time, source=self.source,
            center=at.center, box=at.box, bearing=at.bearing, position_m=at.position_m,
        )  # fmt: skip


@dataclass(frozen=True, slots=True)
class Update:
    """What one camera has to add to the history."""

    source: str | None
    copies: dict[int, Copy | None]  # by number; None for one that has proved to be another
    events: list[WorldEvent]
