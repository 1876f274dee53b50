"""The live loop: frame, pose, perception, saccade, publication. One loop serves real and simulated rigs alike."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from ...calibration.files import Optics
from ...core.arrays import Array
from ...core.errors import FovealError
from ...core.geometry import size_wh
from ...core.pinhole import Pinhole
from ...drivers.cameras import Camera
from ...drivers.clock import Clock
from ...drivers.frames import BehindSensor, Frame
from ...drivers.heads.head import Steerable
from ...drivers.retina.foveation import Sensor
from ...drivers.retina.geometry import RETINA
from ..api import Agent
from ..learning.thread import Progress
from ..records import FrameRecord, Status, Task
from .command_queue import CommandQueue
from .commands import Command
from .head_controller import HeadController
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
        look_diameter_px = RETINA.diameter_px if rig.sensor else None
        self.controller = HeadController(rig.head, rig.lag_s, look_diameter_px) if rig.head else None
        self._stream = agent.stream()
        self.commands = CommandQueue(agent, rig.head, self.controller, self.status, self._frame)
        self._replay = rig.camera if isinstance(rig.camera, Replay) else None
        self._commands: list[Command] = []  # since the last frame
        self._latencies_s: list[float] = []
        self._fps = 0.0
        self._latency_ms: float | None = None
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
        rig, time_s = self.rig, frame.time_s
        assert time_s is not None, "cameras stamp their frames"
        frame = self._with_pose(rig.recorder.as_saved(frame) if rig.recorder else frame, time_s)
        size = size_wh(frame.picture)
        viewpoint = frame.viewpoint(size) if frame.lens else None
        self._take_commands()

        seen: Frame[Any] = frame if viewpoint else replace(frame, pose=None)
        if rig.sensor:
            seen = replace(seen, picture=BehindSensor(rig.sensor(frame.picture), size))
        # With the head lost, there is no telling the place from what moves in it.
        percept = self._stream.step(seen, learn=False if rig.head and not viewpoint else None)

        correction_s = self._replay.moment.correction_s if self._replay else rig.clock.correction_s()
        record = FrameRecord(
            source=frame.source,
            frame=self.frames,
            time=time_s + correction_s,
            size=size,
            head=frame.pose,
            approximate=rig.optics.calibrated is None if viewpoint else None,
            objects=percept.recognitions,
        )
        self.publish_changes()
        self.publish("recognitions", record)
        self._latencies_s.append(0.0 if self._replay else rig.clock.now_s() - time_s)
        if self.controller and viewpoint:
            self.controller.step(time_s, viewpoint, percept)
        self.recent_frames.add(RecentFrame(frame.picture, record, viewpoint, percept))
        self._record(frame, time_s, correction_s)
        self.frames += 1

    def publish_changes(self) -> None:
        for change in self.agent.learner.take_changes():
            self.publish("learned", change)
        if self.controller and self.controller.task != self._told_task:
            self._told_task = self.controller.task
            self.publish("task", self._told_task)

    def status(self) -> Status:
        """Any thread may ask."""
        rig = self.rig
        return {
            "time": rig.clock.now_s() + rig.clock.correction_s(),
            "frames": self.frames,
            "fps": self._fps,
            "latency_ms": self._latency_ms,
            "objects": len(self.agent.learner.knowledge.models),
            "camera": self._camera_fault or rig.camera.health,
            "head": rig.head.health if rig.head else None,
            **self.agent.health(),
            "recorder": rig.recorder.health if rig.recorder else None,
            "task": self.controller.task if self.controller else None,
        }

    def _between_frames(self) -> None:
        self._commands += self.commands.carry_out()
        self.agent.learner.next_frame()
        self.publish_changes()

    def _take_commands(self) -> None:
        if self._replay:
            moment, go_first = self._replay.moment, self._replay.rig.changes_go_first
            self.agent.learner.replay(Progress(moment.adopted, moment.turns), changes_go_first=go_first)
            self._stream.budget.slowness = moment.slowness
            for command in moment.commands:
                self.commands.replay(command)
            self._commands += moment.commands
        self._commands += self.commands.carry_out()

    def _with_pose(self, frame: Frame, time_s: float) -> Frame:
        if not (head := self.rig.head):
            return frame
        (pose, is_still), lens = head.pose_at(time_s), self._lens_for(size_wh(frame.picture))
        return replace(frame, pose=pose, is_still=is_still, lens=lens, limits=head.limits)

    def _lens_for(self, size: tuple[int, int]) -> Pinhole | None:
        """A wrong shape stops a run from starting. A camera that comes back in one only loses its bearings."""
        try:
            lens, self._camera_fault = self.rig.optics.lens_for(size), None
        except FovealError as error:
            if not self.frames:
                raise
            lens, self._camera_fault = None, f"unfit: {error}"
        return lens

    def _record(self, frame: Frame, time_s: float, correction_s: float) -> None:
        progress, commands, self._commands = self.agent.learner.take_progress(), self._commands, []
        if self.rig.recorder:
            moment = Moment(
                source=frame.source,
                time=time_s,
                correction_s=correction_s,
                head=frame.pose,
                is_still=frame.is_still,
                commands=commands,
                adopted=progress.adopted,
                turns=list(progress.turns),
                slowness=self._stream.budget.slowness,
            )
            self.rig.recorder.save(self.frames, moment)

    def _frame(self, number: int | None) -> Frame:
        picture = (
            self._replay.picture(number) if self._replay and number is not None else self.recent_frames.picture(number)
        )
        return Frame(picture, source=self.recent_frames.newest.record.source if self.recent_frames.newest else None)

    def _report(self, period_s: float) -> None:
        latencies_s, self._latencies_s = self._latencies_s, []
        self._latency_ms = round(1000 * sum(latencies_s) / len(latencies_s), 1) if latencies_s else None
        self._fps = round(len(latencies_s) / period_s, 1)
        self.publish("status", self.status())
