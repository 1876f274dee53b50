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

    def degrees_from(self, other: "Bearing") -> float:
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

    def clamp(self, pose: Bearing) -> Bearing:
        return Bearing(
            min(max(pose.pan_deg, -self.pan_deg), self.pan_deg), min(max(pose.tilt_deg, -self.tilt_deg), self.tilt_deg)
        )


class PoseHistory:
    """Timed readings of a head, so that a frame gets the pose at its exposure. One thread adds; any may ask."""

    def __init__(self) -> None:
        self._readings: deque[tuple[float, float, float]] = deque(maxlen=100)

    def add(self, time_s: float, pose: Bearing) -> None:
        self._readings.append((time_s, pose.pan_deg, pose.tilt_deg))

    def at(self, time_s: float) -> tuple[Bearing | None, bool]:
        """The pose, if it is known, and whether the head was still around then."""
        times, pans, tilts = np.array(self._readings.copy()).reshape(-1, 3).T
        if not len(times) or abs(times - time_s).min() > _STALE_AFTER_S:
            return None, False
        moments = time_s + _STILL_MARGIN_S * np.linspace(-1, 1, 9)
        pan, tilt = np.interp(moments, times, pans), np.interp(moments, times, tilts)
        is_still = bool(max(np.ptp(pan), np.ptp(tilt)) <= _STILL_TOLERANCE_DEG)
        return Bearing(float(pan[4]), float(tilt[4])), is_still
