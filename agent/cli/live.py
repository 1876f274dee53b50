"""The commands of the live agent: run and demo."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from .options import (
    PATH,
    fov_option,
    memory_option,
    narrowing_flags,
    narrowing_options,
    rig_options,
    seconds_option,
    sensor_option,
    settings_for,
)
from .terminal import Skipped, note

_NETWORK_FLAGS = "publish", "control", "view", "keys"


def _live_options[Command: Callable[..., None]](command: Command) -> Command:
    for option in (
        memory_option,
        sensor_option,
        click.option("--keys", metavar="DIR", help="From `foveal keys`; commands beyond this computer need them."),
        click.option("--no-view", is_flag=True, help="Serve no page."),
        click.option("--view", metavar="HOST:PORT", help="Where the page is. Default: 127.0.0.1:5580."),
        click.option("--control", metavar="ENDPOINT", help="Where commands come in. Default: tcp://127.0.0.1:5557."),
        click.option(
            "--publish", metavar="ENDPOINT", help="Where events go. Default: tcp://127.0.0.1:5556. Port 0 picks one."
        ),
        click.option("--record", type=PATH, metavar="DIR", help="Save the run there; `--camera DIR` replays it."),
        click.option("--follow", metavar="LABEL", help="Start by following that object."),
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
@rig_options
@fov_option
@narrowing_options
@seconds_option(None)
@_live_options
def run(
    config: Path | None, camera: str | None, head: str | None, fov: float | None, seconds: float | None, **flags: Any
) -> None:
    """Run the live agent: look, recognise, learn and publish."""
    from .session import Options, open_session

    settings = settings_for(config, camera, head).overridden(
        field_of_view_deg=fov, **_network(flags), **narrowing_flags(flags)
    )
    skipped = Skipped()
    with open_session(settings, Options(**flags), skipped) as session:
        session.run(seconds)
    skipped.exit_if_any()


@click.command()
@seconds_option(40)
@click.option("--truth", type=PATH, metavar="FILE", help="Write the true bearings there, as JSON lines.")
@click.option("--head", type=click.Choice(["sim", "none"]), default="sim", help="With none, only the fovea moves.")
@click.option("--config", type=PATH, metavar="FILE", help="Settings. The demo reads none unless told to.")
@_live_options
def demo(seconds: float, head: str, config: Path | None, memory: Path | None, **flags: Any) -> None:
    """Watch the whole agent learn the things in a simulated room. Needs no hardware."""
    from .scorecard import Scorecard
    from .session import Options, open_session
    from .settings import Settings, load_settings

    settings = (load_settings(config) if config else Settings()).overridden(source="sim", port=head, **_network(flags))
    with (
        TemporaryDirectory(prefix="foveal-") as folder,
        open_session(settings, Options(memory=memory or Path(folder, "demo.db"), **flags), Skipped()) as session,
    ):
        assert session.simulation is not None
        note(f"In the room, and moved about now and then: {', '.join(session.simulation.world.things)}.")
        scorecard = Scorecard(session.simulation, session.truth_file)
        session.run(seconds, scorecard.hear)
        click.echo(scorecard.summary(session.loop.agent.objects()))


def _network(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: flags.pop(name) for name in _NETWORK_FLAGS}
