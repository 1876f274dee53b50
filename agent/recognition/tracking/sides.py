"""Whether what has come into view is another side of the thing that turned away, or something that it had covered.

While the old side was still in sight, another side lay whole beside it, foreshortened. What it covered was not
foreshortened: part of it showed at full width, or none.
"""

from collections.abc import Sequence
from itertools import zip_longest

import cv2
import numpy as np

from ....core.arrays import Array
from ....core.geometry import similarity, transform_points, warped
from ....core.regions import filled

_SIDE = 40  # of the new side, in the pictures that are compared
_WIDTHS = (14, 17, 21, 25, 30)
_REACH = 28
_WINDOW_WH = (_SIDE + 2 * _REACH,) * 2
_MIN_LIKENESS, _MARGIN = 0.45, 0.04
_MIN_FRAMES = 3


def was_seen_turning_in(
    hull: Array, now: Array, earlier: Sequence[Array], old_hulls: Sequence[Array], direction: Array
) -> bool:
    """The pictures are grey.

    Args:
        hull: round the new side in `now`.
        old_hulls: round the old side in the first of the `earlier` pictures, for as long as it was tracked.
        direction: in which the old side shrank.
    """
    upright_from_scene = similarity(angle_rad=-float(np.arctan2(direction[1], direction[0])))
    upright = transform_points(upright_from_scene, hull)
    side_from_upright = np.diag([*_SIDE / np.ptp(upright, axis=0), 1]) @ similarity(shift=-upright.min(0))
    window_from_scene = similarity(shift=(_REACH, _REACH)) @ side_from_upright @ upright_from_scene
    side, *windows = (
        _detail(warped(grey, window_from_scene, _WINDOW_WH, cv2.BORDER_REPLICATE)) for grey in (now, *earlier)
    )
    side = side[_REACH:-_REACH, _REACH:-_REACH]
    foreshortened = [cv2.resize(side, (width, _SIDE), interpolation=cv2.INTER_AREA) for width in _WIDTHS]
    frames = 0
    for window, old in zip_longest(windows, old_hulls):
        # The old side's own outline is that of a foreshortened side too.
        is_free = (
            np.ones(_WINDOW_WH, bool) if old is None else ~filled(transform_points(window_from_scene, old), _WINDOW_WH)
        )
        turned = [_likeness(window, narrow, is_free) for narrow in foreshortened]
        width = _WIDTHS[int(np.argmax(turned))]
        uncovered = max(_likeness(window, strip, is_free) for strip in (side[:, :width], side[:, -width:]))
        frames += max(turned) > max(uncovered + _MARGIN, _MIN_LIKENESS)
    return frames >= _MIN_FRAMES


def _detail(grey: Array) -> Array:
    """Evened out, since a side catches the light quite differently as it comes round."""
    detail = cv2.GaussianBlur(grey, (0, 0), 0.7) - cv2.GaussianBlur(grey, (0, 0), 2.5)
    evened: Array = detail / np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), 3) + 4)
    return evened


def _likeness(window: Array, side: Array, is_free: Array) -> float:
    """The best correlation with the side's middle on a free pixel."""
    correlations = cv2.matchTemplate(window, side, cv2.TM_CCOEFF_NORMED)
    is_free = is_free[len(side) // 2 :, side.shape[1] // 2 :][: len(correlations), : correlations.shape[1]]
    return float(correlations.max(where=is_free, initial=0))
