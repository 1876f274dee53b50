"""What grows with the memory, and what a whole process costs: `tabletop` with its 40 objects, then with more.

Filling a memory with 10,000 takes twenty minutes. Arguments name memories that are there already, to measure instead.
"""

import json
import resource
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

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
                agent.teach(f"crop{count}", crop, whole=True)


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
    agent.close()
    with scratch() as folder, open_agent(shutil.copy(memory, folder)) as writer:
        if len(writer.objects()) > 1000:  # to make room
            for number in range(5):
                writer.forget(9000 + number)

        def teach_then_find(label, cutout):
            writer.teach(label, cutout)
            writer.find(scenes[0])

        cutouts = sorted(data("cutouts").glob("*_005.png"))[:5]
        figures["teach_s"] = round(np.median([timed(teach_then_find, one.stem, one)[1] for one in cutouts]) / 1000, 2)
    print(json.dumps(figures), flush=True)


def row(memory):
    figures = json.loads(subprocess.check_output([sys.executable, __file__, "measure", memory]))
    return *figures.values(), Path(memory).stat().st_size >> 20


def filled(memory):
    subprocess.check_output([*FOVEAL, "teach", data("tabletop") / "teach", "--memory", memory])
    for total in (40, 1000, 10_000):
        subprocess.check_output([sys.executable, __file__, "fill", memory, str(total)])
        yield memory


def main(*memories):
    header = ["Objects", "F1", "Find, ms", "Open and first find, s", "Peak resident, MB", "Teach, then find, s"]
    with scratch() as folder:
        table([*header, "File, MB"], map(row, memories or filled(folder / "memory.db")))


if __name__ == "__main__":
    if sys.argv[1:2] == ["measure"]:
        measure(sys.argv[2])
    elif sys.argv[1:2] == ["fill"]:
        with foveal.Agent(sys.argv[2]) as agent:
            add_crops(agent, int(sys.argv[3]))
    else:
        main(*sys.argv[1:])
