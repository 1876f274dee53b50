"""Records as lines for people."""

from datetime import datetime
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ..records import FrameRecord, KnownObject, KnownView, Recognition


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def describe_object(known: KnownObject) -> str:
    counts = ", ".join(
        counted(*pair) for pair in ((known.views, "view"), (known.parts, "part"), (known.sightings, "sighting"))
    )
    return f"{known.id:>3}  {known.label}  ({known.origin}; {counts})"


def describe_view(view: KnownView) -> str:
    when = datetime.fromtimestamp(view.time).isoformat(" ", "seconds") if view.time else None
    links = f"(linked to {', '.join(map(str, view.linked_to))})" if view.linked_to else None
    return f"{view.id:>3}  " + "  ".join(filter(None, (view.origin or "origin not recorded", when, view.source, links)))


def describe_record(record: FrameRecord) -> str:
    where = click.format_filename(record.source or "") + ("" if record.time is None else f" at {record.time:.2f} s")
    return "\n".join(f"{where}: {line}" for line in [*map(_describe_recognition, record.objects)] or ["nothing found"])


def _describe_recognition(found: Recognition) -> str:
    x, y = found.center
    pose = f"at {x:.0f},{y:.0f}  scale {found.scale:.2f}"
    turn = "not aligned" if found.rotation_deg is None else f"turned {round(found.rotation_deg)} deg"
    return f"{found.label}  score {found.score:.2f}  {pose}  {turn}"
