"""One camera's attention: what is searched in each frame, and where the gaze goes next."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.poses import Bearing
from ...core.pyramid import Pyramid
from ...drivers.frames import Viewpoint
from ...drivers.retina.foveation import Look
from ...drivers.retina.geometry import RETINA
from ..recognition.recogniser import Recogniser
from ..records import Point
from ..retina.front_end import SENSOR_CELL_PX, FrontEnd, Sensed
from ..retina.periphery import Stir
from ..world.background import Background
from ..world.grid import coverage_of
from .interest import InterestMap
from .room_map import RoomMap
from .search import Search

_MIN_DWELL_FRAMES, _MAX_DWELL_FRAMES = 3, 20  # of a head's fixation; the fovea alone moves with every frame
_SEARCHED_NEED = 0.1  # a small newcomer may hardly change the coarse background


@dataclass(frozen=True, slots=True)
class Gaze:
    fovea_px: Point  # where attention is drawn, and a log-polar sensor looks next; on a head, always the middle
    saccade: Bearing | None = None  # where a head should turn; None while it moves, or has more to see where it is


class Attention:
    """A fixed camera that gives whole pictures needs only the search's own map. A head or a sensor must be pointed."""

    def __init__(self, front_end: FrontEnd, size: tuple[int, int], search: Search) -> None:
        self.gaze = Gaze((float(size[0] // 2), float(size[1] // 2)))
        self._front_end, self._grid, self._search, self._still_frames = front_end, front_end.grid, search, 0
        self._interest: Array = np.zeros(self._grid.shape, np.float32)
        self._views: object = None  # that the room has been searched for

    def step(self, sensed: Sensed, stir: Stir | None, recogniser: Recogniser) -> tuple[Gaze, Array]:
        """Searches, unless a saccade has left it without a `stir`. Returns the next gaze, and the map behind it."""
        self._still_frames, self.gaze = self._still_frames + 1 if stir else 0, Gaze(self.gaze.fovea_px)
        if stir and sensed.look:
            self._behind_sensor(sensed, sensed.look, stir, recogniser)
        elif stir and sensed.viewpoint:
            self._on_head(sensed.pyramid, sensed.viewpoint, stir, recogniser)
        elif stir:
            self._search.step(sensed.pyramid, stir, recogniser)
            self._interest = cv2.blur(self._search.interest, (5, 5))
            x, y = (np.add(cv2.minMaxLoc(self._interest)[3], 0.5) * stir.cell_wh).round().tolist()
            self.gaze = Gaze((x, y))
        return self.gaze, self._interest

    @cached_property
    def _room_map(self) -> RoomMap:
        return RoomMap(self._grid, self._front_end.cell_px)

    @cached_property
    def _sensors_maps(self) -> tuple[Background, InterestMap]:
        return Background(self._grid, SENSOR_CELL_PX), InterestMap(self._grid, SENSOR_CELL_PX, RETINA.diameter_px / 2)

    def _on_head(self, pyramid: Pyramid, viewpoint: Viewpoint, stir: Stir, recogniser: Recogniser) -> None:
        room, coverage = self._room_map, coverage_of(self._grid, viewpoint)
        room.add_frame(pyramid, viewpoint, stir, coverage)
        if self._views is not recogniser.library.views:
            self._views = recogniser.library.views
            room.forget_searches()
        novelty = np.where(room.is_searched(stir, coverage), _SEARCHED_NEED, 1) if stir.is_cut else 1.0
        self._search.step(pyramid, stir, recogniser, novelty)
        if self._has_dwelt:
            self._interest = room.values(viewpoint)
            self._point_head(viewpoint)
            if not self._search.is_busy:
                room.mark_searched(pyramid, coverage)

    def _behind_sensor(self, sensed: Sensed, look: Look, stir: Stir, recogniser: Recogniser) -> None:
        (background, interest), viewpoint = self._sensors_maps, sensed.viewpoint
        coverage = coverage_of(self._grid, viewpoint)
        interest.add_look(look, coverage, background.update(sensed.pyramid, coverage) if stir.is_anywhere else 0.0)
        interest.add_detections(self._search.step(sensed.pyramid, stir, recogniser), coverage)
        if viewpoint is None:
            self._interest = interest.values()
            x, y = self._grid.best(self._interest)
            self.gaze = Gaze((float(round(x)), float(round(y))))
        elif self._has_dwelt:
            self._interest = interest.values(viewpoint.limits)
            self._point_head(viewpoint)

    @property
    def _has_dwelt(self) -> bool:
        return self._still_frames >= (_MAX_DWELL_FRAMES if self._search.is_busy else _MIN_DWELL_FRAMES)

    def _point_head(self, viewpoint: Viewpoint) -> None:
        self.gaze = Gaze(self.gaze.fovea_px, viewpoint.limits.clamp(Bearing(*self._grid.best(self._interest))))
