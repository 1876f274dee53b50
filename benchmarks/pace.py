"""Frames come 30 times a second, as from a camera: how long each takes while learning, and on a slow processor."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import asdict
from itertools import islice
from unittest.mock import patch

from common import data, scratch, table, timed

# isort: split
import numpy as np
from real_scores import tally, truth_of

import foveal
from foveal.agent.recognition.budget import Budget
from foveal.agent.serving.warm_up import warm_up
from foveal.drivers.videos import read_video

RATE_HZ, FRAMES = 30, 600


def at_a_quarter_of_a_core(stack):
    """It shares one core with three processes that never rest."""
    every = os.sched_getaffinity(0)
    stack.callback(os.sched_setaffinity, 0, every)
    os.sched_setaffinity(0, {min(every)})
    for _ in range(3):
        rival = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
        stack.callback(rival.kill)


def play(name, *, learn, is_slow):
    """A frame is dropped if a newer one has come before it is taken."""
    frames = [frame for frame, _ in islice(read_video(data("clips") / name / "video.mp4"), FRAMES)]
    boxes, results, times_ms, spend = truth_of(data("clips") / name)["followed"], {}, [], Budget.spend
    with ExitStack() as stack:
        agent = foveal.Agent(stack.enter_context(scratch()) / "memory.db", learn=learn)
        stack.callback(agent.close, flush=False)
        agent.teach("it", frames[0], boxes["0"])
        agent.observe(frames[0])
        looks = stack.enter_context(patch.object(Budget, "spend", autospec=True, side_effect=spend))
        if is_slow:
            at_a_quarter_of_a_core(stack)
        start_s, number = time.monotonic(), 0
        while (number := max(number + 1, int(RATE_HZ * (time.monotonic() - start_s)))) < len(frames):
            time.sleep(max(start_s + number / RATE_HZ - time.monotonic(), 0))
            found, milliseconds = timed(agent.observe, frames[number])
            results[str(number)] = [asdict(one) for one in found if one.label == "it"]
            times_ms.append(milliseconds)
    scenes = {key: [{"label": "it", "box": box}] for key, box in boxes.items() if key in results}
    seconds = (len(frames) - 1) / RATE_HZ
    return (
        f"`{name}`",
        "A quarter" if is_slow else "Two",
        "yes" if learn else "no",
        f"{len(times_ms) / seconds:.1f}",
        *(f"{ms:.1f}" for ms in (np.mean(times_ms), np.percentile(times_ms, 99))),
        f"{looks.call_count / seconds:.1f}",
        f"{tally({key: results[key] for key in scenes}, scenes)['f1']:.2f}",
    )


if __name__ == "__main__":
    warm_up()
    cases = [(False, False), (True, False), (False, True), (True, True)]
    table(
        ["Clip", "Cores", "Learning", "Frames a second", "Mean, ms", "99th percentile", "Searches a second", "F1"],
        (play(name, learn=learn, is_slow=slow) for name in sys.argv[1:] or ("mug", "teabox") for learn, slow in cases),
    )
