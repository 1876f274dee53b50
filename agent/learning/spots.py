"""The spot on which a thing was seen, and what the other scenes of its place show there."""

from collections.abc import Iterable
from enum import Enum, auto
from functools import cached_property
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.boxes import bounds
from ...core.change import detail_difference, difference, is_only_light
from ...core.geometry import box_corners, similarity, size_wh, transform_points, warped
from ...core.patches import Patch, cut_patch, mean_over
from ...core.regions import disc, filled
from ..recognition.recogniser import Recogniser
from ..recognition.solids.looks import Look, can_look, look_at
from ..world.scenes import FIGURE, LASTING_S, REACHING, Scene
from .people import PERSON_LEVEL, people_in

_SIDE = 56  # of the window, in its own pixels
_SIZE = (_SIDE, _SIDE)
_NEAR, _FAR = 1.7, 4.0  # windows, in sizes of the thing
_SCENES_CONSULTED = 6
_STRICTNESS = 2.0
_SAME, _DIFFERENT = 0.3, 0.5  # mean differences
_EDGE_CONTRAST = 0.17
_CLEARER_OUTLINE = 1.3
_SAME_CORRELATION, _IN_REGISTER = 0.7, 0.6
_FAR_FROM_NEAR = similarity(scale=_NEAR / _FAR, shift=np.full(2, _SIDE / 2 * (1 - _NEAR / _FAR)))
_SAME_KIND = 0.5
_HAUNTING_LOG_ODDS = -0.5
_HELD_SHARE = 0.1  # of the ring


class _Verdict(Enum):
    OCCUPIED = auto()  # it is there
    NEARBY = auto()  # it is there, or very near
    VACANT = auto()  # it is not, and all round is as it was
    VACANT_IF_HELD = auto()  # the same, but for something that reaches in to it
    UNCLEAR = auto()


_STAYING = {_Verdict.OCCUPIED, _Verdict.NEARBY}


class Spot:
    """It compares the scenes that it is asked about once each."""

    def __init__(self, scene: Scene, hull: Array) -> None:
        self._scene, self._hull, self._box = scene, hull, bounds(hull)
        self._centre, self._size_px = (self._box[:2] + self._box[2:]) / 2, max(float(np.ptp(hull, axis=0).max()), 1)
        self._verdicts: WeakKeyDictionary[Scene, _Verdict] = WeakKeyDictionary()
        self._likes: WeakKeyDictionary[Scene, bool] = WeakKeyDictionary()
        self._haunts: WeakKeyDictionary[Scene, bool] = WeakKeyDictionary()
        self._has_looked_back = False

    def is_occupied_in(self, other: Scene) -> bool:
        return other is self._scene or (self._is_shown_by(other) and self._verdict(other) is _Verdict.OCCUPIED)

    def stays_in(self, other: Scene) -> bool:
        """Whether it is there, or very near."""
        return self._is_shown_by(other) and self._verdict(other) in _STAYING

    def is_vacant_in(self, other: Scene) -> bool:
        verdict = self._verdict(other) if self._is_shown_by(other) else _Verdict.UNCLEAR
        return verdict is _Verdict.VACANT or (verdict is _Verdict.VACANT_IF_HELD and self.is_held)

    def vacancies(self, kept: Iterable[Scene]) -> list[Scene]:
        """Scenes that show it without the thing. Between two that show the thing, it may only have been hidden."""
        others = self._consulted(kept)
        first, last = (scene.number for scene in self._stay(others))
        others = [one for one in others if not first < one.number < last]
        plain = [one for one in others if self._verdict(one) is _Verdict.VACANT]
        return plain or list(filter(self.is_vacant_in, others))

    def absences(self, kept: Iterable[Scene]) -> list[Scene]:
        """Scenes in which it does not look as it did, though it may not be empty. The nearest in time come first."""
        others = [one for one in self._consulted(kept) if self._verdict(one) not in _STAYING]
        return sorted(others, key=lambda one: abs(one.number - self._scene.number))

    def is_haunt_of(self, recogniser: Recogniser, kept: Iterable[Scene]) -> bool:
        """Whether the thing is mostly found there even when the spot looks different, as a bunch of leaves is."""
        others = self.absences(kept)
        others = others[:: len(others) // _SCENES_CONSULTED + 1] if recogniser.can_look else []
        for other in others:
            if other not in self._haunts:
                found = recogniser.with_looks(other.pyramid, [], [self._look_in(other)])
                self._haunts[other] = any(one.log_odds > _HAUNTING_LOG_ODDS for one in found)
        return len(others) > 2 and 2 * sum(self._haunts[other] for other in others) >= len(others)

    def has_kept_the_thing(self, kept: Iterable[Scene]) -> bool:
        """Whether footage shows it there for a good while."""
        first, last = self._stay(self._consulted(kept), _Verdict.NEARBY)
        return first.take == last.take and last.times_s[1] - first.times_s[0] >= LASTING_S

    def is_bare_in(self, other: Scene) -> bool:
        """Whether the thing's outline is clearer than what is there in the other scene."""
        own, theirs = (self._outline_in(one) for one in (self._scene, other))
        return own > max(_CLEARER_OUTLINE * theirs, _EDGE_CONTRAST)

    def shows_its_like_in(self, other: Scene) -> bool:
        """Whether much the same kind of thing is there, as where leaves sway."""
        if other not in self._likes:
            self._likes[other] = can_look() and bool(self._look_in(other).kind @ self._kind > _SAME_KIND)
        return self._likes[other]

    def is_ground_in(self, other: Scene) -> bool:
        """Whether nothing had come in front of it there, and it had no outline, as a screen always has."""
        is_figure = other.region(FIGURE, self._window_from(other, _NEAR), _SIZE)
        is_figure &= other.number < self._scene.number  # the gap that it has left is figure for a while
        is_plain = is_figure[self._core].mean() < _SAME and self._outline_in(other) < _EDGE_CONTRAST
        return bool(is_plain and self._people_in(other)[self._core].mean() < _SAME)

    @cached_property
    def is_held(self) -> bool:
        return bool(self._reaching.any()) and bool(self._people_in(self._scene)[self._ring].mean() > _HELD_SHARE)

    def _stay(self, others: list[Scene], also: _Verdict | None = None) -> tuple[Scene, Scene]:
        occupied = [self._scene, *(one for one in others if self._verdict(one) in (_Verdict.OCCUPIED, also))]
        return min(occupied, key=lambda one: one.number), max(occupied, key=lambda one: one.number)

    def _consulted(self, kept: Iterable[Scene]) -> list[Scene]:
        """At first a few that are spread over time, and then the newest too, until the thing is long gone."""
        others = [one for one in kept if one is not self._scene]
        latest = list(self._verdicts.values())[-_SCENES_CONSULTED:]
        is_settled = len(self._verdicts) >= 2 * _SCENES_CONSULTED and _STAYING.isdisjoint(latest)
        shown = [] if is_settled else list(filter(self._is_shown_by, others[-1:] if self._has_looked_back else others))
        nearest = sorted(shown, key=self._scene.parallax_px)[: 2 * _SCENES_CONSULTED if self._scene.has_head else None]
        spread, self._has_looked_back = nearest[:: -(len(nearest) // _SCENES_CONSULTED + 1)], True
        return [one for one in others if one in spread or one in self._verdicts]

    def _is_shown_by(self, other: Scene) -> bool:
        return other in self._verdicts or bool(other.shows(self._scene, self._centre[None])[0])

    def _verdict(self, other: Scene) -> _Verdict:
        if other not in self._verdicts:
            self._verdicts[other] = self._compared_with(other)
        return self._verdicts[other]

    def _compared_with(self, other: Scene) -> _Verdict:
        own, theirs, core, ring = self._patch, self._seen_in(other, _NEAR), self._core, self._ring
        differs = difference(own, theirs, ring, _STRICTNESS, is_graded=True)
        within = mean_over(np.maximum(differs, detail_difference(own, theirs)), core & own.valid)
        around = mean_over(differs, ring & own.valid, 0.3)
        if within < _SAME:
            return _Verdict.OCCUPIED
        if self._is_close_by_in(other):
            return _Verdict.NEARBY
        bar, is_carried = min(_SAME, within - _SAME), self._has_camera_moved_to(other)
        is_plain = around < bar and (not is_carried or self.is_bare_in(other))
        if not around < bar:  # whoever holds it has changed the ring too
            around = mean_over(differs * ~self._reaching, ring & own.valid, 0.3)
        if (
            not (within > _DIFFERENT and around < bar and theirs.valid[core].all())
            or (is_carried and not self._is_in_register(other))
            or is_only_light(own, theirs, core & (differs > 0.5), ring)
        ):
            return _Verdict.UNCLEAR
        return _Verdict.VACANT if is_plain else _Verdict.VACANT_IF_HELD

    def _is_close_by_in(self, other: Scene) -> bool:
        """As a leaf is that sways, or a thing that only seems to have moved because the camera has."""
        x, y, width, height = cv2.boundingRect(self._core.view(np.uint8))
        scale, reach = _SIDE / (_NEAR * self._size_px), _SIDE // 4
        reach = min(reach + round(scale * self._scene.parallax_px(other)), _SIDE)
        around = similarity(shift=(reach - x, reach - y)) @ self._window_from(other, _NEAR)
        theirs = cut_patch(other.pyramid, around, (width + 2 * reach, height + 2 * reach)).colours
        own = self._patch.colours[y : y + height, x : x + width]
        return bool(cv2.matchTemplate(theirs, own, cv2.TM_CCOEFF_NORMED).max() > _SAME_CORRELATION)

    def _has_camera_moved_to(self, other: Scene) -> bool:
        frame = box_corners(0, 0, *size_wh(self._scene.picture))
        shifts_px = transform_points(other.from_scene(self._scene), frame) - frame
        return not self._scene.has_head and bool(abs(shifts_px).max() > self._size_px / 3)

    def _is_in_register(self, other: Scene) -> bool:
        """Once a camera has been carried, only the edges all round can say that this is the same spot."""
        own, theirs = (self._seen_in(one, _FAR) for one in (self._scene, other))
        is_far = own.valid & theirs.valid & ~(warped(self._reaching.view(np.uint8), _FAR_FROM_NEAR, _SIZE) > 0)
        is_far &= ~filled(transform_points(self._window_from(self._scene, _FAR), self._hull), _SIZE)
        one, two = ((logs - cv2.blur(logs, (7, 7)))[is_far].ravel() for logs in (own.logs, theirs.logs))
        return bool(is_far.mean() > 0.3 and one @ two > _IN_REGISTER * np.sqrt((one @ one) * (two @ two)))

    def _window_from(self, scene: Scene, sizes: float) -> Array:
        scale = _SIDE / (sizes * self._size_px)
        matrix: Array = similarity(scale=scale, shift=_SIDE / 2 - scale * self._centre) @ self._scene.from_scene(scene)
        return matrix

    def _seen_in(self, scene: Scene, sizes: float) -> Patch:
        return cut_patch(scene.pyramid, self._window_from(scene, sizes), _SIZE)

    def _outline_in(self, scene: Scene) -> float:
        rim = cv2.morphologyEx(self._core.view(np.uint8), cv2.MORPH_GRADIENT, disc(1)) > 0
        return float(np.median((self._patch if scene is self._scene else self._seen_in(scene, _NEAR)).contrast[rim]))

    def _box_in(self, scene: Scene) -> Array:
        return bounds(transform_points(scene.from_scene(self._scene), self._hull))

    def _look_in(self, scene: Scene) -> Look:
        return look_at(scene.pyramid, [self._box_in(scene)])[0]

    @cached_property
    def _kind(self) -> Array:
        return self._look_in(self._scene).kind

    def _people_in(self, scene: Scene) -> Array:
        return people_in(scene, self._box_in(scene), self._window_from(scene, _NEAR), _SIZE) > PERSON_LEVEL

    @cached_property
    def _patch(self) -> Patch:
        return self._seen_in(self._scene, _NEAR)

    @cached_property
    def _reaching(self) -> Array:
        return self._scene.region(REACHING, self._window_from(self._scene, _NEAR), _SIZE)

    @cached_property
    def _core(self) -> Array:
        return filled(transform_points(self._window_from(self._scene, _NEAR), self._hull), _SIZE)

    @cached_property
    def _ring(self) -> Array:
        ring: Array = cv2.dilate(self._core.view(np.uint8), disc(4)) == 0
        return ring
