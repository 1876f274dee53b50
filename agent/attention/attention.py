"""One camera's attention: which features of a frame are searched, and where the gaze goes next."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array
from ...core.geometry import size_wh
from ...core.poses import Bearing
from ..recognition.descriptors import describe
from ..recognition.detections import ACCEPTED_LOG_ODDS, Detection, compete
from ..recognition.peaks import find_peaks
from ..recognition.recogniser import PROPOSALS, Recogniser, peak_count
from ..recognition.solids.cells import NO_BOXES
from ..recognition.tracking.tracker import Tracker
from ..records import Point
from ..retina.front_end import FrontEnd, Sensed
from ..world.background import Background
from ..world.grid import coverage_of
from .interest import WEAKEST_LOG_ODDS, InterestMap
from .schedule import SearchSchedule

_DWELL_FRAMES = 5  # of a head's fixation; the fovea alone moves with every frame
_FEATURE_SHARE = 1 / 10  # of a picture's peaks in each frame, so a quiet view is covered in ten
_MIN_PROPOSALS = 10


@dataclass(frozen=True, slots=True)
class Gaze:
    fovea_px: Point  # where the next frame will be foveated; on a head, always the middle
    saccade: Bearing | None = None  # where a head should turn; None while it moves, or has only just come to rest


class Attention:
    def __init__(self, front_end: FrontEnd, size: tuple[int, int]) -> None:
        self.gaze = Gaze((float(size[0] // 2), float(size[1] // 2)))
        self._grid, self._still_frames = front_end.grid, 0
        self._background, self._schedule = Background(self._grid, front_end.cell_px), SearchSchedule(self._grid)
        self._map = InterestMap(self._grid, front_end.cell_px, front_end.look_radius_px)
        self._interest: Array = np.zeros(self._grid.shape, np.float32)

    def search(self, sensed: Sensed, recogniser: Recogniser, tracker: Tracker) -> list[Detection]:
        """For things that are not tracked yet, in the part of the frame that is due; not during a saccade."""
        pyramid, look = sensed.pyramid, sensed.look
        if look is None:
            return []
        coverage = coverage_of(self._grid, sensed.viewpoint)
        change = self._background.update(pyramid, coverage)
        self._map.add_look(look, coverage, change)
        self._schedule.add_frame(coverage, change, tracker.moves_over(coverage.pixels, size_wh(pyramid.picture)))
        found = []
        if recogniser.library.views:
            most = peak_count(pyramid, len(tracker.seen))
            peaks = self._schedule.choose(find_peaks(pyramid, most), int(_FEATURE_SHARE * most), coverage, look.gaze_px)
            least = max(PROPOSALS * len(peaks) // most, _MIN_PROPOSALS)
            tracked = [detection for _, detection in tracker.seen if detection.is_sure]
            features = describe(pyramid, peaks)
            found = compete(recogniser.search(pyramid, features, least, WEAKEST_LOG_ODDS, besides=tracked))
            boxes = recogniser.propose_boxes(pyramid) if self._schedule.takes_sweep(coverage) else NO_BOXES
            found = recogniser.looked_over(pyramid, found, boxes, besides=[one for _, one in tracker.seen])
        self._map.add_detections(found, coverage)
        return [detection for detection in found if detection.log_odds >= ACCEPTED_LOG_ODDS]

    def shift(self, sensed: Sensed) -> tuple[Gaze, Array]:
        """Ends the frame. Returns where to look next, and the interest map that says so."""
        viewpoint, saccade, fovea_px = sensed.viewpoint, None, self.gaze.fovea_px
        self._still_frames = self._still_frames + 1 if sensed.look else 0
        if sensed.look:
            self._interest = self._map.values(viewpoint.limits if viewpoint else None)
            first, second = self._map.best(self._interest)
            if viewpoint is None:
                fovea_px = float(round(first)), float(round(second))
            elif self._still_frames >= _DWELL_FRAMES:
                saccade = viewpoint.limits.clamp(Bearing(first, second))
        self.gaze = Gaze(fovea_px, saccade)
        return self.gaze, self._interest
