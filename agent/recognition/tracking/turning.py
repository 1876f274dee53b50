"""Follows a thing as it turns a new face to the camera, and says when that face has proved to be the thing's own.

A track that is hidden or removed keeps its shape to the last; one that turns is foreshortened first. Only then is it
carried over the gap. What it finds there must have been seen turning in, and stays private to the track until it has
moved against its surroundings or has turned back into a known view.
"""

from collections import deque
from dataclasses import dataclass, field
from itertools import product

import cv2
import numpy as np

from ....core.arrays import Array
from ....core.change import Patch, cut_patch, difference, mean_over, octaves_of
from ....core.errors import FovealError
from ....core.geometry import local_turn, similarity, size_wh, transform_points
from ....core.pyramid import Pyramid
from ....core.regions import disc, filled
from ...learning.cutouts import trimmed
from ...model.views import Exemplar, bare_view
from ..detections import SURE_AGREEMENT, Detection, detection_at
from ..library import Library
from .sides import was_seen_turning_in
from .tracker import Track, Tracker

_SIDE = 48  # of the window round a thing
_WINDOW_WH = (_SIDE, _SIDE)
_REACH = 6  # window pixels that it may move in a frame
_MIN_TILT, _MIN_TILT_GROWTH = 0.07, 0.03
_RECENT_FRAMES = 12
_MAX_CARRIED_FRAMES = 20
_UNTRACKED_FRAMES = 8  # of the gap, in which both faces may still show
_MAX_UNPROVEN_FRAMES = 240
_PRIVATE_CREDIT = 3.0  # log odds: being followed to the spot is evidence too
_MIN_LIKENESS, _STEADY_LIKENESS = 0.55, 0.9


@dataclass(frozen=True, slots=True)
class Face:
    """A new view for a known object."""

    object_id: int
    source: Exemplar


@dataclass(slots=True)
class _Gap:
    """A thing that no view matches for now, held by the blurred look of it and its surroundings."""

    stable_from_unit: Array  # face on
    look: Array
    recent: deque[Array] = field(default_factory=lambda: deque(maxlen=4))
    frames: int = 0


@dataclass(slots=True)
class _Turn:
    detections: deque[Detection] = field(default_factory=lambda: deque(maxlen=_RECENT_FRAMES))
    gap: _Gap | None = None
    unproven: list[Exemplar] = field(default_factory=list)
    first_sight: Patch | None = None  # of the newest face
    unproven_frames: int = 0


class Turns:
    def __init__(self) -> None:
        self._turns: dict[Track, _Turn] = {}
        self._pixel_from_stable = np.eye(3)
        self._greys: deque[Array] = deque(maxlen=_RECENT_FRAMES + _MAX_CARRIED_FRAMES)  # at the pyramid's base

    def follow(self, tracker: Tracker, pyramid: Pyramid, pixel_from_stable: Array) -> list[Face]:
        """Call it after the tracker has followed. Carries turning tracks on, and returns the faces now proven."""
        self._turns = {track: self._turns.get(track) or _Turn() for track in tracker.tracks}
        has_head_turned = not np.array_equal(pixel_from_stable, self._pixel_from_stable)
        self._pixel_from_stable, proven = pixel_from_stable, []
        if self._turns:
            self._greys.append(cv2.extractChannel(pyramid.level(0), 0))
        for track, turn in self._turns.items():
            # A saccade, or the picture's edge, also changes a thing's shape and then hides it.
            if has_head_turned or (turn.detections and _is_cut_off(turn.detections[-1], pyramid)):
                turn.detections.clear()
                turn.gap = None
            if track.detection:
                turn.gap = None
            if turn.gap or (
                not track.detection and (_was_turning(turn.detections) or (turn.detections and track.is_private))
            ):
                detection = _cross_gap(turn, track, pyramid, self._greys, pixel_from_stable)
                tracker.carry_on(track, detection)
            elif not track.detection:
                turn.detections.clear()
            else:
                if turn.unproven and _is_proven(turn, track, track.detection, pyramid):
                    proven += [Face(track.object_id, source) for source in turn.unproven]
                    turn.unproven, turn.unproven_frames = [], 0
                turn.detections.append(track.detection)
            turn.unproven_frames += bool(turn.unproven)
            if turn.unproven_frames > _MAX_UNPROVEN_FRAMES:
                tracker.carry_on(track, None)
                self._turns[track] = _Turn()
        return proven


def _is_cut_off(detection: Detection, pyramid: Pyramid) -> bool:
    return bool((detection.hull < 0).any() or (detection.hull >= size_wh(pyramid.picture)).any())


def _stretches(detection: Detection) -> tuple[float, float, Array]:
    """The pose's largest and smallest scale at the thing's middle, and the direction of the smallest in the scene."""
    steps = transform_points(detection.scene_from_unit, 0.01 * np.eye(2)) - transform_points(
        detection.scene_from_unit, np.zeros(2)
    )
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
    """Brightness and the strength of edges: the outline outlasts the shading of a turning face."""
    grey = cv2.GaussianBlur(patch.colours.mean(2, dtype=np.float32), (0, 0), 0.7)
    return np.dstack([0.03 * grey, cv2.GaussianBlur(np.hypot(*np.gradient(grey)) ** 0.5, (0, 0), 0.8)])


def _recoil(last: Detection, earlier: Detection) -> Array:
    """From the middle of a foreshortened face to that of the solid, which lies the way that the face has come from."""
    most, least, shortened = _stretches(last)
    lost_px = np.ptp(last.hull @ shortened) * (most / least - 1)
    came_from = (earlier.scene_from_unit[:2, 2] - last.scene_from_unit[:2, 2]) @ shortened
    shift: Array = shortened * np.clip(2 * came_from, -lost_px, lost_px)
    return shift


def _begin_gap(last: Detection, earlier: Detection, octaves: list[Array], pixel_from_stable: Array) -> _Gap:
    turn = complex(local_turn(last.scene_from_unit, np.zeros(2)))
    middle = last.scene_from_unit[:2, 2] + _recoil(last, earlier)
    scene_from_unit = similarity(scale=_stretches(last)[0], angle_rad=float(np.angle(turn)), shift=middle)
    window_from_scene = _window_from_unit(last) @ np.linalg.inv(scene_from_unit)
    look = _gist(cut_patch(octaves, window_from_scene, _WINDOW_WH))
    return _Gap(np.linalg.solve(pixel_from_stable, scene_from_unit), look)


def _cross_gap(
    turn: _Turn, track: Track, pyramid: Pyramid, greys: deque[Array], pixel_from_stable: Array
) -> Detection | None:
    """The thing's place in this frame; with a private view of its new face once that has come round."""
    last, octaves = turn.detections[-1], octaves_of(pyramid.picture)
    gap = turn.gap = turn.gap or _begin_gap(last, turn.detections[0], octaves, pixel_from_stable)
    window_from_unit = _window_from_unit(last)
    around = cut_patch(
        octaves,
        similarity(shift=(_REACH, _REACH)) @ window_from_unit @ np.linalg.inv(pixel_from_stable @ gap.stable_from_unit),
        (_SIDE + 2 * _REACH,) * 2,
    )
    grey = _gist(around)
    _, likeness, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(grey, gap.look, cv2.TM_CCOEFF_NORMED))
    now = grey[y : y + _SIDE, x : x + _SIDE]
    gap.stable_from_unit = gap.stable_from_unit @ similarity(shift=np.subtract((x, y), _REACH) / window_from_unit[0, 0])
    gap.look, gap.frames = 0.9 * gap.look + 0.1 * now, gap.frames + 1
    core = filled(transform_points(window_from_unit, last.view.template.hull), _WINDOW_WH)
    gap.recent.append((now - cv2.GaussianBlur(now, (0, 0), 2))[cv2.erode(core.astype(np.uint8), disc(2)) > 0].ravel())

    detection = detection_at(last.view, pixel_from_stable @ gap.stable_from_unit)
    is_steady = gap.frames > 4 and np.corrcoef(gap.recent[0], gap.recent[-1])[0, 1] > _STEADY_LIKENESS
    if likeness > _MIN_LIKENESS and not is_steady and gap.frames < _MAX_CARRIED_FRAMES:
        return detection
    old_hulls = [old.hull / pyramid.base_step_px for old in turn.detections]
    turn.gap = None
    turn.detections.clear()
    if likeness <= _MIN_LIKENESS:
        return None
    detection, earlier = _fitted_to_edges(detection, octaves), list(greys)[-gap.frames - len(old_hulls) :]
    earlier = earlier[: len(old_hulls) + _UNTRACKED_FRAMES]
    if not was_seen_turning_in(
        detection.hull / pyramid.base_step_px, greys[-1], earlier, old_hulls, _stretches(last)[2]
    ):
        return None
    if not (source := _cut_face(detection, octaves[0])):
        return None
    view = bare_view(source)
    detection = detection_at(view, detection.scene_from_object @ np.linalg.inv(view.unit_from_object))
    track.private_library, track.credit = Library([view]), _PRIVATE_CREDIT
    turn.unproven.append(source)
    turn.first_sight = _sight(detection, octaves)
    return detection


def _fitted_to_edges(detection: Detection, octaves: list[Array]) -> Detection:
    """Shifts and stretches the old outline to where edges run all round it: the new face has its own proportions."""
    window_from_unit, hull = _window_from_unit(detection), detection.view.template.hull
    slopes = np.dstack([*np.gradient(_sight(detection, octaves).colours.mean(2), axis=(1, 0))])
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


def _cut_face(detection: Detection, picture: Array) -> Exemplar | None:
    mask = filled(
        0.9 * detection.hull + 0.1 * detection.hull.mean(0), size_wh(picture)
    )  # clear of the hand that holds it
    try:
        cutout, cutout_from_scene = trimmed(np.dstack([picture, 255 * mask.astype(np.uint8)]))
    except FovealError:  # too little of it is in the picture
        return None
    return Exemplar(
        cutout, False, detection.view.box_wh, np.linalg.inv(cutout_from_scene @ detection.scene_from_object)
    )


def _sight(detection: Detection, octaves: list[Array]) -> Patch:
    return cut_patch(octaves, _window_from_unit(detection) @ np.linalg.inv(detection.scene_from_unit), _WINDOW_WH)


def _is_proven(turn: _Turn, track: Track, detection: Detection, pyramid: Pyramid) -> bool:
    if detection.agreement < SURE_AGREEMENT or turn.first_sight is None:
        return False
    if not track.is_private:
        return True
    core = filled(transform_points(_window_from_unit(detection), detection.view.template.hull), _WINDOW_WH)
    differs = difference(turn.first_sight, _sight(detection, octaves_of(pyramid.picture)), core)
    around = cv2.dilate(core.astype(np.uint8), disc(3)) == 0
    return mean_over(differs, core) < 0.25 and mean_over(differs, around) > 0.4
