"""One camera's attention: what is searched in each frame, and where the gaze goes next."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import size_wh
from ...core.poses import Bearing
from ..recognition.recogniser import Recogniser
from ..records import Point
from ..retina.front_end import FrontEnd, Sensed
from ..retina.periphery import Stir
from ..world.background import Background
from ..world.grid import Coverage, coverage_of
from .interest import InterestMap
from .search import Search
from .search_map import LEAST_NEED

_MIN_DWELL_FRAMES, _MAX_DWELL_FRAMES = 3, 20  # of a head's fixation; the fovea alone moves with every frame
_INNER_SHARE = 0.8  # of a view, each way: a thing beyond that may be cut off


@dataclass(frozen=True, slots=True)
class Gaze:
    fovea_px: Point  # where attention is drawn, and a log-polar sensor looks next; on a head, always the middle
    saccade: Bearing | None = None  # where a head should turn; None while it moves, or has more to see where it is


class Attention:
    """A fixed camera that gives whole pictures needs only the search's own map. A head or a sensor must be pointed."""

    def __init__(self, front_end: FrontEnd, size: tuple[int, int], search: Search) -> None:
        self.gaze = Gaze((float(size[0] // 2), float(size[1] // 2)))
        self._grid, self._still_frames, self._search = front_end.grid, 0, search
        self._background = Background(self._grid, front_end.cell_px)
        self._map = InterestMap(self._grid, front_end.cell_px, front_end.look_radius_px)
        self._interest: Array = np.zeros(self._grid.shape, np.float32)
        self._is_searched = np.zeros(self._grid.shape, bool)  # in an earlier fixation, and unchanged since
        self._views: object = None  # that it was searched for

    def step(self, sensed: Sensed, stir: Stir | None, recogniser: Recogniser) -> tuple[Gaze, Array]:
        """Searches, unless a saccade has left it without a `stir`. Returns the next gaze, and the map behind it."""
        self._still_frames = self._still_frames + 1 if stir else 0
        if stir is None:
            self.gaze = Gaze(self.gaze.fovea_px)
        elif sensed.viewpoint or sensed.look:
            self._search_and_point(sensed, stir, recogniser)
        else:
            self._search.step(sensed.pyramid, stir, recogniser)
            self._interest = cv2.blur(self._search.interest, (5, 5))
            x, y = (np.add(cv2.minMaxLoc(self._interest)[3], 0.5) * stir.cell_wh).round().tolist()
            self.gaze = Gaze((x, y))
        return self.gaze, self._interest

    def _search_and_point(self, sensed: Sensed, stir: Stir, recogniser: Recogniser) -> None:
        viewpoint, coverage = sensed.viewpoint, coverage_of(self._grid, sensed.viewpoint)
        change = self._background.update(sensed.pyramid, coverage) if stir.is_anywhere else 0.0
        self._is_searched &= (np.less(change, 0.5)) & (self._views is recogniser.library.views)
        self._views = recogniser.library.views
        novelty = self._novelty(stir, coverage) if stir.is_cut else 1.0
        found = self._search.step(sensed.pyramid, stir, recogniser, novelty)
        self._map.add_look(sensed.look or self.gaze.fovea_px, coverage, change)
        self._map.add_detections(found, coverage)
        has_dwelt = self._still_frames >= (_MAX_DWELL_FRAMES if self._search.is_busy else _MIN_DWELL_FRAMES)
        if viewpoint and not has_dwelt:
            self.gaze = Gaze(self.gaze.fovea_px)
            return
        self._interest = self._map.values(viewpoint.limits if viewpoint else None)
        first, second = self._map.best(self._interest)
        if viewpoint is None:
            self.gaze = Gaze((float(round(first)), float(round(second))))
            return
        self.gaze = Gaze(self.gaze.fovea_px, viewpoint.limits.clamp(Bearing(first, second)))
        if not (self._search.is_busy or sensed.look):
            from_middle = abs(2 * coverage.pixels / size_wh(sensed.pyramid.picture) - 1).max(1)
            self._is_searched[coverage.visible] |= from_middle < _INNER_SHARE

    def _novelty(self, stir: Stir, coverage: Coverage) -> Array:
        """For the periphery's cells. What has been searched before can wait."""
        pixels = (np.indices(stir.change.shape).reshape(2, -1).T[:, ::-1] + 0.5) * stir.cell_wh
        is_searched = self._is_searched[coverage.cells_under(pixels)].reshape(stir.change.shape)
        return np.where(is_searched, LEAST_NEED / 2, 1).astype(np.float32)
