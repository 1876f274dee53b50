"""Compares aligned pieces of two scenes, allowing for the light and for a pixel's misalignment."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ...drivers.arrays import Array, kernel
from ...drivers.planar import carry, local_turn, similarity, size_wh

_DARK_OFFSET = 12.0  # grey levels added before the logarithm, so that noise in shadows stays small
_BRIGHTNESS_TOLERANCE, _HUE_TOLERANCE = 0.2, 0.085  # natural logarithms of ratios
_LEVELS = np.arange(256, dtype=np.float32)[:, None, None]
_LOG_OF_LEVEL = np.log(_LEVELS.ravel() + _DARK_OFFSET)
_TOLERANCES_FROM_LOGS = np.array(
    [
        np.array([1, 1, 1]) / 3 / _BRIGHTNESS_TOLERANCE,
        np.array([1, -1, 0]) / math.sqrt(6) / _HUE_TOLERANCE,
        np.array([1, 1, -2]) / math.sqrt(18) / _HUE_TOLERANCE,
    ],
    np.float32,
)
_OCTAVES = 4


@dataclass(frozen=True, slots=True)
class Patch:
    colours: Array  # (height, width, 3) BGR
    valid: Array  # (height, width) bool: inside the scene

    @property
    def logs(self) -> Array:
        """Log BGR, in which a change of light is an offset."""
        return cv2.LUT(self.colours, _LOG_OF_LEVEL)


def octaves_of(picture: Array) -> list[Array]:
    """The picture, halved again and again, to cut patches from."""
    octaves = [picture]
    while len(octaves) < _OCTAVES:
        octaves.append(cv2.pyrDown(octaves[-1]))
    return octaves


def cut_patch(octaves: list[Array], patch_from_picture: Array, size: tuple[int, int]) -> Patch:
    centre = carry(np.linalg.inv(patch_from_picture), np.array(size) / 2)
    octave = int(np.clip(np.nan_to_num(0.3 - np.log2(abs(local_turn(patch_from_picture, centre)))), 0, _OCTAVES - 1))
    source, patch_from_source = octaves[octave], patch_from_picture @ similarity(scale=2**octave)
    colours = cv2.warpPerspective(source, patch_from_source, size, borderMode=cv2.BORDER_REPLICATE)
    whole = np.ones(size_wh(source)[::-1], np.uint8)
    return Patch(
        cv2.GaussianBlur(colours, (3, 3), 0.7),
        cv2.warpPerspective(whole, patch_from_source, size, flags=cv2.INTER_NEAREST) > 0,
    )


def relit(one: Patch, other: Patch, lit_alike: Array) -> tuple[Array, Array] | None:
    """Both as brightness and two hues, in tolerances, under the dimmer of their lights. None if they do not meet.

    The change of light is measured over the boolean region `lit_alike`, most of which should be the same surface.
    """
    measured = (one.valid & other.valid & lit_alike)[::3, ::3]
    if not measured.any():
        return None
    ratios = (other.colours[::3, ::3][measured] + np.float32(2)) / (one.colours[::3, ::3][measured] + np.float32(2))
    gains = np.sort(ratios, axis=0)[len(ratios) // 2]
    ceiling = 255 * np.minimum(gains, 1 / gains)  # the brighter picture may have burnt out above it
    first, second = (
        cv2.transform(
            cv2.LUT(patch.colours, np.log(np.minimum(_LEVELS * np.minimum(gain, 1), ceiling) + _DARK_OFFSET)),
            _TOLERANCES_FROM_LOGS,
        )
        for patch, gain in ((one, gains), (other, 1 / gains))
    )
    return first, second


def difference(one: Patch, other: Patch, lit_alike: Array, strictness: float = 1.0) -> Array:
    """0 where they look the same, to 1 where they differ; NaN where either is missing."""
    pair = relit(one, other, lit_alike)
    if pair is None:
        return np.full(one.valid.shape, np.nan, np.float32)
    distance = _distance(*pair) * np.float32(strictness**2)
    return np.where(one.valid & other.valid, distance**2 / (1 + distance**2), np.float32(np.nan))


def mean_over(values: Array, region: Array, min_share: float = 0.5) -> float:
    """NaN, which fails every comparison, if too little of the region has values."""
    inside = values[region]
    known = inside[~np.isnan(inside)]
    return float(known.mean()) if len(known) > min_share * len(inside) else float("nan")


@kernel
def _distance(one: Array, other: Array) -> Array:
    """Squared. Each pixel may meet the best of its neighbours, and the worse direction counts."""
    height, width = one.shape[:2]
    forward, backward = np.full((height, width), 1e3, np.float32), np.full((height, width), 1e3, np.float32)
    squares = np.empty(3 * width, np.float32)
    for y in range(height):
        for near_y in range(max(y - 1, 0), min(y + 2, height)):
            for x, near_x in ((0, 1), (0, 0), (1, 0)):
                # Whole rows at a time, from index zero, so that the loops vectorise.
                row, near_row = one[y].ravel()[3 * x :], other[near_y].ravel()[3 * near_x :]
                ahead, behind, count = forward[y, x:], backward[near_y, near_x:], width - x - near_x
                for i in range(3 * count):
                    squares[i] = (row[i] - near_row[i]) ** 2
                for i in range(count):
                    distance = squares[3 * i] + squares[3 * i + 1] + squares[3 * i + 2]
                    ahead[i], behind[i] = min(ahead[i], distance), min(behind[i], distance)
    return np.maximum(forward, backward)
