"""All the commands under one name, and how their failures are told."""

from typing import Any

import click

from ...drivers.errors import FovealError
from .calibrate import calibrate, simulate
from .live import demo, run
from .objects import objects
from .pictures import find, learn, teach
from .remote import keys, schema, send, watch
from .reproduce import reproduce
from .train import train


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except FovealError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(cause) from None


@click.group(
    cls=_Commands,
    commands=[demo, run, watch, send, teach, learn, find, objects, calibrate, simulate, keys, schema, train, reproduce],
)
@click.version_option(package_name="foveal")
def commands() -> None:
    """Foveal: an active-vision agent that learns and recognises objects. Start with `foveal demo`."""
