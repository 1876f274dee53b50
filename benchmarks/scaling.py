"""What grows with the memory, and what a whole process costs: `tabletop` with its 40 objects, then with 1,000."""

import json
import resource
import subprocess
import sys
from contextlib import suppress

from common import data, pictures, record, scratch, table, timed

# isort: split
import numpy as np
from score import score

import foveal
from testbed.staging import FOVEAL


def add_crops(agent, total):
    """Textured crops of photos that are not in the scenes."""
    rng, photos = (
        np.random.default_rng(0),
        [*pictures(data("covers") / "scenes").values(), *pictures(data("cartons") / "scenes").values()],
    )
    while (count := len(agent.objects())) < total:
        photo = photos[rng.integers(len(photos))]
        y, x = rng.integers(np.subtract(photo.shape[:2], 128))
        if (crop := photo[y : y + 128, x : x + 128]).std((0, 1)).min() > 30:
            with suppress(foveal.FovealError):
                agent.teach(f"crop{count}", crop)


def measure(memory):
    """Runs in a process of its own, so that resident memory is the agent's alone."""
    from foveal.drivers.pictures import load_picture

    scenes, open_agent = sorted((data("tabletop") / "scenes").iterdir()), foveal.Agent
    agent, open_ms = timed(open_agent, memory, read_only=True)
    first_ms = timed(agent.find, scenes[0])[1]
    runs = {path.name: timed(agent.find, load_picture(path)) for path in scenes}
    figures = {
        "objects": len(agent.objects()),
        "f1": score(data("tabletop"), [record(name, found) for name, (found, _) in runs.items()])["f1"],
        "find_ms": round(np.median([milliseconds for _, milliseconds in runs.values()]), 1),
        "open_and_first_find_s": round((open_ms + first_ms) / 1000, 2),
        "peak_resident_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }
    print(json.dumps(figures), flush=True)


def seconds_for(*arguments):
    return np.median([timed(subprocess.check_output, [*FOVEAL, *arguments])[1] for _ in range(5)]) / 1000


def main():
    with scratch() as folder:
        memory = folder / "memory.db"
        subprocess.check_output([*FOVEAL, "teach", data("tabletop") / "teach", "--memory", memory])
        one_picture = seconds_for("find", data("tabletop") / "scenes" / "000.jpg", "--memory", memory)
        print(f"\nWhole process: `--help` {seconds_for('--help'):.2f} s; `find` on one picture {one_picture:.2f} s.")
        rows = []
        for job in ("measure", "fill", "measure"):
            if output := subprocess.check_output([sys.executable, __file__, job, memory]):
                rows.append([*json.loads(output).values(), memory.stat().st_size >> 20])
        table(["Objects", "F1", "Find, ms", "Open and first find, s", "Peak resident, MB", "File, MB"], rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["measure"]:
        measure(sys.argv[2])
    elif sys.argv[1:2] == ["fill"]:
        with foveal.Agent(sys.argv[2]) as agent:
            add_crops(agent, 1000)
    else:
        main()
