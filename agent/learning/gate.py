"""A scene is not a frame. Picks, cheaply, the frames of a stream that may hold something new."""

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.change import difference
from ...core.patches import Patch
from ...core.pyramid import Pyramid
from ...drivers.frames import Viewpoint
from ..world.background import CELL_STRICTNESS

_THUMBNAIL_WH = (40, 30)
_CHANGED, _CUT = 0.5, 0.996  # differences: the least that counts, and four times as much
_MIN_CHANGED_CELLS, _MIN_CUT_CELLS = 6, 30
_RESTLESS_FRAMES = 15  # a view that never settles is sampled this often


class SceneGate:
    def __init__(self) -> None:
        self._previous: Patch | None = None
        self._passed: Patch | None = None
        self._frames_waited = 0

    def passes(self, pyramid: Pyramid, viewpoint: Viewpoint | None = None, *, has_room: bool = True) -> bool:
        """True when the view differs from the last one passed, and has settled or come by a cut. It waits for room."""
        if viewpoint and not viewpoint.is_still:
            self._previous = None
            return False
        now = _thumbnail(pyramid)
        motion, self._previous = _differences(now, self._previous), now
        self._frames_waited += 1
        has_settled = np.count_nonzero(motion > _CHANGED) < _MIN_CHANGED_CELLS
        is_cut = viewpoint is None and np.count_nonzero(motion > _CUT) >= _MIN_CUT_CELLS
        if not (has_room and (has_settled or is_cut or self._frames_waited >= _RESTLESS_FRAMES)):
            return False
        if np.count_nonzero(_differences(now, self._passed) > _CHANGED) < _MIN_CHANGED_CELLS:
            return False
        self._passed, self._frames_waited = now, 0
        return True


def _thumbnail(pyramid: Pyramid) -> Patch:
    small = pyramid.octave(pyramid.base_step_px.bit_length() + 1).astype(np.float32)
    colours = cv2.resize(cv2.GaussianBlur(small, (0, 0), 0.8), _THUMBNAIL_WH, interpolation=cv2.INTER_AREA)
    return Patch(colours, np.ones(colours.shape[:2], bool))


def _differences(now: Patch, before: Patch | None) -> Array:
    if before is None:
        return np.ones(now.valid.shape)
    return difference(now, before, now.valid, CELL_STRICTNESS, is_coarse=True)
