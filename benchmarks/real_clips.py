"""Real video: each clip's first box is taught, and the clip is then observed, without learning and with it.

CSRT_PYTHON names a Python that has opencv-contrib, which cannot be installed beside Foveal's OpenCV.
"""

import json
import os
import subprocess
import sys
import time
from dataclasses import asdict
from pathlib import Path

from common import data, scratch, table

# isort: split
import numpy as np
from real_scores import tally, truth_of

import foveal
from foveal.agent.serving.warm_up import warm_up
from foveal.drivers.videos import read_video


def scored(name, results):
    scenes = {
        number: [{"label": "it", "box": box}] for number, box in truth_of(data("clips") / name)["followed"].items()
    }
    return tally({number: results[int(number)] for number in scenes}, scenes)


def follow(name, *, learn=True):
    """The time is that of the caller's thread."""
    results, spent_s = [], 0.0
    with scratch() as folder, foveal.Agent(folder / "memory.db", learn=learn, lockstep=True) as agent:
        for frame, _ in read_video(data("clips") / name / "video.mp4"):
            if not results:
                agent.teach("it", frame, truth_of(data("clips") / name)["followed"]["0"])
            start_s, found = time.thread_time(), agent.observe(frame)
            spent_s += time.thread_time() - start_s
            results.append([asdict(one) for one in found if one.label == "it"])
    return scored(name, results) | {"ms": 1000 * spent_s / len(results)}


def csrt(name):
    box = json.dumps(truth_of(data("clips") / name)["followed"]["0"])
    command = os.environ["CSRT_PYTHON"], Path(__file__).with_name("csrt.py"), data("clips") / name / "video.mp4", box
    got = json.loads(subprocess.check_output(command))
    return scored(name, [[{"label": "it", "score": 1, "box": box}] if box else [] for box in got["boxes"]]) | got


def main(*arguments):
    """Takes names of clips, and `learning` for that way alone."""
    warm_up()
    ways = {"Learning": follow} if "learning" in arguments else {"Not learning": lambda name: follow(name, learn=False)}
    ways |= {"CSRT": csrt} if "CSRT_PYTHON" in os.environ and "learning" not in arguments else {}
    names = [one for one in arguments if one != "learning"] or sorted(one.name for one in data("clips").iterdir())

    def rows():
        every = []
        for name in names:
            every.append([(got["f1"], got["precision"], got["ms"]) for got in (way(name) for way in ways.values())])
            yield f"`{name}`", *(f"{f1:.2f}, {precision:.2f}, {ms:.1f}" for f1, precision, ms in every[-1])
        yield "Mean", *(f"{f1:.3f}, {precision:.3f}, {ms:.1f}" for f1, precision, ms in np.mean(every, 0))

    table(["F1, precision, ms a frame", *ways], rows())


if __name__ == "__main__":
    main(*sys.argv[1:])
