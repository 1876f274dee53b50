"""What a command shows while it works: results, notes, progress, and the input that it skips."""

import sys
from collections.abc import Iterable
from contextlib import nullcontext
from typing import TYPE_CHECKING

import click

from ...core.errors import FovealError
from ...drivers.addresses import without_addresses

if TYPE_CHECKING:
    from tqdm import tqdm


def progress[Item](items: Iterable[Item], unit: str, total: int | None = None) -> tqdm[Item]:
    """A bar, if stderr is a terminal."""
    from tqdm import tqdm

    return tqdm(items, total=total, unit=unit, disable=None, leave=False)


def report(text: str) -> None:
    """Writes a result to stdout without breaking a progress bar."""
    from tqdm import tqdm

    with tqdm.external_write_mode() if sys.stdout.isatty() else nullcontext():
        click.echo(text)


def without_typed_addresses(text: str) -> str:
    """An address may have been typed anywhere on the command line, and so be quoted by any message."""
    return without_addresses(text, [word.partition("=")[2] if word.startswith("-") else word for word in sys.argv[1:]])


def note(text: str) -> None:
    """Writes to stderr without breaking a progress bar."""
    from tqdm import tqdm

    tqdm.write(without_typed_addresses(text), sys.stderr)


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

    def left_out(self, text: str) -> None:
        note(f"Note: {text}")

    def exit_if_any(self) -> None:
        if self._any:
            click.get_current_context().exit(1)
