"""Compares aligned pieces of two scenes, allowing for the light and for a pixel's misalignment."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from .arrays import Array
from .geometry import local_turn, similarity, size_wh, transform_points
from .kernels import kernel
from .regions import disc

_DARK_OFFSET = 12.0  # grey levels added before the logarithm, so that noise in shadows stays small
_BRIGHTNESS_TOLERANCE, _HUE_TOLERANCE = 0.2, 0.085  # natural logarithms of ratios
_LOG_OF_LEVEL = np.log(np.arange(256, dtype=np.float32) + _DARK_OFFSET)
_TOLERANCES_FROM_LOGS = np.array(
    [
        np.array([1, 1, 1]) / 3 / _BRIGHTNESS_TOLERANCE,
        np.array([1, -1, 0]) / math.sqrt(6) / _HUE_TOLERANCE,
        np.array([1, 1, -2]) / math.sqrt(18) / _HUE_TOLERANCE,
    ],
    np.float32,
)
_OCTAVES = 4


@dataclass(frozen=True)
class Patch:
    colours: Array  # (height, width, 3) BGR
    valid: Array  # (height, width) bool: inside the scene

    @property
    def logs(self) -> Array:
        """Log BGR, in which a change of light is an offset."""
        return cv2.LUT(self.colours, _LOG_OF_LEVEL)

    @cached_property
    def contrast(self) -> Array:
        """The largest log ratio, in any colour, within two pixels."""
        blue, green, red = cv2.split(cv2.morphologyEx(self.logs, cv2.MORPH_GRADIENT, disc(2)))
        return cv2.max(blue, cv2.max(green, red))


def in_tolerances(logs: Array) -> Array:
    """Brightness and two hues, each in units of the change that counts."""
    return cv2.transform(logs, _TOLERANCES_FROM_LOGS)


def octaves_of(picture: Array) -> list[Array]:
    """The picture, halved again and again, to cut patches from."""
    octaves = [picture]
    while len(octaves) < _OCTAVES:
        octaves.append(cv2.pyrDown(octaves[-1]))
    return octaves


def cut_patch(octaves: list[Array], patch_from_picture: Array, size: tuple[int, int]) -> Patch:
    centre = transform_points(np.linalg.inv(patch_from_picture), np.array(size) / 2)
    octave = int(np.clip(np.nan_to_num(0.3 - np.log2(abs(local_turn(patch_from_picture, centre)))), 0, _OCTAVES - 1))
    source, patch_from_source = octaves[octave], patch_from_picture @ similarity(scale=2**octave)
    colours = cv2.warpPerspective(source, patch_from_source, size, borderMode=cv2.BORDER_REPLICATE)
    whole = np.ones(size_wh(source)[::-1], np.uint8)
    return Patch(
        cv2.GaussianBlur(colours, (3, 3), 0.7),
        cv2.warpPerspective(whole, patch_from_source, size, flags=cv2.INTER_NEAREST) > 0,
    )


def difference(one: Patch, other: Patch, lit_alike: Array) -> Array:
    """0 where they look the same, to 1 where they differ; NaN where either is missing.

    The change of light is measured over the boolean region `lit_alike`, most of which should be the same surface.
    """
    return _unlikeness(_relit(one, other, lit_alike, is_graded=False), one.valid & other.valid, 1.0)


def change(now: Patch, before: Patch, lit_alike: Array, strictness: float) -> Array:
    """As `difference`, between views of one spot. Their light may also differ smoothly from side to side."""
    return _unlikeness(_relit(now, before, lit_alike, is_graded=True), now.valid & before.valid, strictness)


def is_only_light(one: Patch, other: Patch, region: Array, around: Array) -> bool:
    """Whether the region is one surface under a shadow or a patch of sun: its detail stays, and nearly its hue."""
    inner = cv2.erode((region & one.valid & other.valid).view(np.uint8), disc(3))
    pair = _relit(one, other, around, is_graded=False)
    if pair is None or cv2.countNonZero(inner) < 30:
        return False
    ratios = pair[0] - pair[1]
    detail = abs(ratios[..., 0] - cv2.blur(ratios[..., 0], (5, 5)))[inner > 0]
    brightness, *hues = np.median(abs(ratios)[inner > 0], axis=0)
    return bool(np.quantile(detail, 0.7) < 0.07 and math.hypot(*hues) < 0.3 + 0.3 * brightness)


def mean_over(values: Array, region: Array, min_share: float = 0.5) -> float:
    """NaN, which fails every comparison, if too little of the region has values."""
    inside = values[region]
    known = inside[~np.isnan(inside)]
    return float(known.mean()) if len(known) > min_share * len(inside) else float("nan")


def _relit(one: Patch, other: Patch, lit_alike: Array, *, is_graded: bool) -> tuple[Array, Array] | None:
    """Both in tolerances, under the dimmer of their lights. None if they do not meet."""
    sampled = np.s_[:: max(len(lit_alike) // 36, 1), :: max(len(lit_alike) // 36, 1)]
    measured = (one.valid & other.valid & lit_alike)[sampled]
    if not measured.any():
        return None
    ratios = (other.colours[sampled][measured] + np.float32(2)) / (one.colours[sampled][measured] + np.float32(2))
    gains = np.sort(ratios, axis=0)[len(ratios) // 2]
    field = _smooth_field(np.log(ratios / gains).mean(1), measured) if is_graded else np.zeros((1, 1), np.float32)
    dimmed = _dimmed(one.colours, other.colours, gains, cv2.resize(np.exp(field), size_wh(lit_alike)))
    return in_tolerances(cv2.log(dimmed[0])), in_tolerances(cv2.log(dimmed[1]))


def _unlikeness(pair: tuple[Array, Array] | None, valid: Array, strictness: float) -> Array:
    if pair is None:
        return np.full(valid.shape, np.nan, np.float32)
    distance = _distance(*pair) * np.float32(strictness**2)
    return np.where(valid, distance**2 / (1 + distance**2), np.float32(np.nan))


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
    """Both, ready for the logarithm. The other has `gains` in each colour, times `field` at each pixel, more light."""
    both = np.empty((2, *one.shape), np.float32)
    row_gains, unit, offset = np.empty(one[0].size, np.float32), np.float32(1), np.float32(_DARK_OFFSET)
    for y in range(len(one)):
        for x in range(field.shape[1]):
            for channel in range(3):
                row_gains[3 * x + channel] = gains[channel] * field[y, x]
        first, second, first_out, second_out = one[y].ravel(), other[y].ravel(), both[0, y].ravel(), both[1, y].ravel()
        for i in range(len(row_gains)):
            first_gain, second_gain = min(row_gains[i], unit), min(unit / row_gains[i], unit)
            ceiling = np.float32(255) * first_gain * second_gain  # the brighter picture may have burnt out above it
            first_out[i] = min(np.float32(first[i]) * first_gain, ceiling) + offset
            second_out[i] = min(np.float32(second[i]) * second_gain, ceiling) + offset
    return both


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
