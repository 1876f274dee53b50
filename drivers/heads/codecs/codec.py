"""What a head's protocol has to provide: bytes and values only."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from ....core.poses import Bearing
from ..link import Link

SERVO_CENTRE_US, SERVO_US_PER_DEG = 1500, 10.3  # a hobby servo's usual 544 to 2400 over half a turn


@dataclass(frozen=True, slots=True, kw_only=True)
class Wiring:
    """None stands for the protocol's usual value."""

    baud: int | None = None
    address: int = 1
    channels: tuple[int, int] | None = None  # the pins, channels or servo IDs of pan and tilt
    counts_per_deg: float | None = None
    speed_deg_per_s: float = 120.0


class Codec(ABC):
    """Its angles are the head's own. How the bracket turns them into pan and tilt is the mounting's business."""

    baud: int
    usual_channels = 1, 2
    wake_s = 6.0  # opening the port resets some boards
    needs_ramp = False  # it has no speed of its own, so the host has to move it in steps
    knows_up = False  # its tilt rises upward whatever the bracket

    def __init__(self, link: Link, wiring: Wiring) -> None:
        self.link, self.wiring, self.channels = link, wiring, wiring.channels or self.usual_channels

    @abstractmethod
    def connect(self) -> None:
        """Makes sure that it is there, and readies it without moving it."""

    @abstractmethod
    def move(self, target: Bearing) -> None: ...

    @abstractmethod
    def read_pose(self) -> Bearing: ...

    def hold(self, pose: Bearing) -> None:
        """Stops it at or near the pose that it has just been read at."""
        self.move(pose)

    def close(self) -> None:
        self.link.close()

    def _axes(self, target: Bearing) -> list[tuple[int, float]]:
        return [(self.channels[0], target.pan_deg), (self.channels[1], target.tilt_deg)]


def low_high(value: int) -> bytes:
    """Seven bits at a time, the low ones first."""
    return bytes([value & 0x7F, value >> 7 & 0x7F])
