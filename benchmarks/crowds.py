"""Trays of many things, and volumes that differ by their number. All are drawn."""

import math

from common import scratch, table, timed

# isort: split
import numpy as np
from peers import Keypoints

import foveal
from foveal.sim.things import KINDS, draw_thing
from testbed.staging import backdrop, staged, tray, volume

COUNTS = (9, 36, 200, 400)


def outcome(finder, picture, names, centres):
    """Right and false results, and the milliseconds once all is loaded."""
    finder.find(picture)
    runs = [timed(finder.find, picture) for _ in range(3)]
    found = [(one["label"], one["center"]) if isinstance(one, dict) else (one.label, one.center) for one in runs[0][0]]
    right = sum(
        any(label == name and math.dist(at, centre) < 12 for label, at in found)
        for name, centre in zip(names, centres, strict=True)
    )
    return right, len(found) - right, np.median([milliseconds for _, milliseconds in runs])


def rows():
    rng = np.random.default_rng(1)
    different = {f"thing {n}": draw_thing(rng, KINDS[n % 8]) for n in range(max(COUNTS))}
    for title, things in {
        "Copies, printed": {"part": draw_thing(rng, "carton")},
        "Copies, plain": {"part": draw_thing(rng, "vase", printed=False)},
        "Different things": different,
        "Numbered volumes": {f"volume {n}": volume(n) for n in range(36)},
    }.items():
        with scratch() as folder, foveal.Agent(folder / "memory.db") as agent:
            finders = {"Foveal": agent, "SIFT": Keypoints("sift")}
            for kind, finder in finders.items():
                for label, thing in things.items():
                    finder.teach(label, thing)
                cells = []
                for count in COUNTS[: 2 if "volumes" in title else None]:
                    names = [list(things)[n % len(things)] for n in range(count)]
                    cell_px = 260 if "volumes" in title else 110
                    picture, centres = tray([things[name] for name in names], backdrop(80), cell_px)
                    cells.append("{} + {}, {:.0f} ms".format(*outcome(finder, staged(picture), names, centres)))
                yield title, kind, *cells, *[""] * (len(COUNTS) - len(cells))


if __name__ == "__main__":
    table(["Right + false", "Finder", *map(str, COUNTS)], rows())
