"""Two Dynamixel XL430 servos, or two Feetech STS3215, with IDs 1 and 2."""

import math
from abc import abstractmethod

from ...drivers.heads.codecs import dynamixel, feetech
from ...drivers.heads.codecs import servo_bus as bus
from ...drivers.heads.codecs.servo_bus import Packet, Register, ServoBus
from .emulator import Emulator

_TABLE_BYTES = 148
_OK, _BAD_INSTRUCTION, _BEYOND_LIMIT, _ACCESS = 0, 2, 6, 7  # Dynamixel's codes


class _Servos(Emulator):
    protocol: type[ServoBus]
    model: tuple[Register, int]
    ping_reply = b""

    def power_up(self) -> None:
        self._tables = [bytearray(_TABLE_BYTES), bytearray(_TABLE_BYTES)]
        for axis in range(2):
            self._set(axis, *self.model)
            self._set(axis, self.protocol.mode, self.protocol.position_mode)

    def answer(self, data: bytes) -> tuple[int, bytes] | None:
        for request, end in self.protocol.packets_in(data):
            if request.servo not in (1, 2):
                return end, b""
            return end, self.protocol.encode(self.status(request.servo, *self._obey(request.servo - 1, request)))
        return None

    @abstractmethod
    def status(self, servo: int, error: int, data: bytes) -> Packet: ...

    def _obey(self, axis: int, request: Packet) -> tuple[int, bytes]:
        protocol, table, size = self.protocol, self._tables[axis], self.protocol.address_bytes
        address, data = int.from_bytes(request.parameters[:size], "little"), request.parameters[size:]
        if request.instruction == bus.PING:
            return _OK, self.ping_reply
        if request.instruction == bus.READ:
            self._set(axis, protocol.position, bus.count_from_degrees(self.angle_deg(axis)))
            end = address + int.from_bytes(data, "little")
            return (_OK, bytes(table[address:end])) if end <= _TABLE_BYTES else (_ACCESS, b"")
        if request.instruction != bus.WRITE:
            return _BAD_INSTRUCTION, b""
        is_locked = address < protocol.torque.address and self._get(axis, protocol.torque)
        if is_locked or address + len(data) > protocol.position.address:
            return _ACCESS, b""
        if (
            address == protocol.goal.address
            and int.from_bytes(data[: protocol.goal.size], "little") >= bus.COUNTS_PER_TURN
        ):
            return _BEYOND_LIMIT, b""
        table[address : address + len(data)] = data
        if self._get(axis, protocol.torque):
            speed_deg_per_s = self._get(axis, protocol.speed) * protocol.deg_per_s_per_speed_unit or math.inf
            self.go(axis, bus.degrees_from_count(self._get(axis, protocol.goal)), speed_deg_per_s)
        return _OK, b""

    def _get(self, axis: int, register: Register) -> int:
        return int.from_bytes(self._tables[axis][register.address :][: register.size], "little")

    def _set(self, axis: int, register: Register, value: int) -> None:
        self._tables[axis][register.address : register.address + register.size] = value.to_bytes(
            register.size, "little"
        )


class DynamixelEmulator(_Servos):
    protocol, model, ping_reply = dynamixel.Dynamixel, (Register(0, 2), 1060), (1060).to_bytes(2, "little") + b"\x2d"

    def status(self, servo: int, error: int, data: bytes) -> Packet:
        return Packet(servo, dynamixel.STATUS, bytes([error]) + data)


class FeetechEmulator(_Servos):
    protocol, model = feetech.Feetech, (feetech.MODEL, 777)

    def status(self, servo: int, error: int, data: bytes) -> Packet:
        """Its error bits tell of the hardware, and never of a bad request."""
        return Packet(servo, 0, data)
