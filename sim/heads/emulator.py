"""What the emulators share."""

import math
from abc import ABC, abstractmethod

from ...drivers.clock import Clock
from ..dynamics import Mechanism

_MAX_BUFFER_BYTES = 1024


class Emulator(ABC):
    """Axis 0 is the head's first, and axis 1 its second."""

    def __init__(self, mechanism: Mechanism, clock: Clock) -> None:
        self.axes, self.clock, self._buffer = mechanism.axes, clock, b""
        self.power_up()

    def feed(self, data: bytes) -> bytes:
        """Takes bytes from the wire and returns those to send back."""
        self._buffer, replies = (self._buffer + data)[-_MAX_BUFFER_BYTES:], b""
        while self._buffer and (answered := self.answer(self._buffer)):
            replies, self._buffer = replies + answered[1], self._buffer[answered[0] :]
        return replies

    @abstractmethod
    def power_up(self) -> None: ...

    @abstractmethod
    def answer(self, data: bytes) -> tuple[int, bytes] | None:
        """How many bytes the first request ends after, and the reply; None until it is whole."""

    def angle_deg(self, axis: int) -> float:
        return self.axes[axis].angle_deg(self.clock.now_s())

    def go(self, axis: int, goal_deg: float, speed_deg_per_s: float = math.inf) -> None:
        self.axes[axis].start_move(self.clock.now_s(), goal_deg, speed_deg_per_s)

    def stop(self) -> None:
        for axis in range(2):
            self.go(axis, self.angle_deg(axis))
