"""The picture behind a log-polar sensor, pieced together from looks with the sharpest sample winning."""

import math

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.change import difference
from ...core.geometry import overlap_slices, resized, size_wh
from ...core.patches import Patch
from ...drivers.retina.foveation import Look
from ...drivers.retina.geometry import RETINA
from .reconstruction import UNSEEN_BLUR_PX, reconstruction_for

_GREY = 110
_CELL_PX = 8  # at which a look is held against the mosaic
_STRICTNESS = 1.3  # a look is blurred where the mosaic may be sharp, so only a plain contradiction counts
_AGEING_PX = 0.7  # of blur, for each look that would cover the whole place


def aged(blur_px: Array, look_share: float) -> Array:
    """After one more look, which covers that share of the place. An old sight is worth no more than a blurred one."""
    older: Array = np.minimum(blur_px + np.float32(_AGEING_PX * look_share), UNSEEN_BLUR_PX)
    return older


class Mosaic:
    def __init__(self, size: tuple[int, int], *, may_change: bool) -> None:
        """If the world may change, looks age, and one that contradicts the mosaic wins."""
        self.colours = np.full((size[1], size[0], 3), _GREY, np.uint8)
        self._blur_px: Array = np.full(size[::-1], UNSEEN_BLUR_PX, np.float32)
        self._may_change = may_change

    def add_look(self, look: Look) -> None:
        """The gaze must be a whole pixel of the mosaic."""
        reconstruction = reconstruction_for(RETINA)
        x, y = (round(value) - reconstruction.radius_px for value in look.gaze_px)
        self.add(reconstruction.of(look.values), reconstruction.blur_px, (x, y))

    def add(self, colours: Array, blur_px: Array, corner_px: tuple[int, int]) -> None:
        """Takes in a look's pixels, NaN where it has none."""
        if self._may_change:
            self._blur_px = aged(self._blur_px, math.pi / 4 * blur_px.size / self._blur_px.size)
        own, new = overlap_slices(size_wh(self.colours), size_wh(blur_px), corner_px)
        if not blur_px[new].size:
            return
        blur_px, kept, is_valid = blur_px[new], self.colours[own], ~np.isnan(colours[new][..., 0])
        seen = cv2.copyTo(cv2.add(colours[new], 0, dtype=cv2.CV_8U), is_valid.view(np.uint8), kept.copy())
        wins = blur_px <= self._blur_px[own]
        if self._may_change:
            wins |= _contradicts(seen, kept)
        wins &= is_valid
        cv2.copyTo(seen, wins.view(np.uint8), kept)
        np.copyto(self._blur_px[own], blur_px, where=wins)


def _contradicts(seen: Array, kept: Array) -> Array:
    one, other = (resized(cv2.blur(colours, (15, 15)), 1 / _CELL_PX)[0].astype(np.float32) for colours in (seen, kept))
    whole = np.ones(one.shape[:2], bool)
    differs = difference(Patch(one, whole), Patch(other, whole), whole, _STRICTNESS, is_coarse=True)
    return cv2.resize(cv2.dilate(differs, np.ones((3, 3))), size_wh(seen)) > 0.5
