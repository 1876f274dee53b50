"""Pololu Maestro with two hobby servos. Its position is the pulse being sent, not where the servo is."""

from ....core.poses import Bearing
from .codec import SERVO_CENTRE_US, SERVO_US_PER_DEG, Codec, low_high

SET_TARGET, SET_SPEED, GET_POSITION, GET_ERRORS = 0x84, 0x87, 0x90, 0xA1
COUNTS_PER_US = 4

_PULSES = range(256 * COUNTS_PER_US, 3280 * COUNTS_PER_US)


class Maestro(Codec):
    baud, usual_channels = 9600, (0, 1)

    def connect(self) -> None:
        self.link.ask(bytes([GET_ERRORS]), lambda data: len(data) == 2 or None)
        self._counts_per_deg = COUNTS_PER_US * (self.wiring.counts_per_deg or SERVO_US_PER_DEG)
        speed = max(round(self.wiring.speed_deg_per_s * self._counts_per_deg / 100), 1)  # per 10 ms
        for channel in self.channels:
            self.link.send(bytes([SET_SPEED, channel]) + low_high(speed))

    def move(self, target: Bearing) -> None:
        for channel, angle_deg in self._axes(target):
            pulse = round(SERVO_CENTRE_US * COUNTS_PER_US + angle_deg * self._counts_per_deg)
            self.link.send(bytes([SET_TARGET, channel]) + low_high(min(max(pulse, _PULSES[0]), _PULSES[-1])))

    def read_pose(self) -> Bearing:
        """An output that is off counts as centred, which is where `hold` then puts it."""
        centre = SERVO_CENTRE_US * COUNTS_PER_US
        pulses = [self.link.ask(bytes([GET_POSITION, channel]), _pulse_in) or centre for channel in self.channels]
        return Bearing(*((pulse - centre) / self._counts_per_deg for pulse in pulses))


def _pulse_in(data: bytes) -> int | None:
    """A reply has no frame and no checksum, so all that can be checked is its length and its sense."""
    pulse = int.from_bytes(data, "little")
    return pulse if len(data) == 2 and (pulse == 0 or pulse in _PULSES) else None
