"""Pieces of pictures, warped into a common window so that they can be compared."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from .arrays import Array
from .geometry import local_turn, similarity, transform_points
from .pyramid import Pyramid
from .regions import disc

DARK_LEVELS = 12.0  # added before the logarithm, so that noise in shadows stays small

_LOG_OF_LEVEL = np.log(np.arange(256, dtype=np.float32) + DARK_LEVELS)
_OCTAVES = 4


@dataclass(frozen=True)
class Patch:
    colours: Array  # (height, width, 3) BGR
    valid: Array  # (height, width) bool: inside the scene, and not blanked

    @property
    def logs(self) -> Array:
        """Log BGR, in which a change of light is an offset."""
        return cv2.LUT(self.colours, _LOG_OF_LEVEL)

    @cached_property
    def contrast(self) -> Array:
        """The largest log ratio, in any colour, within two pixels."""
        blue, green, red = cv2.split(cv2.morphologyEx(self.logs, cv2.MORPH_GRADIENT, disc(2)))
        return cv2.max(blue, cv2.max(green, red))


def cut_patch(pyramid: Pyramid, patch_from_picture: Array, size: tuple[int, int]) -> Patch:
    centre = transform_points(np.linalg.inv(patch_from_picture), np.array(size) / 2)
    octave = int(np.clip(np.nan_to_num(0.3 - np.log2(abs(local_turn(patch_from_picture, centre)))), 0, _OCTAVES - 1))
    source, patch_from_source = pyramid.octave(octave), patch_from_picture @ similarity(scale=2**octave)
    colours = cv2.warpPerspective(source, patch_from_source, size, borderMode=cv2.BORDER_REPLICATE)
    if pyramid.seen is None:
        valid = cv2.warpPerspective(
            np.ones(source.shape[:2], np.uint8), patch_from_source, size, None, cv2.INTER_NEAREST
        )
    else:  # the blank is blurred into what lies next to it
        valid = cv2.erode(cv2.warpPerspective(pyramid.seen, patch_from_picture, size, None, cv2.INTER_NEAREST), disc(2))
    return Patch(cv2.GaussianBlur(colours, (3, 3), 0.7), valid > 0)


def mean_over(values: Array, region: Array, min_share: float = 0.5) -> float:
    """NaN, which fails every comparison, if too little of the region has values."""
    inside = values[region]
    known = inside[~np.isnan(inside)]
    return float(known.mean()) if len(known) > min_share * len(inside) else float("nan")
