"""Boards that pulse two hobby servos, and know only what they are sending."""

import math
import re

from ...drivers.heads.codecs import firmata, maestro
from ...drivers.heads.codecs.codec import SERVO_CENTRE_US, SERVO_US_PER_DEG, low_high
from .emulator import Emulator


def _degrees(pulse_us: float) -> float:
    return (pulse_us - SERVO_CENTRE_US) / SERVO_US_PER_DEG


class FirmataEmulator(Emulator):
    """Servos on pins 9 and 10."""

    _MESSAGE = re.compile(rb"\xf9|\xff|\xf0[\0-\x7f]*\xf7|[\xe0-\xef\xf4][\0-\x7f]{2}")

    def power_up(self) -> None:
        self._servos: dict[int, int] = {}  # the last value written to each attached pin

    def answer(self, data: bytes) -> tuple[int, bytes] | None:
        if not (match := self._MESSAGE.search(data)):
            return None
        reply = b""
        match list(match[0]):
            case [firmata.VERSION]:
                reply = bytes([firmata.VERSION, 2, 5])
            case [0xFF]:
                self.power_up()
            case [firmata.START, firmata.SERVO_CONFIG, pin, *_] | [0xF4, pin, firmata.SERVO_MODE]:
                self._servos[pin] = 0
                self._write(pin, SERVO_CENTRE_US)
            case [firmata.START, firmata.EXTENDED_ANALOG, pin, low, high, firmata.END]:
                self._write(pin, low | high << 7)
            case [firmata.START, firmata.PIN_QUERY, pin, firmata.END]:
                state = [firmata.SERVO_MODE, *low_high(self._servos[pin])] if pin in self._servos else [1, 0]
                reply = bytes([firmata.START, firmata.PIN_STATE, pin, *state, firmata.END])
            case [command, low, high] if command & 0xF0 == firmata.ANALOG:
                self._write(command & 0xF, low | high << 7)
        return match.end(), reply

    def _write(self, pin: int, value: int) -> None:
        if pin in self._servos:
            self._servos[pin], span_us = value, firmata.MAX_US - firmata.MIN_US
            pulse_us = value if value >= firmata.MIN_US else firmata.MIN_US + span_us * min(value, 180) / 180
            if pin in firmata.Firmata.usual_channels:
                self.go(firmata.Firmata.usual_channels.index(pin), _degrees(min(pulse_us, firmata.MAX_US)))


class MaestroEmulator(Emulator):
    """Servos on channels 0 and 1, in the compact protocol, with the factory's limits."""

    _COMMAND = re.compile(rb"\xa1|\x90[\0-\x7f]|[\x84\x87][\0-\x7f]{3}")

    def power_up(self) -> None:
        self._speeds = [math.inf, math.inf]  # counts a second
        self._ramps = [(0.0, 0.0, 0.0)] * 2  # when, from and to; zero is off

    def answer(self, data: bytes) -> tuple[int, bytes] | None:
        if not (match := self._COMMAND.search(data)):
            return None
        reply = b""
        match list(match[0]):
            case [maestro.GET_ERRORS]:
                reply = bytes(2)
            case [maestro.GET_POSITION, channel]:
                reply = round(self._pulse(channel) if channel < 2 else 0).to_bytes(2, "little")
            case [maestro.SET_SPEED, 0 | 1 as channel, low, high]:
                self._speeds[channel] = 100 * (low | high << 7) or math.inf
            case [maestro.SET_TARGET, 0 | 1 as channel, low, high] if low or high:
                target = min(max(low | high << 7, 992 * maestro.COUNTS_PER_US), 2000 * maestro.COUNTS_PER_US)
                self._ramps[channel] = self.clock.now_s(), self._pulse(channel) or target, target
                speed_deg_per_s = self._speeds[channel] / maestro.COUNTS_PER_US / SERVO_US_PER_DEG
                self.go(channel, _degrees(target / maestro.COUNTS_PER_US), speed_deg_per_s)
        return match.end(), reply

    def _pulse(self, channel: int) -> float:
        start_s, origin, target = self._ramps[channel]
        reach = self._speeds[channel] * (self.clock.now_s() - start_s + 1e-9)
        return min(max(target, origin - reach), origin + reach)
