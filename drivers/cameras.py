"""Streams of timed frames: a live camera, or files played at their own rate."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from queue import Empty, Queue
from typing import Protocol
from urllib.parse import urlsplit

import cv2

from .clock import Clock
from .errors import FovealError
from .sources import Frame, list_files, read_frames, refuse

_PICTURE_PERIOD_S = 0.2  # between the pictures of a folder
_ASSUMED_LAG_S = 0.1  # from exposure to delivery; typical of webcams
_WAIT_S = 0.25
_STREAM_TIMEOUT_MS = 2000
_FIRST_FRAME_S = 5.0
_SILENCE_S = 1.5
_REOPEN_S = 1.0


class Camera(Protocol):
    @property
    def health(self) -> str:
        """ "ok", or what is wrong."""

    def frames(self) -> Iterator[Frame | None]:
        """Frames stamped by the clock. None, now and then, while there are none, so that the caller keeps control."""

    def close(self) -> None: ...


def open_camera(spec: str, clock: Clock, on_bad_file: Callable[[FovealError], None]) -> Camera:
    if spec.isdecimal():
        return LiveCamera(lambda: cv2.VideoCapture(int(spec)), f"camera {spec}", clock)
    if "://" in spec:
        # Only FFmpeg: the other backends print the URL, password and all. Our own messages name just the host.
        timeouts = [
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
            _STREAM_TIMEOUT_MS,
            cv2.CAP_PROP_READ_TIMEOUT_MSEC,
            _STREAM_TIMEOUT_MS,
        ]
        host = "stream"
        with suppress(ValueError):
            host = urlsplit("//" + spec.partition("://")[2].rpartition("@")[2]).netloc
        return LiveCamera(
            lambda: cv2.VideoCapture(spec, cv2.CAP_FFMPEG, timeouts), f"{spec.partition(':')[0]}://{host}", clock
        )
    if Path(spec).is_char_device():
        return LiveCamera(lambda: cv2.VideoCapture(spec, cv2.CAP_V4L2), spec, clock)
    return Playback(Path(spec), clock, on_bad_file)


class Playback:
    """Never drops a frame: when the reader is slow, it runs late."""

    health = "ok"

    def __init__(self, source: Path, clock: Clock, on_bad_file: Callable[[FovealError], None]) -> None:
        frames = read_frames(list_files([source]), on_bad_file if source.is_dir() else refuse)
        first = next(frames, None)
        if first is None:
            raise FovealError(f"{source}: none of its pictures can be read")
        self._frames, self._clock = chain([first], frames), clock

    def frames(self) -> Iterator[Frame | None]:
        start_s = self._clock.now_s()
        for number, frame in enumerate(self._frames):
            due_s = start_s + (number * _PICTURE_PERIOD_S if frame.time_s is None else frame.time_s)
            while due_s > self._clock.now_s() + _WAIT_S:
                self._clock.sleep_until(self._clock.now_s() + _WAIT_S)
                yield None
            self._clock.sleep_until(due_s)
            yield replace(frame, time_s=self._clock.now_s())

    def close(self) -> None:
        del self._frames  # closes the file


class LiveCamera:
    """A thread drains the device and keeps only the newest frame: a queued one shows where the head used to be."""

    def __init__(self, open_device: Callable[[], cv2.VideoCapture], name: str, clock: Clock) -> None:
        self._open_device, self._name, self._clock = open_device, name, clock
        self._newest: Queue[Frame] = Queue(maxsize=1)
        self._closing, self._delivering = threading.Event(), threading.Event()
        self._last_frame_s = clock.now_s()
        device = open_device()
        if not device.isOpened():
            raise FovealError(f"Cannot open {name}: it is absent, in use or not permitted")
        self._thread = threading.Thread(target=self._drain, args=[device], name="foveal-camera", daemon=True)
        self._thread.start()
        if not self._delivering.wait(_FIRST_FRAME_S):
            self.close()
            raise FovealError(
                f"{name} opens but gives no frames: close other programs that use it, or try another index"
            )

    @property
    def health(self) -> str:
        silent_s = self._clock.now_s() - self._last_frame_s
        return "ok" if silent_s < _SILENCE_S else f"lost: no frame for {silent_s:.0f} s"

    def frames(self) -> Iterator[Frame | None]:
        while True:
            try:
                yield self._newest.get(timeout=_WAIT_S)
            except Empty:
                yield None

    def close(self) -> None:
        self._closing.set()
        self._thread.join()  # a thread still inside OpenCV at exit aborts the process

    def _drain(self, device: cv2.VideoCapture) -> None:
        while not self._closing.is_set():
            was_read, picture = device.read()
            if was_read:
                self._last_frame_s = self._clock.now_s()
                with suppress(Empty):
                    self._newest.get_nowait()
                self._newest.put(Frame(picture, self._name, self._last_frame_s - _ASSUMED_LAG_S))
                self._delivering.set()
            else:
                device.release()
                if not self._closing.wait(_REOPEN_S):
                    device = self._open_device()
        device.release()
