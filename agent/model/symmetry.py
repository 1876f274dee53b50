"""How many turns of a view look alike, from its own pixels."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import similarity, transform_points, warped
from ...core.regions import hull_of

_RADIUS_PX = 28.0  # at most. A pixel of this is how far an edge may be out of place
_MOST_TURNS = 60  # with more, a thing looks round at that size
_ODD_TURNS_RAD = (2.4, 1.0, 0.37)  # that only a round thing is alike at
_LEVELS, _SHADING = 12.0, 0.15  # a difference that passes: so many grey levels, and that share of the brightness
_MOST_SLOPE = 0.2  # of log brightness, per unit, that is put down to the light
_MASK_SLACK = 0.3
_DIFFERING_SHARE = 0.004  # of the area; a keying mark is larger


def symmetry_of(cutout: Array, unit_from_cutout: Array) -> int:
    """Of a BGRA cut-out, about its mask's centroid: 1, 2, 3 and so on, and 0 if it is round."""
    is_alike_at = _comparer(cutout, unit_from_cutout)
    if all(map(is_alike_at, _ODD_TURNS_RAD)):
        return 0
    counts = range(_MOST_TURNS, 1, -1)
    return next((n for n in counts if all(is_alike_at(math.tau * k / n) for k in range(1, n // 2 + 1))), 1)


def _comparer(cutout: Array, unit_from_cutout: Array) -> Callable[[float], bool]:
    """A turn is alike if nearly every pixel then lies within the range of those round its new place."""
    radius_px = min(_RADIUS_PX, 1 / unit_from_cutout[0, 0])
    reach = np.linalg.norm(transform_points(unit_from_cutout, hull_of(cutout[..., 3] > 127)), axis=1).max()
    middle = math.ceil(reach * radius_px) + 3
    size, shown_from_unit = (2 * middle + 1,) * 2, similarity(scale=radius_px, shift=(middle, middle))
    shown = warped(cv2.cvtColor(cutout, cv2.COLOR_RGBA2mRGBA), shown_from_unit @ unit_from_cutout, size)
    shown = _evenly_lit(cv2.GaussianBlur(shown.astype(np.float32), (0, 0), 0.7), middle, radius_px)
    slack = np.dstack([_LEVELS + _SHADING * shown[..., :3], np.full(size, 255 * _MASK_SLACK, np.float32)])
    near = np.ones((3, 3), np.uint8)
    low, high = cv2.erode(shown, near) - slack, cv2.dilate(shown, near) + slack

    def is_alike_at(angle_rad: float) -> bool:
        turned = cv2.warpAffine(shown, cv2.getRotationMatrix2D((middle, middle), math.degrees(angle_rad), 1), size)
        differing = math.prod(size) - cv2.countNonZero(cv2.inRange(turned, low, high))
        return bool(differing <= _DIFFERING_SHARE * 4 * radius_px**2)

    return is_alike_at


def _evenly_lit(shown: Array, middle: int, radius_px: float) -> Array:
    """A symmetric thing is no brighter to one side, so a slope across it comes from the lamp."""
    places = np.moveaxis(np.indices(shown.shape[:2]) - middle, 0, -1) / radius_px
    brightness = shown[..., :3].mean(2) + _LEVELS * shown[..., 3] / 255
    moments = np.einsum("yxi,yxj,yx->ij", places, places, brightness)
    slope = np.linalg.lstsq(moments, np.einsum("yxi,yx->i", places, brightness))[0]
    slope *= _MOST_SLOPE / max(np.linalg.norm(slope), _MOST_SLOPE)
    shown[..., :3] *= np.exp(-places @ slope)[..., None]
    return shown
