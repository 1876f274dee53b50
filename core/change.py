"""Change detection: where two aligned pictures differ, allowing for the light and for a pixel's misalignment."""

import math

import cv2
import numpy as np

from .arrays import Array
from .kernels import kernel
from .patches import DARK_LEVELS, Patch
from .photometry import relit
from .regions import disc

_BRIGHTNESS_TOLERANCE, _HUE_TOLERANCE = 0.2, 0.085  # natural logarithms of ratios
_FAINTEST_DETAIL = 0.1  # likewise
_COARSE_DARK_LEVELS = 30.0  # averaging takes away noise, but not a camera's drift and blocks in the dark
_TOLERANCES_FROM_LOGS = np.array(
    [
        np.array([1, 1, 1]) / 3 / _BRIGHTNESS_TOLERANCE,
        np.array([1, -1, 0]) / math.sqrt(6) / _HUE_TOLERANCE,
        np.array([1, 1, -2]) / math.sqrt(18) / _HUE_TOLERANCE,
    ],
    np.float32,
)


def in_tolerances(logs: Array) -> Array:
    """Brightness and two hues, each in units of the change that counts."""
    return cv2.transform(logs, _TOLERANCES_FROM_LOGS)


def difference(
    one: Patch,
    other: Patch,
    lit_alike: Array,
    strictness: float = 1.0,
    *,
    is_graded: bool = False,
    is_coarse: bool = False,
) -> Array:
    """0 where they look the same, 0.5 at a change that just counts, and towards 1 beyond; NaN where either is missing.

    Args:
        lit_alike, is_graded: as for `relit`.
        strictness: by how many times less than usual a change counts.
        is_coarse: each pixel is the mean of a large cell, so a shift by one is a change.
    """
    both = relit(one, other, lit_alike, is_graded=is_graded)
    if both is None:
        return np.full(one.valid.shape, np.nan, np.float32)
    first, second = _in_tolerances(both, _COARSE_DARK_LEVELS if is_coarse else DARK_LEVELS)
    squares = np.square(first - second) @ np.ones(3, np.float32) if is_coarse else _distance(first, second)
    squares *= np.float32(strictness**2)
    return np.where(one.valid & other.valid, squares**2 / (1 + squares**2), np.float32(np.nan))


def detail_difference(one: Patch, other: Patch) -> Array:
    """As `difference`, for detail that one has and the other lacks. It is all that shows of clear glass."""
    first, second = (cv2.erode(cv2.blur(patch.contrast, (5, 5)), disc(2)) for patch in (one, other))
    squares = np.square(abs(first - second) / (np.minimum(first, second) + _FAINTEST_DETAIL))
    return np.where(one.valid & other.valid, squares**2 / (1 + squares**2), np.float32(np.nan))


def detail_correlation(one: Patch, other: Patch) -> Array:
    """Up to 1 where both show the very same fine pattern; 0 where they are unrelated, or plain."""
    first, second = (logs - cv2.blur(logs, (7, 7)) for logs in (one.logs.mean(2), other.logs.mean(2)))
    shared, *own = (cv2.blur(product, (11, 11)) for product in (first * second, first**2, second**2))
    correlation: Array = shared / np.sqrt((own[0] + 1e-4) * (own[1] + 1e-4))
    return correlation


def is_only_light(one: Patch, other: Patch, region: Array, around: Array) -> bool:
    """Whether the region is one surface under a shadow or a patch of sun: its detail stays, and nearly its hue."""
    inner = cv2.erode((region & one.valid & other.valid).view(np.uint8), disc(3))
    both = relit(one, other, around, is_graded=False)
    if both is None or cv2.countNonZero(inner) < 30:
        return False
    ratios = np.subtract(*(logs := _in_tolerances(both, DARK_LEVELS)))
    detail = abs(ratios[..., 0] - cv2.blur(ratios[..., 0], (5, 5)))[inner > 0]
    brightness, *hues = np.median(abs(ratios)[inner > 0], axis=0)
    own = abs(logs[1][..., 0] - cv2.blur(logs[1][..., 0], (5, 5)))[inner > 0]
    return bool(np.quantile(detail - own / 2, 0.7) < 0.07 and math.hypot(*hues) < 0.3 + 0.3 * brightness)


def _in_tolerances(both: Array, dark_levels: float) -> tuple[Array, Array]:
    first, second = (in_tolerances(cv2.log(colours + np.float32(dark_levels))) for colours in both)
    return first, second


@kernel
def _distance(one: Array, other: Array) -> Array:
    """Squared. Each pixel may meet the best of its neighbours, and the worse direction counts."""
    height, width = one.shape[:2]
    forward, backward = np.full((height, width), 1e3, np.float32), np.full((height, width), 1e3, np.float32)
    squares = np.empty(3 * width, np.float32)
    for y in range(height):
        for near_y in range(max(y - 1, 0), min(y + 2, height)):
            for x, near_x in ((0, 1), (0, 0), (1, 0)):
                # Whole rows at a time, from index zero, so that the loops vectorise.
                row, near_row = one[y].ravel()[3 * x :], other[near_y].ravel()[3 * near_x :]
                ahead, behind, count = forward[y, x:], backward[near_y, near_x:], width - x - near_x
                for i in range(3 * count):
                    squares[i] = (row[i] - near_row[i]) ** 2
                for i in range(count):
                    distance = squares[3 * i] + squares[3 * i + 1] + squares[3 * i + 2]
                    ahead[i], behind[i] = min(ahead[i], distance), min(behind[i], distance)
    return np.maximum(forward, backward)
