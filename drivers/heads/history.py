"""A head's recent past."""

import math
from collections import deque

import numpy as np

from ...core.poses import Bearing

_STILL_MARGIN_S = 0.07  # covers the exposure and some doubt about the camera's lag
_STILL_TOLERANCE_DEG = 0.2  # two counts of a 12-bit encoder
_STALE_AFTER_S = 0.5


class PoseHistory:
    """Timed readings of a head, so that a frame gets the pose at its exposure."""

    def __init__(self, settling_s: float = 0.0) -> None:
        self._readings: deque[tuple[float, float, float]] = deque(maxlen=150)
        self._moves_s: deque[list[float]] = deque([[-math.inf, -math.inf]], maxlen=20)  # from command to rest
        self._settling_s, self._rest = settling_s, Bearing(0, 0)

    def add(self, time_s: float, pose: Bearing) -> None:
        self._readings.append((time_s, pose.pan_deg, pose.tilt_deg))

    def begin_move(self, time_s: float) -> None:
        """A slow link's readings show a move only some time after it has begun."""
        if self._moves_s[-1][1] < math.inf:
            self._moves_s.append([time_s, math.inf])

    def end_move(self, time_s: float) -> None:
        self._moves_s[-1][1] = min(self._moves_s[-1][1], time_s)

    def at(self, time_s: float) -> tuple[Bearing | None, bool]:
        """The pose, if it is known, and whether the head was still around then."""
        times, pans, tilts = np.array(self._readings.copy()).reshape(-1, 3).T
        if not len(times) or abs(times - time_s).min() > _STALE_AFTER_S:
            return None, False
        since_s, until_s = time_s - max(self._settling_s, _STILL_MARGIN_S), time_s + _STILL_MARGIN_S
        moments = np.append(np.linspace(since_s, until_s, 8), time_s)
        pan, tilt = np.interp(moments, times, pans), np.interp(moments, times, tilts)
        pose = Bearing(float(pan[-1]), float(tilt[-1]))
        is_moving = any(start_s < until_s and end_s > since_s for start_s, end_s in self._moves_s.copy())
        if is_moving or max(np.ptp(pan), np.ptp(tilt)) > _STILL_TOLERANCE_DEG:
            return pose, False
        if pose.degrees_from(self._rest) > _STILL_TOLERANCE_DEG / 2:  # less is the encoder's flicker
            self._rest = pose
        return self._rest, True
