"""Directions in the head's base frame (x forward, y left, z up), and how far a head may turn."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from .arrays import Array


@dataclass(frozen=True, slots=True)
class Bearing:
    """Where the camera points, or where something lies."""

    pan_deg: float  # positive to the left
    tilt_deg: float  # positive up

    @property
    def is_finite(self) -> bool:
        return all(isinstance(angle, Real) and math.isfinite(angle) for angle in (self.pan_deg, self.tilt_deg))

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

    @property
    def are_sound(self) -> bool:
        is_real = all(isinstance(angle, Real) for angle in (self.pan_deg, self.tilt_deg, self.centre_tilt_deg))
        return is_real and 0 <= self.pan_deg <= 360 and 0 <= self.tilt_deg <= 180 and abs(self.centre_tilt_deg) <= 90

    def clamp(self, pose: Bearing) -> Bearing:
        tilt_deg = min(max(pose.tilt_deg, self.centre_tilt_deg - self.tilt_deg), self.centre_tilt_deg + self.tilt_deg)
        return Bearing(min(max(pose.pan_deg, -self.pan_deg), self.pan_deg), tilt_deg)
