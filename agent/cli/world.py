"""The commands that say where things are, and what has happened to them."""

import math
import re
import time
from datetime import datetime
from pathlib import Path

import click

from .memories import open_agent
from .objects import resolve_typed
from .options import memory_option
from .wording import describe_event, describe_whereabouts

_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400}

_some_object = click.argument("which", metavar="[OBJECT]", required=False)


def _unix_time(_context: click.Context, _parameter: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if ago := re.fullmatch(r"(\d+\.?\d*) ?([smhd])", text := text.strip().lower()):
        return time.time() - float(ago[1]) * _UNITS_S[ago[2]]
    for read in (float, lambda text: datetime.fromisoformat(text.upper()).timestamp()):
        try:
            if math.isfinite(unix_time := read(text)):
                return unix_time
        except ValueError, OverflowError:
            pass
    raise click.BadParameter(f"{text!r} is not a time such as 10m, 2h, 2027-01-10T09:30 or 1799573400")


@click.command()
@_some_object
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line per copy.")
@memory_option
def where(which: str | None, as_json: bool, memory: Path | None) -> None:
    """Say where each copy of an OBJECT, or of all, was last seen, and whether it is still there."""
    from ..records import to_json

    with open_agent(memory, read_only=True) as agent:
        copies = agent.where(None if which is None else resolve_typed(agent, which).id)
    for copy in copies:
        click.echo(to_json(copy) if as_json else describe_whereabouts(copy))
    if not (copies or as_json):
        click.echo(f"No camera has seen {'anything' if which is None else which} yet.", err=True)


@click.command()
@_some_object
@click.option(
    "--since",
    callback=_unix_time,
    metavar="T",
    help="How long ago, as in 10m, 2h or 3d; a date and time; or Unix time.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line per event.")
@memory_option
def history(which: str | None, since: float | None, as_json: bool, memory: Path | None) -> None:
    """List when an OBJECT, or any, has appeared, moved or gone, oldest first."""
    from ..records import to_json

    with open_agent(memory, read_only=True) as agent:
        for events in agent.history_pages(None if which is None else resolve_typed(agent, which).id, since):
            click.echo("".join(f"{(to_json if as_json else describe_event)(event)}\n" for event in events), nl=False)
