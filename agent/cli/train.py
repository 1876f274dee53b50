"""The commands that rebuild the shipped weights."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import click

from ...core.errors import FovealError
from .options import PATH, unused_memory_option


def _training_options[Command: Callable[..., None]](steps: int) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in (
            unused_memory_option,
            click.option(
                "--out", type=PATH, metavar="DIR", help="Where the weights go. Default: over the installed ones."
            ),
            click.option("--seed", type=click.IntRange(0), default=0, show_default=True),
            click.option("--steps", type=click.IntRange(20), default=steps, show_default=True),
        ):
            command = option(command)
        return command

    return add


def _prepare(out: Path | None, installed: Path, *names: str) -> Path:
    """Fails before the long wait, not after it."""
    from ...drivers.files import check_may_write

    if not (all(map(find_spec, ("torch", "skimage", "onnxscript", "timm", "transformers")))):
        raise FovealError('Training needs PyTorch and more: run pip install ".[train]" in Foveal\'s folder')
    folder = out or installed
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise FovealError(f"{folder}: cannot write here; pick another folder with --out")
    for name in names:
        check_may_write(folder / name)
    return folder


def _fetch_backbones() -> None:
    from ..networks.checkpoints import CHECKPOINTS, located

    for name in ("cells", "look"):
        located(CHECKPOINTS[name])


@click.group()
def train() -> None:
    """Rebuild the shipped weights with PyTorch, from drawn scenes."""


@train.command()
@click.option("--things", type=click.IntRange(1), default=7000, show_default=True, help="How many things to draw.")
@_training_options(steps=14000)
def key(things: int, steps: int, seed: int, out: Path | None) -> None:
    """Train the descriptors (the thesis's keys) and their vocabulary. Then run `foveal train evidence`."""
    from ..networks.dense import WEIGHTS_FOLDER

    folder = _prepare(out, WEIGHTS_FOLDER, "key.npz", "vocabulary.npz")
    from ..training.descriptor import draw_pairs, fit_descriptor
    from ..training.vocabulary import fit_vocabulary

    pairs = draw_pairs(things=things, seed=seed)
    network = fit_descriptor(pairs, steps=steps, seed=seed)
    for name, own in {"key": network, "vocabulary": fit_vocabulary(network, pairs[:, 0], seed=seed)}.items():
        own.save(path := folder / f"{name}.npz")
        click.echo(path)


@train.command()
@click.option(
    "--rounds",
    type=click.IntRange(1),
    default=250,
    show_default=True,
    help="Each teaches new things and photographs 40 scenes.",
)
@_training_options(steps=6000)
def evidence(rounds: int, steps: int, seed: int, out: Path | None) -> None:
    """Fit the weights that turn evidence into a score, for the installed descriptors."""
    from ..networks.dense import WEIGHTS_FOLDER
    from ..recognition.judge import SCREENS

    folder = _prepare(out, WEIGHTS_FOLDER, *(f"{name}.npz" for name in (*SCREENS, "verdict", "with_look")))
    _fetch_backbones()
    from ..training.judges import train_judges

    for name, network in train_judges(rounds=rounds, steps=steps, seed=seed).items():
        network.save(folder / f"{name}.npz")
        click.echo(folder / f"{name}.npz")


@train.command()
@click.option("--out", type=PATH, metavar="DIR", help="Where the graph goes. Default: over the installed one.")
@unused_memory_option
def segmenter(out: Path | None) -> None:
    """Export the graph of the pretrained segmenter. Nothing is trained."""
    from ..networks.pretrained import graph_file

    installed = graph_file("segmenter")
    path = _prepare(out, installed.parent) / installed.name
    from ..training.segmenter import export_segmenter

    export_segmenter(path)
    click.echo(path)


@train.command()
@click.option("--windows", type=click.IntRange(8), default=1200, show_default=True, help="How many to draw.")
@click.option("--out", type=PATH, metavar="DIR", help="Where the graph goes. Default: over the installed one.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@unused_memory_option
def people(windows: int, seed: int, out: Path | None) -> None:
    """Train the head of the network that keeps people out of what is learned."""
    from ..networks.dense import WEIGHTS_FOLDER

    path = _prepare(out, WEIGHTS_FOLDER, "people.onnx") / "people.onnx"
    from ..training.people import train_people

    train_people(path, windows=windows, seed=seed)
    click.echo(path)


@train.command()
@click.option("--scenes", type=click.IntRange(2), default=16, show_default=True, help="How many in each step.")
@_training_options(steps=4000)
def solids(scenes: int, steps: int, seed: int, out: Path | None) -> None:
    """Train the heads of the `cells` and `look` networks. Then run `foveal train evidence`."""
    from ..networks.dense import WEIGHTS_FOLDER

    folder = _prepare(out, WEIGHTS_FOLDER, "cells.onnx", "look.onnx")
    _fetch_backbones()
    from ..training.solids import export_solids, train_solids

    for path in export_solids(train_solids(steps=steps, seed=seed, scenes=scenes), folder):
        click.echo(path)


@train.command()
@click.option(
    "--examples", type=PATH, metavar="FILE", help="More, from real pictures: CSV of picture,x,y,radius,feature."
)
@_training_options(steps=16000)
def sketch(examples: Path | None, steps: int, seed: int, out: Path | None) -> None:
    """Train the primal sketch's seven networks on synthetic features."""
    from ..retina.sketch.examples import read_examples
    from ..retina.sketch.planes import WEIGHTS_FILE

    real = read_examples(examples) if examples else []
    path = _prepare(out, WEIGHTS_FILE.parent, WEIGHTS_FILE.name) / WEIGHTS_FILE.name
    from ..training.sketch import train_sketch

    train_sketch(steps=steps, seed=seed, real=real).save(path)
    click.echo(path)
