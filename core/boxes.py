"""Upright boxes, as left, top, right and bottom along an array's last axis."""

import numpy as np

from .arrays import Array


def bounds(points: Array) -> Array:
    x, y = points.T.tolist()  # for a few dozen points, Python's are quicker than NumPy's
    return np.array([min(x), min(y), max(x), max(y)])


def widened(box: Array, margin: float) -> Array:
    return np.asarray(box + margin * np.array([-1, -1, 1, 1]))


def areas_of(boxes: Array) -> Array:
    areas: Array = (boxes[..., 2:] - boxes[..., :2]).clip(0).prod(-1)
    return areas


def intersections(boxes: Array, other: Array) -> Array:
    return np.concatenate([np.maximum(boxes, other)[..., :2], np.minimum(boxes, other)[..., 2:]], -1)


def overlaps(boxes: Array, other: Array) -> Array:
    """Intersection over union."""
    shared = areas_of(intersections(boxes, other))
    shares: Array = shared / (areas_of(boxes) + areas_of(other) - shared + 1e-9)
    return shares
