"""How a bracket turns a head's own two angles into pan and tilt."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array
from ...core.poses import Bearing


@dataclass(frozen=True, slots=True, kw_only=True)
class Mounting:
    """Pairs are pan, then tilt."""

    is_swapped: bool = False  # the head's first axis tilts
    gains: tuple[float, float] = (1.0, 1.0)  # degrees turned per degree commanded; negative if the other way
    backlash_deg: tuple[float, float] = (0.0, 0.0)
    centre_tilt_deg: float = 0.0  # where the camera points when the head is at its centre
    settling_s: float = 0.0  # from the head's saying that it has arrived until the picture is steady

    def driven(self, own: Bearing) -> Array:
        """Pan and tilt from centre, on the motors' side of the play."""
        angles: Array = np.array([own.pan_deg, own.tilt_deg])[:: -1 if self.is_swapped else 1] * self.gains
        return angles

    def own(self, driven: Array) -> Bearing:
        return Bearing(*(driven / self.gains)[:: -1 if self.is_swapped else 1].tolist())

    def dragged(self, before: Array, driven: Array) -> Array:
        """Where the camera ends up: it stays put until the play is taken up."""
        half = np.divide(self.backlash_deg, 2)
        return np.clip(before, driven - half, driven + half)

    def pose(self, angles: Array) -> Bearing:
        return Bearing(float(angles[0]), float(angles[1]) + self.centre_tilt_deg)
