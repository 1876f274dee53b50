"""F1 through the log-polar sensor, against the number of looks; and the retina as the form of a window."""

from dataclasses import asdict
from pathlib import Path

from common import chosen, data, pictures, record, scratch, table

# isort: split
from unittest.mock import patch

import cv2
import numpy as np
from real_scores import tally, truth_of
from score import score

import foveal
from foveal.agent.recognition.solids import windows
from foveal.agent.recognition.solids.looks import _run as run_look_network
from foveal.agent.retina.mosaic import Mosaic
from foveal.core.geometry import paste, similarity, size_wh
from foveal.core.pyramid import Pyramid
from foveal.drivers.retina.foveation import foveate
from foveal.drivers.retina.geometry import RETINA

GRIDS = ((4, 3),)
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


def on_tabletop():
    photos, rng, counts = pictures(data("tabletop") / "scenes"), np.random.default_rng(0), [a * b for a, b in GRIDS]
    with scratch() as folder, foveal.Agent(folder / "memory.db") as agent:
        for file, picture in pictures(data("tabletop") / "teach").items():
            agent.teach(Path(file).stem, picture)
        columns = [f1_by_policy(agent, photos, grid, rng) for grid in GRIDS]
    rows = [(name, *(f"{column[name]:.3f}" for column in columns)) for name in columns[0]]
    table(["F1 after looks", *map(str, counts)], rows)


def teach_views(agent, name):
    for folder in sorted((data(name) / "teach").iterdir()):
        for view in pictures(folder).values():
            agent.teach(folder.name, view)


def on_clutter():
    photos, scenes = pictures(data("clutter") / "scenes"), truth_of(data("clutter"))["scenes"]

    def row(looks):
        found = {file: agent.explore(foveal.LogPolarSensor(photo), SIZE, looks) for file, photo in photos.items()}
        got = tally({file: list(map(asdict, own)) for file, own in found.items()}, scenes)
        return looks, *(f"{got[key]:.3f}" for key in ("f1", "precision", "recall"))

    with scratch() as folder, foveal.Agent(folder / "memory.db") as agent:
        teach_views(agent, "clutter")
        table(["Looks at `clutter`", "F1", "Precision", "Recall"], map(row, (12, 30)))


def window_forms():
    """How often the backbone of `look` alone names the thing in a true box, if views and windows take each form."""
    flat, side = windows.WINDOW_PX, 4 * windows.WINDOW_PX
    y, x = (np.indices((flat, flat), np.float32) - (flat - 1) / 2) / (flat / 2)

    def radial(stretch):
        """From a square that has twice the usual context."""
        factor = side / 2 * stretch(np.maximum(abs(x), abs(y)))
        return lambda square: cv2.remap(square, side / 2 + factor * x, side / 2 + factor * y, cv2.INTER_LINEAR)

    def cortical(square):
        look = foveate(RETINA, Pyramid(cv2.resize(square, (260, 260), interpolation=cv2.INTER_AREA)), (130, 130))
        return cv2.resize(np.nan_to_num(look.values[-37 * RETINA.sectors :]).reshape(37, -1, 3), (flat, flat))

    def kinds(form, boxed):
        squares = []
        for picture, box in boxed:
            middle, reach = np.add(box[:2], np.divide(box[2:], 2)), windows.WINDOW_PER_BOX * max(box[2:])
            square = np.full((side, side, 3), 120, np.uint8)
            paste(square, picture, similarity(scale=side / 2 / reach, shift=side / 2 * (1 - middle / reach)))
            squares.append(form(cv2.GaussianBlur(square, (0, 0), 1)))
        return run_look_network(squares)[1]

    def share_named(form, name):
        folders = sorted((data(name) / "teach").iterdir())
        views = [(folder.name, view) for folder in folders for view in pictures(folder).values()]
        stored = kinds(form, [(view, (0, 0, *size_wh(view))) for _, view in views])
        scenes, photos = truth_of(data(name))["scenes"], list(pictures(data(name) / "scenes").items())[::3]
        things = [
            (cv2.cvtColor(photo, cv2.COLOR_BGR2BGRA), one)
            for file, photo in photos
            for one in scenes[file]
            if not one.get("optional")
        ]
        nearest = (kinds(form, [(photo, one["box"]) for photo, one in things]) @ stored.T).argmax(1)
        return np.mean([views[row][0] == one["label"] for row, (_, one) in zip(nearest, things, strict=True)])

    forms = {
        "Flat": radial(lambda radius: np.full_like(radius, 0.5)),
        "Foveated, with twice the context": radial(lambda radius: 0.5 + 0.5 * radius**3),
        "The retina's rings and sectors": cortical,
    }
    rows = (
        (kind, *(f"{share_named(form, name):.2f}" for name in ("clutter", "sides"))) for kind, form in forms.items()
    )
    table(["Share named", "`clutter`", "`sides`"], rows)


if __name__ == "__main__":
    for part in chosen(on_tabletop, on_clutter, window_forms):
        part()
