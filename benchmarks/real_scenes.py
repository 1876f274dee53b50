"""Solid things from any side, in real scenes: Foveal's defaults beside SIFT, and what each network is worth."""

import os
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from unittest.mock import patch

from common import chosen, data, pictures, scratch, table, timed

# isort: split
import numpy as np
from peers import Keypoints
from real_scores import fits, tally, truth_of

import foveal
from foveal.agent.recognition.recogniser import Recogniser
from foveal.agent.recognition.solids import candidates
from foveal.agent.recognition.solids.cells import NO_BOXES
from foveal.core.geometry import size_wh

SETS = ("clutter", "sides", "parts")
SCORE_BINS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 1.001)


class SiftOnViews:
    """Each view is matched on its own, and the best at each place is kept."""

    def __init__(self):
        self._finder, self._views = Keypoints("sift"), []
        self._finder.ratio = 0.9  # views of one object are each other's second-best matches

    def teach(self, label, picture):
        self._finder.teach(len(self._views), picture)
        self._views.append((label, np.array(size_wh(picture))))

    def find(self, picture):
        kept = []
        for found in sorted(self._finder.find(picture), key=lambda one: -one["score"]):
            label, size = self._views[found["label"]]
            box = [*(found["center"] - found["scale"] * size / 2), *found["scale"] * size]
            if min(box[2:]) > 4 and not any(fits(box, other["box"]) for other in kept):
                kept.append({"label": label, "score": found["score"], "box": box})
        return kept


def compare(name, *, with_sift=True, every=1):
    """For each finder, its scores and its median milliseconds. They take turns on each picture."""
    with scratch() as folder, foveal.Agent(folder / "memory.db") as agent:
        finders, teach_ms = {"Foveal": agent} | ({"SIFT": SiftOnViews()} if with_sift else {}), {}
        views = [
            (one.name, view) for one in sorted((data(name) / "teach").iterdir()) for view in pictures(one).values()
        ]
        for kind, finder in finders.items():
            teach_ms[kind] = np.median([timed(finder.teach, *view)[1] for view in views])
        scenes = list(pictures(data(name) / "scenes").items())[::every]
        runs = {file: {kind: timed(one.find, scene) for kind, one in finders.items()} for file, scene in scenes}
    reports = {}
    for kind in finders:
        results = {file: [f if kind == "SIFT" else asdict(f) for f in run[kind][0]] for file, run in runs.items()}
        times = {"find_ms": np.median([run[kind][1] for run in runs.values()]), "teach_ms": teach_ms[kind]}
        reports[kind] = tally(results, truth_of(data(name))["scenes"], best=kind == "SIFT") | times
    return reports


def beside_sift():
    reports = {name: compare(name) for name in SETS}
    table(
        ["Set", "Finder", "F1", "Precision", "Recall", "Precision from 0.9", "Find, ms", "Teach, ms"],
        [
            [
                f"`{name}`",
                kind,
                *(f"{got[key]:.3f}" for key in ("f1", "precision", "recall")),
                "" if kind == "SIFT" else f"{got['sure_precision']:.3f}",
                round(got["find_ms"]),
                round(got["teach_ms"]),
            ]
            for name, by_finder in reports.items()
            for kind, got in by_finder.items()
        ],
    )
    plot_calibration({name: by_finder["Foveal"]["marks"] for name, by_finder in reports.items()})


def plot_calibration(marks_by_set):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.2, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="Score", ylabel="Share that is right")
    axes.plot((0.5, 1), (0.5, 1), "k:", label="A true probability")
    for name, marks in marks_by_set.items():
        bins = np.digitize(marks[:, 0], SCORE_BINS)
        groups = [marks[bins == number] for number in np.unique(bins)]
        scores, shares = np.transpose([group.mean(0) for group in groups])
        axes.plot(scores, shares, label=name)
        axes.scatter(scores, shares, [10 + len(group) for group in groups], alpha=0.6)
    axes.legend()
    figure.savefig(Path(__file__).parents[1] / "docs" / "calibration.png", dpi=100)


def without_each_network():
    def alignment_alone(rows):
        return 2 * rows[:, candidates.CANDIDATE_EVIDENCE.index("verdict")]

    cases = {
        "Everything": nullcontext(),
        "Without `cells`: looks only where parts align": patch.object(Recogniser, "propose_boxes", lambda *_: NO_BOXES),
        "Without the evidence of `look`": patch.object(candidates, "verdict_with_look", alignment_alone),
        "Without the segmenter": patch("foveal.agent.model.outlines.segment", lambda *_, **__: None),
        "Without any network": patch.dict(os.environ, FOVEAL_MODELS="none"),
    }

    def rows():
        for case, taken_away in cases.items():
            with taken_away:
                reports = [compare(name, with_sift=False)["Foveal"] for name in SETS]
            yield case, *(f"{got['f1']:.3f} ({got['find_ms']:.0f})" for got in reports)

    table(["F1 (ms)", *(f"`{name}`" for name in SETS)], rows())


if __name__ == "__main__":
    for part in chosen(beside_sift, without_each_network):
        part()
