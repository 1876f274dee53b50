"""Which part of each frame is searched for objects: what has changed, has waited longest or lies near the gaze."""

import cv2
import numpy as np

from ...core.arrays import Array
from ..records import Point
from ..world.grid import Coverage, Grid

_OVERDUE_FRAMES = 13.0  # what has waited this long, as after a saccade, is searched whatever the budget
_FRAMES_PER_SWEEP, _HASTE = 16, 3  # of the whole frame, for solids; and how much faster change makes one due


class SearchSchedule:
    """Time is counted in still frames."""

    def __init__(self, grid: Grid) -> None:
        self._waited_frames = np.full(grid.shape, _OVERDUE_FRAMES, np.float32)
        self._unswept_frames = np.full(grid.shape, _FRAMES_PER_SWEEP, np.float32)
        self._surprise = np.zeros(grid.shape, np.float32)  # recent change that no track explains

    def add_frame(self, coverage: Coverage, change: Array, is_explained: Array) -> None:
        """`is_explained` marks the visible cells that a tracked thing is moving over."""
        visible = coverage.visible
        self._surprise *= 0.6  # so that a weak newcomer gets more than one chance
        self._surprise[visible] = np.maximum(self._surprise, change)[visible] * ~is_explained
        # Whole neighbourhoods are searched together, since votes only add up within one frame.
        self._waited_frames += 1 + 2 * _OVERDUE_FRAMES * cv2.dilate(self._surprise, np.ones((3, 3))) * visible
        self._unswept_frames += 1 + _HASTE * self._surprise * visible

    def takes_sweep(self, coverage: Coverage) -> bool:
        """Whether this frame is the one to be searched whole by the `cells` network."""
        if is_due := bool(self._unswept_frames[coverage.visible].max(initial=0) >= _FRAMES_PER_SWEEP):
            self._unswept_frames[coverage.visible] = 0
        return is_due

    def choose(self, peaks: Array, budget: int, coverage: Coverage, gaze_px: Point) -> Array:
        """About `budget` of the peaks, and more if more are overdue."""
        urgency, from_gaze_px = self._waited_frames.copy(), np.linalg.norm(coverage.pixels - gaze_px, axis=1)
        urgency[coverage.visible] -= from_gaze_px / (from_gaze_px.max(initial=0) + 1)
        own = urgency[coverage.cells_under(peaks[:, :2])]
        cut = min(np.sort(own)[-budget - 1], _OVERDUE_FRAMES - 1) if len(own) > budget else -np.inf
        self._waited_frames[coverage.visible & (urgency > cut)] = 0
        chosen: Array = peaks[own > cut]
        return chosen
