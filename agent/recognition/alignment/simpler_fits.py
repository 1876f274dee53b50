"""A perspective that fits part of a view may be wild elsewhere. It is kept only as far as the evidence holds it."""

import cv2
import numpy as np

from ....core.arrays import Array
from ....core.geometry import transform_points
from ....core.kernels import kernel

_DOUBT_UNITS = 0.02  # how far off the support may lie, in a view of which nothing else agrees
_DOUBT_PER_SWING = 0.05  # more is asked of a fit that moves the corners further
_MIN_POINTS = 8


def simplest_fit(scene_from_unit: Array, support: Array, agreement: float, corners: Array) -> Array:
    """The pose, or the affine map or similarity that puts its support in much the same place.

    It passes smoothly from one to the next, so that a tracked thing's corners do not jump.
    `support` and the four `corners` are in the unit frame.
    """
    if len(support) < _MIN_POINTS:
        return scene_from_unit
    points = np.concatenate([support, corners], dtype=np.float64)
    seen = _simplified(
        points.view(complex)[:, 0], transform_points(scene_from_unit, points).view(complex)[:, 0], agreement
    )
    return cv2.getPerspectiveTransform(corners.astype(np.float32), seen.view(float).reshape(4, 2).astype(np.float32))


@kernel
def _simplified(known: Array, seen: Array, agreement: float) -> Array:
    """Points are complex: the support, then the corners. Returns where the corners go."""
    count = len(known) - 4
    known_middle = seen_middle = skew = along = across = 0j
    for n in range(count):
        known_middle, seen_middle = known_middle + known[n] * (1 / count), seen_middle + seen[n] * (1 / count)
    spread = 1e-6
    for n in range(count):
        z, w = known[n] - known_middle, seen[n] - seen_middle
        spread, skew, along, across = (
            spread + (z * z.conjugate()).real,
            skew + z * z,
            along + w * z.conjugate(),
            across + w * z,
        )
    # By least squares, w = a z + b conj(z). Without b it is a similarity.
    determinant, turn = spread**2 - abs(skew) ** 2, along / spread
    affine = (along * spread - across * skew.conjugate()) / determinant, (across * spread - along * skew) / determinant

    fit, moves = seen.copy(), np.empty_like(seen)
    for a, b in (affine, (turn, 0j)):
        misfit = swing = 0.0
        for n in range(len(known)):
            z = known[n] - known_middle
            moves[n] = seen_middle + a * z + b * z.conjugate() - fit[n]
            squared = (moves[n].real ** 2 + moves[n].imag ** 2) / (turn.real**2 + turn.imag**2 + 1e-18)
            misfit, swing = (misfit + squared / count, swing) if n < count else (misfit, max(swing, squared**0.5))
        doubt = (1 - agreement) ** 2 * (_DOUBT_UNITS + _DOUBT_PER_SWING * swing)
        share = doubt**4 / (doubt**4 + misfit**2 + 1e-20)
        for n in range(len(known)):
            fit[n] += moves[n] * share
    return fit[count:]
