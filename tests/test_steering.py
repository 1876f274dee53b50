"""Explore, search and follow, with position feedback and without."""

from contextlib import closing

import numpy as np
import pytest

import foveal
from foveal.core.poses import Bearing
from testbed.rigs import Run, Stage, circling, standing
from testbed.staging import panorama

SPOTS = {"carton": (68, 25), "can": (-20, -30), "mug": (-75, 5)}


@pytest.fixture(params=["dynamixel", "firmata"])
def run(request, memory, things):
    world = Stage(panorama(), things, {name: standing(*spot) for name, spot in SPOTS.items()})
    with foveal.Agent(memory, learn=False) as agent, closing(Run(agent, world, request.param)) as run:
        for name in (*SPOTS, "vase"):
            agent.teach(name, things[name])
        yield run


def test_the_sweep_finds_all_and_search_goes_straight_back_or_looks_round(run):
    run.play(9)
    seen = {key: own[0] for key, own in run.loop.controller.last_bearings().items()}
    assert [seen[n].degrees_from(Bearing(*spot)) < 0.5 for n, spot in enumerate(SPOTS.values(), 1)] == [True] * 3

    run.loop.controller.look_at(Bearing(40, 10))
    run.play(1.5)
    task, saccades = run.search("can")
    assert (task.state, saccades) == ("found", 1)

    run.simulation.world.paths["mug"] = standing(35, -10)
    task, _ = run.search("mug")
    assert task.state == "found" and run.play(0.5)[-1][1].degrees_from(Bearing(35, -10)) < 2
    assert run.search("vase")[0].state == "absent"


def test_it_follows_smoothly_and_after_a_loss_searches_and_then_explores(run):
    run.simulation.world.paths["vase"] = circling()
    lags_deg = run.follow("vase", 6)
    assert np.linalg.norm(lags_deg, axis=1).mean() < 3
    assert np.linalg.norm(np.diff(lags_deg, 2, axis=0), axis=1).mean() < 1, "it does not oscillate"

    del run.simulation.world.paths["vase"]
    states = []
    poses = run.play(9, until=lambda: states.append(run.loop.controller.task.state))
    assert list(dict.fromkeys(states)) == ["following", "searching", "absent"]
    assert max(abs(pose.pan_deg) for _, pose in poses) > 45
    run.simulation.world.paths["vase"] = standing(0, 0)
    run.play(10, until=lambda: run.loop.controller.task.state == "following")
    assert run.play(1.5)[-1][1].degrees_from(Bearing(0, 0)) < 1
