"""The command that fetches the pretrained weights ahead of time."""

from pathlib import Path

import click

from .options import PATH, models_option, unused_memory_option


@click.group()
def models() -> None:
    """The pretrained networks' weights."""


@models.command()
@click.argument("folder", metavar="[DIR]", type=PATH, required=False)
@models_option
@unused_memory_option
def fetch(folder: Path | None) -> None:
    """Fetch the weights from their makers, into the cache or into a folder for --models."""
    from ..networks.checkpoints import fetch_models

    for path in fetch_models(folder):
        click.echo(path)
