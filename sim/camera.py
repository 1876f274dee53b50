"""A rendered pinhole camera on the simulated head, with sensor noise and lag."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from ..core.arrays import Array
from ..core.pinhole import Pinhole
from ..core.poses import Bearing
from ..drivers.clock import Clock
from ..drivers.frames import Frame
from .dynamics import Mechanism
from .panorama import view_of
from .world import World

LENS = Pinhole((640, 480), field_of_view_deg=60.0)

_FRAME_PERIOD_S = 1 / 30
_NOISE_GREY_LEVELS = 2.5


class SimulatedCamera:
    health = "ok"

    def __init__(
        self,
        world: World,
        mechanism: Mechanism,
        clock: Clock,
        seed: int,
        lens: Pinhole = LENS,
        lag_s: float = 0.1,
        stated_lag_s: float = 0.1,
    ) -> None:
        """Frames are stamped by the lag that the user has stated, which need not be the true one."""
        self._lens, self._stated_lag_s = lens, stated_lag_s
        self._world, self._mechanism, self._clock, self._lag_s = world, mechanism, clock, lag_s
        self._rng = np.random.default_rng(seed)
        # Fresh noise for every frame would cost more than the rendering; a random stretch of this does as well.
        self._noise = self._rng.normal(0, _NOISE_GREY_LEVELS, 6 * math.prod(lens.size_wh)).round().astype(np.int8)
        self._room: tuple[Bearing | None, Array] = (None, np.empty(0))
        self.started_s = clock.now_s()  # the world's time runs from the first frame

    def frames(self) -> Iterator[Frame | None]:
        self.started_s, tick = self._clock.now_s(), 0
        while True:
            # A slow reader gets the newest frame, as from a real camera.
            tick = max(tick + 1, int((self._clock.now_s() - self.started_s) / _FRAME_PERIOD_S))
            self._clock.sleep_until(self.started_s + tick * _FRAME_PERIOD_S)
            elapsed_s = tick * _FRAME_PERIOD_S - self._lag_s
            exposed_s = self.started_s + elapsed_s
            yield Frame(
                self.render(self._mechanism.pose_at(exposed_s), elapsed_s),
                exposed_s + self._lag_s - self._stated_lag_s,
                source="sim",
            )

    def elapsed_s(self, shown_time_s: float) -> float:
        """The world's time at a time that has been published."""
        return shown_time_s - self._clock.correction_s() - self.started_s

    def render(self, pose: Bearing, elapsed_s: float) -> Array:
        if self._room[0] != pose:
            self._room = pose, view_of(self._world.panorama, self._lens, pose)
        picture = self._room[1].copy()
        self._world.draw_things(picture, self._lens, pose, elapsed_s)
        start = self._rng.integers(picture.size)
        return cv2.add(picture, self._noise[start : start + picture.size].reshape(picture.shape), dtype=cv2.CV_8U)

    def close(self) -> None:
        """It holds no device."""
