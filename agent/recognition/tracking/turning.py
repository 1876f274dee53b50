"""Holds a thing as it turns a new side to the camera, and says when that side has proved to be the thing's own.

A track that is hidden or removed keeps its shape to the last; one that turns is foreshortened first. Only then is it
held over the gap. What it finds there must have been seen turning in, and stays private to the track until it has
moved against its surroundings or has turned back into a known view.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

import cv2
import numpy as np

from ....core.arrays import Array
from ....core.change import difference
from ....core.errors import FovealError
from ....core.geometry import local_turn, similarity, size_wh, transform_points
from ....core.patches import Patch, cut_patch, mean_over
from ....core.pyramid import Pyramid
from ....core.regions import disc, filled
from ...model.cutouts import trimmed
from ...model.views import Exemplar
from ..detections import SURE_AGREEMENT, Detection, detection_at
from ..view_building import bare_view
from .sides import was_seen_turning_in

_SIDE = 48  # of the window round a thing
_WINDOW_WH = (_SIDE, _SIDE)
_REACH = 6  # window pixels that it may move in a frame
_MIN_TILT, _MIN_TILT_GROWTH = 0.07, 0.03
_RECENT_FRAMES = 12
_MAX_GAP_FRAMES = 20
_UNTRACKED_FRAMES = 8  # of the gap, in which both sides may still show
_MAX_UNPROVEN_FRAMES = 240
_MIN_LIKENESS, _STEADY_LIKENESS = 0.55, 0.9

FRAMES_NEEDED = _RECENT_FRAMES + _MAX_GAP_FRAMES  # of the past, by `Turn.cross_gap`


@dataclass(slots=True)
class _Gap:
    """A thing that no view matches for now, held by a blurred picture of it and its surroundings."""

    stable_from_unit: Array  # face on
    gist: Array
    recent: deque[Array] = field(default_factory=lambda: deque(maxlen=4))
    frames: int = 0


class Turn:
    """How one track has been turning."""

    def __init__(self) -> None:
        self._detections: deque[Detection] = deque(maxlen=_RECENT_FRAMES)
        self._gap: _Gap | None = None
        self._unproven: list[Exemplar] = []
        self._first_sight: Patch | None = None  # of the newest side
        self._unproven_frames = 0

    @property
    def sides_unproven(self) -> int:
        return len(self._unproven)

    def interrupt(self) -> None:
        self._detections.clear()
        self._gap = None

    def is_cut_off(self, size: tuple[int, int]) -> bool:
        """Whether the thing last reached past the picture's edge."""
        return any((last.hull < 0).any() or (last.hull >= size).any() for last in list(self._detections)[-1:])

    def is_overdue(self) -> bool:
        """Counts a frame, and says whether a side has now gone unproven for too long."""
        self._unproven_frames += bool(self._unproven)
        return self._unproven_frames > _MAX_UNPROVEN_FRAMES

    def add(self, detection: Detection, pyramid: Pyramid, *, is_private: bool) -> list[Exemplar]:
        """Takes a frame in which a view has matched. Returns the sides that are now proven, in the order seen."""
        self._gap, proven = None, []
        if (
            self._unproven
            and detection.agreement >= SURE_AGREEMENT
            and (not is_private or self._has_moved(detection, pyramid))
        ):
            proven, self._unproven, self._unproven_frames = self._unproven, [], 0
        self._detections.append(detection)
        return proven

    def may_cross_gap(self, *, is_private: bool) -> bool:
        return bool(self._gap or _was_turning(self._detections) or (self._detections and is_private))

    def cross_gap(self, pyramid: Pyramid, greys: Sequence[Array], pixel_from_stable: Array) -> Detection | None:
        """Takes a frame in which no view has matched. Returns where the thing is, if it can still be held.

        Once a new side has come round, the detection has a new view, of that side.
        """
        last = self._detections[-1]
        gap = self._gap = self._gap or _begin_gap(last, self._detections[0], pyramid, pixel_from_stable)
        likeness, is_steady = _move_gap(gap, last, pyramid, pixel_from_stable)
        detection = detection_at(last.view, pixel_from_stable @ gap.stable_from_unit)
        if likeness > _MIN_LIKENESS and not is_steady and gap.frames < _MAX_GAP_FRAMES:
            return detection
        old_hulls = [old.hull / pyramid.base_step_px for old in self._detections]
        self.interrupt()
        if likeness <= _MIN_LIKENESS:
            return None
        detection = _fitted_to_edges(detection, pyramid)
        earlier = list(greys)[-gap.frames - len(old_hulls) :][: len(old_hulls) + _UNTRACKED_FRAMES]
        hull = detection.hull / pyramid.base_step_px
        if not was_seen_turning_in(hull, greys[-1], earlier, old_hulls, _stretches(last)[2]):
            return None
        if not (exemplar := _cut_side(detection, pyramid.picture)):
            return None
        view = bare_view(exemplar)
        detection = detection_at(view, detection.scene_from_object @ np.linalg.inv(view.unit_from_object))
        self._unproven.append(exemplar)
        self._first_sight = _sight(detection, pyramid)
        return detection

    def _has_moved(self, detection: Detection, pyramid: Pyramid) -> bool:
        """Whether the newest side looks as it first did, and its surroundings do not."""
        assert self._first_sight is not None
        core = _core(detection)
        differs = difference(self._first_sight, _sight(detection, pyramid), core)
        around = cv2.dilate(core.astype(np.uint8), disc(3)) == 0
        return mean_over(differs, core) < 0.25 and mean_over(differs, around) > 0.4


def _stretches(detection: Detection) -> tuple[float, float, Array]:
    """The pose's largest and smallest scale at the thing's middle, and the direction of the smallest in the scene."""
    pose = detection.scene_from_unit
    steps = transform_points(pose, 0.01 * np.eye(2)) - transform_points(pose, np.zeros(2))
    _, (most, least), (_, shortened) = np.linalg.svd(100 * steps)
    return most, least, shortened


def _was_turning(detections: deque[Detection]) -> bool:
    """Whether it was growing foreshortened, while still matching well, until the last few frames."""
    stretches = np.array([_stretches(detection)[:2] for detection in detections]).reshape(-1, 2)
    tilts = np.ptp(stretches, axis=1) / stretches.sum(1)
    is_tilting = (tilts > _MIN_TILT) & (tilts > np.minimum.accumulate(tilts) + _MIN_TILT_GROWTH)
    return any(is_tilting[n] and detections[n].agreement > SURE_AGREEMENT for n in range(len(detections))[-4:])


def _window_from_unit(detection: Detection) -> Array:
    """Leaves a margin round the thing."""
    return similarity(scale=0.3 * _SIDE / abs(detection.view.template.hull).max(), shift=(_SIDE / 2, _SIDE / 2))


def _gist(patch: Patch) -> Array:
    """Brightness and the strength of edges: the outline outlasts the shading of a turning side."""
    grey = cv2.GaussianBlur(patch.colours.mean(2, dtype=np.float32), (0, 0), 0.7)
    return np.dstack([0.03 * grey, cv2.GaussianBlur(np.hypot(*np.gradient(grey)) ** 0.5, (0, 0), 0.8)])


def _recoil(last: Detection, earlier: Detection) -> Array:
    """From the middle of a foreshortened side to that of the solid, which lies the way that the side has come from."""
    most, least, shortened = _stretches(last)
    lost_px = np.ptp(last.hull @ shortened) * (most / least - 1)
    came_from = (earlier.scene_from_unit[:2, 2] - last.scene_from_unit[:2, 2]) @ shortened
    shift: Array = shortened * np.clip(2 * came_from, -lost_px, lost_px)
    return shift


def _begin_gap(last: Detection, earlier: Detection, pyramid: Pyramid, pixel_from_stable: Array) -> _Gap:
    turn = complex(local_turn(last.scene_from_unit, np.zeros(2)))
    middle = last.scene_from_unit[:2, 2] + _recoil(last, earlier)
    scene_from_unit = similarity(scale=_stretches(last)[0], angle_rad=float(np.angle(turn)), shift=middle)
    window_from_scene = _window_from_unit(last) @ np.linalg.inv(scene_from_unit)
    gist = _gist(cut_patch(pyramid, window_from_scene, _WINDOW_WH))
    return _Gap(np.linalg.solve(pixel_from_stable, scene_from_unit), gist)


def _move_gap(gap: _Gap, last: Detection, pyramid: Pyramid, pixel_from_stable: Array) -> tuple[float, bool]:
    """To where it correlates best. Returns that correlation, and whether the thing has stopped changing."""
    window_from_unit = _window_from_unit(last)
    window_from_scene = window_from_unit @ np.linalg.inv(pixel_from_stable @ gap.stable_from_unit)
    around = cut_patch(pyramid, similarity(shift=(_REACH, _REACH)) @ window_from_scene, (_SIDE + 2 * _REACH,) * 2)
    grey = _gist(around)
    _, likeness, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(grey, gap.gist, cv2.TM_CCOEFF_NORMED))
    now = grey[y : y + _SIDE, x : x + _SIDE]
    gap.stable_from_unit = gap.stable_from_unit @ similarity(shift=np.subtract((x, y), _REACH) / window_from_unit[0, 0])
    gap.gist, gap.frames = 0.9 * gap.gist + 0.1 * now, gap.frames + 1
    inner = cv2.erode(_core(last).astype(np.uint8), disc(2)) > 0
    gap.recent.append((now - cv2.GaussianBlur(now, (0, 0), 2))[inner].ravel())
    return likeness, gap.frames > 4 and np.corrcoef(gap.recent[0], gap.recent[-1])[0, 1] > _STEADY_LIKENESS


def _core(detection: Detection) -> Array:
    """The thing's mask in its window."""
    return filled(transform_points(_window_from_unit(detection), detection.view.template.hull), _WINDOW_WH)


def _fitted_to_edges(detection: Detection, pyramid: Pyramid) -> Detection:
    """Shifts and stretches the old outline to where edges run all round it: the new side has its own proportions."""
    window_from_unit, hull = _window_from_unit(detection), detection.view.template.hull
    slopes = np.dstack([*np.gradient(_sight(detection, pyramid).colours.mean(2), axis=(1, 0))])
    sides = np.roll(hull, -1, axis=0) - hull
    ends = np.cumsum(lengths := np.linalg.norm(sides, axis=1))
    along = (np.arange(_SIDE) + 0.5) / _SIDE * ends[-1]
    side = np.searchsorted(ends, along)
    points = hull[side] + sides[side] * (1 - (ends[side] - along) / lengths[side])[:, None]
    normals = sides[side, ::-1] * (1, -1) / lengths[side, None]
    shifts, stretches = np.linspace(-0.6, 0.6, 13), np.geomspace(0.7, 1.06, 7)
    fits = np.array(list(product(shifts, shifts, stretches, stretches)))
    tried = transform_points(window_from_unit, points * fits[:, None, 2:] + fits[:, None, :2])
    x, y = np.moveaxis(tried.round().astype(int).clip(0, _SIDE - 1), 2, 0)
    best = fits[np.argmax(np.sqrt(abs((slopes[y, x] * normals).sum(2))).mean(1))]
    return detection_at(
        detection.view, detection.scene_from_unit @ similarity(shift=best[:2]) @ np.diag([*best[2:], 1])
    )


def _cut_side(detection: Detection, picture: Array) -> Exemplar | None:
    inner = 0.9 * detection.hull + 0.1 * detection.hull.mean(0)  # clear of the hand that holds it
    try:
        cutout, cutout_from_scene = trimmed(
            np.dstack([picture, 255 * filled(inner, size_wh(picture)).astype(np.uint8)])
        )
    except FovealError:  # too little of it is in the picture
        return None
    return Exemplar(
        cutout, False, detection.view.box_wh, np.linalg.inv(cutout_from_scene @ detection.scene_from_object)
    )


def _sight(detection: Detection, pyramid: Pyramid) -> Patch:
    return cut_patch(pyramid, _window_from_unit(detection) @ np.linalg.inv(detection.scene_from_unit), _WINDOW_WH)
