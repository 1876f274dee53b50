"""The live loop: frame, pose, perception, saccade, publication. One loop serves real and simulated rigs alike."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ..calibration.pinhole import Pinhole
from ..drivers.arrays import Array
from ..drivers.cameras import Camera
from ..drivers.clock import Clock
from ..drivers.heads.head import Head
from ..drivers.planar import size_wh
from ..drivers.poses import Bearing
from ..drivers.sources import Frame
from .api import Agent
from .attention.stable_frame import Viewpoint
from .records import FrameRecord
from .sensing.eye import Sensor

Publish: TypeAlias = Callable[[str, Any], None]
"""Takes a topic, and a record or a dict."""

_STATUS_PERIOD_S = 1.0
_ARRIVED_DEG = 1.0
_SACCADE_TIMEOUT_S = 3.0  # for a head that is blocked short of its target


@dataclass(frozen=True, slots=True, kw_only=True)
class Rig:
    clock: Clock
    camera: Camera
    head: Head | None
    field_of_view_deg: float
    sensor: Callable[[Array], Sensor] | None = None  # takes each frame, in the agent's stead


@dataclass(slots=True)
class Loop:
    agent: Agent
    rig: Rig
    publish: Publish
    frames: int = 0
    _saccade: tuple[Bearing, float] | None = None  # its target and its deadline
    _latencies_s: list[float] = field(default_factory=list)

    def run(self, stop: threading.Event, seconds: float | None = None) -> None:
        """Until told to stop, or the time or the source runs out."""
        clock = self.rig.clock
        started_s = reported_s = clock.now_s()
        for frame in self.rig.camera.frames():
            if frame:
                self.step(frame)
            if clock.now_s() - reported_s >= _STATUS_PERIOD_S:
                self._report(clock.now_s() - reported_s)
                reported_s = clock.now_s()
            if stop.is_set() or clock.now_s() - started_s >= (seconds or math.inf):
                break

    def step(self, frame: Frame) -> None:
        assert frame.time_s is not None, "cameras stamp their frames"
        size = size_wh(frame.picture)
        viewpoint = self._viewpoint(size, frame.time_s)
        # With the head lost, there is no telling the place from what moves in it.
        learn = False if self.rig.head and not viewpoint else None
        if self.rig.sensor:
            found = self.agent.observe_through(self.rig.sensor(frame.picture), size, learn, viewpoint=viewpoint)
        else:
            found = self.agent.observe(frame.picture, learn, viewpoint=viewpoint)
        if self.rig.head and viewpoint:
            self._steer(self.rig.head, viewpoint)
        self.publish_changes()
        pose = viewpoint.pose if viewpoint else None
        self.publish(
            "recognitions",
            FrameRecord(source=frame.source, frame=self.frames, time=frame.time_s, size=size, head=pose, objects=found),
        )
        self._latencies_s.append(self.rig.clock.now_s() - frame.time_s)
        self.frames += 1

    def publish_changes(self) -> None:
        for change in self.agent.take_changes():
            self.publish("learned", change)

    def _viewpoint(self, size: tuple[int, int], time_s: float) -> Viewpoint | None:
        if self.rig.head is None:
            return None
        pose, is_still = self.rig.head.history.at(time_s)
        lens = Pinhole(size, self.rig.field_of_view_deg)
        return Viewpoint(lens, self.rig.head.limits, pose, is_still) if pose else None

    def _steer(self, head: Head, viewpoint: Viewpoint) -> None:
        """Frames lag the head, so a saccade is over only when a frame shows it to be."""
        now_s = self.rig.clock.now_s()
        if self._saccade and (viewpoint.pose.degrees_from(self._saccade[0]) < _ARRIVED_DEG or now_s > self._saccade[1]):
            self._saccade = None
        if self._saccade is None and (target := self.agent.next_saccade()):
            self._saccade = head.move_to(target), now_s + _SACCADE_TIMEOUT_S

    def _report(self, period_s: float) -> None:
        latencies_s, self._latencies_s = self._latencies_s, []
        status = {
            "time": self.rig.clock.now_s(),
            "frames": self.frames,
            "fps": round(len(latencies_s) / period_s, 1),
            "latency_ms": round(1000 * sum(latencies_s) / len(latencies_s), 1) if latencies_s else None,
            "objects": len(self.agent.objects()),
            "camera": self.rig.camera.health,
            "head": self.rig.head and self.rig.head.health,
        }
        self.publish("status", status | self.agent.health())
