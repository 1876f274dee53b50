"""Carries a thing from one scene to the next through the frames between, which says that two sides are one thing."""

import cmath
from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.boxes import overlaps
from ...core.geometry import similarity, transform_points, warped
from ...core.regions import filled
from ..recognition.detections import detection_in_box
from ..recognition.solids.looks import can_look, look_at
from ..world.scenes import Scene
from .hypotheses import Hypothesis
from .observations import CONVINCING_LOG_ODDS, Observation
from .scenery import Scenery

_GRID = np.stack(np.meshgrid(*[np.linspace(-0.6, 0.6, 5)] * 2), -1).reshape(-1, 2)  # in half sides
_WINDOW_WH, _LEVELS = (11, 11), 3
_ROUND_TRIP_PX = 1.5
_MIN_POINTS = 6
_SLOW_SHARE = 0.05  # of its size, in a frame
_SIDE, _SMEAR_PX = 64, 4.2  # the window that blur is measured in, and the width of an edge there
_MAX_SCENES = 4  # in a row in which nothing else says that it is the thing
_MIN_OVERLAP, _MIN_LIKENESS, _MIN_SUM = 0.25, 0.4, 0.9  # of a look with the box that flow gives, and the look before


def followed_into(scene: Scene, before: Observation, hypothesis: Hypothesis, scenery: Scenery) -> Observation | None:
    """From a neighbouring scene of the same footage. None if it is lost, has not moved, or has been found there."""
    is_forward = scene.number > before.scene.number
    greys = scene.lead_in if is_forward else before.scene.lead_in[::-1]
    if not (greys and can_look()) or before.scenes_followed >= _MAX_SCENES or before.spot.is_occupied_in(scene):
        return None
    shrink = len(greys[0]) / len(scene.picture)
    if (box := _followed(before.box_xyxy * shrink, greys)) is None:
        return None
    expected = Observation.in_box(scene, box / shrink)
    if any(one.is_convincing and one.coincides_with(expected) for one in hypothesis.observations):
        return None
    (look,) = scenery.look_at(scene, [expected.box_xyxy])
    old = before.look or look_at(before.scene.pyramid, [before.box_xyxy])[0]
    # Flow drifts with the surface of a thing that turns, so a good likeness makes up for a poor overlap.
    overlap, likeness = overlaps(look.box_xyxy, expected.box_xyxy), (look.kind @ old.kind + look.gist @ old.gist) / 2
    if overlap < _MIN_OVERLAP or likeness < max(_MIN_LIKENESS, _MIN_SUM - overlap):
        return None
    seen = Observation.of(scene, detection_in_box(before.view, look.box_xyxy, CONVINCING_LOG_ODDS))
    seen.look, seen.scenes_followed = look, before.scenes_followed + 1
    return None if seen.spot.is_occupied_in(before.scene) else seen  # what was there already is a neighbour


def is_blurred(seen: Observation) -> bool:
    """Whether it has moved far in the last frame, and its edges are smeared along that way."""
    if len(greys := seen.scene.lead_in[:-3:-1]) < 2:
        return False
    box = seen.box_xyxy * len(greys[0]) / len(seen.scene.picture)
    if (before := _followed(box, greys)) is None:
        return True
    way, size = complex(*before[:2] - box[:2]), (box[2:] - box[:2]).max()
    if abs(way) < _SLOW_SHARE * size:
        return False
    turn = similarity(scale=_SIDE / seen.size_px, angle_rad=-cmath.phase(way), shift=np.full(2, _SIDE / 2))
    window_from_scene = turn @ similarity(shift=-seen.centre)
    grey = warped(seen.scene.picture, window_from_scene, (_SIDE, _SIDE)).mean(2)
    is_inside = filled(
        transform_points(window_from_scene, seen.centre + 0.7 * (seen.hull - seen.centre)), (_SIDE, _SIDE)
    )
    slope, step = (np.quantile(abs(grey - np.roll(grey, lag, 1))[is_inside], 0.95) for lag in (1, _SIDE // 8))
    return bool(step > _SMEAR_PX * (slope + 1))


def _followed(box_xyxy: Array, greys: Sequence[Array]) -> Array | None:
    """By median flow (Kalal, Mikolajczyk and Matas, 2010), in the frames' own pixels. None if it is lost."""
    centre, half_wh = (box_xyxy[:2] + box_xyxy[2:]) / 2, (box_xyxy[2:] - box_xyxy[:2]) / 2
    for before, after in pairwise(greys):
        (left, top), (right, bottom) = np.maximum([centre - half_wh - 32, centre + half_wh + 32], 0).astype(int)
        one, other = (grey[top:bottom, left:right] for grey in (before, after))
        if min(one.shape) <= _WINDOW_WH[0]:
            return None
        start = (centre - (left, top) + half_wh * _GRID).astype(np.float32)
        end, is_found = _flow(one, other, start)
        is_found &= np.linalg.norm(_flow(other, one, end)[0] - start, axis=1) < _ROUND_TRIP_PX
        if is_found.sum() < _MIN_POINTS:
            return None
        centre = centre + np.median((end - start)[is_found], axis=0)
    return np.concatenate([centre - half_wh, centre + half_wh])


def _flow(one: Array, other: Array, points: Array) -> tuple[Array, Array]:
    moved, status, _ = cv2.calcOpticalFlowPyrLK(one, other, points, points.copy(), winSize=_WINDOW_WH, maxLevel=_LEVELS)
    return moved, status.ravel() > 0
