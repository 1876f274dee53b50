"""Sony VISCA over RS-232 or RS-422."""

import re
from collections.abc import Callable

from ....core.poses import Bearing
from ..link import HeadFault
from .codec import Codec

DEG_PER_S_PER_SPEED_CODE = 100 / 0x18  # roughly; the codes are not linear, and differ by model

_COUNTS_PER_DEG = {b"\x04\x0e": (13.333, 13.333), b"\x04\x02": (8.8, 12.0)}  # EVI-D70 and EVI-D30
_USUAL_COUNTS_PER_DEG = 14.4
_BUSY = 0x03
_ERRORS = {0x01: "bad length", 0x02: "a target or speed out of its range", 0x41: "not possible now"}


def nibbles(count: int) -> bytes:
    return bytes(count >> shift & 0xF for shift in (12, 8, 4, 0))


def count_in(data: bytes) -> int:
    return (int(data.hex()[1::2], 16) ^ 0x8000) - 0x8000


class Visca(Codec):
    baud, knows_up = 9600, True

    def connect(self) -> None:
        self.link.ask(b"\x88\x30\x01\xff", lambda data: re.search(rb"\x88\x30[\x02-\x08]\xff", data))
        model = self._ask(b"\x09\x00\x02", rb"\x50..(..)...", lambda match: match[1])
        scale = self.wiring.counts_per_deg
        self._counts_per_deg = (scale, scale) if scale else _COUNTS_PER_DEG.get(model, (_USUAL_COUNTS_PER_DEG,) * 2)
        self._socket = 0

    def move(self, target: Bearing) -> None:
        pan, tilt = round(-target.pan_deg * self._counts_per_deg[0]), round(target.tilt_deg * self._counts_per_deg[1])
        self._socket = self._command(b"\x01\x06\x02" + self._speeds() + nibbles(pan) + nibbles(tilt))

    def read_pose(self) -> Bearing:
        pan, tilt = self._ask(b"\x09\x06\x12", rb"\x50([\0-\x0f]{4})([\0-\x0f]{4})", lambda match: match.groups())
        return Bearing(-count_in(pan) / self._counts_per_deg[0], count_in(tilt) / self._counts_per_deg[1])

    def hold(self, pose: Bearing) -> None:
        """Some models refuse a drive-stop during an absolute move, so that is cancelled first."""
        if self._socket:
            self._ask(bytes([0x20 + self._socket]), rb"[\x61\x62][\x04\x05]", bool)
        self._command(b"\x01\x06\x01" + self._speeds() + b"\x03\x03")

    def _speeds(self) -> bytes:
        code = max(round(self.wiring.speed_deg_per_s / DEG_PER_S_PER_SPEED_CODE), 1)
        return bytes([min(code, 0x18), min(code, 0x14)])

    def _command(self, body: bytes) -> int:
        """Returns the socket that took it. Completions are never waited for, as some heads do not send them."""
        for _ in range(2):
            reply = self._ask(body, rb"[\x41\x42]|[\x60-\x62][\x01-\x03\x41]", lambda match: match[0])[1:-1]
            if len(reply) == 1:
                return reply[0] & 0xF
            if reply[1] != _BUSY:
                break
            self._ask(b"\x01\x00\x01", rb"\x50", bool)  # frees both sockets
        raise HeadFault(f"the head refuses: {_ERRORS.get(reply[1], 'busy')}")

    def _ask[Reply](self, body: bytes, pattern: bytes, read: Callable[[re.Match[bytes]], Reply]) -> Reply:
        address = self.wiring.address
        reply = re.compile(re.escape(bytes([address + 8 << 4])) + b"(?:" + pattern + rb")\xff", re.DOTALL)
        return read(self.link.ask(bytes([0x80 + address]) + body + b"\xff", reply.search))
