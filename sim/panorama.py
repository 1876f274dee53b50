"""Equirectangular panoramas: straight ahead is the middle, and pan grows to the left."""

import cv2
import numpy as np

from ..core.arrays import Array
from ..core.geometry import size_wh
from ..core.pinhole import Pinhole
from ..core.poses import Bearing

_KNOT_PX = 8  # the map is smooth, so it is computed this far apart and interpolated


def panorama_pixels(angles_deg: Array, panorama_wh: tuple[int, int]) -> Array:
    pixels: Array = (0.5 - angles_deg / (360, 180)) * panorama_wh - 0.5
    return pixels


def view_of(panorama: Array, lens: Pinhole, pose: Bearing) -> Array:
    width, height = lens.size_wh
    knots_xy = [(np.arange(-1, side // _KNOT_PX + 2) + 0.5) * _KNOT_PX - 0.5 for side in lens.size_wh]
    # Pan is added afterwards, so that the seam behind the head never falls between two knots.
    angles = lens.angles_deg(np.dstack(np.meshgrid(*knots_xy)), Bearing(0, pose.tilt_deg)) + np.array([pose.pan_deg, 0])
    knots = panorama_pixels(angles, size_wh(panorama)).astype(np.float32)
    x, y = (
        cv2.resize(plane, None, fx=_KNOT_PX, fy=_KNOT_PX)[_KNOT_PX:, _KNOT_PX:][:height, :width]
        for plane in cv2.split(knots)
    )
    return cv2.remap(panorama, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
