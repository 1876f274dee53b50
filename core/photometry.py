"""How the light differs between two pictures of one surface, and both as they would be under the same light."""

from functools import lru_cache

import cv2
import numpy as np

from .arrays import Array
from .geometry import size_wh
from .kernels import kernel
from .patches import Patch

_MAX_GAIN = 4.0  # or any picture could be dimmed until it matched a black one


def light_gains(one: Array, other: Array) -> Array:
    """(3,) how much more light the other has in each colour, by the median over (n, 3) pairs of pixels."""
    ratios = _ratios(one, other)
    gains: Array = np.sort(ratios, axis=0)[len(ratios) // 2].clip(1 / _MAX_GAIN, _MAX_GAIN)
    return gains


def relit(one: Patch, other: Patch, lit_alike: Array, *, is_graded: bool) -> Array | None:
    """(2, height, width, 3) both, under the dimmer of their lights. None if they do not meet.

    The light is measured over the boolean region `lit_alike`, most of which should be the same surface. With
    `is_graded` it may also differ smoothly from side to side.
    """
    sampled = np.s_[:: max(len(lit_alike) // 36, 1), :: max(len(lit_alike) // 36, 1)]
    measured = (one.valid & other.valid & lit_alike)[sampled]
    if not measured.any():
        return None
    pairs = one.colours[sampled][measured], other.colours[sampled][measured]
    gains, field = light_gains(*pairs), np.zeros((1, 1), np.float32)
    if is_graded:
        field = _smooth_field(np.log(_ratios(*pairs) / gains).mean(1), measured)
    return _dimmed(one.colours, other.colours, gains, cv2.resize(np.exp(field), size_wh(lit_alike)))


def _ratios(one: Array, other: Array) -> Array:
    return (other + np.float32(2)) / (one + np.float32(2))


def _smooth_field(log_ratios: Array, measured: Array) -> Array:
    """The quadratic surface that fits most of the values, which lie where the grid `measured` is true."""
    every = _quadratic_terms(*measured.shape)
    terms, weights = every[measured], np.ones_like(log_ratios)
    for tolerance in (0.2, 0.1, 0.05, 0.05):
        weighted = terms.T * weights
        fit = np.linalg.solve(weighted @ terms + 0.5 * np.eye(6, dtype=np.float32), weighted @ log_ratios)
        weights = 1 / (1 + ((log_ratios - terms @ fit) / tolerance) ** 2) ** 2
    field: Array = every @ fit
    return field


@lru_cache(8)
def _quadratic_terms(rows: int, columns: int) -> Array:
    x, y = np.meshgrid(np.linspace(-1, 1, columns), np.linspace(-1, 1, rows))
    return np.dstack([np.ones_like(x), x, y, x * x, x * y, y * y]).astype(np.float32)


@kernel
def _dimmed(one: Array, other: Array, gains: Array, field: Array) -> Array:
    """The other has `gains` in each colour, times `field` at each pixel, more light."""
    both = np.empty((2, *one.shape), np.float32)
    row_gains, unit = np.empty(one[0].size, np.float32), np.float32(1)
    for y in range(len(one)):
        for x in range(field.shape[1]):
            for channel in range(3):
                row_gains[3 * x + channel] = gains[channel] * field[y, x]
        first, second, first_out, second_out = one[y].ravel(), other[y].ravel(), both[0, y].ravel(), both[1, y].ravel()
        for i in range(len(row_gains)):
            first_gain, second_gain = min(row_gains[i], unit), min(unit / row_gains[i], unit)
            ceiling = np.float32(255) * first_gain * second_gain  # the brighter picture may have burnt out above it
            first_out[i] = min(np.float32(first[i]) * first_gain, ceiling)
            second_out[i] = min(np.float32(second[i]) * second_gain, ceiling)
    return both
