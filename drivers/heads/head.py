"""A pan-tilt head on a serial port. One repeating task owns the port; others leave targets and read history."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress

from ..clock import Clock
from ..errors import FovealError
from ..poses import Bearing, Limits, PoseHistory
from .dynamixel import Dynamixel
from .link import PORT_ERRORS, Codec, Link

CODECS: dict[str, Callable[[], Codec]] = {"dynamixel": Dynamixel}

_POLL_S = 0.02
_RECONNECT_S = 1.0


class Head:
    def __init__(self, protocol: str, port: str, limits: Limits, clock: Clock) -> None:
        if protocol not in CODECS:
            raise FovealError(f"Unknown head protocol {protocol!r}; choose from: {', '.join(CODECS)}")
        self.limits = limits
        self.history = PoseHistory()
        self.health = "ok"
        self._codec, self._port, self._clock = CODECS[protocol](), port, clock
        self._pending: deque[Bearing] = deque(maxlen=1)
        self._retry_at_s = 0.0
        self._link: Link | None = None
        try:
            self._exchange()
        except (*PORT_ERRORS, ValueError) as error:
            self._drop_link()
            raise FovealError(f"Cannot use the head on {port}: {getattr(error, 'strerror', None) or error}") from None
        self._stop_polling = clock.repeat(_POLL_S, self._poll, "foveal-head")

    def move_to(self, target: Bearing) -> Bearing:
        """Starts a saccade and returns at once, with the target as the limits allow it."""
        target = self.limits.clamp(target)
        self._pending.append(target)
        return target

    def close(self) -> None:
        """Stops the head where it is."""
        self._stop_polling()
        if self._link:
            with suppress(*PORT_ERRORS):
                self._codec.stop(self._link.ask)
        self._drop_link()

    def _poll(self) -> None:
        if self._clock.now_s() < self._retry_at_s:
            return
        try:
            self._exchange()
            self.health = "ok"
        except PORT_ERRORS as error:
            self.health = f"lost: {error}"
            self._drop_link()
            self._retry_at_s = self._clock.now_s() + _RECONNECT_S

    def _exchange(self) -> None:
        if self._link is None:
            self._link = Link(self._port, self._codec.baud)
            self._codec.connect(self._link.ask)
            self._pending.clear()  # a move asked for while the head was away is stale
        if self._pending:
            self._codec.move(self._link.ask, self._pending.pop())
        asked_s = self._clock.now_s()
        pose = self._codec.read_pose(self._link.ask)
        self.history.add((asked_s + self._clock.now_s()) / 2, pose)

    def _drop_link(self) -> None:
        if self._link:
            with suppress(*PORT_ERRORS):
                self._link.close()
        self._link = None
