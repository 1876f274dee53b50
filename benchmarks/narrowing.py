"""What narrowing saves, on `clutter` and on a real clip. The ways take turns on each picture."""

from dataclasses import asdict

from common import data, pictures, scratch, table, timed

# isort: split
import numpy as np
from real_scores import tally, truth_of

import foveal
from foveal.agent.serving.warm_up import warm_up
from foveal.drivers.videos import read_video

MIDDLE, LEFT, RIGHT = (160, 120, 320, 240), (0, 0, 320, 480), (440, 100, 200, 340)


def lies_in(box, region):
    return all(0 <= box[axis] + box[axis + 2] / 2 - region[axis] < region[axis + 2] for axis in range(2))


def find():
    """In every other scene. Each narrowed search is scored beside the whole search's results, sifted afterwards."""
    scenes, labels = (
        truth_of(data("clutter"))["scenes"],
        sorted(one.name for one in (data("clutter") / "teach").iterdir()),
    )
    with scratch() as folder, foveal.Agent(folder / "m.db") as agent:
        for label in labels:
            for picture in pictures(data("clutter") / "teach" / label).values():
                agent.teach(label, picture)
        ways = {
            "None": lambda n: ({}, lambda one: True),
            "`only`, one of eight": lambda n: (
                {"only": labels[n % len(labels)]},
                lambda one: one["label"] == labels[n % len(labels)],
            ),
            "`region`, a quarter": lambda n: ({"region": MIDDLE}, lambda one: lies_in(one["box"], MIDDLE)),
            "`ignore`, a half": lambda n: ({"ignore": LEFT}, lambda one: not lies_in(one["box"], LEFT)),
            "`scale` 0.7 to 1.4": lambda n: ({"scale": (0.7, 1.4)}, lambda one: 0.7 <= one.get("scale", 1) <= 1.4),
            "`scale` 3 to 6": lambda n: ({"scale": (3, 6)}, lambda one: False),
        }
        kept = {way: ({}, {}, {}, []) for way in ways}
        for number, (name, picture) in enumerate(list(pictures(data("clutter") / "scenes").items())[::2]):
            for way, (narrowed, sifted, truth, times_ms) in kept.items():
                narrow, is_wanted = ways[way](number)
                found, ms = timed(agent.find, picture, **narrow)
                narrowed[name], truth[name] = list(map(asdict, found)), list(filter(is_wanted, scenes[name]))
                sifted[name] = list(filter(is_wanted, kept["None"][0][name]))
                times_ms.append(ms)
    table(
        ["Narrowing", "Find, ms", "F1", "F1 by sifting"],
        (
            (
                way,
                f"{np.median(times_ms):.0f}",
                *(f"{tally(one, truth)['f1']:.3f}" if any(truth.values()) else "" for one in (narrowed, sifted)),
            )
            for way, (narrowed, sifted, truth, times_ms) in kept.items()
        ),
    )


def stream():
    """The five bottles are taught, and the busiest 400 frames observed."""
    clip = data("clips") / "bottles"
    frames = [picture for number, (picture, _) in enumerate(read_video(clip / "video.mp4")) if 825 <= number < 1225]
    ways = {"None": {}, "`only`": {"only": "vodka"}, "`region`": {"region": RIGHT}, "`ignore`": {"ignore": LEFT}}
    with scratch() as folder, foveal.Agent(folder / "m.db", learn=False, lockstep=True) as agent:
        for one in truth_of(clip)["moved"]["825"]:
            agent.teach(one["label"], frames[0], one["box"])
        for way, narrow in ways.items():
            agent.stream(way).narrow(**narrow)
        times_ms = np.mean([[timed(agent.stream(way).observe, frame)[1] for way in ways] for frame in frames], 0)
    table(["Narrowing", *ways], [("A frame, ms", *(f"{ms:.1f}" for ms in times_ms))])


if __name__ == "__main__":
    warm_up()
    find()
    stream()
