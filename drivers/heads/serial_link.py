"""One serial port, with the time-outs, retries and echo removal that every protocol needs."""

import sys
import time
from collections.abc import Callable

import serial

from .link import HeadSilent

if sys.platform == "win32":
    PORT_ERRORS: tuple[type[Exception], ...] = (OSError,)
else:
    import termios

    PORT_ERRORS = (OSError, termios.error)  # an unplugged adapter raises either

REPLY_TIMEOUT_S = 0.25
_ATTEMPTS = 3


class SerialLink:
    def __init__(self, url: str, baud: int) -> None:
        self._port = serial.serial_for_url(url, baud, timeout=0.02, write_timeout=REPLY_TIMEOUT_S, exclusive=True)
        self._hears_itself = self._is_echo_due = False  # one-wire adapters do

    def send(self, request: bytes, pause_bytes: int = 0) -> None:
        self._port.write(request)
        self._is_echo_due = self._hears_itself
        time.sleep(10 * pause_bytes / self._port.baudrate)

    def ask[Reply](self, request: bytes, parse: Callable[[bytes], Reply | None]) -> Reply:
        for attempt in range(_ATTEMPTS):
            self._port.reset_input_buffer()
            self._port.write(request)
            received, deadline = b"", time.monotonic() + REPLY_TIMEOUT_S
            while time.monotonic() < deadline:
                received += self._read()
                _, echo, answer = received.rpartition(request)
                # Until this request's echo, what arrives may be that of an earlier one, which had no reply.
                if (echo or not self._is_echo_due) and (reply := parse(answer)) is not None:
                    self._hears_itself, self._is_echo_due = bool(echo), False
                    time.sleep(REPLY_TIMEOUT_S * bool(attempt))  # or a late twin would answer the next request
                    return reply
            self._is_echo_due = False
        raise HeadSilent("the head does not answer; check its power, wiring and baud rate")

    def close(self) -> None:
        self._port.close()

    def _read(self) -> bytes:
        data = self._port.read(1)
        while len(data) < 256 and (waiting := self._port.in_waiting):
            data += self._port.read(waiting)
        return data
