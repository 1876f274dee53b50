"""Whether the events are those that happened: in a simulated hour, and on real video. And what a long history costs."""

import random
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing
from dataclasses import asdict

from common import chosen, data, scratch, table, timed

# isort: split
import numpy as np
from real_scores import truth_of

import foveal
from foveal.agent.memory.history import MAX_EVENTS
from foveal.agent.serving.warm_up import warm_up
from foveal.agent.world.whereabouts import Copy, Location, Update
from foveal.drivers.videos import read_video
from foveal.sim.hand import Hand
from foveal.sim.things import draw_thing
from foveal.sim.world import build_world
from testbed.desks import Desk, marked
from testbed.rigs import Run
from testbed.staging import ANY_PORT, FOVEAL, backdrop

KINDS = ("carton", "can", "mug", "vase", "book")
FIRST_AT_REST = {"bourbon": 75, "scotch": 175, "liqueur": 275, "vodka": 675, "irish": 975}  # frames
SEEN = [
    (frame, label, "moved" if number else "appeared")
    for label, frames in {
        "bourbon": (0, 890, 1110, 1480, 1580),
        "scotch": (120, 545, 930, 1190, 1330),
        "liqueur": (240, 965, 1070, 1300, 1620),
        "vodka": (630, 985, 1160, 1365, 1525, 1650),
        "irish": (820, 1040, 1250),
    }.items()
    for number, frame in enumerate(frames)
]
"""Model-labelled: the frames at which a bottle comes to rest a third of its width or more from where it stood."""


def hour(seconds=3600, seed=1):
    """At ten frames a second. There are two cans."""
    rng = np.random.default_rng(seed)
    desk = Desk({kind: draw_thing(rng, kind) for kind in KINDS}, seed)
    with scratch() as folder, foveal.Agent(folder / "m.db", learn=False, lockstep=True) as agent:
        for label, cutout in desk.things.items():
            agent.teach(label, cutout)
        stream = agent.stream("desk")
        events = [event for frame in desk.day(seconds, (*KINDS, "can")) for event in stream.step(frame).events]
        assert agent.history() == events
    delays_s, missed, false = marked(events, desk.truths)
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(one.event for one in desk.truths).items())
    row = (
        kinds,
        f"{len(delays_s) / len(desk.truths):.1%}",
        len(false),
        f"{np.median(delays_s):.1f}, {max(delays_s):.1f}",
    )
    table(["True events", "Told within 3 s", "False", "Delay in s: median, worst"], [row])
    print(*missed, *false, sep="\n", file=sys.stderr)


def head(seconds=240, period_s=8):
    """The demo's room, in which a hand moves one of six things now and then, and a head that explores."""
    world = build_world(0, move_period_s=period_s)
    world.hand = Hand(np.random.default_rng(0))
    with scratch() as folder, foveal.Agent(folder / "m.db", learn=False, lockstep=True) as agent:
        for label, cutout in world.things.items():
            agent.teach(label, cutout)
        with closing(Run(agent, world, "dynamixel")) as run:
            run.play(seconds)
    stands = [world.arrangement_at((n + 0.5) * period_s) for n in range(seconds // period_s)]  # between the moves
    truths = [("appeared", label, at.bearing, 0) for label, at in stands[0].items()] + [
        ("moved", label, at.bearing, (n + 0.2) * period_s)
        for n in range(1, len(stands))
        for label, at in stands[n].items()
        if at is not stands[n - 1][label]
    ]
    delays_s, left = [], [one for one in run.events if one.time < seconds - period_s / 4]
    for event, label, bearing, time_s in truths:
        own = (one for one in left if (one.event, one.label) == (event, label) and -2 < one.time - time_s < 15)
        if told := next((one for one in own if one.bearing.degrees_from(bearing) < 3), None):
            left.remove(told)
            delays_s.append(told.time - time_s)
    row = len(truths), len(delays_s), len(left), f"{np.median(delays_s):.1f}, {max(delays_s):.1f}"
    table(["True events", "Told within 15 s", "False", "Delay in s: median, worst"], [row])
    print(*((round(one.time, 1), one.label, one.event) for one in left), file=sys.stderr)


def bottle_events():
    """Each bottle is taught from its first box at rest. Returns the events with their frames."""
    clip = data("clips") / "bottles"
    boxes, told = truth_of(clip)["moved"], []
    with scratch() as folder, foveal.Agent(folder / "m.db", learn=False, lockstep=True) as agent:
        for number, (picture, _) in enumerate(read_video(clip / "video.mp4")):
            for one in boxes.get(str(number), []):
                if FIRST_AT_REST[one["label"]] == number:
                    agent.teach(one["label"], picture, one["box"])
        for number, (picture, time_s) in enumerate(read_video(clip / "video.mp4")):
            told += [(number, event) for event in agent.stream("clip").step(foveal.Frame(picture, time_s)).events]
    return told


def bottles():
    """An event is right if it comes within 3 s of its settling."""
    left, delays_s, false = list(SEEN), [], []
    for number, told in bottle_events():
        true = next((one for one in left if one[1:] == (told.label, told.event) and -25 <= number - one[0] <= 75), None)
        left = [one for one in left if one is not true]
        delays_s += [(number - true[0]) / 25] if true else []
        false += [] if true else [(number, told.label, told.event)]
    row = len(SEEN), len(delays_s), len(false), f"{np.median(delays_s):.1f}, {max(delays_s):.1f}"
    table(["Events seen in `bottles`", "Told within 3 s", "False", "Delay in s: median, worst"], [row])
    print("Missed:", *left, "False:", *false, file=sys.stderr)


def million():
    """Of a hundred objects, a second apart."""
    rng = np.random.default_rng(0)
    at = Location((300.25, 200.5), (250.0, 150.0, 100.0, 100.0), foveal.Bearing(1.5, -2.5), (0.1, 0.2, 0.9))
    with scratch() as folder, foveal.Agent(memory := folder / "m.db", learn=False) as agent:
        ids = [agent.teach(f"thing-{n}", draw_thing(rng, "carton")).id for n in range(100)]

        def add(events, copies=()):
            agent.learner.add_to_history(Update("camera", {one.number: one for one in copies}, events), 0)
            agent.flush()

        copies = [Copy("camera", key, key, "present", 0, at) for key in ids]
        told = [asdict(one.report(one.object_id, agent.resolve(one.object_id).label)) for one in copies]
        for start in range(0, MAX_EVENTS, 50_000):
            times = range(start, start + 50_000)
            add(
                events := [foveal.WorldEvent(**random.choice(told) | {"time": n}, event="moved") for n in times], copies
            )
        recent = MAX_EVENTS - 3600

        def command(*words):
            subprocess.run([*FOVEAL, *map(str, words), "--memory", memory], check=True, stdout=subprocess.DEVNULL)

        rows = [
            ("Saving one more event", timed(add, events[-1:])[1]),
            ("`Agent.where()`", timed(agent.where)[1]),
            ("`Agent.history`, the last 3,600", timed(agent.history, since=recent)[1]),
            ("`Agent.history` of one object, 10,000", timed(agent.history, "thing-1")[1]),
            ("`Agent.history()`, all", timed(agent.history)[1]),
            ("`foveal where`", timed(command, "where")[1]),
            ("`foveal history --since`, 3,600", timed(command, "history", "--since", recent)[1]),
            ("`foveal history --json`, all", timed(command, "history", "--json")[1]),
        ]
        stop, picture = threading.Event(), backdrop()

        class Still:
            def read(self):
                stop.wait(1 / 30)
                return picture

        def ask(addresses):
            client = foveal.Client(addresses.events, addresses.control)
            next(client.statuses())
            rows.append(("`Client.where()`", timed(client.where)[1]))
            rows.append(("`Client.history`, 3,600", timed(client.history, since=recent)[1]))
            stop.set()

        def on_ready(addresses):
            threading.Thread(target=ask, args=[addresses]).start()

        foveal.run(agent, Still(), stop=stop, on_ready=on_ready, publish=ANY_PORT, control=ANY_PORT, view=None)
        rows.append(("`Agent.forget`", timed(agent.forget, "thing-1")[1]))
        print(f"\nThe file has {(folder / 'm.db.history').stat().st_size / 1e6:.0f} MB.")
    table(["With a million events", "ms"], ((name, f"{ms:,.0f}") for name, ms in rows))


if __name__ == "__main__":
    warm_up()
    for part in chosen(hour, head, bottles, million):
        part()
