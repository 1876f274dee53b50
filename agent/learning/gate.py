"""A scene is not a frame. Picks, cheaply, the frames of a stream that may hold something new."""

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.pyramid import Pyramid
from ..world.background import Viewpoint

_THUMBNAIL_WH = (40, 30)
_CHANGED_GREY_LEVELS, _CUT_GREY_LEVELS = 7, 28
_MIN_CHANGED_CELLS, _MIN_CUT_CELLS = 6, 30
_RESTLESS_FRAMES = 15  # a view that never settles is sampled this often


class SceneGate:
    def __init__(self) -> None:
        self._previous: Array | None = None
        self._passed: Array | None = None
        self._frames_waited = 0

    def passes(self, pyramid: Pyramid, viewpoint: Viewpoint | None, *, has_room: bool = True) -> bool:
        """True when the view differs from the last one passed, and has settled or come by a cut. It waits for room."""
        if viewpoint and not viewpoint.is_still:
            self._previous = None
            return False
        now = cv2.resize(pyramid.level(min(6, len(pyramid.layout) - 1)), _THUMBNAIL_WH, interpolation=cv2.INTER_AREA)
        motion, self._previous = _distances(now, self._previous), now
        self._frames_waited += 1
        has_settled = np.count_nonzero(motion > _CHANGED_GREY_LEVELS) < _MIN_CHANGED_CELLS
        is_cut = viewpoint is None and np.count_nonzero(motion > _CUT_GREY_LEVELS) >= _MIN_CUT_CELLS
        is_new = np.count_nonzero(_distances(now, self._passed) > _CHANGED_GREY_LEVELS) >= _MIN_CHANGED_CELLS
        if not (has_room and is_new and (has_settled or is_cut or self._frames_waited >= _RESTLESS_FRAMES)):
            return False
        self._passed, self._frames_waited = now, 0
        return True


def _distances(one: Array, other: Array | None) -> Array:
    return np.full(one.shape[:2], np.inf) if other is None else np.asarray(np.linalg.norm(one - other, axis=2))
