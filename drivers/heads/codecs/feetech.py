"""Feetech STS servos, also sold as Waveshare ST."""

from collections.abc import Iterator

from ..link import HeadFault
from .servo_bus import COUNTS_PER_TURN, Packet, Register, ServoBus

MODEL = Register(3, 2)

_HEADER = b"\xff\xff"
_ERRORS = {0x01: "voltage", 0x02: "angle sensor", 0x04: "heat", 0x08: "current", 0x20: "overload"}
_STS_SERIES = 9  # the model's low byte. The SCS series shares the frame, but is big-endian with 1024 counts.


class Feetech(ServoBus):
    baud, address_bytes, position_mode, deg_per_s_per_speed_unit = 1_000_000, 1, 0, 360 / COUNTS_PER_TURN
    mode, torque, speed = Register(33, 1), Register(40, 1), Register(46, 2)
    goal, position = Register(42, 2), Register(56, 2)

    def connect(self) -> None:
        for servo in self.channels:
            if (model := self._read(servo, MODEL)) & 0xFF != _STS_SERIES:
                raise HeadFault(f"servo {servo} is model {model}, which is not of the STS series")
        super().connect()

    @staticmethod
    def encode(packet: Packet) -> bytes:
        body = bytes([packet.servo, len(packet.parameters) + 2, packet.instruction]) + packet.parameters
        return _HEADER + body + bytes([~sum(body) & 0xFF])

    @staticmethod
    def packets_in(data: bytes) -> Iterator[tuple[Packet, int]]:
        start = -1
        while 0 <= (start := data.find(_HEADER, start + 1)) <= len(data) - 6:
            end = start + 4 + data[start + 3]
            if start + 6 <= end <= len(data) and sum(data[start + 2 : end]) & 0xFF == 0xFF:
                yield Packet(data[start + 2], data[start + 4], data[start + 5 : end - 1]), end

    @staticmethod
    def status_of(packet: Packet) -> tuple[str | None, bytes]:
        """The error stands where a request has its instruction."""
        faults = [f"{name} fault" for bit, name in _ERRORS.items() if packet.instruction & bit]
        return ", ".join(faults) or None, packet.parameters
