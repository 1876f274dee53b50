"""Learn with no labels, then find, through the command line."""

import json
import subprocess

from common import FOVEAL, data, scratch, timed
from score import score


def learn_and_find(name):
    with scratch() as folder:

        def foveal(*arguments):
            return subprocess.check_output(
                [*FOVEAL, *arguments, "--memory", folder / "memory.db"], text=True
            ).splitlines()

        learned, milliseconds = timed(foveal, "learn", data(name) / "learn")
        records = map(json.loads, foveal("find", data(name) / "scenes", "--json"))
        return score(data(name), records) | {"confirmed": len(learned), "learn_s": round(milliseconds / 1000, 1)}


def main():
    for name in ("discovery", "desk"):
        print(json.dumps(learn_and_find(name)), flush=True)


if __name__ == "__main__":
    main()
