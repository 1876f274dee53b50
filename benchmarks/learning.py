"""Learn with no labels, then find, through the command line."""

import json
import random
import subprocess

from common import data, scratch, table, timed

# isort: split
from score import score

from testbed.staging import FOVEAL


def learn_and_find(name, runs=None):
    """`runs` gives each run of `foveal learn` its sources."""
    with scratch() as folder:

        def foveal(*arguments):
            return subprocess.check_output(
                [*FOVEAL, *arguments, "--memory", folder / "memory.db"], text=True
            ).splitlines()

        milliseconds = sum(timed(foveal, "learn", *sources)[1] for sources in runs or [[data(name) / "learn"]])
        records = map(json.loads, foveal("find", data(name) / "scenes", "--json"))
        return score(data(name), records) | {
            "confirmed": len(foveal("objects", "list")),
            "learn_s": milliseconds / 1000,
        }


def rows():
    for name in ("discovery", "desk"):
        files = sorted((data(name) / "learn").iterdir())
        orders = {"In order": [files], "Two runs": [files[:24], files[24:]]}
        orders |= {f"Shuffled, seed {seed}": [random.Random(seed).sample(files, len(files))] for seed in range(2)}
        for order, runs in orders.items():
            got = learn_and_find(name, runs)
            found = f"{got['objects_found']} of {got['objects']}"
            yield f"`{name}`", order, f"{got['f1']:.3f}", found, got["confirmed"], f"{got['learn_s']:.1f}"


def main():
    table(["Set", "Scenes", "F1", "Objects found", "In the memory", "Learning, s"], rows())


if __name__ == "__main__":
    main()
