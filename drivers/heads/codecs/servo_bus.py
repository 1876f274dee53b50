"""Two smart servos on one bus, each a table of registers with a position of 4096 counts to the turn."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from ....core.poses import Bearing
from ..link import HeadFault
from .codec import Codec

PING, READ, WRITE = 0x01, 0x02, 0x03
CENTRE_COUNT, COUNTS_PER_TURN = 2048, 4096


@dataclass(frozen=True, slots=True)
class Packet:
    servo: int
    instruction: int
    parameters: bytes = b""


@dataclass(frozen=True, slots=True)
class Register:
    address: int
    size: int


def count_from_degrees(angle_deg: float) -> int:
    return CENTRE_COUNT + round(angle_deg * COUNTS_PER_TURN / 360)


def degrees_from_count(count: int) -> float:
    """With torque off, the count runs on past a whole turn."""
    return (count % COUNTS_PER_TURN - CENTRE_COUNT) * 360 / COUNTS_PER_TURN


class ServoBus(Codec):
    address_bytes: int
    mode: Register
    position_mode: int
    torque: Register
    speed: Register
    deg_per_s_per_speed_unit: float
    goal: Register
    position: Register

    @staticmethod
    @abstractmethod
    def encode(packet: Packet) -> bytes: ...

    @staticmethod
    @abstractmethod
    def packets_in(data: bytes) -> Iterator[tuple[Packet, int]]:
        """Each whole, undamaged packet, with the offset at which it ends."""

    @staticmethod
    @abstractmethod
    def status_of(packet: Packet) -> tuple[str | None, bytes]:
        """A reply's error, if any, and its data."""

    def connect(self) -> None:
        for servo in self.channels:
            if (mode := self._read(servo, self.mode)) != self.position_mode:
                raise HeadFault(f"servo {servo} is in mode {mode}; set it to {self.position_mode}, position control")
            # The factory setting is a jump at full speed; and so is the last goal, once the torque comes on.
            self._write(servo, self.speed, max(round(self.wiring.speed_deg_per_s / self.deg_per_s_per_speed_unit), 1))
            self._write(servo, self.goal, self._read(servo, self.position) % COUNTS_PER_TURN)
            self._write(servo, self.torque, 1)

    def move(self, target: Bearing) -> None:
        for servo, angle_deg in self._axes(target):
            self._write(servo, self.goal, min(max(count_from_degrees(angle_deg), 0), COUNTS_PER_TURN - 1))

    def read_pose(self) -> Bearing:
        return Bearing(*(degrees_from_count(self._read(servo, self.position)) for servo in self.channels))

    def _read(self, servo: int, register: Register) -> int:
        data = self._exchange(servo, READ, register, register.size.to_bytes(self.address_bytes, "little"))
        return int.from_bytes(data, "little")

    def _write(self, servo: int, register: Register, value: int) -> None:
        self._exchange(servo, WRITE, register, value.to_bytes(register.size, "little"))

    def _exchange(self, servo: int, instruction: int, register: Register, data: bytes) -> bytes:
        def parse(received: bytes) -> bytes | None:
            for error, reply in (self.status_of(one) for one, _ in self.packets_in(received) if one.servo == servo):
                if error:
                    raise HeadFault(f"servo {servo} reports: {error}")
                if len(reply) == register.size * (instruction == READ):
                    return reply
            return None

        address = register.address.to_bytes(self.address_bytes, "little")
        return self.link.ask(self.encode(Packet(servo, instruction, address + data)), parse)
