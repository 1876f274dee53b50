"""Dynamixel Protocol 2.0: two X-series servos."""

from collections.abc import Iterator
from functools import reduce

from .servo_bus import Packet, Register, ServoBus

STATUS = 0x55

_HEADER = b"\xff\xff\xfd\x00"
_PLAIN, _STUFFED = b"\xff\xff\xfd", b"\xff\xff\xfd\xfd"
_ERRORS = (
    None,
    "failed",
    "bad instruction",
    "bad CRC",
    "out of range",
    "data too short",
    "beyond a limit",
    "no access",
)
_CRC_TABLE = [
    reduce(lambda c, _: (c << 1 ^ (0x8005 if c & 0x8000 else 0)) & 0xFFFF, range(8), byte << 8) for byte in range(256)
]


def _crc(data: bytes) -> bytes:
    crc = 0
    for byte in data:
        crc = (crc << 8 & 0xFFFF) ^ _CRC_TABLE[crc >> 8 ^ byte]
    return crc.to_bytes(2, "little")


class Dynamixel(ServoBus):
    baud, address_bytes, position_mode, deg_per_s_per_speed_unit = 57600, 2, 3, 0.229 * 6
    mode, torque, speed = Register(11, 1), Register(64, 1), Register(112, 4)
    goal, position = Register(116, 4), Register(132, 4)

    @staticmethod
    def encode(packet: Packet) -> bytes:
        body = (bytes([packet.instruction]) + packet.parameters).replace(_PLAIN, _STUFFED)
        framed = _HEADER + bytes([packet.servo]) + (len(body) + 2).to_bytes(2, "little") + body
        return framed + _crc(framed)

    @staticmethod
    def packets_in(data: bytes) -> Iterator[tuple[Packet, int]]:
        start = -1
        while (start := data.find(_HEADER, start + 1)) >= 0:
            end = start + 7 + int.from_bytes(data[start + 5 : start + 7], "little")
            if start + 10 <= end <= len(data) and _crc(data[start : end - 2]) == data[end - 2 : end]:
                body = data[start + 7 : end - 2].replace(_STUFFED, _PLAIN)
                yield Packet(data[start + 4], body[0], body[1:]), end

    @staticmethod
    def status_of(packet: Packet) -> tuple[str | None, bytes]:
        error = int.from_bytes(packet.parameters[:1])
        reason = _ERRORS[error] if error < len(_ERRORS) else "hardware alert; check its load and supply"
        return reason, packet.parameters[1:]
