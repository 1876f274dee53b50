"""What several commands share: the memory flag, reports of skipped input, and the note about compiling."""

import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click
from platformdirs import user_data_path

from ...drivers.errors import FovealError

if TYPE_CHECKING:
    from ..api import Agent
    from .settings import Settings

_Command = TypeVar("_Command", bound=Callable[..., None])

PATH = click.Path(path_type=Path, readable=False)  # a missing file is a failure, not a wrong call

memory_option = click.option(
    "--memory", type=PATH, metavar="FILE", help="The memory file. Default: one in your data folder."
)
unused_memory_option = click.option("--memory", hidden=True, expose_value=False)  # every command takes it
sensor_option = click.option(
    "--sensor",
    type=click.Choice(["software", "logpolar"]),
    default="software",
    help="With logpolar the agent gets only a retina's values, and must move its gaze to see.",
)


def finite(_context: click.Context, _parameter: click.Parameter, number: float | None) -> float | None:
    if number is not None and math.isnan(number):
        raise click.BadParameter("it is not a number")
    return number


def seconds_option(default: float | None) -> Callable[[_Command], _Command]:
    positive, text = click.FloatRange(0, min_open=True), "Stop after this long."
    return click.option(
        "--seconds", type=positive, callback=finite, default=default, show_default=True, metavar="N", help=text
    )


def rig_options(command: _Command) -> _Command:
    for option in (
        click.option(
            "--config", type=PATH, metavar="FILE", help="Settings. Default: settings.toml in your config folder."
        ),
        click.option(
            "--head", metavar="SPEC", help="PROTOCOL:PORT, sim, or none (the default) to move only the fovea."
        ),
        click.option(
            "--camera", metavar="SPEC", help="An index (default: 0), a device, a URL, files, picamera, or sim."
        ),
    ):
        command = option(command)
    return command


def settings_for(config: Path | None, camera: str | None, head: str | None) -> "Settings":
    from .settings import load_settings

    # A simulated camera must never bring the real head of the settings to life, nor the other way round.
    head = head or ("none" if camera == "sim" else None)
    settings = load_settings(config).overridden(source=camera or ("sim" if head == "sim" else None), port=head)
    port = settings.head.port
    if port != "none" and (port == "sim") != (settings.camera.source == "sim"):
        raise click.UsageError("The simulated head and the simulated camera only go with each other.")
    if port not in ("none", "sim") and ":" not in port:
        raise click.BadParameter(f"{port!r} is not PROTOCOL:PORT, sim or none", param_hint="--head")
    return settings


def default_memory() -> Path:
    return user_data_path("foveal", appauthor=False) / "memory.db"


def open_agent(memory: Path | None, *, must_exist: bool = False, **options: bool) -> "Agent":
    from ..api import Agent

    if must_exist and not (memory or default_memory()).exists():
        options["read_only"] = True  # which refuses, with the reason
    if memory is None and not options.get("read_only"):
        default_memory().parent.mkdir(parents=True, exist_ok=True)
    return Agent(memory or default_memory(), **options)


def note(text: str) -> None:
    """Writes to stderr without breaking a progress bar."""
    from tqdm import tqdm

    tqdm.write(text, sys.stderr)


def explain_compiling() -> None:
    """The first run after installing is silent for long enough to look stuck. Only a person at a terminal is told."""
    from numba.core import event

    class Notice(event.Listener):  # type: ignore[misc]
        is_given = False

        def on_start(self, _: object) -> None:
            if not self.is_given:
                note("Compiling for this computer. That takes about half a minute, and only the first run does it.")
            self.is_given = True

        def on_end(self, _: object) -> None:
            pass

    if sys.stderr.isatty():
        event.register("numba:compile", Notice())


class Skipped:
    """Names each input that is skipped, and fails the command at its end if there were any."""

    def __init__(self) -> None:
        self._any = False

    def __call__(self, error: FovealError) -> None:
        self._any = True
        note(f"Error: {error}")

    def exit_if_any(self) -> None:
        if self._any:
            click.get_current_context().exit(1)
