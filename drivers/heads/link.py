"""One serial port, with the time-outs and retries that every protocol needs."""

import sys
import time
from collections.abc import Callable
from typing import Protocol, TypeVar

import serial

from ..poses import Bearing

if sys.platform == "win32":
    PORT_ERRORS: tuple[type[Exception], ...] = (OSError,)
else:
    import termios

    PORT_ERRORS = (OSError, termios.error)  # an unplugged adapter raises either

_Reply = TypeVar("_Reply")
_REPLY_TIMEOUT_S = 0.25
_ATTEMPTS = 3


class HeadFault(OSError):
    """The head is silent, or refused a request."""


class Ask(Protocol):
    def __call__(self, request: bytes, parse: Callable[[bytes], _Reply | None], least_bytes: int = 1) -> _Reply:
        """Sends a request, then offers all bytes received since to `parse` until it returns something.

        `least_bytes` is the shortest that the reply can be, which saves reading it byte by byte.
        """


class Codec(Protocol):
    """A head's protocol: bytes and values only. Requests must be safe to repeat."""

    baud: int

    def connect(self, ask: Ask) -> None:
        """Readies the head without moving it."""

    def move(self, ask: Ask, target: Bearing) -> None: ...

    def read_pose(self, ask: Ask) -> Bearing: ...

    def stop(self, ask: Ask) -> None: ...


class Link:
    def __init__(self, url: str, baud: int) -> None:
        self._port = serial.serial_for_url(url, baud, timeout=0.02, write_timeout=_REPLY_TIMEOUT_S, exclusive=True)

    def ask(self, request: bytes, parse: Callable[[bytes], _Reply | None], least_bytes: int = 1) -> _Reply:
        for _ in range(_ATTEMPTS):
            self._port.reset_input_buffer()  # or a late reply would answer this request
            self._port.write(request)
            received, deadline = b"", time.monotonic() + _REPLY_TIMEOUT_S
            while time.monotonic() < deadline:
                received += self._port.read(max(self._port.in_waiting, 1 if received else least_bytes))
                if (reply := parse(received)) is not None:
                    return reply
        raise HeadFault("the head does not answer; check its power, wiring and baud rate")

    def close(self) -> None:
        self._port.close()
