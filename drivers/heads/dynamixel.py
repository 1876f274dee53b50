"""Dynamixel Protocol 2.0: two X-series servos, pan with ID 1 and tilt with ID 2, each centred at count 2048."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

from ..poses import Bearing
from .link import Ask, HeadFault

PING, READ, WRITE, STATUS = 0x01, 0x02, 0x03, 0x55
OPERATING_MODE, TORQUE, PROFILE_VELOCITY, GOAL, POSITION = 11, 64, 112, 116, 132  # control table addresses
POSITION_MODE = 3
SERVO_IDS = (1, 2)
CENTRE_COUNT, COUNTS_PER_TURN = 2048, 4096
DEG_PER_S_PER_VELOCITY_UNIT = 0.229 * 6

_HEADER = b"\xff\xff\xfd\x00"
_PLAIN, _STUFFED = b"\xff\xff\xfd", b"\xff\xff\xfd\xfd"
_EMPTY_STATUS_BYTES = 11
_SPEED_DEG_PER_S = 120  # the factory profile is a jump at full speed
_ERRORS = ("failed", "bad instruction", "bad CRC", "out of range", "data too short", "beyond a limit", "access refused")
_CRC_TABLE = [
    reduce(lambda c, _: (c << 1 ^ (0x8005 if c & 0x8000 else 0)) & 0xFFFF, range(8), byte << 8) for byte in range(256)
]


def crc16(data: bytes) -> int:
    crc = 0
    for byte in data:
        crc = (crc << 8 & 0xFFFF) ^ _CRC_TABLE[crc >> 8 ^ byte]
    return crc


@dataclass(frozen=True, slots=True)
class Packet:
    servo: int
    instruction: int
    parameters: bytes = b""

    def encode(self) -> bytes:
        body = (bytes([self.instruction]) + self.parameters).replace(_PLAIN, _STUFFED)
        framed = _HEADER + bytes([self.servo]) + (len(body) + 2).to_bytes(2, "little") + body
        return framed + crc16(framed).to_bytes(2, "little")


def packets_in(data: bytes) -> Iterator[tuple[Packet, int]]:
    """Each whole, undamaged packet, with the offset at which it ends."""
    start = data.find(_HEADER)
    while start >= 0:
        end = start + 7 + int.from_bytes(data[start + 5 : start + 7], "little")
        if start + 10 <= end <= len(data) and crc16(data[start : end - 2]) == int.from_bytes(
            data[end - 2 : end], "little"
        ):
            body = data[start + 7 : end - 2].replace(_STUFFED, _PLAIN)
            yield Packet(data[start + 4], body[0], body[1:]), end
        start = data.find(_HEADER, start + 1)


def count_from_degrees(angle_deg: float) -> int:
    return CENTRE_COUNT + round(angle_deg * COUNTS_PER_TURN / 360)


def degrees_from_count(count: int) -> float:
    """With torque off, the count runs on past a whole turn."""
    return (count % COUNTS_PER_TURN - CENTRE_COUNT) * 360 / COUNTS_PER_TURN


class Dynamixel:
    baud = 57600

    def connect(self, ask: Ask) -> None:
        for servo in SERVO_IDS:
            if (mode := _read(ask, servo, OPERATING_MODE, 1)) != POSITION_MODE:
                raise HeadFault(
                    f"servo {servo} is in operating mode {mode}; set it to {POSITION_MODE}, position control"
                )
            _write(ask, servo, PROFILE_VELOCITY, 4, round(_SPEED_DEG_PER_S / DEG_PER_S_PER_VELOCITY_UNIT))
        self.stop(ask)
        for servo in SERVO_IDS:
            _write(ask, servo, TORQUE, 1, 1)

    def move(self, ask: Ask, target: Bearing) -> None:
        for servo, angle_deg in zip(SERVO_IDS, (target.pan_deg, target.tilt_deg), strict=True):
            _write(ask, servo, GOAL, 4, count_from_degrees(angle_deg))

    def read_pose(self, ask: Ask) -> Bearing:
        return Bearing(*(degrees_from_count(_read(ask, servo, POSITION, 4)) for servo in SERVO_IDS))

    def stop(self, ask: Ask) -> None:
        """There is no stop instruction, and turning the torque off would drop the camera."""
        self.move(ask, self.read_pose(ask))


def _read(ask: Ask, servo: int, address: int, size: int) -> int:
    request = Packet(servo, READ, address.to_bytes(2, "little") + size.to_bytes(2, "little"))
    return int.from_bytes(_exchange(ask, request, size), "little", signed=size == 4)


def _write(ask: Ask, servo: int, address: int, size: int, value: int) -> None:
    _exchange(ask, Packet(servo, WRITE, address.to_bytes(2, "little") + value.to_bytes(size, "little")), 0)


def _exchange(ask: Ask, request: Packet, reply_size: int) -> bytes:
    def parse(received: bytes) -> bytes | None:
        for packet, _ in packets_in(received):
            if packet.instruction == STATUS and packet.servo == request.servo and packet.parameters:
                if error := packet.parameters[0]:
                    reason = (
                        _ERRORS[error - 1] if error <= len(_ERRORS) else "hardware alert; check its load and supply"
                    )
                    raise HeadFault(f"servo {request.servo} reports: {reason}")
                if len(packet.parameters) == 1 + reply_size:
                    return packet.parameters[1:]
        return None

    return ask(request.encode(), parse, _EMPTY_STATUS_BYTES + reply_size)
