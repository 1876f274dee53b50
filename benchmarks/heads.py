"""Steering and calibration in the simulator, on the real panoramas."""

from contextlib import closing
from itertools import product

from common import data, pictures, scratch, table

# isort: split
import numpy as np

import foveal
from foveal.core.pinhole import Pinhole
from foveal.core.poses import Bearing
from foveal.drivers.heads.mounting import Mounting
from foveal.sim.rig import Build
from testbed.rigs import Run, Stage, calibrated, circling, saccade_errors_deg, standing

PROTOCOLS = ("dynamixel", "firmata")


def steer(protocol, panorama, things, rng):
    """Ten things stand about; the eleventh is absent at first, and then circles."""
    *present, last = things
    grid = product(np.linspace(-58, 58, 5), (-17, 17))
    spots = {name: Bearing(*(spot + rng.uniform(-5, 5, 2))) for name, spot in zip(present, grid, strict=True)}
    world = Stage(panorama, things, {name: standing(spot.pan_deg, spot.tilt_deg) for name, spot in spots.items()})
    with (
        scratch() as folder,
        foveal.Agent(folder / "m.db", learn=False) as agent,
        closing(Run(agent, world, protocol)) as run,
    ):
        ids, controller = {name: agent.teach(name, cutout).id for name, cutout in things.items()}, run.loop.controller
        visible = [
            n for n in present if n in {one.label for one in agent.find(run.simulation.camera.render(spots[n], 0))}
        ]
        run.play(20, until=lambda: controller.has_swept)
        survey_s = run.clock.now_s()
        errors_deg = [
            controller.last_bearings()[ids[n]][0].degrees_from(spots[n])
            for n in visible
            if ids[n] in controller.last_bearings()
        ]
        refound = [(task.state, saccades) == ("found", 1) for task, saccades in map(run.search, visible[::-3])]
        world.paths[visible[0]] = standing(15, 0)
        outcomes = run.search(visible[0])[0].state == "found", run.search(last)[0].state == "absent"
        world.paths[last] = circling(20)
        return len(visible), errors_deg, survey_s, refound, outcomes, np.linalg.norm(run.follow(last, 8), axis=1)


def steering_rows(panoramas):
    cutouts = list(pictures(data("tabletop") / "teach").items())
    for protocol in PROTOCOLS:
        rng = np.random.default_rng(0)
        runs = [
            steer(protocol, p, dict(cutouts[row] for row in rng.permutation(len(cutouts))[:11]), rng) for p in panoramas
        ]
        visible, errors_deg, survey_s, refound, outcomes, lags_deg = zip(*runs, strict=True)
        errors_deg, refound, lags_deg = map(np.concatenate, (errors_deg, refound, lags_deg))
        moved, absent = (f"{count} of {len(runs)}" for count in np.sum(outcomes, axis=0))
        survey = f"{len(errors_deg)} of {sum(visible)} in {max(survey_s):.1f} s", f"{errors_deg.max():.2f}"
        yield (
            protocol,
            *survey,
            f"{refound.sum()} of {len(refound)}",
            moved,
            absent,
            f"{lags_deg.mean():.2f}, {lags_deg.max():.2f}",
        )


def calibration_rows(panoramas):
    rng = np.random.default_rng(0)
    for number, (is_swapped, *signs) in enumerate(product((False, True), (1, -1), (1, -1))):
        lens = Pinhole(
            (640, 480), 45 + 45 * (3 * number % 8) / 7, (rng.uniform(-0.15, -0.05), 0.01, 0, 0, 0), rng.uniform(-5, 5)
        )
        gains = tuple((signs * rng.choice([0.7, 1.3], 2)).tolist())
        mounting = Mounting(is_swapped=is_swapped, gains=gains, backlash_deg=tuple(rng.uniform(0, 1, 2)))
        build, world = (
            Build(protocol=PROTOCOLS[number % 2], lens=lens, mounting=mounting),
            Stage(panoramas[number % 4], {}, {}),
        )
        found, head_time_s = calibrated(world, build)
        is_right = found.mounting.is_swapped == is_swapped and np.allclose(found.mounting.gains, gains, rtol=0.05)
        yield (
            is_right,
            abs(found.lens.field_of_view_deg - lens.field_of_view_deg),
            head_time_s,
            max(saccade_errors_deg(world, build, found)),
        )


def main():
    panoramas = list(pictures(data("panoramas")).values())
    header = [
        "Head",
        "First sweep finds",
        "Worst bearing error",
        "Re-found in one saccade",
        "Moved, found",
        "Absent, told",
    ]
    table([*header, "Following: mean, worst"], steering_rows(panoramas))
    are_right, *worst = np.transpose(list(calibration_rows(panoramas)))
    header = [
        "Mountings found",
        "Worst error in field of view",
        "Longest head time, s",
        "Worst miss of a 20-degree saccade",
    ]
    table(header, [[f"{are_right.sum():.0f} of {len(are_right)}", *(f"{column.max():.2f}" for column in worst)]])


if __name__ == "__main__":
    main()
