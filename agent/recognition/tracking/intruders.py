"""Tells a thing that is being covered from one that is changing: what covers it has come in from outside its box.

So has the background, for a box that slides off its thing.
"""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from ....core.arrays import Array
from ....core.boxes import bounds, widened
from ....core.geometry import size_wh, transform_points
from .boxes import Box
from .sights import Moment

_LATTICE = np.stack(np.meshgrid(*[np.linspace(-1.5, 1.5, 10)] * 2), 2).reshape(-1, 2)  # in the box's frame
_SPACING, _REACH, _INSIDE = 1 / 3, 1.7, 0.85
_SEEDS = _LATTICE[abs(_LATTICE).max(1) > 1.1]
_CELLS = 4  # each way, by which the covered share is counted
_MAX_FRAMES_INSIDE = 60  # what stays for longer, such as a finger, has to be put up with
_STRIDE = 2  # frames
_ROUND_TRIP_PX, _FLOW_REACH_PX = 0.5, 20


class Intruders:
    """Points that began round the box, carried on by optical flow."""

    def __init__(self) -> None:
        self._points, self._frames_inside = np.empty((0, 2), np.float32), np.empty(0, int)
        self._last: Moment | None = None

    def covered_share(self, recent: Sequence[Moment]) -> float:
        """Of the last box. It takes frames in a row, and catches up on those that it has not had."""
        start = next((n for n, moment in enumerate(recent) if moment is self._last), None)
        if start is None:
            self._points, self._frames_inside = self._points[:0], self._frames_inside[:0]
        moments = list(recent)[start::_STRIDE]
        for before, now in pairwise(moments):
            self._carry(*before, *now)
        self._last = moments[-1]
        in_box = self._last.box.inside(self._points) / _INSIDE
        cells = ((in_box[abs(in_box).max(1) < 1] + 1) * _CELLS / 2).astype(int)
        return len(set(cells @ (1, _CELLS))) / _CELLS**2

    def _carry(self, before: Array, box_before: Box, now: Array, box: Box) -> None:
        self._seed(box_before, size_wh(now))
        points, is_found = _flowed(before, now, self._points)
        reach = abs(box.inside(points)).max(1)
        frames_inside = self._frames_inside + _STRIDE * (reach < _INSIDE)
        is_kept = is_found & (reach < _REACH) & (frames_inside <= _MAX_FRAMES_INSIDE)
        self._points, self._frames_inside = points[is_kept], frames_inside[is_kept]

    def _seed(self, box: Box, size: tuple[int, int]) -> None:
        apart = abs(_SEEDS[:, None] - box.inside(self._points)).max(2).min(1, initial=np.inf)
        new = transform_points(box.scene_from_box, _SEEDS[apart > 0.75 * _SPACING])
        new = new[((new >= 0) & (new < size)).all(1)]
        self._points = np.concatenate([self._points, new], dtype=np.float32)
        self._frames_inside = np.concatenate([self._frames_inside, np.zeros(len(new), int)])


def _flowed(before: Array, now: Array, points: Array) -> tuple[Array, Array]:
    """Where the points have gone, and which of them come back to where they were."""
    if not len(points):
        return points, np.empty(0, bool)

    def flow(start: Array, end: Array, points: Array) -> tuple[Array, Array]:
        moved, status, _ = cv2.calcOpticalFlowPyrLK(
            start, end, points, points.copy(), winSize=(9, 9), maxLevel=2, minEigThreshold=2e-3
        )
        return moved.reshape(-1, 2), status.ravel() > 0

    # OpenCV builds pyramids of whatever it is given, so it gets only the surroundings.
    left, top, right, bottom = np.clip(widened(bounds(points), _FLOW_REACH_PX), 0, np.tile(size_wh(now), 2) - 1).astype(
        int
    )
    around, corner = np.s_[top : bottom + 1, left : right + 1], np.array([left, top], np.float32)
    moved, is_found = flow(before[around], now[around], points - corner)
    back, is_back = flow(now[around], before[around], moved)
    return moved + corner, is_found & is_back & (abs(back + corner - points).max(1) < _ROUND_TRIP_PX)
