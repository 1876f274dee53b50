"""Carries a box from one scene to the next through the frames between, which says that two sides are one thing."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from ...core.arrays import Array

_GRID = np.stack(np.meshgrid(*[np.linspace(-0.6, 0.6, 5)] * 2), -1).reshape(-1, 2)  # in half sides
_WINDOW_WH, _LEVELS = (11, 11), 3
_ROUND_TRIP_PX = 1.5
_MIN_POINTS = 6


def followed(box_xyxy: Array, greys: Sequence[Array]) -> Array | None:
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
