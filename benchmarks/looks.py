"""F1 on `tabletop` through the log-polar sensor, against the number of looks. An argument names a file to plot in."""

import sys
from pathlib import Path

from common import data, pictures, record, scratch, table

# isort: split
from unittest.mock import patch

import numpy as np
from score import score

import foveal
from foveal.agent.iconic.experiments.results import Plot
from foveal.agent.retina.mosaic import Mosaic

GRIDS = ((3, 2), (4, 3), (5, 4), (6, 5), (9, 7))
SIZE = (640, 480)


def at_gazes(agent, sensor, gazes):
    """The same mosaic and the same recogniser, without attention."""
    mosaic = Mosaic(SIZE, may_change=False)
    for gaze in (gazes * SIZE).round().tolist():
        mosaic.add_look(sensor(tuple(gaze)))
    return agent.find(mosaic.colours)


def f1_by_policy(agent, photos, grid, rng):
    looks, lattice = grid[0] * grid[1], (np.indices(grid).reshape(2, -1).T + 0.5) / grid

    def without(name, stand_in):
        return patch(f"foveal.agent.attention.interest.{name}", stand_in)(
            lambda sensor: agent.explore(sensor, SIZE, looks)
        )

    policies = {
        "Attention": lambda sensor: agent.explore(sensor, SIZE, looks),
        "Without the sketch": without("sketch_strength", lambda retina, _: np.zeros(retina.field_count)),
        "Without weak detections": without("InterestMap.add_detections", lambda *_: None),
        "Grid": lambda sensor: at_gazes(agent, sensor, lattice),
        "Random": lambda sensor: at_gazes(agent, sensor, rng.random((looks, 2))),
    }
    return {
        name: score(data("tabletop"), [record(file, find(foveal.LogPolarSensor(p))) for file, p in photos.items()])[
            "f1"
        ]
        for name, find in policies.items()
    }


def main(plot_file=None):
    photos, rng, counts = pictures(data("tabletop") / "scenes"), np.random.default_rng(0), [a * b for a, b in GRIDS]
    with scratch() as folder, foveal.Agent(folder / "memory.db") as agent:
        for file, picture in pictures(data("tabletop") / "teach").items():
            agent.teach(Path(file).stem, picture)
        columns = [f1_by_policy(agent, photos, grid, rng) for grid in GRIDS]
    curves = {name: [column[name] for column in columns] for name in columns[0]}
    table(
        ["F1 after looks", *map(str, counts)],
        [(name, *(f"{f1:.3f}" for f1 in curve)) for name, curve in curves.items()],
    )
    if plot_file:
        from foveal.agent.iconic.experiments.plots import save_plot

        save_plot(Plot("looks", "F1", {name: (counts, curve) for name, curve in curves.items()}), Path(plot_file))


if __name__ == "__main__":
    main(*sys.argv[1:])
