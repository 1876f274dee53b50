"""Records as lines for people."""

import math
from datetime import datetime
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ..records import FrameRecord, KnownObject, KnownView, Position, Recognition, Whereabouts, WorldEvent


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def describe_object(known: KnownObject) -> str:
    counts = ", ".join(
        counted(*pair) for pair in ((known.views, "view"), (known.parts, "part"), (known.sightings, "sighting"))
    )
    width = f"; {known.width_m:g} m wide" if known.width_m else ""
    return f"{known.id:>3}  {known.label}  ({known.origin}; {counts}{width})"


def describe_view(view: KnownView) -> str:
    when = _clock_time(view.time) if view.time else None
    links = f"(linked to {', '.join(map(str, view.linked_to))})" if view.linked_to else None
    return f"{view.id:>3}  " + "  ".join(filter(None, (view.origin or "origin not recorded", when, view.source, links)))


def describe_record(record: FrameRecord) -> str:
    where = click.format_filename(record.source or "") + ("" if record.time is None else f" at {record.time:.2f} s")
    return "\n".join(f"{where}: {line}" for line in [*map(_describe_recognition, record.objects)] or ["nothing found"])


def _describe_recognition(found: Recognition) -> str:
    x, y = found.center
    pose = f"at {x:.0f},{y:.0f}  scale {found.scale:.2f}"
    turn = "not aligned" if found.rotation_deg is None else f"turned {round(found.rotation_deg)} deg"
    return f"{found.label}  score {found.score:.2f}  {pose}  {turn}{_distance(found.position_m)}"


def describe_whereabouts(copy: Whereabouts) -> str:
    return f"{copy.id:>3}  {copy.label}  {copy.state}; last seen {_clock_time(copy.time)} {_place(copy)}"


def describe_event(event: WorldEvent) -> str:
    return f"{_clock_time(event.time)}  {event.label} {event.event} {_place(event)}"


def _place(copy: Whereabouts) -> str:
    bearing = f"  pan {copy.bearing.pan_deg:.1f}, tilt {copy.bearing.tilt_deg:.1f}" if copy.bearing else ""
    source = f"  ({click.format_filename(copy.source)})" if copy.source else ""
    return f"at {copy.center[0]:.0f},{copy.center[1]:.0f}{bearing}{_distance(copy.position_m)}{source}"


def _distance(position_m: Position | None) -> str:
    return f"  {math.hypot(*position_m):.2f} m away" if position_m else ""


def _clock_time(unix_time: float) -> str:
    try:
        return datetime.fromtimestamp(unix_time).isoformat(" ", "seconds")
    except ValueError, OverflowError, OSError:  # a user's frames may count in any unit
        return f"{unix_time:g}"
