"""The live loop: frame, pose, perception, saccade, publication. One loop serves real and simulated rigs alike."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...calibration.files import Optics
from ...core.arrays import Array
from ...core.errors import FovealError
from ...core.geometry import size_wh
from ...core.pinhole import Pinhole
from ...drivers.cameras import Camera
from ...drivers.clock import Clock
from ...drivers.heads.head import Steerable
from ...drivers.sources import Frame
from ..api import Agent
from ..attention.scanning import RETINA, Sensor
from ..learning.thread import Progress
from ..records import FrameRecord, Recognition, Task
from ..world.background import Viewpoint
from .command_queue import CommandQueue
from .commands import Command, Reply
from .head_controller import HeadController, Sight
from .recent_frames import RecentFrame, RecentFrames
from .recording import Moment, Recorder, Replay

type Publish = Callable[[str, Any], None]
"""Takes a topic, and a record or a dict."""

_STATUS_PERIOD_S = 1.0
_IDLE_S = 0.01


@dataclass(frozen=True, slots=True, kw_only=True)
class Rig:
    clock: Clock
    camera: Camera
    head: Steerable | None
    optics: Optics = field(default_factory=Optics)
    lag_s: float = 0.1
    sensor: Callable[[Array], Sensor] | None = None  # takes each frame, in the agent's stead
    recorder: Recorder | None = None


class Loop:
    def __init__(self, agent: Agent, rig: Rig, publish: Publish) -> None:
        self.agent, self.rig, self.publish = agent, rig, publish
        self.frames, self.recent_frames = 0, RecentFrames()
        self.controller = HeadController(rig.head, agent.next_saccade, rig.lag_s) if rig.head else None
        self.commands = CommandQueue(agent, rig.head, self.controller, self.status, self._frame)
        self._replay = rig.camera if isinstance(rig.camera, Replay) else None
        self._commands: list[Command] = []  # since the last frame
        self._latencies_s: list[float] = []
        self._rates: Reply = {"fps": 0.0, "latency_ms": None}
        self._camera_fault: str | None = None
        self._told_task: Task | None = None

    def run(self, stop: threading.Event, seconds: float | None = None) -> None:
        """Until told to stop, or the time or the source runs out."""
        clock = self.rig.clock
        started_s = reported_s = clock.now_s()
        for frame in self.rig.camera.frames():
            if frame:
                self.step(frame)
            elif not self._replay:
                self._between_frames()
            if clock.now_s() - reported_s >= _STATUS_PERIOD_S:
                self._report(clock.now_s() - reported_s)
                reported_s = clock.now_s()
            if stop.is_set() or clock.now_s() - started_s >= (seconds or math.inf):
                break

    def finish(self, stop: threading.Event) -> None:
        """Lets the learner catch up, and takes commands meanwhile."""
        while self.agent.health()["queued_scenes"] and not self._replay and not stop.wait(_IDLE_S):
            self._between_frames()
        if not stop.is_set():
            self.agent.flush()
            self.publish_changes()

    def step(self, frame: Frame) -> None:
        assert frame.time_s is not None, "cameras stamp their frames"
        rig, time_s, size = self.rig, frame.time_s, size_wh(frame.picture)
        picture = rig.recorder.as_saved(frame).picture if rig.recorder else frame.picture
        self._take_commands()
        pose, is_still = rig.head.pose_at(time_s) if rig.head else (None, False)
        lens = self._lens_for(size) if rig.head else None
        viewpoint = Viewpoint(lens, rig.head.limits, pose, is_still) if rig.head and pose and lens else None
        found = self._perceive(picture, viewpoint, frame.source)
        correction_s = self._replay.moment.correction_s if self._replay else rig.clock.correction_s()
        is_approximate = rig.optics.calibrated is None if viewpoint else None
        record = FrameRecord(
            source=frame.source,
            frame=self.frames,
            time=time_s + correction_s,
            size=size,
            head=pose,
            approximate=is_approximate,
            objects=found,
        )
        self.publish_changes()
        self.publish("recognitions", record)
        self._latencies_s.append(0.0 if self._replay else rig.clock.now_s() - time_s)
        if self.controller and viewpoint:
            retina_deg = np.full(2, math.degrees(RETINA.diameter_px / viewpoint.lens.focal_px))
            self.controller.step(Sight(time_s, viewpoint, retina_deg if rig.sensor else viewpoint.lens.view_deg, found))
        self.recent_frames.add(RecentFrame(picture, record, viewpoint, self.agent.gaze_px))
        progress = self.agent.take_progress()
        if rig.recorder:
            moment = Moment(
                source=frame.source,
                time=time_s,
                correction_s=correction_s,
                head=pose,
                is_still=is_still,
                commands=self._commands,
                adopted=progress.adopted,
                turns=list(progress.turns),
            )
            rig.recorder.save(self.frames, moment)
        self._commands, self.frames = [], self.frames + 1

    def publish_changes(self) -> None:
        for change in self.agent.take_changes():
            self.publish("learned", change)
        if self.controller and self.controller.task != self._told_task:
            self._told_task = self.controller.task
            self.publish("task", self._told_task)

    def status(self) -> Reply:
        """Any thread may ask."""
        rig = self.rig
        counts = {
            "time": rig.clock.now_s() + rig.clock.correction_s(),
            "frames": self.frames,
            **self._rates,
            "objects": len(self.agent.knowledge.models),
        }
        devices = {"camera": self._camera_fault or rig.camera.health, "head": rig.head and rig.head.health}
        extras = {"recorder": rig.recorder and rig.recorder.health, "task": self.controller and self.controller.task}
        return counts | devices | self.agent.health() | extras

    def _between_frames(self) -> None:
        self._commands += self.commands.carry_out()
        self.agent.catch_up()
        self.publish_changes()

    def _take_commands(self) -> None:
        if self._replay:
            moment, go_first = self._replay.moment, self._replay.rig.changes_go_first
            self.agent.follow_record(Progress(moment.adopted, moment.turns), changes_go_first=go_first)
            for command in moment.commands:
                self.commands.replay(command)
            self._commands += moment.commands
        self._commands += self.commands.carry_out()

    def _lens_for(self, size: tuple[int, int]) -> Pinhole | None:
        """A wrong shape stops a run from starting. A camera that comes back in one only loses its bearings."""
        try:
            lens, self._camera_fault = self.rig.optics.lens_for(size), None
        except FovealError as error:
            if not self.frames:
                raise
            lens, self._camera_fault = None, f"unfit: {error}"
        return lens

    def _perceive(self, picture: Array, viewpoint: Viewpoint | None, source: str | None) -> list[Recognition]:
        # With the head lost, there is no telling the place from what moves in it.
        learn = False if self.rig.head and not viewpoint else None
        if self.rig.sensor:
            return self.agent.observe_through(
                self.rig.sensor(picture), size_wh(picture), learn, viewpoint=viewpoint, source=source
            )
        return self.agent.observe(picture, learn, viewpoint=viewpoint, source=source)

    def _frame(self, number: int | None) -> Frame:
        picture = (
            self._replay.picture(number) if self._replay and number is not None else self.recent_frames.picture(number)
        )
        return Frame(picture, self.recent_frames.newest.record.source if self.recent_frames.newest else None)

    def _report(self, period_s: float) -> None:
        latencies_s, self._latencies_s = self._latencies_s, []
        latency_ms = round(1000 * sum(latencies_s) / len(latencies_s), 1) if latencies_s else None
        self._rates = {"fps": round(len(latencies_s) / period_s, 1), "latency_ms": latency_ms}
        self.publish("status", self.status())
