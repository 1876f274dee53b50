"""The flags that several commands share."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from .settings import Settings


PATH = click.Path(path_type=Path, readable=False)  # a missing file is a failure, not a wrong call

unused_memory_option = click.option("--memory", hidden=True, expose_value=False)  # every command takes it


def _use_models(_context: click.Context, _parameter: click.Parameter, folder: str | None) -> None:
    if folder is not None:
        from ..networks.checkpoints import use_models

        use_models(folder)


models_option = click.option(
    "--models",
    metavar="DIR",
    callback=_use_models,
    expose_value=False,
    help="Read the pretrained weights from this folder and never fetch them; none to do without.",
)
sensor_option = click.option(
    "--sensor",
    type=click.Choice(["software", "logpolar"], case_sensitive=False),
    default="software",
    help="With logpolar the agent gets only a retina's values, and must move its gaze to see.",
)


def memory_option[Command: Callable[..., None]](command: Command) -> Command:
    """With --models, since whatever opens a memory may need the networks to make its features."""
    text = "The memory file. Default: one in your data folder."
    return click.option("--memory", type=PATH, metavar="FILE", help=text)(models_option(command))


def finite(_context: click.Context, _parameter: click.Parameter, number: float | None) -> float | None:
    if number is not None and math.isnan(number):
        raise click.BadParameter("it is not a number")
    return number


def seconds_option[Command: Callable[..., None]](default: float | None) -> Callable[[Command], Command]:
    positive, text = click.FloatRange(0, min_open=True), "Stop after this long."
    return click.option(
        "--seconds", type=positive, callback=finite, default=default, show_default=True, metavar="N", help=text
    )


def rig_options[Command: Callable[..., None]](command: Command) -> Command:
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


def settings_for(config: Path | None, camera: str | None, head: str | None) -> Settings:
    from .settings import load_settings, spelled_plainly

    # A simulated camera must never bring the real head of the settings to life, nor the other way round.
    camera, head = camera and spelled_plainly(camera), head and spelled_plainly(head)
    head = head or ("none" if camera == "sim" else None)
    settings = load_settings(config).overridden(source=camera or ("sim" if head == "sim" else None), port=head)
    port = settings.head.port
    if port != "none" and (port == "sim") != (settings.camera.source == "sim"):
        raise click.UsageError("The simulated head and the simulated camera only go with each other.")
    if port not in ("none", "sim") and ":" not in port:
        raise click.BadParameter(f"{port!r} is not PROTOCOL:PORT, sim or none", param_hint="--head")
    return settings
