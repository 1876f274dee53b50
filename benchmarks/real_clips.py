"""Real video: each clip's first box is taught, and the clip is then observed with the defaults, learning too."""

import sys
import time
from dataclasses import asdict

from common import data, scratch, table

# isort: split
import numpy as np
from real_scores import tally, truth_of

import foveal
from foveal.drivers.videos import read_video

FIGURES = ("f1", "precision", "recall", "sure_precision")


def follow(name, *, learn=True):
    boxes, results, start = truth_of(data("clips") / name)["followed"], {}, time.process_time()
    with scratch() as folder, foveal.Agent(folder / "memory.db", learn=learn, lockstep=True) as agent:
        for number, (frame, _) in enumerate(read_video(data("clips") / name / "video.mp4")):
            if not number:
                agent.teach("it", frame, boxes["0"])
            results[str(number)] = [asdict(found) for found in agent.observe(frame) if found.label == "it"]
        views = agent.resolve("it").views
    scenes = {number: [{"label": "it", "box": box}] for number, box in boxes.items()}
    ms = 1000 * (time.process_time() - start) / len(results)
    return tally({number: results[number] for number in boxes}, scenes) | {"views": views, "ms": ms}


def rows():
    reports = []
    for name in sys.argv[1:] or sorted(folder.name for folder in data("clips").iterdir()):
        reports.append(got := follow(name))
        yield f"`{name}`", *(f"{got[key]:.2f}" for key in FIGURES), got["views"], round(got["ms"])
    yield "Mean", *(f"{np.nanmean([got[key] for got in reports]):.2f}" for key in FIGURES), "", ""


if __name__ == "__main__":
    table(["Clip", "F1", "Precision", "Recall", "Precision from 0.9", "Views", "Processor, ms a frame"], rows())
