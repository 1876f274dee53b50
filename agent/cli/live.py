"""The commands of the live agent: run, demo and watch."""

import json
import math
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import click

from .common import PATH, Skipped, memory_option, note, sensor_option

DEFAULT_EVENTS = "tcp://127.0.0.1:5556"
TOPICS = ("recognitions", "learned", "status")

_Command = TypeVar("_Command", bound=Callable[..., None])


def _finite(_context: click.Context, _parameter: click.Parameter, number: float | None) -> float | None:
    if number is not None and math.isnan(number):
        raise click.BadParameter("it is not a number")
    return number


def _seconds(default: float | None) -> Callable[[_Command], _Command]:
    positive = click.FloatRange(0, min_open=True)
    return click.option(
        "--seconds",
        type=positive,
        callback=_finite,
        default=default,
        show_default=True,
        metavar="N",
        help="Stop after this long.",
    )


def _live_options(command: _Command) -> _Command:
    for option in (
        memory_option,
        sensor_option,
        click.option(
            "--publish",
            default=DEFAULT_EVENTS,
            show_default=True,
            metavar="ENDPOINT",
            help="Where events go. Port 0 picks a free one.",
        ),
        click.option("--no-learn", is_flag=True, help="Only recognise; leave the memory as it is."),
        click.option("--fast", is_flag=True, help="Simulated time: as fast as possible, and the same every run."),
        click.option(
            "--cutouts", type=PATH, metavar="DIR", help="Your own things for the simulated room: transparent pictures."
        ),
        click.option(
            "--panorama", type=PATH, metavar="FILE", help="Your own simulated room: an equirectangular picture."
        ),
        click.option(
            "--seed", type=click.IntRange(0), default=0, metavar="N", help="Picks the simulated room and its moves."
        ),
    ):
        command = option(command)
    return command


@click.command()
@click.option(
    "--camera", metavar="SPEC", help="An index, a device, a URL, a video, a folder of pictures, or sim. Default: 0."
)
@click.option(
    "--head", default="none", metavar="SPEC", help="dynamixel:PORT, sim, or none to move the fovea inside the frame."
)
@click.option(
    "--fov",
    type=click.FloatRange(1, 170),
    callback=_finite,
    metavar="DEG",
    help="The camera's field of view across its width. Default: 60.",
)
@_seconds(None)
@_live_options
def run(camera: str | None, head: str, fov: float | None, seconds: float | None, **options: Any) -> None:
    """Run the live agent: look, recognise, learn and publish."""
    from .session import Settings, open_session

    camera = camera or ("sim" if head == "sim" else "0")
    if head != "none" and (head == "sim") != (camera == "sim"):
        raise click.UsageError("The simulated head and the simulated camera only go with each other.")
    if head not in ("none", "sim") and ":" not in head:
        raise click.BadParameter(f"{head!r} is not PROTOCOL:PORT, sim or none", param_hint="--head")
    if camera != "sim" and (options["fast"] or options["panorama"] or options["cutouts"]):
        raise click.UsageError("--fast, --panorama and --cutouts need --camera sim.")
    skipped = Skipped()
    with open_session(Settings(camera=camera, head=head, field_of_view_deg=fov, **options), skipped) as session:
        session.run(seconds)
    skipped.exit_if_any()


@click.command()
@_seconds(40)
@click.option("--truth", type=PATH, metavar="FILE", help="Write the true bearings there, as JSON lines.")
@click.option("--head", type=click.Choice(["sim", "none"]), default="sim", help="With none, only the fovea moves.")
@_live_options
def demo(seconds: float, truth: Path | None, memory: Path | None, **options: Any) -> None:
    """Watch the whole agent learn the things in a simulated room. Needs no hardware."""
    from .scorecard import Scorecard
    from .session import Settings, open_session

    with TemporaryDirectory(prefix="foveal-") as folder:
        settings = Settings(camera="sim", memory=memory or Path(folder, "demo.db"), truth=truth, **options)
        with open_session(settings, Skipped()) as session:
            assert session.simulation is not None
            note(f"In the room, and moved about now and then: {', '.join(session.simulation.world.things)}.")
            scorecard = Scorecard(session.simulation, session.truth_file)
            session.run(seconds, scorecard.hear)
            click.echo(scorecard.summary(session.agent.objects()))


@click.command()
@click.argument("endpoint", default=DEFAULT_EVENTS)
@click.option("--topic", "topics", type=click.Choice(TOPICS), multiple=True, help="Only this topic; may be repeated.")
@click.option("--json", "as_json", is_flag=True, help="Print every event as a JSON line, with its topic.")
@_seconds(None)
@click.option("--memory", hidden=True, expose_value=False)  # every command takes it
def watch(endpoint: str, topics: tuple[str, ...], as_json: bool, seconds: float | None) -> None:
    """Print what a running agent publishes at ENDPOINT (default: tcp://127.0.0.1:5556)."""
    from ..messaging.events import receive
    from .narration import Narrator

    note(f"Listening to {endpoint}")
    narrator, end_s = Narrator(), time.monotonic() + (seconds or math.inf)
    try:
        for event in receive(endpoint, topics or TOPICS):
            if event:
                for line in [json.dumps({"topic": event[0]} | event[1])] if as_json else narrator.lines(*event):
                    click.echo(line)
            if time.monotonic() >= end_s:
                break
    except KeyboardInterrupt:
        pass  # the usual way to end it
