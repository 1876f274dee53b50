"""Every experiment, by name."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from . import early_vision, matching, paper, tables
from .results import Result

type Experiment = Callable[[], Iterator[Result]]


def experiments(faces: Path | None) -> dict[str, Experiment]:
    every: list[Experiment] = [early_vision.retina, early_vision.sketch, matching.misplacement, tables.tables]
    every += [tables.noise, tables.incremental, matching.telephone, paper.rotation, paper.scale]
    named = {experiment.__name__: experiment for experiment in every}
    return named | ({"faces": partial(paper.faces, faces)} if faces else {})
