"""A camera or a head that a user has written, and what makes it one of Foveal's."""

import time
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from queue import SimpleQueue
from threading import Thread
from typing import Any, Protocol

from ..core.arrays import Array
from ..core.errors import FovealError
from ..core.poses import Bearing, Limits
from .addresses import fault_of
from .cameras import SILENCE_S, WAIT_S
from .clock import Clock
from .frames import Frame
from .heads.head import PolledHead
from .heads.mounting import Mounting
from .pictures import as_picture, opaque

_RETRY_S = 0.5


class Camera(Protocol):
    def read(self) -> Array | Frame | tuple[bool, Array] | None:
        """Waits for the newest picture. None says that there will be no more, and so does OpenCV's (False, ...)."""


class Head(Protocol):
    limits: Limits

    def move_to(self, target: Bearing) -> None:
        """Starts a move, and returns at once. The target is always within the limits."""

    def pose(self) -> Bearing:
        """Where the camera points now."""


class OwnCameras:
    """Each is read on a thread of its own, so that one that hangs holds up nothing. No picture is dropped."""

    def __init__(self, cameras: Mapping[str, Camera], clock: Clock, lag_s: float) -> None:
        self._readers = [_Reader(name, camera, clock, lag_s) for name, camera in cameras.items()]

    @property
    def health(self) -> str:
        return "; ".join(f"lost: {one.name}: {fault}" for one in self._readers if (fault := one.fault)) or "ok"

    def frames(self) -> Iterator[Frame | None]:
        asked = {reader.ask(): reader for reader in self._readers}
        while asked:
            answered = wait(asked, WAIT_S, FIRST_COMPLETED).done
            if not answered:
                yield None
            for answer in [one for one in asked if one in answered]:
                reader = asked.pop(answer)
                if frame := answer.result():
                    yield frame
                    asked[reader.ask()] = reader

    def close(self) -> None:
        for reader in self._readers:
            reader.close()


class _Reader:
    def __init__(self, name: str, camera: Camera, clock: Clock, lag_s: float) -> None:
        if not callable(getattr(camera, "read", None)):
            raise FovealError(f"A camera needs a method `read`, and this {type(camera).__name__} has none")
        self.name, self._camera, self._clock, self._lag_s = name, camera, clock, lag_s
        self._asks: SimpleQueue[Future[Frame | None] | None] = SimpleQueue()
        self._asked_s: float | None = None
        self._fault: str | None = None
        self._has_read = self._is_closed = False
        self._thread = Thread(target=self._answer, name="foveal-camera", daemon=True)
        self._thread.start()

    @property
    def fault(self) -> str | None:
        silent_s = self._clock.now_s() - (self._asked_s or self._clock.now_s())
        return self._fault or (f"no new frame for {silent_s:.0f} s" if silent_s > SILENCE_S else None)

    def ask(self) -> Future[Frame | None]:
        answer: Future[Frame | None] = Future()
        self._asks.put(answer)
        return answer

    def close(self) -> None:
        """Its owner may release the camera next, so a read gets a moment to end."""
        self._is_closed = True
        self._asks.put(None)
        self._thread.join(SILENCE_S)

    def _answer(self) -> None:
        while (answer := self._asks.get()) and not self._is_closed:
            self._asked_s = self._clock.now_s()
            while not (answer.done() or self._is_closed):
                try:
                    answer.set_result(self._read())
                    self._has_read, self._fault, self._asked_s = True, None, None
                except Exception as error:  # at first it is a mistake in the program, and later a fault that may pass
                    if not self._has_read:
                        answer.set_exception(error)
                    self._fault = fault_of(error)
                    time.sleep(_RETRY_S)

    def _read(self) -> Frame | None:
        read: Any = self._camera.read()
        if isinstance(read, tuple) and len(read) == 2:
            read = read[1] if read[0] else None
        if read is None:
            return None
        frame = read if isinstance(read, Frame) else Frame(read)
        frame.check()
        now_s, correction_s = self._clock.now_s(), self._clock.correction_s()
        time_s = now_s - self._lag_s if frame.time_s is None else frame.time_s - correction_s
        return replace(frame, picture=opaque(as_picture(frame.picture)).copy(), time_s=time_s, source=self.name)


def polled(head: Head, clock: Clock) -> PolledHead:
    limits = getattr(head, "limits", None)
    if not (isinstance(limits, Limits) and limits.are_sound):
        raise FovealError(f"A head's `limits` must be such as foveal.Limits(30, 15), not {limits!r:.60}")
    if lacking := next((name for name in ("move_to", "pose") if not callable(getattr(head, name, None))), None):
        raise FovealError(f"A head needs a method `{lacking}`, and this {type(head).__name__} has none")
    return PolledHead(lambda: _OwnMotors(head), limits, clock, Mounting(centre_tilt_deg=limits.centre_tilt_deg))


class _OwnMotors:
    """Its own tilt counts from the centre of the limits."""

    wake_s, needs_ramp = 0.0, False

    def __init__(self, head: Head) -> None:
        self._head, self._centre_deg = head, head.limits.centre_tilt_deg

    def connect(self) -> None:
        self.read_pose()

    def move(self, target: Bearing) -> None:
        self._head.move_to(self._head.limits.clamp(Bearing(target.pan_deg, target.tilt_deg + self._centre_deg)))

    def hold(self, pose: Bearing) -> None:
        self.move(pose)

    def read_pose(self) -> Bearing:
        pose = self._head.pose()
        if not (isinstance(pose, Bearing) and pose.is_finite):
            raise FovealError(f"A head's `pose` must give a foveal.Bearing, not {pose!r:.60}")
        return Bearing(float(pose.pan_deg), float(pose.tilt_deg) - self._centre_deg)

    def close(self) -> None:
        """The head is its owner's to close."""
