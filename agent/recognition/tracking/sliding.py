"""The print of a round thing slides sideways as it turns, and takes a track with it, though the thing stays put.

What gives that away is that nothing has changed where the track claims to have gone.
"""

import cv2
import numpy as np

from ....core.arrays import Array
from ....core.change import difference
from ....core.geometry import similarity, transform_points
from ....core.patches import Patch, cut_patch, mean_over
from ....core.pyramid import Pyramid
from ....core.regions import disc, filled
from ..detections import Detection
from .boxes import Box

_WINDOW_WH = (96, 96)
_WINDOW_FROM_BOX = similarity(scale=28, shift=(47.5, 47.5))
_MIN_STRIP_SHARE = 0.04  # of the thing
_UNCHANGED, _STRICTNESS = 0.15, 3.0  # a thing may be much the colour of what is behind it
_RECEDED = 0.9


class Spot:
    """Where a thing is known to have been, and how its surroundings looked then."""

    def __init__(self, pyramid: Pyramid, detection: Detection) -> None:
        self.box = Box.of(detection)
        self._window_from_scene = _WINDOW_FROM_BOX @ np.linalg.inv(self.box.scene_from_box)
        self._patch = self._cut(pyramid)
        self._is_outside = cv2.dilate(self._mask(detection).view(np.uint8), disc(2)) == 0

    def is_left(self, pyramid: Pyramid, tracked: Detection) -> bool | None:
        """Whether the thing has truly gone to where it is tracked. None while that is too near to tell."""
        mask = self._mask(tracked)
        if (Box.of(tracked).half_wh < _RECEDED * self.box.half_wh).all() or not (mask & ~self._is_outside).any():
            return True
        if (strip := mask & self._is_outside).sum() < _MIN_STRIP_SHARE * mask.sum():
            return None
        return (
            not mean_over(difference(self._patch, self._cut(pyramid), self._is_outside, _STRICTNESS), strip)
            < _UNCHANGED
        )

    def _cut(self, pyramid: Pyramid) -> Patch:
        return cut_patch(pyramid, self._window_from_scene, _WINDOW_WH)

    def _mask(self, detection: Detection) -> Array:
        return filled(transform_points(self._window_from_scene, detection.hull), _WINDOW_WH)
