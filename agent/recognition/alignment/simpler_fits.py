"""A perspective that fits part of a view may be wild elsewhere. It is kept only as far as the evidence holds it."""

import cv2
import numpy as np

from ....core.arrays import Array
from ....core.geometry import transform_points

_DOUBT_UNITS = 0.02  # how far off the support may lie, in a view of which nothing else agrees
_DOUBT_PER_SWING = 0.05  # more is asked of a fit that moves the corners further
_MIN_POINTS = 8
_DOUBTLESS_AGREEMENT = 0.85


def simplest_fit(scene_from_unit: Array, support: Array, agreement: float, corners: Array) -> Array:
    """The pose, or the affine map or similarity that puts its support in much the same place.

    It passes smoothly from one to the next, so that a tracked thing's corners do not jump.
    `support` and the four `corners` are in the unit frame.
    """
    if len(support) < _MIN_POINTS or agreement > _DOUBTLESS_AGREEMENT:
        return scene_from_unit
    seen = transform_points(scene_from_unit, support)
    known_xy, seen_xy = ((points - points.mean(0)) @ (1, 1j) for points in (support, seen))
    turn = np.vdot(known_xy, seen_xy) / (np.vdot(known_xy, known_xy).real + 1e-9)
    rigid = np.array([[turn.real, turn.imag], [-turn.imag, turn.real]])
    stretch = np.linalg.lstsq(support - support.mean(0), seen - seen.mean(0) - (support - support.mean(0)) @ rigid)[0]

    points, count = np.concatenate([support, corners]), len(support)
    fit = transform_points(scene_from_unit, points)
    for linear in (rigid + stretch, rigid):
        simpler = (points - support.mean(0)) @ linear + seen.mean(0)
        moves = np.linalg.norm(fit - simpler, axis=1) / (abs(turn) + 1e-9)
        doubt = (1 - agreement) ** 2 * (_DOUBT_UNITS + _DOUBT_PER_SWING * moves[count:].max())
        fit += (simpler - fit) * doubt**4 / (doubt**4 + np.mean(moves[:count] ** 2) ** 2 + 1e-20)
    return cv2.getPerspectiveTransform(corners.astype(np.float32), fit[count:].astype(np.float32))
