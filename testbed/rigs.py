"""Whole simulated rigs, run in simulated time. The benchmarks use them too."""

import math
from contextlib import ExitStack, closing, contextmanager
from itertools import islice, pairwise

import numpy as np

from foveal.agent.narrowing import Narrowing
from foveal.agent.runtime.loop import Loop, Rig
from foveal.calibration.files import Optics
from foveal.calibration.head_fit import fit_head
from foveal.calibration.head_survey import take_survey
from foveal.core.poses import Bearing, Limits
from foveal.drivers.clock import SimulatedClock
from foveal.drivers.heads.head import Head
from foveal.sim.rig import Build, Simulation
from foveal.sim.world import Placement, World

WIDE = Limits(60, 22)


class Stage(World):
    """Each thing's bearing is a function of time, which a test may replace."""

    def __init__(self, panorama, things, paths):
        self.panorama, self.things, self.paths = panorama, things, paths

    def arrangement_at(self, elapsed_s):
        return {name: Placement(path(elapsed_s), 12, 10) for name, path in self.paths.items()}


def standing(pan_deg, tilt_deg):
    return lambda _: Bearing(pan_deg, tilt_deg)


def circling(deg_per_s=20):
    """Round an ellipse, at that speed on average."""
    return lambda time_s: Bearing(24 * math.sin(time_s * deg_per_s / 19.4), 14 * math.cos(time_s * deg_per_s / 19.4))


@contextmanager
def hardware(world, build, limits=WIDE, mounting=None, stated_lag_s=0.1):
    clock = SimulatedClock()
    with (
        closing(Simulation(world, clock, 0, build, stated_lag_s)) as simulation,
        closing(Head(build.protocol, simulation.port.url, limits, clock, mounting=mounting)) as head,
    ):
        yield clock, simulation, head


class Run:
    def __init__(self, agent, world, protocol, **narrow):
        self._stack, self.records, self.events = ExitStack(), [], []
        self.clock, self.simulation, head = self._stack.enter_context(hardware(world, Build(protocol=protocol)))
        rig = Rig(clock=self.clock, camera=self.simulation.camera, names=("sim",), head=head, optics=Optics())
        heard = {"recognitions": self.records, "world": self.events}
        self.loop = Loop(agent, rig, lambda topic, body: heard.get(topic, []).append(body), Narrowing.of(**narrow))
        self._frames, self.close = self.simulation.camera.frames(), self._stack.close

    def play(self, seconds, until=lambda: False):
        """The head's true poses, with their times."""
        poses = []
        for frame in islice(self._frames, round(30 * seconds)):
            self.loop.step(frame)
            poses.append((self.clock.now_s(), self.simulation.mechanism.pose_at(self.clock.now_s())))
            if until():
                break
        return poses

    def search(self, label):
        """The outcome, and how many times the head came to rest on the way."""
        controller, first = self.loop.controller, len(self.records)
        controller.search(self.loop.agent.resolve(label))
        self.play(30, until=lambda: controller.task.state != "searching")
        poses = [record.head for record in self.records[first:]]
        rests = {pose for pose, after in pairwise(poses) if pose is after and pose.degrees_from(poses[0]) > 1}
        return controller.task, max(len(rests | {poses[-1]}), 1)

    def follow(self, label, seconds):
        """(frames, 2) how far the head truly lags in pan and tilt, from two seconds after it has found the thing."""
        controller, path = self.loop.controller, self.simulation.world.paths[label]
        controller.follow(self.loop.agent.resolve(label))
        self.play(20, until=lambda: controller.task.state == "following")
        poses = self.play(seconds + 2)[60:]
        return np.array([(path(t).pan_deg - pose.pan_deg, path(t).tilt_deg - pose.tilt_deg) for t, pose in poses])


def calibrated(world, build, is_upside_down=False):
    """The calibration, and the seconds that the head took."""
    with hardware(world, build, Limits(), stated_lag_s=0) as (clock, simulation, head):
        survey = take_survey(head, simulation.camera, clock, lambda _: None)
        return fit_head(survey, None, is_upside_down=is_upside_down, knows_up=head.codec_type.knows_up)[
            0
        ], clock.now_s()


def saccade_errors_deg(world, build, calibration):
    """By how much the head misses spots in the picture that lie 20 degrees from its middle."""
    errors_deg = []
    with hardware(world, build, Limits(45, 30), calibration.mounting) as (clock, simulation, head):

        def rest_at(target):
            head.move_to(target)
            clock.sleep_until(clock.now_s() + 1.5)
            return simulation.mechanism.pose_at(clock.now_s())

        for angle in np.radians([0, 35, 180, 215, 145, 325]):
            true_pose = rest_at(Bearing(0, 0))
            pixel = (319.5, 239.5) + build.lens.focal_px * math.tan(math.radians(20)) * np.array(
                [math.cos(angle), math.sin(angle)]
            )
            landed = rest_at(calibration.lens.bearing(pixel, head.pose_at(clock.now_s() - 0.1)[0]))
            errors_deg.append(landed.degrees_from(build.lens.bearing(pixel, true_pose)))
    return errors_deg
