"""The flags that several commands share."""

import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from .settings import Settings


PATH = click.Path(path_type=Path, readable=False)  # a missing file is a failure, not a wrong call


class _Metres(click.ParamType[float]):
    name = "metres"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        with suppress(ValueError):
            if 0 < float(value) < math.inf:
                return float(value)
        raise click.BadParameter(f"{value!r} is not a width in metres, such as 0.085", ctx, param)


class Numbers(click.ParamType[list[float]]):
    """As many as the example has, between commas."""

    name = "numbers"

    def __init__(self, example: str) -> None:
        self._example = example

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[float]:
        count = len(self._example.split(","))
        with suppress(ValueError):
            numbers = [float(number) for number in value.split(",")]
            if len(numbers) == count and all(map(math.isfinite, numbers)):
                return numbers
        raise click.BadParameter(
            f"{value!r} is not {'two' if count == 2 else 'four'} numbers such as {self._example}", ctx, param
        )


METRES, BOX = _Metres(), Numbers("120,80,200,150")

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


fov_option = click.option(
    "--fov",
    type=click.FloatRange(1, 170),
    callback=finite,
    metavar="DEG",
    help="An uncalibrated camera's field of view across the picture. It gives bearings and metres.",
)


def narrowing_options[Command: Callable[..., None]](command: Command) -> Command:
    for option in (
        click.option("--scale", type=Numbers("0.5,2"), metavar="MIN,MAX", help="Only at these scales; 1 is as taught."),
        click.option("--ignore", type=BOX, multiple=True, metavar="X,Y,W,H", help="Never look there; may be repeated."),
        click.option("--region", type=BOX, multiple=True, metavar="X,Y,W,H", help="Look only there; may be repeated."),
        click.option("--only", multiple=True, metavar="LABEL", help="Seek only that object; may be repeated."),
    ):
        command = option(command)
    return command


def narrowing_flags(flags: dict[str, Any]) -> dict[str, Any]:
    """Takes them out of a command's flags, as `Settings.overridden` wants them."""
    return {name: flags.pop(name) or None for name in ("only", "region", "ignore", "scale")}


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
