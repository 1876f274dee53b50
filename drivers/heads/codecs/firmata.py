"""An Arduino with StandardFirmata and two hobby servos. Its position is the last value written."""

import re

from ....core.poses import Bearing
from ..link import HeadFault
from .codec import SERVO_CENTRE_US, SERVO_US_PER_DEG, Codec, low_high

VERSION, ANALOG, START, END = 0xF9, 0xE0, 0xF0, 0xF7
SERVO_CONFIG, EXTENDED_ANALOG, PIN_QUERY, PIN_STATE = 0x70, 0x6F, 0x6D, 0x6E
SERVO_MODE = 4
MIN_US, MAX_US = 544, 2400  # anything less is read as degrees, and drives the servo to the other end


class Firmata(Codec):
    baud, usual_channels, needs_ramp = 57600, (9, 10), True

    def connect(self) -> None:
        self.link.ask(bytes([VERSION]), lambda data: re.search(rb"[\x02\x03][\0-\x7f]", data))
        self._us_per_deg = self.wiring.counts_per_deg or SERVO_US_PER_DEG
        for pin in self.channels:
            if self._pulse_us(pin) is None:  # attaching it sends the servo to its centre at once
                self.link.send(bytes([START, SERVO_CONFIG, pin]) + low_high(MIN_US) + low_high(MAX_US) + bytes([END]))
                self._write(pin, SERVO_CENTRE_US)

    def move(self, target: Bearing) -> None:
        for pin, angle_deg in self._axes(target):
            self._write(pin, min(max(round(SERVO_CENTRE_US + angle_deg * self._us_per_deg), MIN_US), MAX_US))

    def read_pose(self) -> Bearing:
        angles_deg = []
        for pin in self.channels:
            if (pulse_us := self._pulse_us(pin)) is None:
                raise HeadFault(f"pin {pin} drives no servo: the board has restarted, or that pin cannot")
            angles_deg.append((pulse_us - SERVO_CENTRE_US) / self._us_per_deg)
        return Bearing(*angles_deg)

    def _write(self, pin: int, pulse_us: int) -> None:
        value = low_high(pulse_us)
        self.link.send(bytes([ANALOG + pin, *value] if pin < 16 else [START, EXTENDED_ANALOG, pin, *value, END]))

    def _pulse_us(self, pin: int) -> int | None:
        reply = re.compile(re.escape(bytes([START, PIN_STATE, pin])) + rb"([\0-\x7f]*)\xf7")
        mode, low, high, *_ = self.link.ask(bytes([START, PIN_QUERY, pin, END]), reply.search)[1] + bytes(3)
        value = low | high << 7
        if mode != SERVO_MODE:
            return None
        return value if value >= MIN_US else MIN_US + min(value, 180) * (MAX_US - MIN_US) // 180
