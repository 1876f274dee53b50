"""All the commands under one name, and how their failures are told."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from ...core.errors import FovealError
from .calibrate import calibrate, simulate
from .live import demo, run
from .models import models
from .objects import objects
from .pictures import find, learn, teach
from .remote import keys, schema, send, watch
from .reproduce import reproduce
from .terminal import without_typed_addresses
from .train import train
from .world import history, where


@contextmanager
def _failures_told() -> Iterator[None]:
    try:
        yield
    except click.ClickException as error:
        if (message := without_typed_addresses(error.format_message())) == error.format_message():
            raise
        raise (click.UsageError if isinstance(error, click.UsageError) else click.ClickException)(message) from None
    except BrokenPipeError:
        raise  # click ends quietly, as `| head` expects
    except (FovealError, OSError) as error:
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
        raise click.ClickException(without_typed_addresses(cause)) from None


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _failures_told():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _failures_told():
            return super().invoke(ctx)


@click.group(
    cls=_Commands,
    commands=[
        demo, run, watch, send, teach, learn, find, where, history, objects, models,
        calibrate, simulate, keys, schema, train, reproduce,
    ],
)  # fmt: skip
@click.version_option(package_name="foveal")
def commands() -> None:
    """Foveal: an active-vision agent that learns and recognises objects. Start with `foveal demo`."""
