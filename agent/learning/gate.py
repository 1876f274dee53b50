"""A scene is not a frame. Picks, cheaply, the frames of a stream that may hold something new."""

from collections import deque

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.change import difference
from ...core.patches import Patch
from ...core.pyramid import Pyramid
from ...drivers.frames import Viewpoint
from ..world.background import CELL_STRICTNESS
from ..world.scenes import LASTING_S, Footage

_THUMBNAIL_WH = (40, 30)
_CHANGED, _REPLACED = 0.5, 0.996  # differences: the least that counts, and four times as much
_MIN_CHANGED_CELLS = 6
_JUMP = np.ones((4, 4), np.uint8)  # cells; motion changes only a thin rim in one frame
_USUAL_PERIOD_S = 0.04  # for frames that have no time
_CALM_S, _RESTLESS_S = 0.39, 0.55  # between scenes, while little moves and while much does
_PAN_CELLS, _PAN_CORRELATION = 4, 0.6


class SceneGate:
    def __init__(self) -> None:
        self._previous: Patch | None = None
        self._passed: Patch | None = None
        self._like_passed: Patch | None = None  # the last that needs no comparing with that again
        self._lead_in: deque[Array] = deque(maxlen=round(3 * _RESTLESS_S / _USUAL_PERIOD_S) + 2)
        self._now_s = self._passed_at_s = 0.0
        self._given_s: float | None = None
        self._moved_at_s = -_RESTLESS_S
        self._is_cut, self._is_due, self._has_lasted = True, True, False
        self._is_told = self._is_unstirred = False

    def note_stir(self, *, has_stirred: bool) -> None:
        """If it is told this of every frame, offered or not, it spares itself those in which nothing has happened."""
        self._is_told = True
        self._is_unstirred &= not has_stirred

    def passes(
        self,
        pyramid: Pyramid,
        viewpoint: Viewpoint | None = None,
        time_s: float | None = None,
        *,
        has_room: bool = True,
    ) -> Footage | None:
        """A frame that differs from the last one passed; and that view once more, if it lasts. It waits for room."""
        step_s = _USUAL_PERIOD_S if time_s is None or self._given_s is None else time_s - self._given_s
        self._now_s, self._given_s = self._now_s + min(max(step_s, _USUAL_PERIOD_S / 3), _CALM_S), time_s
        if viewpoint and not viewpoint.is_still:
            self._previous, self._is_due = None, True
            return None
        if self._previous and self._is_unstirred:
            now, is_calm = self._previous, True
            self._lead_in.append(self._lead_in[-1])
        else:
            now, is_calm = self._take_in(pyramid)
        self._is_unstirred = self._is_told
        waited_s = self._now_s - self._passed_at_s
        is_due = self._is_due and (is_calm or not viewpoint)
        if not (has_room and (is_due or waited_s >= (_CALM_S if is_calm else _RESTLESS_S))):
            return None
        has_changed = now is not self._like_passed and _has_changed(_differences(now, self._passed))
        self._like_passed = now
        if not has_changed and (self._has_lasted or waited_s < LASTING_S):
            return None
        footage = Footage(self._now_s, self._is_cut, () if self._is_due else tuple(self._lead_in))
        self._passed, self._passed_at_s, self._has_lasted = now, self._now_s, not has_changed
        self._is_cut = self._is_due = False
        self._lead_in = deque([self._lead_in[-1]], self._lead_in.maxlen)
        return footage

    def _take_in(self, pyramid: Pyramid) -> tuple[Patch, bool]:
        """The frame's thumbnail, and whether it is much like the last."""
        now, before = _thumbnail(pyramid), self._previous
        motion, self._previous = _differences(now, before), now
        if before and cv2.erode((motion > _REPLACED).view(np.uint8), _JUMP, borderValue=(0,)).any():
            self._note_jump(now, before, motion)
        elif before and _has_changed(motion):
            self._moved_at_s = self._now_s
        self._lead_in.append(cv2.cvtColor(pyramid.octave(pyramid.base_step_px.bit_length() - 1), cv2.COLOR_BGR2GRAY))
        return now, not _has_changed(motion)

    def _note_jump(self, now: Patch, before: Patch, motion: Array) -> None:
        """A thing has jumped, as from one photo to the next; or all has, by a cut or a quick pan."""
        is_wholesale = np.mean(motion > _CHANGED) > 0.5
        if is_wholesale and not _is_pan(now, before):
            self._is_due = self._is_cut = True
        elif not is_wholesale and self._now_s - self._moved_at_s > _CALM_S:  # or it may only have sped up
            self._is_due = True


def _thumbnail(pyramid: Pyramid) -> Patch:
    small = pyramid.octave(pyramid.base_step_px.bit_length() + 1).astype(np.float32)
    colours = cv2.resize(cv2.GaussianBlur(small, (0, 0), 0.8), _THUMBNAIL_WH, interpolation=cv2.INTER_AREA)
    return Patch(colours, np.ones(colours.shape[:2], bool))


def _differences(now: Patch, before: Patch | None) -> Array:
    if before is None:
        return np.ones(now.valid.shape)
    return difference(now, before, now.valid, CELL_STRICTNESS, is_coarse=True)


def _has_changed(differences: Array) -> bool:
    return bool(np.count_nonzero(differences > _CHANGED) >= _MIN_CHANGED_CELLS)


def _is_pan(now: Patch, before: Patch) -> bool:
    one, other = (patch.colours - cv2.blur(patch.colours, (9, 9)) for patch in (now, before))
    middle = other[_PAN_CELLS:-_PAN_CELLS, _PAN_CELLS:-_PAN_CELLS]
    return bool(cv2.matchTemplate(one, middle, cv2.TM_CCOEFF_NORMED).max() > _PAN_CORRELATION)
