"""Carries a track round a corner: one side grows narrow and goes, and another takes its place.

While the old side was still in sight, another side lay whole beside it, foreshortened. What it merely covered was not
foreshortened: part of that showed at full width, or none.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ....core.arrays import Array
from ....core.geometry import similarity, transform_points, warped
from ....core.regions import filled
from .boxes import Box
from .sights import Moment

RECENT_FRAMES = 16

_NARROWED = 0.85  # of its recent width, against its height
_SIDE = 40  # of the new side, in the pictures that are compared
_WIDTHS = (14, 17, 21, 25, 30)
_REACH = 28
_WINDOW_WH = (_SIDE + 2 * _REACH,) * 2
_MIN_LIKENESS, _MARGIN = 0.45, 0.04
_MIN_FRAMES, _TURNING_FRAMES = 3, 2


@dataclass(frozen=True, slots=True)
class Corner:
    """A side that has just turned away."""

    recent: Sequence[Moment]
    axis: int  # of the box, along which it shrank
    face_on: Box  # where it was last, at its former width

    @staticmethod
    def after(recent: Sequence[Moment]) -> Corner | None:
        """If the thing was growing narrow. One that is hidden or taken away keeps its shape to the last."""
        if len(recent) < _MIN_FRAMES:
            return None
        last, halves = recent[-1].box, np.array([moment.box.half_wh for moment in recent])
        axis = int((last.half_wh / halves.max(0)).argmin())
        widest = (halves[:, axis] / halves[:, 1 - axis]).max() * last.half_wh[1 - axis]
        if last.half_wh[axis] > _NARROWED * widest:
            return None
        half_wh = last.half_wh.copy()
        half_wh[axis] = widest
        return Corner(tuple(recent), axis, Box(last.centre, half_wh, last.angle_rad))

    def next_side(self, grey: Array) -> Box:
        """The box of about the old size, on or beside the old side, that edges run all round."""
        slopes = np.gradient(self._window(grey, self.face_on))
        middle = slice(_REACH, _REACH + _SIDE)
        left, right = _best_pair(abs(slopes[1][middle]), 0.7 if self.axis == 0 else 0.25, self.axis == 0)
        top, foot = _best_pair(abs(slopes[0][:, left:right]).T, 0.7 if self.axis == 1 else 0.25, self.axis == 1)
        corners = transform_points(
            np.linalg.inv(_window_from_scene(self.face_on)), np.array([(left, top), (right, foot)])
        )
        return Box.round(corners, self.face_on.angle_rad)

    def was_seen_turning_in(self, now: Moment, since: Sequence[Array]) -> bool:
        """`since` are the frames after the last in which the old side was tracked."""
        box = now.box if self.axis == 0 else Box(now.box.centre, now.box.half_wh[::-1], now.box.angle_rad + np.pi / 2)
        side = _detail(self._window(now.grey, box))[_REACH:-_REACH, _REACH:-_REACH]
        foreshortened = [cv2.resize(side, (width, _SIDE), interpolation=cv2.INTER_AREA) for width in _WIDTHS]
        frames = 0
        for grey, old in [*self.recent, *((grey, None) for grey in since)][::-2]:
            window, is_free = _detail(self._window(grey, box)), np.ones(_WINDOW_WH, bool)
            if old:  # its own outline is that of a foreshortened side too
                is_free = ~filled(transform_points(_window_from_scene(box), old.corners), _WINDOW_WH)
            turned = [_likeness(window, narrow, is_free) for narrow in foreshortened]
            if max(turned) <= _MIN_LIKENESS:
                continue
            width = _WIDTHS[int(np.argmax(turned))]
            uncovered = max(_likeness(window, strip, is_free) for strip in (side[:, :width], side[:, -width:]))
            if (frames := frames + (max(turned) > uncovered + _MARGIN)) == _TURNING_FRAMES:
                return True
        return False

    @staticmethod
    def _window(grey: Array, box: Box) -> Array:
        return warped(grey, _window_from_scene(box), _WINDOW_WH, cv2.BORDER_REPLICATE).astype(np.float32)


def _window_from_scene(box: Box) -> Array:
    window_from_box = similarity(scale=_SIDE / 2, shift=np.subtract(_WINDOW_WH, 1) / 2)
    window_from_scene: Array = window_from_box @ np.linalg.inv(box.scene_from_box)
    return window_from_scene


def _best_pair(slopes: Array, max_shift: float, may_differ: bool) -> tuple[int, int]:
    """The two columns with the most edge, about a side apart, whose middle is at most so many sides off centre."""
    edges = np.sqrt(slopes).mean(0)
    first, second = np.indices((len(edges),) * 2)
    shift, log_width = (first + second - len(edges) + 1) / (2 * _SIDE), np.log(np.maximum(second - first, 1) / _SIDE)
    is_likely = np.exp(-((log_width / (0.7 if may_differ else 0.3)) ** 2)) * (abs(shift) <= max_shift)
    one, other = divmod(int((np.sqrt(np.outer(edges, edges) + 1e-6) * is_likely).argmax()), len(edges))
    return one, other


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
