"""How soon a head reports a thing, and learns a room, when attention points it; beside a random and a raster gaze."""

from contextlib import ExitStack, closing
from itertools import count, cycle, product
from unittest.mock import patch

from common import chosen, data, pictures, scratch, table

# isort: split
import numpy as np
from streams import lessons

import foveal
from foveal.agent.attention.room_map import RoomMap
from foveal.agent.runtime.head_controller import HeadController
from foveal.sim.world import build_world
from testbed.rigs import WIDE, Run, Stage, standing

EVENTS, LONGEST_S, LEARNING_S = 5, 20, 40
GAZES = ("Attention", "Raster", "Random")


def gazing(name):
    """A blind gaze has the same budget for each frame. It does not know what it has searched, or seen where."""
    stack, rng = ExitStack(), np.random.default_rng(0)
    reach = np.array([WIDE.pan_deg, WIDE.tilt_deg])
    lattice = [(pan, -tilt) for tilt in (-1, 1) for pan in np.linspace(tilt, -tilt, 4)]
    spots = cycle(lattice) if name == "Raster" else (rng.uniform(-1, 1, 2) for _ in count())
    if name != "Attention":
        stack.enter_context(patch.object(RoomMap, "mark_searched", lambda *_: None))

        def explore(controller):
            return controller._visit(foveal.Bearing(*(reach * spot + (0, WIDE.centre_tilt_deg))) for spot in spots)

        stack.enter_context(patch.object(HeadController, "_explore", explore))
        stack.enter_context(patch.object(HeadController, "_seek", lambda controller, _: explore(controller)))
    return stack


def seconds_to_report(agent, panorama, things, rng):
    """(EVENTS, 3) for a thing that is new, then moved, and later sought."""
    world, taken_s = Stage(panorama, things, {}), []
    with closing(Run(agent, world, "dynamixel")) as run:

        def until_reported(label):
            def is_there():
                near = [one.bearing for one in run.records[-1].objects if one.label == label]
                return any(bearing.degrees_from(world.paths[label](0)) < 5 for bearing in near)

            return len(run.play(LONGEST_S, until=is_there)) / 30

        run.play(14)  # the first sweep
        spots = iter(rng.permutation(list(product(np.linspace(-64, 64, 7), (-20, 18)))))
        for label in list(things)[:EVENTS]:
            for _ in ("new", "moved"):
                world.paths[label] = standing(*next(spots))
                taken_s.append(until_reported(label))
            run.play(rng.uniform(1, 2))
            run.loop.controller.search(agent.resolve(label))
            taken_s.append(until_reported(label))
            run.loop.controller.explore()
    return np.reshape(taken_s, (-1, 3))


def reporting():
    things = dict(list(lessons().items())[:EVENTS])

    def row(name):
        with gazing(name):
            runs = [
                seconds_to_report(agent, panorama, things, np.random.default_rng(seed))
                for seed, panorama in enumerate(list(pictures(data("panoramas")).values())[:3])
            ]
        return name, *(f"{mean_s:.2f}" for mean_s in np.vstack(runs).mean(0))

    with scratch() as folder, foveal.Agent(folder / "m.db", learn=False, lockstep=True) as agent:
        for label, cutout in things.items():
            agent.teach(label, cutout)
        table(["Mean seconds to report", "New", "Moved", "Sought"], map(row, GAZES))


def seconds_to_learn(name, seed):
    world = build_world(seed)
    with (
        gazing(name),
        scratch() as folder,
        foveal.Agent(folder / "m.db", lockstep=True) as agent,
        closing(Run(agent, world, "dynamixel")) as run,
    ):
        return len(run.play(LEARNING_S, until=lambda: len(agent.objects()) >= len(world.things) - 1)) / 30


def learning():
    rows = ((name, *(f"{seconds_to_learn(name, seed):.1f}" for seed in range(2))) for name in GAZES)
    table(["Seconds to learn five things of six", "Room 0", "Room 1"], rows)


if __name__ == "__main__":
    for part in chosen(reporting, learning):
        part()
