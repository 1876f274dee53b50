"""Compares aligned pieces of two scenes, allowing for the light and for a pixel's misalignment."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...drivers.arrays import Array, kernel
from ...drivers.planar import size_wh, warped

_DARK_OFFSET = 12.0  # grey levels added before the logarithm, so that noise in shadows stays small
_BRIGHTNESS_TOLERANCE, _HUE_TOLERANCE = 0.2, 0.085  # natural logarithms of ratios
_LOG_OF_LEVEL = np.log(np.arange(256, dtype=np.float32) + _DARK_OFFSET)


@dataclass(frozen=True, slots=True)
class Patch:
    logs: Array  # (height, width, 3) log BGR, in which a change of light is an offset
    valid: Array  # (height, width) bool: inside the scene


def cut_patch(picture: Array, patch_from_picture: Array, size: tuple[int, int]) -> Patch:
    colours = cv2.GaussianBlur(warped(picture, patch_from_picture, size, cv2.BORDER_REPLICATE), (0, 0), 0.8)
    whole = np.ones(size_wh(picture)[::-1], np.uint8)
    return Patch(
        cv2.LUT(colours, _LOG_OF_LEVEL),
        cv2.warpPerspective(whole, patch_from_picture, size, flags=cv2.INTER_NEAREST) > 0,
    )


def difference(one: Patch, other: Patch, lit_alike: Array, strictness: float = 1.0) -> Array:
    """0 where they look the same, to 1 where they differ; NaN where either is missing.

    The change of light is measured over the boolean region `lit_alike`, most of which should be the same surface.
    """
    valid = one.valid & other.valid
    measured = (valid & lit_alike)[::2, ::2]
    if not measured.any():
        return np.full(valid.shape, np.nan, np.float32)
    light = np.median(other.logs[::2, ::2][measured] - one.logs[::2, ::2][measured], axis=0)
    distance = _distance(one.logs, other.logs - light) * np.float32(strictness**2)
    return np.where(valid, distance**2 / (1 + distance**2), np.float32(np.nan))


def mean_over(values: Array, region: Array, min_share: float = 0.5) -> float:
    """NaN, which fails every comparison, if too little of the region has values."""
    inside = values[region]
    known = inside[~np.isnan(inside)]
    return float(known.mean()) if len(known) > min_share * len(inside) else float("nan")


@kernel
def _distance(one: Array, other: Array) -> Array:
    """Squared, in tolerances. Each pixel may meet the best of its neighbours, and the worse direction counts."""
    height, width = one.shape[:2]
    forward, backward = np.full((height, width), 1e3, np.float32), np.full((height, width), 1e3, np.float32)
    for y in range(height):
        for x in range(width):
            for near_y in range(max(y - 1, 0), min(y + 2, height)):
                for near_x in range(max(x - 1, 0), min(x + 2, width)):
                    blue, green = one[y, x, 0] - other[near_y, near_x, 0], one[y, x, 1] - other[near_y, near_x, 1]
                    red = one[y, x, 2] - other[near_y, near_x, 2]
                    mean = (blue + green + red) / 3
                    hue = ((blue - mean) ** 2 + (green - mean) ** 2 + (red - mean) ** 2) / 3
                    distance = mean**2 / _BRIGHTNESS_TOLERANCE**2 + hue / _HUE_TOLERANCE**2
                    forward[y, x] = min(forward[y, x], distance)
                    backward[near_y, near_x] = min(backward[near_y, near_x], distance)
    return np.maximum(forward, backward)
