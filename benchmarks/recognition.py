"""Teach, then find: Foveal's defaults beside SIFT and ORB, taking turns on each picture."""

import sys
from pathlib import Path

from common import data, pictures, record, scratch, table, timed

# isort: split
import cv2
import numpy as np
from peers import Keypoints
from score import score

import foveal


def compare(name, peers=("sift", "orb"), *, in_grey=False):
    """For each finder, its scores and its median milliseconds to teach and to find."""
    with scratch() as folder, foveal.Agent(folder / "memory.db") as agent:
        finders = {"foveal": agent} | {kind: Keypoints(kind) for kind in peers}
        lessons, scenes = pictures(data(name) / "teach"), pictures(data(name) / "scenes")
        if in_grey:
            scenes = {file: np.dstack([cv2.cvtColor(scene, cv2.COLOR_BGR2GRAY)] * 3) for file, scene in scenes.items()}
        teach_ms = {
            kind: np.median([timed(finder.teach, Path(file).stem, picture)[1] for file, picture in lessons.items()])
            for kind, finder in finders.items()
        }
        runs = {
            file: {kind: timed(finder.find, picture) for kind, finder in finders.items()}
            for file, picture in scenes.items()
        }
    return {
        kind: score(data(name), [record(file, run[kind][0]) for file, run in runs.items()], best=kind != "foveal")
        | {"find_ms": np.median([run[kind][1] for run in runs.values()]).round(1), "teach_ms": round(teach_ms[kind])}
        for kind in finders
    }


def rows(names):
    cases = ("tabletop", False), ("covers", False), ("cartons", False), ("tabletop", True)
    for name, in_grey in [(name, False) for name in names] or cases:
        for kind, got in compare(name, in_grey=in_grey).items():
            if "extra" in got:
                notes = f"{got['extra']} extra"
            else:
                notes = f"errors {got['median_rotation_error_deg']:.2f} degrees, {got['median_scale_error']:.1%}"
            finder = kind.title() if kind == "foveal" else kind.upper()
            yield (
                f"`{name}`" + ", scenes in grey" * in_grey,
                finder,
                f"{got['f1']:.3f}",
                f"{got['precision']:.3f}",
                got["find_ms"],
                got["teach_ms"],
                notes,
            )


def main(*names):
    table(["Set", "Finder", "F1", "Precision", "Find, ms", "Teach, ms", "Also"], rows(names))


if __name__ == "__main__":
    main(*sys.argv[1:])
