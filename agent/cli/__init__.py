"""The `foveal` command. Each command imports what it needs when it runs, so `--help` stays quick."""

import os
import signal
import sys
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
            raise click.ClickException(
                f"{error.filename}: {error.strerror}" if error.filename else str(error)
            ) from None


@click.group(
    cls=_Commands,
    commands=[demo, run, watch, send, teach, learn, find, objects, calibrate, simulate, keys, schema, train, reproduce],
)
@click.version_option(package_name="foveal")
def commands() -> None:
    """Foveal: an active-vision agent that learns and recognises objects. Start with `foveal demo`."""


def main() -> None:
    # Perception and the learner each have a thread; pools sized to all cores would only get in their way.
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")
    # We name each fault ourselves, once.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "1")
    sys.setswitchinterval(0.0005)  # perception waits this long for the GIL while the learner is in Python
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    commands(prog_name="foveal")
