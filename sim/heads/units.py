"""Ready-made pan-tilt units: a VISCA camera, a Pelco-D head and a FLIR PTU."""

import re

from ...drivers.heads.codecs import pelco, visca
from .emulator import Emulator


class ViscaEmulator(Emulator):
    """An EVI-D100 at address 1. It sends a completion with its next reply, which is where one can do most harm."""

    _COUNTS_PER_DEG = -14.4, 14.4

    def power_up(self) -> None:
        self._busy: set[int] = set()
        self._goals_deg = [self.angle_deg(axis) for axis in range(2)]

    def answer(self, data: bytes) -> tuple[int, bytes] | None:
        request, end, _ = data.partition(b"\xff")
        if not end:
            return None
        replies = []
        if all(abs(self.angle_deg(axis) - goal) < 0.01 for axis, goal in enumerate(self._goals_deg)):
            replies, self._busy = [bytes([0x50 + socket]) for socket in self._busy], set()
        if request == b"\x88\x30\x01":
            return len(request) + 1, b"\x88\x30\x02\xff"
        if request[:1] == b"\x81":
            replies.append(self._obey(request[1:]))
        return len(request) + 1, b"".join(b"\x90" + reply + b"\xff" for reply in replies)

    def _obey(self, body: bytes) -> bytes:
        match list(body):
            case [0x09, 0x00, 0x02]:
                return bytes.fromhex("50 0001 040d 0100 02")
            case [0x09, 0x06, 0x12]:
                counts = (round(self.angle_deg(axis) * scale) for axis, scale in enumerate(self._COUNTS_PER_DEG))
                return b"\x50" + b"".join(map(visca.nibbles, counts))
            case [0x01, 0x00, 0x01]:
                self._halt()
                return b"\x50"
            case [0x21 | 0x22 as cancel]:
                was_busy = cancel & 0xF in self._busy
                if was_busy:
                    self._halt()
                return bytes([0x60 + (cancel & 0xF), 0x04 if was_busy else 0x05])
            case [0x01, 0x06, 0x01 | 0x02, *_] if len(self._busy) == 2:
                return b"\x60\x03"
            case [0x01, 0x06, 0x01, _, _, 0x03, 0x03]:
                return b"\x61\x41" if self._busy else b"\x41\xff\x90\x51"
            case [0x01, 0x06, 0x02, *rest] if len(rest) == 10:
                for axis, scale in enumerate(self._COUNTS_PER_DEG):
                    self._goals_deg[axis] = visca.count_in(body[5 + 4 * axis :][:4]) / scale
                    self.go(axis, self._goals_deg[axis], max(rest[axis], 1) * visca.DEG_PER_S_PER_SPEED_CODE)
                self._busy.add(socket := min({1, 2} - self._busy))
                return bytes([0x40 + socket])
        return b"\x60\x02"

    def _halt(self) -> None:
        self.stop()
        self.power_up()


class PelcoEmulator(Emulator):
    """Its stop does not end a move to a position, since nothing says that it must."""

    def power_up(self) -> None:
        self._address = 1

    def answer(self, data: bytes) -> tuple[int, bytes] | None:
        for opcode, value, end in pelco.frames_in(data, self._address):
            if opcode in (pelco.QUERY_PAN, pelco.QUERY_TILT):
                value = pelco.value_from_degrees(self.angle_deg(opcode == pelco.QUERY_TILT))
                return end, pelco.frame(self._address, opcode + pelco.REPLY_OFFSET, value)
            if opcode in (pelco.SET_PAN, pelco.SET_TILT):
                self.go(opcode == pelco.SET_TILT, pelco.degrees_from_value(value))
            return end, bytes([0xFF, self._address, 0, data[end - 1]])
        return None


class PtuEmulator(Emulator):
    """As it leaves the factory: verbose, and echoing."""

    _ARC_SECONDS = 92.5714
    _RANGES = (-3090, 3090), (-907, 604)
    _TOP_SPEED = 4700

    def power_up(self) -> None:
        self._echoes, self._is_terse, self._speeds = True, False, [1000, 1000]

    def answer(self, data: bytes) -> tuple[int, bytes] | None:
        if not (match := re.match(rb"\s*(\S+)\s", data)):
            return None
        echo = match[0] * self._echoes
        return match.end(), echo + self._obey(match[1].decode("latin-1").upper()).encode() + b"\r\n"

    def _obey(self, command: str) -> str:
        if command in ("ED", "EE", "FT", "FV", "I", "CI", "H"):
            self._echoes = {"ED": False, "EE": True}.get(command, self._echoes)
            self._is_terse = {"FT": True, "FV": False}.get(command, self._is_terse)
            if command == "H":
                self.stop()
            return "*"
        if not (match := re.fullmatch(r"([PT])(?:([PRNX])|([PS])(-?\d{1,9}))", command)):
            return "! Illegal command"
        axis, step_deg = "PT".index(match[1]), self._ARC_SECONDS / 3600
        name, (low, high) = ("Pan", "Tilt")[axis], self._RANGES[axis]
        if match[2]:
            wording, value = {
                "P": (f"Current {name} position is {{}}", round(self.angle_deg(axis) / step_deg)),
                "R": ("{} seconds arc per position", self._ARC_SECONDS),
                "N": (f"Minimum {name} position is {{}}", low),
                "X": (f"Maximum {name} position is {{}}", high),
            }[match[2]]
            return f"* {value if self._is_terse else wording.format(value)}"
        if match[3] == "S":
            if not 0 < int(match[4]) <= self._TOP_SPEED:
                return f"! {name} speed cannot exceed {self._TOP_SPEED} positions/sec"
            self._speeds[axis] = int(match[4])
        elif not low <= int(match[4]) <= high:
            return f"! Maximum allowable {name} position is {high}"
        else:
            self.go(axis, int(match[4]) * step_deg, self._speeds[axis] * step_deg)
        return "*"
