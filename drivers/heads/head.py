"""A pan-tilt head. One repeating task owns its motors; others leave targets and read history."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, Protocol

import numpy as np

from ...core.arrays import Array
from ...core.errors import FovealError
from ...core.poses import Bearing, Limits
from ..clock import Clock
from .codecs.codec import Codec, Wiring
from .codecs.dynamixel import Dynamixel
from .codecs.feetech import Feetech
from .codecs.firmata import Firmata
from .codecs.maestro import Maestro
from .codecs.pelco import Pelco
from .codecs.ptu import Ptu
from .codecs.visca import Visca
from .history import PoseHistory
from .link import HeadFault, HeadSilent
from .mounting import Mounting
from .serial_link import PORT_ERRORS, SerialLink

CODECS: dict[str, type[Codec]] = {
    codec.__name__.lower(): codec for codec in (Firmata, Maestro, Visca, Pelco, Ptu, Dynamixel, Feetech)
}

_POLL_S = 0.02
_RECONNECT_S = 1.0
_ARRIVED_DEG, _STUCK_DEG, _STEADY_DEG = 0.3, 2.0, 0.1
_GIVE_UP_S = 0.5  # of standing still short of the target
_FASTEST_DEG_PER_S = 400.0


class Steerable(Protocol):
    """A head, or the recording of one."""

    limits: Limits

    @property
    def health(self) -> str: ...

    def pose_at(self, time_s: float) -> tuple[Bearing | None, bool]: ...

    def move_to(self, target: Bearing) -> Bearing: ...

    def halt(self) -> None: ...


class Motors(Protocol):
    """What turns a head, in its own angles: a codec on its link, or a user's class. `Codec` explains each part."""

    wake_s: float
    needs_ramp: bool

    def connect(self) -> None: ...

    def move(self, target: Bearing) -> None: ...

    def hold(self, pose: Bearing) -> None: ...

    def read_pose(self) -> Bearing: ...

    def close(self) -> None: ...


class PolledHead:
    def __init__(
        self,
        open_motors: Callable[[], Motors],
        limits: Limits,
        clock: Clock,
        mounting: Mounting,
        ramp_deg_per_s: float = Wiring().speed_deg_per_s,
    ) -> None:
        self._open_motors, self._clock = open_motors, clock
        self._mounting, self._ramp_deg_per_s = mounting, ramp_deg_per_s
        # The limits bind both what is commanded and what the calibration says will come of it.
        self._reach = np.array([limits.pan_deg, limits.tilt_deg]) * np.minimum(np.abs(self._mounting.gains), 1)
        self.limits = Limits(float(self._reach[0]), float(self._reach[1]), self._mounting.centre_tilt_deg)
        self.health, self._history = "ok", PoseHistory(self._mounting.settling_s)
        self._lock = threading.Lock()
        self._wanted: Bearing | Literal["halt"] | None = None
        self._goal: Array | None = None
        self._motors: Motors | None = None
        self._is_awake, self._retry_at_s, self._wake_by_s = False, 0.0, 0.0
        try:
            while not self._connect():
                pass
        except BaseException:
            self._drop_link()
            raise
        self._stop_polling = clock.repeat(_POLL_S, self._poll, "foveal-head")

    def pose_at(self, time_s: float) -> tuple[Bearing | None, bool]:
        """The pose, if it is known, and whether the head was still around then."""
        return self._history.at(time_s)

    def move_to(self, target: Bearing) -> Bearing:
        """Starts a move and returns at once, with the target as the limits allow it."""
        with self._lock:
            self._wanted = target = self.limits.clamp(target)
            self._history.begin_move(self._clock.now_s())
        return target

    def halt(self) -> None:
        with self._lock:
            self._wanted = "halt"

    def close(self) -> None:
        """Stops the head where it is."""
        self._stop_polling()
        if self._motors and self._is_awake:
            with suppress(Exception):  # a user's head may raise anything
                self._motors.hold(self._agreed_pose(self._motors))
                self._motors.read_pose()  # the stop has then left the port
        self._drop_link()

    def _poll(self) -> None:
        try:
            if self._motors and self._is_awake:
                self._steer(self._motors)
                self._watch(self._motors)
            elif self._clock.now_s() >= self._retry_at_s and self._connect():
                self.health = "ok"
        except Exception as error:  # whatever it is, the thread must live to say so and to try again
            self.health = f"lost: {error if isinstance(error, PORT_ERRORS) else repr(error)}"
            self._drop_link()
            self._retry_at_s = self._clock.now_s() + _RECONNECT_S

    def _connect(self) -> bool:
        """False while it may still be waking up. The port stays open meanwhile, as opening it resets some boards."""
        if self._motors is None:
            self._motors = self._open_motors()
            self._wake_by_s = time.monotonic() + self._motors.wake_s
        try:
            self._motors.connect()
            self._own = self._agreed_pose(self._motors)
            self._motors.hold(self._own)
        except HeadSilent:
            if time.monotonic() > self._wake_by_s:
                raise
            return False
        self._read_s = self._moved_s = self._clock.now_s()
        self._angles = self._start_angles = self._mounting.driven(self._own)
        self._is_awake = True
        with self._lock:
            self._wanted = self._goal = None  # a move asked for while the head was away is stale
            self._history.end_move(self._read_s)
        self._history.add(self._read_s, self._mounting.pose(self._angles))
        return True

    def _steer(self, motors: Motors) -> None:
        with self._lock:
            wanted, self._wanted = self._wanted, None
        if isinstance(wanted, Bearing):
            goal = np.array([wanted.pan_deg, wanted.tilt_deg - self._mounting.centre_tilt_deg])
            self._start_angles = self._angles
            play = np.sign(goal - self._angles) * self._mounting.backlash_deg / 2
            self._goal, self._moved_s = np.clip(goal + play, -self._reach, self._reach), self._clock.now_s()
        elif wanted:
            self._goal = None
            motors.hold(self._agreed_pose(motors))
        if self._goal is not None and motors.needs_ramp:
            now, step = self._mounting.driven(self._own), self._ramp_deg_per_s * _POLL_S
            motors.move(self._mounting.own(np.clip(self._goal, now - step, now + step)))
        elif self._goal is not None and wanted:
            motors.move(self._mounting.own(self._goal))

    def _watch(self, motors: Motors) -> None:
        asked_s, own = self._clock.now_s(), motors.read_pose()
        if own.degrees_from(self._own) > _FASTEST_DEG_PER_S * (self._clock.now_s() - self._read_s):
            own = self._agreed_pose(motors)
        is_steady, self._read_s = own.degrees_from(self._own) < _STEADY_DEG, (asked_s + self._clock.now_s()) / 2
        self._own, driven = own, self._mounting.driven(own)
        # From the move's start, so that a wobble on arrival is not taken for a reversal.
        self._angles = self._mounting.dragged(self._start_angles, driven)
        self._history.add(self._read_s + _POLL_S * motors.needs_ramp, self._mounting.pose(self._angles))
        self._moved_s = self._moved_s if is_steady else self._read_s
        short_deg = 0.0 if self._goal is None else abs(self._goal - driven).max()
        if is_steady and (short_deg < _ARRIVED_DEG or self._read_s - self._moved_s > _GIVE_UP_S):
            with self._lock:
                if self._wanted is None:
                    self._history.end_move(self._moved_s)
            if self._goal is not None:
                self.health = f"stuck: {short_deg:.0f} degrees short of its target" if short_deg > _STUCK_DEG else "ok"
            self._goal = None

    def _agreed_pose(self, motors: Motors) -> Bearing:
        """Four of the protocols have no checksum, and a garbled pose must never become a target."""
        asked_s, pose = self._clock.now_s(), motors.read_pose()
        for _ in range(3):
            again_s, again = self._clock.now_s(), motors.read_pose()
            if again.degrees_from(pose) <= _STEADY_DEG + _FASTEST_DEG_PER_S * (self._clock.now_s() - asked_s):
                return again
            asked_s, pose = again_s, again
        raise HeadFault("the head's positions make no sense; check the wiring and the baud rate")

    def _drop_link(self) -> None:
        if self._motors:
            with suppress(Exception):  # it is being given up already
                self._motors.close()
        self._motors, self._is_awake = None, False


class Head(PolledHead):
    """On a serial port."""

    def __init__(
        self,
        protocol: str,
        port: str,
        limits: Limits,
        clock: Clock,
        wiring: Wiring | None = None,
        mounting: Mounting | None = None,
    ) -> None:
        if protocol not in CODECS:
            raise FovealError(f"Unknown head protocol {protocol!r}; choose from: {', '.join(CODECS)}")
        self.codec_type, wired = CODECS[protocol], wiring or Wiring()

        def open_codec() -> Codec:
            return self.codec_type(SerialLink(port, wired.baud or self.codec_type.baud), wired)

        try:
            super().__init__(open_codec, limits, clock, mounting or Mounting(), wired.speed_deg_per_s)
        except (*PORT_ERRORS, ValueError) as error:
            raise FovealError(f"Cannot use the head on {port}: {getattr(error, 'strerror', None) or error}") from None
