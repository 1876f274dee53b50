"""The commands that deal with a running agent from outside: watch, send, keys and schema."""

import json
import math
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from .interrupts import as_the_usual_end
from .options import PATH, seconds_option, unused_memory_option
from .terminal import note

TOPICS = ("recognitions", "world", "learned", "task", "status")


@click.command()
@click.argument("endpoint", required=False)
@click.option("--topic", "topics", type=click.Choice(TOPICS), multiple=True, help="Only this topic; may be repeated.")
@click.option("--json", "as_json", is_flag=True, help="Print every event as a JSON line, with its topic.")
@seconds_option(None)
@unused_memory_option
def watch(endpoint: str | None, topics: tuple[str, ...], as_json: bool, seconds: float | None) -> None:
    """Print what a running agent publishes at ENDPOINT (default: tcp://127.0.0.1:5556)."""
    from ..messaging.endpoints import DEFAULT_EVENTS
    from ..messaging.events import Subscriber
    from .narration import Narrator

    note(f"Listening to {endpoint or DEFAULT_EVENTS}")
    narrator, end_s = Narrator(), time.monotonic() + (seconds or math.inf)
    with as_the_usual_end() as stop, closing(Subscriber(endpoint or DEFAULT_EVENTS, topics or TOPICS)) as subscriber:
        while not stop.is_set() and time.monotonic() < end_s:
            if received := subscriber.receive():
                topic, event = received[0], json.loads(received[1])
                for line in [json.dumps({"topic": topic} | event)] if as_json else narrator.lines(topic, event):
                    click.echo(line)


@click.command(context_settings={"ignore_unknown_options": True})  # so that -5 can be an angle
@click.argument("command")
@click.argument("values", nargs=-1)
@click.option("--control", metavar="ENDPOINT", help="Where the agent takes commands. Default: tcp://127.0.0.1:5557.")
@click.option("--keys", type=PATH, metavar="DIR", help="The folder that `foveal keys` made.")
@unused_memory_option
def send(command: str, values: tuple[str, ...], control: str | None, keys: Path | None) -> None:
    """Command a running agent, and print its reply. VALUES go in this order, or as NAME=VALUE.

    \b
    status | objects | explore | stop
    where [LABEL] | history [LABEL] [SINCE]
    look_at PAN_DEG TILT_DEG | search LABEL | follow LABEL
    teach LABEL X,Y,W,H [FRAME] [WIDTH_M] | set_width ID WIDTH_M [VIEW]
    rename ID LABEL | merge ID INTO | split ID VIEW,... [LABEL] | forget ID [VIEW]
    """
    from ..messaging.client import Client
    from ..messaging.endpoints import DEFAULT_CONTROL
    from ..runtime.commands import COMMANDS

    if (command := command.lower().replace("-", "_")) not in COMMANDS:
        raise click.BadParameter(f"choose from {', '.join(COMMANDS)}", param_hint="COMMAND")
    fields = _fields(COMMANDS[command].__match_args__, values)
    click.echo(json.dumps(Client(control=control or DEFAULT_CONTROL, keys=keys).send(command, **fields)))


def _fields(names: tuple[str, ...], values: tuple[str, ...]) -> dict[str, Any]:
    named = [value for value in values if "=" in value and value.partition("=")[0] in names]
    texts, unnamed = dict(value.split("=", 1) for value in named), [value for value in values if value not in named]
    if len(unnamed) > len(left := [name for name in names if name not in texts]):
        raise click.UsageError(
            f"Too many values; it takes {', '.join(names) or 'none'}. Quote a label that has spaces."
        )
    texts |= dict(zip(left, unnamed, strict=False))
    readers: dict[str, Any] = {"label": str} | dict.fromkeys(("pan_deg", "tilt_deg", "width_m", "since"), float)
    readers["box"] = readers["views"] = lambda text: [int(number) for number in text.strip("[]").split(",")]
    try:
        return {name: readers.get(name, int)(text) for name, text in texts.items()}
    except ValueError as error:
        raise click.UsageError(f"Not a number: {str(error).rpartition(': ')[2]}") from None


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@unused_memory_option
def keys(folder: Path) -> None:
    """Make the keys that commands need beyond this computer."""
    from ..messaging.keys import make_keys

    make_keys(folder)
    click.echo(
        f"Give --keys {click.format_filename(folder)} to the agent. A client needs agent.key and client.key_secret."
    )


@click.command()
@unused_memory_option
def schema() -> None:
    """Print the JSON Schema of the events, commands and replies."""
    from ..messaging.schema import message_schema

    click.echo(json.dumps(message_schema(), indent=1))
