"""Streams of timed frames: a live camera, or files played at their own rate."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from queue import Empty, Queue
from typing import Protocol

import cv2
import numpy as np

from ..core.arrays import Array
from ..core.errors import FovealError
from .addresses import fault_of, is_address, is_url, shown
from .clock import Clock
from .frames import Frame
from .sources import Skips, frames_of, list_files, read_shots, refuse

_PICTURE_PERIOD_S = 0.2  # between the pictures of a folder
_USUAL_SIZE = 640, 480
WAIT_S = 0.25
_STREAM_TIMEOUT_MS = 2000
_FIRST_FRAME_S = 5.0
SILENCE_S = 1.5
_FROZEN_S = 0.3  # a real sensor has noise, so a frame that repeats exactly for this long is stale
_REOPEN_S = 1.0


class Camera(Protocol):
    @property
    def health(self) -> str:
        """ "ok", or what is wrong."""

    def frames(self) -> Iterator[Frame | None]:
        """Frames stamped by the clock. None, now and then, while there are none, so that the caller keeps control."""

    def close(self) -> None: ...


class Device(Protocol):
    """The part of `cv2.VideoCapture` that is used."""

    def isOpened(self) -> bool: ...

    def read(self) -> tuple[bool, Array]: ...

    def release(self) -> None: ...


def name_of(spec: str) -> str:
    return f"camera {spec}" if spec.isdecimal() else shown(spec)


def open_camera(
    spec: str,
    clock: Clock,
    skipped: Skips,
    lag_s: float,
    size: tuple[int, int] | None = None,
) -> Camera:
    """`lag_s` is the time from exposure to delivery, and `size` is asked of a device."""
    if is_url(spec):
        # Only FFmpeg: the other backends print the URL, password and all.
        timeouts = [
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
            _STREAM_TIMEOUT_MS,
            cv2.CAP_PROP_READ_TIMEOUT_MSEC,
            _STREAM_TIMEOUT_MS,
        ]
        return LiveCamera(lambda: cv2.VideoCapture(spec, cv2.CAP_FFMPEG, timeouts), name_of(spec), clock, lag_s)
    if is_address(spec):
        raise FovealError("The camera is neither a file nor a URL such as rtsp://USER:PASSWORD@HOST/PATH")
    if spec == "picamera":
        return LiveCamera(lambda: _PiCamera(size or _USUAL_SIZE), spec, clock, lag_s)
    if spec.isdecimal() or Path(spec).is_char_device():
        return LiveCamera(lambda: _webcam(spec, size), name_of(spec), clock, lag_s)
    return Playback(Path(spec), clock, skipped)


def _webcam(spec: str, size: tuple[int, int] | None) -> Device:
    device = cv2.VideoCapture(int(spec)) if spec.isdecimal() else cv2.VideoCapture(spec, cv2.CAP_V4L2)
    if size:  # uncompressed, most webcams give large frames at a third of the rate
        device.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        device.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        device.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
    return device


class _PiCamera:
    def __init__(self, size: tuple[int, int]) -> None:
        try:
            from picamera2 import Picamera2
        except ImportError:
            raise FovealError("picamera needs Picamera2; docs/inputs.md says how to install it") from None
        self._camera = None
        with suppress(RuntimeError, IndexError):  # busy, or absent
            self._camera = camera = Picamera2()
            camera.configure(camera.create_video_configuration({"size": size, "format": "RGB888"}))  # B, G, R in memory
            camera.start()

    def isOpened(self) -> bool:
        return self._camera is not None

    def read(self) -> tuple[bool, Array]:
        with suppress(TimeoutError, RuntimeError):
            if self._camera:
                return True, self._camera.capture_array(wait=SILENCE_S)
        return False, np.empty(0)

    def release(self) -> None:
        if self._camera:
            self._camera.close()


def paced(clock: Clock, due_s: float) -> Iterator[None]:
    """Sleeps until then, handing back control now and again."""
    while due_s > clock.now_s() + WAIT_S:
        clock.sleep_until(clock.now_s() + WAIT_S)
        yield None
    clock.sleep_until(due_s)


class Playback:
    """Never drops a frame: when the reader is slow, it runs late."""

    health = "ok"

    def __init__(self, source: Path, clock: Clock, skipped: Skips) -> None:
        shots = read_shots(list_files([source], refuse, skipped.left_out))
        opening = next(shots)
        frames = frames_of(
            chain([opening], shots), skipped if source.is_dir() or opening.time_s is not None else refuse
        )
        first = next(frames, None)
        if first is None:
            raise FovealError(f"{source}: none of its pictures can be read")
        self._frames, self._clock = chain([first], frames), clock

    def frames(self) -> Iterator[Frame | None]:
        start_s = self._clock.now_s()
        for number, frame in enumerate(self._frames):
            due_s = start_s + (number * _PICTURE_PERIOD_S if frame.time_s is None else frame.time_s)
            yield from paced(self._clock, due_s)
            yield replace(frame, time_s=self._clock.now_s())

    def close(self) -> None:
        del self._frames  # closes the file


class LiveCamera:
    """A thread drains the device and keeps only the newest frame: a queued one shows where the head used to be."""

    def __init__(self, open_device: Callable[[], Device], name: str, clock: Clock, lag_s: float) -> None:
        self._lag_s = lag_s
        self._open_device, self._name, self._clock = open_device, name, clock
        self._newest: Queue[Frame] = Queue(maxsize=1)
        self._closing, self._delivering = threading.Event(), threading.Event()
        self._last_frame_s = clock.now_s()
        self._fault: str | None = None
        self._previous: Array = np.empty(0)
        device = open_device()
        if not device.isOpened():
            raise FovealError(f"Cannot open {name}: it is absent, in use or not permitted")
        self._thread = threading.Thread(target=self._drain, args=[device], name="foveal-camera", daemon=True)
        self._thread.start()
        if not self._delivering.wait(_FIRST_FRAME_S):
            self.close()
            cause = self._fault or "close other programs that use it, or try another index"
            raise FovealError(f"{name} opens but gives no frames: {cause}")

    @property
    def health(self) -> str:
        if fault := self._fault:
            return f"lost: {fault}"
        silent_s = self._clock.now_s() - self._last_frame_s
        return "ok" if silent_s < SILENCE_S else f"lost: no new frame for {silent_s:.0f} s"

    def frames(self) -> Iterator[Frame | None]:
        while True:
            try:
                yield self._newest.get(timeout=WAIT_S)
            except Empty:
                yield None

    def close(self) -> None:
        self._closing.set()
        self._thread.join()  # a thread still inside OpenCV at exit aborts the process

    def _drain(self, first: Device) -> None:
        device: Device | None = first
        while True:
            try:
                device = device or self._open_device()
                try:
                    self._read_until_lost(device)
                finally:
                    device.release()
            except Exception as error:  # whatever it is, the thread must live to say so and to try again
                self._fault = fault_of(error)
            device = None
            if self._closing.wait(_REOPEN_S):
                return

    def _read_until_lost(self, device: Device) -> None:
        opened_s = self._clock.now_s()
        while not self._closing.is_set():
            was_read, picture = device.read()
            now_s = self._clock.now_s()
            if was_read and not np.array_equal(picture[::4, ::4], self._previous):
                self._previous, self._last_frame_s, self._fault = picture[::4, ::4].copy(), now_s, None
            if was_read and now_s - self._last_frame_s < _FROZEN_S:
                with suppress(Empty):
                    self._newest.get_nowait()
                self._newest.put(Frame(picture, now_s - self._lag_s, source=self._name))
                self._delivering.set()
            elif not was_read or now_s - max(self._last_frame_s, opened_s) > SILENCE_S:
                return
