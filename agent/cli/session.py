"""Wires a camera, a head, an agent and a publisher into a loop, and takes them apart again."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO

import click
import msgspec

from ...drivers.clock import SimulatedClock, SystemClock
from ...drivers.files import check_may_write
from ...sim.camera import LENS
from ...sim.rig import Simulation
from ...sim.sensor import LogPolarSensor
from ..learning.cutting import can_segment
from ..memory.history import history_file
from ..narrowing import Narrowing
from ..runtime.commands import Follow
from ..runtime.loop import Loop, Publish, Rig
from ..runtime.recording import MEMORY_FILE, RecordedRig, Recorder, Replay, check_unused, is_recording
from ..serving.outlets import open_outlets
from ..serving.warm_up import warm_up
from .devices import Room, calibration_of, open_head, open_source
from .interrupts import as_the_usual_end
from .memories import open_agent
from .scorecard import is_truth
from .settings import Settings
from .status_line import StatusLine
from .terminal import Skipped, explain_compiling, note


@dataclass(frozen=True, slots=True, kw_only=True)
class Options(Room):
    """The flags that are not settings."""

    memory: Path | None = None
    sensor: str = "software"
    no_learn: bool = False
    no_view: bool = False
    fast: bool = False
    follow: str | None = None
    record: Path | None = None
    truth: Path | None = None


@dataclass(frozen=True, slots=True)
class Session:
    loop: Loop
    simulation: Simulation | None
    truth_file: TextIO | None

    def run(self, seconds: float | None, also_tell: Publish | None = None) -> None:
        """Until the time is up, the source ends, or Ctrl-C or SIGTERM asks."""
        loop, to_subscribers = self.loop, self.loop.publish
        with as_the_usual_end() as stop, closing(StatusLine(seconds)) as progress:

            def publish(topic: str, body: Any) -> None:
                for listener in filter(None, (to_subscribers, progress.hear, also_tell)):
                    listener(topic, body)

            loop.publish = publish
            loop.run(stop, seconds)
        if loop.rig.head:
            loop.rig.head.halt()
        loop.finish(stop)
        if loop.rig.recorder and loop.rig.recorder.health != "ok":
            note(f"The recording {loop.rig.recorder.health}")


@contextmanager
def open_session(settings: Settings, options: Options, skipped: Skipped) -> Iterator[Session]:
    """Files are opened for writing last, so that a fault in anything else changes nothing."""
    explain_compiling()
    network, source = settings.network, Path(str(settings.camera.source))
    _check(settings, options, is_recording(source))
    narrowing = settings.search.narrowing()
    with ExitStack() as stack, ExitStack() as devices:  # the head stops first
        view, keys = None if options.no_view else network.view, Path(network.keys) if network.keys else None
        outlets = stack.enter_context(open_outlets(network.publish, network.control, view, keys))
        if is_recording(source):
            (rig, options, recorded_narrowing), simulation = _replay(source, options, stack), None
            narrowing = recorded_narrowing if narrowing == Narrowing() else narrowing
        else:
            rig, simulation = _open_rig(settings, options, stack, devices, skipped)
        if options.follow and not rig.head:
            raise click.UsageError("--follow needs a head.")
        agent = open_agent(
            options.memory,
            must_exist=bool(options.follow or narrowing.only),
            learn=not options.no_learn,
            lockstep=options.fast,
        )
        stack.callback(agent.close, flush=False)
        for label in filter(None, (options.follow, *narrowing.only)):
            agent.resolve(label)
        if not options.no_learn:
            agent.learner.become_writer()
        truth_file = stack.enter_context(options.truth.open("w", encoding="utf-8")) if options.truth else None
        if options.record:
            limits = rig.head.limits if rig.head else None
            recorded = RecordedRig(
                optics=rig.optics,
                limits=limits,
                lag_s=rig.lag_s,
                sensor=options.sensor,
                learns=not options.no_learn,
                changes_go_first=not options.fast,
                narrowing=narrowing,
                name=rig.names[0] if rig.names else None,
            )
            rig = replace(
                rig, recorder=stack.enter_context(closing(Recorder(options.record, recorded, agent.learner.save_copy)))
            )

        addresses = outlets.addresses
        note(
            f"Publishing on {addresses.events}\nTaking commands on {addresses.control}"
            + (f"\nThe page is at {addresses.page}" if addresses.page else "")
        )
        if rig.head and not rig.optics.calibrated:
            note(f"Bearings assume a view of {rig.optics.field_of_view_deg:.0f} degrees; see `foveal calibrate`.")
        if simulation is None:
            can_segment()  # fetches the weights now, or the first box that is taught would time out
        warm_up(with_sensor=options.sensor == "logpolar")
        loop = Loop(
            agent,
            replace(rig, sensor=LogPolarSensor if options.sensor == "logpolar" else None),
            outlets.publisher.publish,
            narrowing,
        )
        stack.callback(loop.commands.close)
        stack.callback(agent.close, flush=False)  # first, so that what it has been handed is answered truly
        if options.follow:
            loop.commands.submit(msgspec.json.encode(Follow(options.follow)))
        outlets.serve(loop)
        yield Session(loop, simulation, truth_file)


def _check(settings: Settings, options: Options, is_replay: bool) -> None:
    if settings.camera.source != "sim" and (options.panorama or options.cutouts or (options.fast and not is_replay)):
        raise click.UsageError("--panorama and --cutouts need --camera sim, and --fast needs that or a recording.")
    if options.truth:
        check_may_write(options.truth, is_truth)
    if options.record:
        check_unused(options.record)


def _open_rig(
    settings: Settings,
    options: Options,
    stack: ExitStack,
    devices: ExitStack,
    skipped: Skipped,
) -> tuple[Rig, Simulation | None]:
    clock, calibration = SimulatedClock() if options.fast else SystemClock(), calibration_of(settings)
    camera, simulation = open_source(settings, options, clock, calibration.lag_s, stack, skipped)
    head, optics = None, calibration.optics
    if settings.head.port != "none":
        head = devices.enter_context(closing(open_head(settings, simulation, clock, calibration.mounting)))
    if simulation and not optics.calibrated and optics.field_of_view_deg == LENS.field_of_view_deg:
        optics = replace(optics, calibrated=LENS)  # as if its maker had supplied one
    names = (settings.camera_name,)
    return Rig(clock=clock, camera=camera, names=names, head=head, optics=optics, lag_s=calibration.lag_s), simulation


def _replay(folder: Path, options: Options, stack: ExitStack) -> tuple[Rig, Options, Narrowing]:
    """No real head is opened. Unless told otherwise, it works on a copy of the memory that the recording began with."""
    clock = SimulatedClock() if options.fast else SystemClock()
    replay = Replay(folder, clock)
    if not (memory := options.memory):
        memory = Path(stack.enter_context(TemporaryDirectory()), MEMORY_FILE)
        shutil.copyfile(folder / MEMORY_FILE, memory)
        if history_file(folder / MEMORY_FILE).exists():
            shutil.copyfile(history_file(folder / MEMORY_FILE), history_file(memory))
    rig = Rig(
        clock=clock,
        camera=replay,
        names=(replay.rig.name,) if replay.rig.name else (),
        head=replay if replay.rig.limits else None,
        optics=replay.rig.optics,
        lag_s=replay.rig.lag_s,
    )
    no_learn = options.no_learn or not replay.rig.learns
    return (
        rig,
        replace(options, memory=memory, sensor=replay.rig.sensor, no_learn=no_learn, fast=False),
        replay.rig.narrowing,
    )
