"""Answers as two Dynamixel XL430 servos would, and drives a simulated mechanism."""

import math

from ..drivers.clock import Clock
from ..drivers.heads import dynamixel as protocol
from ..drivers.heads.dynamixel import Packet
from .dynamics import Axis, Mechanism

_MODEL = (1060).to_bytes(2, "little")
_FIRMWARE = 45
_TABLE_BYTES, _EEPROM_BYTES = 148, 64
_OK, _BAD_INSTRUCTION, _BEYOND_LIMIT, _ACCESS = 0, 2, 6, 7
_MAX_BUFFER_BYTES = 1024


class DynamixelEmulator:
    def __init__(self, mechanism: Mechanism, clock: Clock) -> None:
        axes = zip(protocol.SERVO_IDS, (mechanism.pan, mechanism.tilt), strict=True)
        self._servos = {servo: _Servo(axis, clock) for servo, axis in axes}
        self._buffer = b""

    def feed(self, data: bytes) -> bytes:
        """Takes bytes from the wire and returns those to send back."""
        self._buffer += data
        replies, used = b"", 0
        for request, used in protocol.packets_in(self._buffer):  # noqa: B007
            if request.servo in self._servos:
                error, reply = self._servos[request.servo].answer(request)
                replies += Packet(request.servo, protocol.STATUS, bytes([error]) + reply).encode()
        self._buffer = self._buffer[used:][-_MAX_BUFFER_BYTES:]
        return replies


class _Servo:
    def __init__(self, axis: Axis, clock: Clock) -> None:
        self._axis, self._clock = axis, clock
        self._table = bytearray(_MODEL.ljust(_TABLE_BYTES, b"\0"))
        self._table[protocol.OPERATING_MODE] = protocol.POSITION_MODE

    def answer(self, request: Packet) -> tuple[int, bytes]:
        address, data = int.from_bytes(request.parameters[:2], "little"), request.parameters[2:]
        if request.instruction == protocol.PING:
            return _OK, _MODEL + bytes([_FIRMWARE])
        if request.instruction == protocol.READ:
            return self._read(address, int.from_bytes(data, "little"))
        if request.instruction == protocol.WRITE:
            return self._write(address, data), b""
        return _BAD_INSTRUCTION, b""

    def _read(self, address: int, size: int) -> tuple[int, bytes]:
        count = protocol.count_from_degrees(self._axis.angle_deg(self._clock.now_s()))
        self._table[protocol.POSITION : protocol.POSITION + 4] = count.to_bytes(4, "little")
        return (_OK, bytes(self._table[address : address + size])) if address + size <= _TABLE_BYTES else (_ACCESS, b"")

    def _write(self, address: int, data: bytes) -> int:
        if address + len(data) > protocol.GOAL + 4 or (address < _EEPROM_BYTES and self._table[protocol.TORQUE]):
            return _ACCESS
        if address == protocol.GOAL and int.from_bytes(data, "little") >= protocol.COUNTS_PER_TURN:
            return _BEYOND_LIMIT
        self._table[address : address + len(data)] = data
        if address in (protocol.GOAL, protocol.TORQUE) and self._table[protocol.TORQUE]:
            speed_deg_per_s = self._word(protocol.PROFILE_VELOCITY) * protocol.DEG_PER_S_PER_VELOCITY_UNIT or math.inf
            self._axis.start_move(
                self._clock.now_s(), protocol.degrees_from_count(self._word(protocol.GOAL)), speed_deg_per_s
            )
        return _OK

    def _word(self, address: int) -> int:
        return int.from_bytes(self._table[address : address + 4], "little")
