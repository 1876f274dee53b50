"""Small inputs that each have one difficulty. A case is right if every thing is reported in place, and nothing else."""

import json
import math
import sys

from common import data, pictures, scratch, table, timed

# isort: split
import numpy as np

import foveal

STREAM_FRAMES = 30  # for each picture of a case that is a stream


def results_of(folder):
    """For each scene, what was found and the milliseconds that it took."""
    with scratch() as home, foveal.Agent(home / "memory.db") as agent:
        for path in sorted((folder / "teach").iterdir()):
            agent.teach(path.stem, path)

        def watch(scene):
            return [agent.observe(scene, learn=False) for _ in range(STREAM_FRAMES)][-1]

        look = watch if folder.name.endswith("_stream") else agent.find
        return {name: timed(look, scene) for name, scene in pictures(folder / "scenes").items()}


def score(folder):
    truth, results = json.loads((folder / "truth.json").read_text()), results_of(folder)
    right, false = [], []
    for name, (objects, _) in results.items():
        left = list(truth["scenes"][name])
        for found in objects:
            near = (one for one in left if math.dist(one["center"], found.center) <= truth["within_px"])
            if true := next((one for one in near if one["label"] == found.label), None):
                left.remove(true)
                right.append((found, true))
            else:
                false.append(found)
    turns_deg = [
        180 if found.rotation_deg is None else abs((found.rotation_deg - true["rotation_deg"] + 180) % 360 - 180)
        for found, true in right
    ]
    return {
        "things": sum(map(len, truth["scenes"].values())),
        "right": len(right),
        "false": len(false),
        "worst_turn_deg": round(max(turns_deg, default=0), 1),
        "least_agreement": min((found.agreement or 0 for found, _ in right), default=None),
        "most_false_agreement": max((found.agreement or 0 for found in false), default=None),
        "ms": round(np.median([ms for _, ms in results.values()])),
    }


def rows():
    for truth in sorted(data("cases").glob("*/truth.json")):
        if truth.parent.name in sys.argv[1:] or not sys.argv[1:]:
            yield f"`{truth.parent.name}`", *("" if one is None else one for one in score(truth.parent).values())


def main():
    agreements = "Least agreement of the right", "Most of the false"
    table(["Case", "Things", "Right", "False", "Worst rotation error, degrees", *agreements, "ms"], rows())


if __name__ == "__main__":
    main()
