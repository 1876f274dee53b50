"""A pinhole camera on the head's axes: pixels to bearings and back."""

import math
from dataclasses import dataclass

import numpy as np

from ..drivers.arrays import Array
from ..drivers.planar import similarity
from ..drivers.poses import Bearing, angles_deg

ASSUMED_FIELD_OF_VIEW_DEG = 60.0


@dataclass(frozen=True, slots=True)
class Pinhole:
    size_wh: tuple[int, int]
    field_of_view_deg: float = ASSUMED_FIELD_OF_VIEW_DEG  # across the width

    @property
    def focal_px(self) -> float:
        return self.size_wh[0] / 2 / math.tan(math.radians(self.field_of_view_deg) / 2)

    def pixel_from_base(self, pose: Bearing) -> Array:
        """Carries directions in the base frame to homogeneous pixels; the last coordinate is positive in front."""
        matrix: Array = (
            similarity(scale=self.focal_px, shift=(np.array(self.size_wh) - 1) / 2) @ pose.base_from_camera().T
        )
        return matrix

    def angles_deg(self, pixels: Array, pose: Bearing) -> Array:
        """(..., 2) pan and tilt of (..., 2) pixels."""
        base_from_pixel = np.linalg.inv(self.pixel_from_base(pose))
        return angles_deg(pixels @ base_from_pixel[:, :2].T + base_from_pixel[:, 2])

    def bearing(self, pixel: Array, pose: Bearing) -> Bearing:
        return Bearing(*self.angles_deg(pixel, pose).tolist())
