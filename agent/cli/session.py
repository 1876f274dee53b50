"""Wires a camera, a head, an agent and a publisher into a loop, and takes them apart again."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from tqdm import tqdm

from ...calibration.pinhole import ASSUMED_FIELD_OF_VIEW_DEG
from ...drivers.cameras import Camera, open_camera
from ...drivers.clock import Clock, SimulatedClock, SystemClock
from ...drivers.errors import FovealError
from ...drivers.heads.head import Head
from ...drivers.poses import Limits
from ...sim import rig as simulated
from ...sim.camera import LENS
from ...sim.sensor import LogPolarSensor
from ...sim.world import build_world
from ..api import Agent
from ..loop import Loop, Publish, Rig
from ..messaging.events import Publisher
from .common import explain_compiling, note, open_agent
from .narration import describe_status, faults
from .warm_up import warm_up
from .wording import counted

_LOGGED_STATUS_PERIOD = 10  # status events between lines, where there is no terminal for a progress bar


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    camera: str
    head: str
    sensor: str
    memory: Path | None
    publish: str
    no_learn: bool
    fast: bool
    seed: int
    panorama: Path | None
    cutouts: Path | None
    field_of_view_deg: float | None = None
    truth: Path | None = None


@dataclass(frozen=True, slots=True)
class Session:
    agent: Agent
    rig: Rig
    publisher: Publisher
    simulation: simulated.Simulation | None
    truth_file: TextIO | None

    def run(self, seconds: float | None, also_tell: Publish | None = None) -> None:
        """Until the time is up, the source ends, or Ctrl-C or SIGTERM asks."""
        stop = threading.Event()
        with _stopping_on_signals(stop), closing(_Progress(seconds)) as progress:

            def publish(topic: str, body: Any) -> None:
                for listener in filter(None, (self.publisher.publish, progress.hear, also_tell)):
                    listener(topic, body)

            loop = Loop(self.agent, self.rig, publish)
            loop.run(stop, seconds)
        if not stop.is_set():
            self.agent.flush()
            loop.publish_changes()


@contextmanager
def open_session(settings: Settings, on_bad_file: Callable[[FovealError], None]) -> Iterator[Session]:
    """Files are opened for writing last, so that a fault in anything else changes nothing."""
    explain_compiling()
    with ExitStack() as stack:
        publisher = stack.enter_context(closing(Publisher(settings.publish)))
        clock: Clock = SimulatedClock() if settings.fast else SystemClock()
        simulation, field_of_view_deg = None, settings.field_of_view_deg or ASSUMED_FIELD_OF_VIEW_DEG
        if settings.camera == "sim":
            world = build_world(settings.seed, settings.panorama, settings.cutouts)
            simulation = stack.enter_context(closing(simulated.Simulation(world, clock, settings.seed)))
            camera: Camera = simulation.camera
            field_of_view_deg = settings.field_of_view_deg or LENS.field_of_view_deg
        else:
            camera = stack.enter_context(closing(open_camera(settings.camera, clock, on_bad_file)))
        head = _open_head(settings.head, simulation, clock)
        with ExitStack() as devices:
            if head:
                devices.callback(head.close)
            agent = open_agent(settings.memory, learn=not settings.no_learn, lockstep=settings.fast)
            stack.callback(agent.close, flush=False)  # after the head has stopped
            if not settings.no_learn:
                agent.begin_learning()
            truth_file = stack.enter_context(settings.truth.open("w", encoding="utf-8")) if settings.truth else None
            note(f"Publishing on {publisher.endpoint}")
            if head and not simulation and not settings.field_of_view_deg:
                note(f"Bearings assume a field of view of {field_of_view_deg:.0f} degrees; --fov sets your camera's.")
            sensor = LogPolarSensor if settings.sensor == "logpolar" else None
            warm_up(with_sensor=bool(sensor))
            yield Session(
                agent,
                Rig(clock=clock, camera=camera, head=head, field_of_view_deg=field_of_view_deg, sensor=sensor),
                publisher,
                simulation,
                truth_file,
            )


def _open_head(spec: str, simulation: simulated.Simulation | None, clock: Clock) -> Head | None:
    if spec == "none":
        return None
    if simulation:
        return Head(simulated.PROTOCOL, simulation.port.url, simulated.LIMITS, clock)
    protocol, _, port = spec.partition(":")
    return Head(protocol.lower(), port, Limits(), clock)


@contextmanager
def _stopping_on_signals(stop: threading.Event) -> Iterator[None]:
    previous = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


class _Progress:
    """A bar at a terminal and a line now and then elsewhere. New objects and faults are always told."""

    def __init__(self, seconds: float | None) -> None:
        layout = "{percentage:3.0f}%|{bar:24}| {desc}" if seconds else "{elapsed} {desc}"
        self._bar = tqdm(total=seconds, bar_format=layout, disable=None, leave=False)
        self._statuses = 0
        self._faults: list[str] = []

    def hear(self, topic: str, body: Any) -> None:
        if topic == "learned" and body.change == "created":
            note(
                f"{self._statuses:3} s  learned {body.object.label}, seen in {counted(body.object.sightings, 'place')}"
            )
        elif topic == "status":
            self._statuses += 1
            self._bar.set_description_str(describe_status(body))
            self._bar.update()
            now_wrong = [fault.partition(":")[0] for fault in faults(body)]
            if now_wrong != self._faults or (self._bar.disable and self._statuses % _LOGGED_STATUS_PERIOD == 0):
                note(f"{self._statuses:3} s  {describe_status(body)}")
            self._faults = now_wrong

    def close(self) -> None:
        self._bar.close()
