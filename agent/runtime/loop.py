"""The live loop: frame, pose, perception, saccade, publication. One loop serves real and simulated rigs alike."""

import math
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from typing import Any

from ...calibration.files import Optics
from ...core.arrays import Array
from ...core.errors import FovealError
from ...core.geometry import size_wh
from ...core.pinhole import Pinhole
from ...core.poses import Bearing
from ...drivers.cameras import Camera
from ...drivers.clock import Clock
from ...drivers.frames import BehindSensor, Frame
from ...drivers.heads.head import Steerable
from ...drivers.retina.foveation import Sensor
from ...drivers.retina.geometry import RETINA
from ..api import Agent
from ..learning.thread import Progress
from ..narrowing import Narrowing, blanked
from ..records import FrameRecord, Status, Task
from ..stream import Percept, Stream
from .command_queue import CommandQueue
from .commands import Command
from .head_controller import HeadController
from .recent_frames import RecentFrame, RecentFrames
from .recording import Moment, Recorder, Replay

type Publish = Callable[[str, Any], None]
"""Takes a topic, and a record or a dict."""

_STATUS_PERIOD_S = 1.0
_IDLE_S = 0.01
_LOST_S = 3.0  # without a frame, after which nothing is known to be present


@dataclass(frozen=True, slots=True, kw_only=True)
class Rig:
    clock: Clock
    camera: Camera
    names: tuple[str, ...] = ()  # of the camera, and of any others whose frames come along with its own
    head: Steerable | None
    optics: Optics = field(default_factory=Optics)
    lag_s: float = 0.1
    sensor: Callable[[Array], Sensor] | None = None  # takes each frame, in the agent's stead
    recorder: Recorder | None = None


class Loop:
    def __init__(self, agent: Agent, rig: Rig, publish: Publish, narrowing: Narrowing | None = None) -> None:
        self.agent, self.rig, self.publish = agent, rig, publish
        self.frames, self.recent_frames = 0, RecentFrames()
        look_diameter_px = RETINA.diameter_px if rig.sensor else None
        self.controller = (
            HeadController(rig.head, rig.lag_s, look_diameter_px, self._last_bearings) if rig.head else None
        )
        self._narrowing = narrowing = narrowing or Narrowing()
        self._stream = agent.new_stream(rig.names[0] if rig.names else None)
        self._stream.narrow(**asdict(narrowing))
        self._others = {name: (agent.new_stream(name), count()) for name in rig.names[1:]}
        for stream, _ in self._others.values():
            stream.narrow(only=narrowing.only, scale=narrowing.scale)
        self._heard_s: dict[Stream, float] = {}  # when each camera last gave a frame that could be placed
        self.commands = CommandQueue(agent, rig.head, self.controller, self.status, self._frame)
        self._replay = rig.camera if isinstance(rig.camera, Replay) else None
        self._commands: list[Command] = []  # since the last frame
        self._latencies_s: list[float] = []
        self._fps = 0.0
        self._latency_ms: float | None = None
        self._lens: Pinhole | None = None  # of the last frame, if the rig gave it
        self._camera_fault: str | None = None
        self._told_task: Task | None = None

    def run(self, stop: threading.Event, seconds: float | None = None) -> None:
        """Until told to stop, or the time or the source runs out."""
        clock = self.rig.clock
        started_s = reported_s = clock.now_s()
        for frame in self.rig.camera.frames():
            if frame and frame.source in self._others:
                self._step_other(frame)
            elif frame:
                self.step(frame)
            elif not self._replay:
                self._between_frames()
            self._note_silences()
            if clock.now_s() - reported_s >= _STATUS_PERIOD_S:
                self._report(clock.now_s() - reported_s)
                reported_s = clock.now_s()
            if stop.is_set() or clock.now_s() - started_s >= (math.inf if seconds is None else seconds):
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
        size = size_wh(frame.picture)
        # The stream blanks it too, but the page and the recording must not show it either.
        frame = replace(frame, picture=blanked(frame.picture, self._narrowing.seen(size)))
        frame = self._with_optics(rig.recorder.as_saved(frame) if rig.recorder else frame, time_s)
        viewpoint = frame.viewpoint(size) if frame.lens or not rig.head else None
        self._take_commands()

        # With the head lost, there is no telling the place from what moves in it.
        is_placed = bool(viewpoint) or not rig.head
        correction_s = self._replay.moment.correction_s if self._replay else rig.clock.correction_s()
        seen: Frame[Any] = replace(
            frame if is_placed else replace(frame, pose=None, lens=None), time_s=time_s + correction_s
        )
        if rig.sensor:
            seen = replace(seen, picture=BehindSensor(rig.sensor(frame.picture), size))
        percept = self._stream.step(seen, learn=None if is_placed else False, is_placed=is_placed)
        if is_placed:
            self._heard_s[self._stream] = rig.clock.now_s()

        is_rough = not frame.lens or (frame.lens is self._lens and rig.optics.calibrated is None)
        record = FrameRecord(
            source=frame.source,
            frame=self.frames,
            time=time_s + correction_s,
            size=size,
            head=frame.pose,
            approximate=is_rough if seen.lens or seen.pose else None,
            objects=percept.recognitions,
        )
        self._tell(record, percept)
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
        return Status(
            time=rig.clock.now_s() + rig.clock.correction_s(),
            frames=self.frames,
            fps=self._fps,
            latency_ms=self._latency_ms,
            objects=len(self.agent.learner.knowledge.models),
            camera=self._camera_fault or rig.camera.health,
            head=rig.head.health if rig.head else None,
            **self.agent.health(),
            recorder=rig.recorder.health if rig.recorder else None,
            task=self.controller.task if self.controller else None,
        )

    def _step_other(self, frame: Frame) -> None:
        assert frame.source is not None
        assert frame.time_s is not None
        (stream, numbers), time_s = self._others[frame.source], frame.time_s + self.rig.clock.correction_s()
        self._commands += self.commands.carry_out()
        percept, self._heard_s[stream] = stream.step(replace(frame, time_s=time_s)), self.rig.clock.now_s()
        record = FrameRecord(
            source=frame.source,
            frame=next(numbers),
            time=time_s,
            size=size_wh(frame.picture),
            head=frame.pose,
            approximate=not frame.lens if frame.lens or frame.pose else None,
            objects=percept.recognitions,
        )
        self._tell(record, percept)

    def _tell(self, record: FrameRecord, percept: Percept) -> None:
        self.publish_changes()
        self.publish("recognitions", record)
        for event in percept.events:
            self.publish("world", event)

    def _note_silences(self) -> None:
        for stream, heard_s in list(self._heard_s.items()):
            if self.rig.clock.now_s() - heard_s > _LOST_S and stream.bookkeeper and not self._replay:
                stream.bookkeeper.lose_sight()
                del self._heard_s[stream]

    def _last_bearings(self) -> dict[int, list[Bearing]]:
        return self._stream.bookkeeper.bearings() if self._stream.bookkeeper else {}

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

    def _with_optics(self, frame: Frame, time_s: float) -> Frame:
        """A fixed camera gets a lens only if that is known."""
        head, optics = self.rig.head, self.rig.optics
        if not frame.lens and (head or optics.is_known):
            self._lens = self._lens_for(size_wh(frame.picture))
            frame = replace(frame, lens=self._lens, is_lens_assumed=not optics.is_known)
        if not head:
            return frame
        pose, is_still = head.pose_at(time_s)
        return replace(frame, pose=pose, is_still=is_still, limits=head.limits)

    def _lens_for(self, size: tuple[int, int]) -> Pinhole | None:
        """A wrong shape stops a head from starting. Any other camera only loses its bearings."""
        try:
            lens, self._camera_fault = self.rig.optics.lens_for(size), None
        except FovealError as error:
            if self.rig.head and not self.frames:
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
