"""Directions in the head's base frame (x forward, y left, z up), and a head's recent past."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from .arrays import Array

_STILL_MARGIN_S = 0.07  # covers the exposure and some doubt about the camera's lag
_STILL_TOLERANCE_DEG = 0.2  # two counts of a 12-bit encoder
_STALE_AFTER_S = 0.5


@dataclass(frozen=True, slots=True)
class Bearing:
    """Where the camera points, or where something lies."""

    pan_deg: float  # positive to the left
    tilt_deg: float  # positive up

    def base_from_camera(self) -> Array:
        """The rotation of a camera that points this way. Its axes are x right, y down and z forward."""
        pan, tilt = math.radians(self.pan_deg), math.radians(self.tilt_deg)
        forward = (math.cos(tilt) * math.cos(pan), math.cos(tilt) * math.sin(pan), math.sin(tilt))
        down = (math.sin(tilt) * math.cos(pan), math.sin(tilt) * math.sin(pan), -math.cos(tilt))
        return np.array([(math.sin(pan), -math.cos(pan), 0), down, forward]).T

    def degrees_from(self, other: Bearing) -> float:
        cosine = float(self.base_from_camera()[:, 2] @ other.base_from_camera()[:, 2])
        return math.degrees(math.acos(min(max(cosine, -1), 1)))


def directions(angles_deg: Array) -> Array:
    """(..., 3) unit vectors from (..., 2) pan and tilt."""
    pan, tilt = np.moveaxis(np.radians(angles_deg), -1, 0)
    return np.stack([np.cos(tilt) * np.cos(pan), np.cos(tilt) * np.sin(pan), np.sin(tilt)], axis=-1)


def angles_deg(vectors: Array) -> Array:
    """(..., 2) pan and tilt from (..., 3) vectors of any length."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    angles: Array = np.degrees(np.stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))], axis=-1))
    return angles


@dataclass(frozen=True, slots=True)
class Limits:
    """How far a head may turn either side of centre. The defaults are safe for an unknown bracket."""

    pan_deg: float = 30.0
    tilt_deg: float = 15.0
    centre_tilt_deg: float = 0.0

    def clamp(self, pose: Bearing) -> Bearing:
        tilt_deg = min(max(pose.tilt_deg, self.centre_tilt_deg - self.tilt_deg), self.centre_tilt_deg + self.tilt_deg)
        return Bearing(min(max(pose.pan_deg, -self.pan_deg), self.pan_deg), tilt_deg)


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
