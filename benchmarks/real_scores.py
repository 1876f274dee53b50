"""Scores boxes against the truth of the real scenes and clips."""

import json
import math
from collections import Counter

import numpy as np


def truth_of(folder):
    return json.loads((folder / "truth.json").read_text())


def fits(box, true):
    """Its centre is within 0.35 of the true box's longer side, and its own longer side is 0.55 to 1.8 of that."""
    (x, y, width, height), (true_x, true_y, true_width, true_height) = box, true
    side = max(true_width, true_height)
    apart = math.dist((x + width / 2, y + height / 2), (true_x + true_width / 2, true_y + true_height / 2))
    return apart <= 0.35 * side and 0.55 <= max(width, height) / side <= 1.8


def marked(results, scenes):
    """(n, 2) each result's score and whether it is right, surest first. A mostly hidden thing counts neither way."""
    marks = []
    for name, objects in results.items():
        left = list(scenes[name])
        for found in sorted(objects, key=lambda one: -one["score"]):
            true = next((t for t in left if t["label"] == found["label"] and fits(found["box"], t["box"])), None)
            if true:
                left.remove(true)
            if not (true and true.get("optional")):
                marks.append((found["score"], true is not None))
    return np.array(sorted(marks, key=lambda mark: -mark[0]), float).reshape(-1, 2)


def unlabelled(results, scenes, learned):
    """Each true thing's name goes to the one learned object that most often lands on it. The rest are surplus."""
    hits = Counter(
        (found["label"], true["label"])
        for name, objects in results.items()
        for found in objects
        for true in scenes[name]
        if fits(found["box"], true["box"])
    )
    names = {}
    for (own, label), _ in hits.most_common():
        if own not in names and label not in names.values():
            names[own] = label
    named = {name: [one | {"label": names.get(one["label"])} for one in objects] for name, objects in results.items()}
    shown = Counter(true["label"] for name in results for true in scenes[name] if not true.get("optional"))
    things = sum(hits[own, label] >= 0.6 * shown[label] for own, label in names.items())
    return tally(named, scenes) | {"things": len(shown), "things_found": things, "surplus": learned - len(names)}


def tally(results, scenes, *, best=False):
    """`best` picks the threshold in hindsight, for peers."""
    marks = marked(results, scenes)
    wanted = sum(not true.get("optional") for name in results for true in scenes[name])
    right = np.cumsum([0, *marks[:, 1]])
    f1 = 2 * right / (np.arange(len(right)) + wanted)
    kept, sure = f1.argmax() if best else len(marks), marks[marks[:, 0] >= 0.9, 1]
    return {
        "f1": f1[kept],
        "precision": right[kept] / max(kept, 1),
        "recall": right[kept] / wanted,
        "sure_precision": sure.mean() if len(sure) else math.nan,
        "marks": marks,
    }
