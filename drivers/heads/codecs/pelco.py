"""Pelco-D over RS-485, for heads that take and report absolute positions."""

from collections.abc import Iterator

from ....core.poses import Bearing
from .codec import Codec

STOP, SET_PAN, SET_TILT, QUERY_PAN, QUERY_TILT = 0x00, 0x4B, 0x4D, 0x51, 0x53
REPLY_OFFSET = 8  # from a query's opcode to its answer's


def frame(address: int, opcode: int, value: int = 0) -> bytes:
    body = bytes([address, 0, opcode]) + value.to_bytes(2)
    return b"\xff" + body + bytes([sum(body) % 256])


def frames_in(data: bytes, address: int) -> Iterator[tuple[int, int, int]]:
    """Opcode, value and end. FF also occurs as data, so frames are told by their checksums."""
    for start in range(len(data) - 6):
        opcode, value = data[start + 3], int.from_bytes(data[start + 4 : start + 6])
        if data[start : start + 7] == frame(address, opcode, value):
            yield opcode, value, start + 7


def value_from_degrees(angle_deg: float) -> int:
    """Pan grows to the right and tilt downward, in hundredths."""
    return round(-100 * angle_deg) % 36000


def degrees_from_value(value: int) -> float:
    return (18000 - (value + 18000) % 36000) / 100


class Pelco(Codec):
    baud, knows_up = 2400, True

    def connect(self) -> None:
        self._query(QUERY_PAN)

    def move(self, target: Bearing) -> None:
        self._tell(SET_PAN, value_from_degrees(target.pan_deg))
        self._tell(SET_TILT, value_from_degrees(target.tilt_deg))

    def read_pose(self) -> Bearing:
        return Bearing(self._query(QUERY_PAN), self._query(QUERY_TILT))

    def hold(self, pose: Bearing) -> None:
        """It is not known that every head's stop ends a move to a position."""
        self._tell(STOP, 0)
        self.move(pose)

    def _tell(self, opcode: int, value: int) -> None:
        """Some heads acknowledge and some do not. On two wires, the pause leaves room for those that do."""
        self.link.send(frame(self.wiring.address, opcode, value), pause_bytes=12)

    def _query(self, opcode: int) -> float:
        def parse(received: bytes) -> int | None:
            frames = frames_in(received, self.wiring.address)
            return next((value for code, value, _ in frames if code == opcode + REPLY_OFFSET and value < 36000), None)

        return degrees_from_value(self.link.ask(frame(self.wiring.address, opcode), parse))
