"""From a picture to receptive-field values (thesis 3.3.1 to 3.3.3), exactly or through the pyramid."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import size_wh
from ...core.kernels import kernel
from ...core.pyramid import BGR_FROM_OPPONENT, Pyramid, level_at, tap
from .geometry import Fields

type Profile = Literal["gaussian", "uniform"]

_PICTURE = -1  # in place of a level: the tap reads the picture itself
_VARIANCE_PER_RADIUS_SQUARED = {"gaussian": 0.95 / 9, "uniform": 1 / 4}  # the Gaussian is cut at three sigma
_TAP_VARIANCE = 1 / 6  # squared pixels that bilinear interpolation adds


@dataclass(frozen=True, slots=True)
class Look:
    """What the retina delivers at one gaze."""

    gaze_px: tuple[float, float]
    values: Array  # (fields, 3) BGR, 0..255; NaN for a field that is not wholly inside the picture

    @property
    def inside(self) -> Array:
        inside: Array = ~np.isnan(self.values[:, 0])
        return inside


type Sensor = Callable[[tuple[float, float]], Look]
"""Gives the look at a gaze, in pixels."""


def log_intensities(intensities: Array) -> Array:
    """Eq. 3.52. Foveate the result for fields that follow reflectance, not illumination (Eq. 3.51)."""
    logs: Array = np.log(np.maximum(intensities, 1, dtype=np.float32)) * np.float32(255 / math.log(255))
    return logs


def foveate(retina: Fields, pyramid: Pyramid, gaze_px: tuple[float, float], profile: Profile = "gaussian") -> Look:
    """Each field is one tap, or a few, at the level whose blur suits it."""
    taps, routes = _plan(retina, profile, pyramid.base_step_px, len(pyramid.layout))
    picture = pyramid.picture
    x, y = map(np.float32, gaze_px)
    sums = _sum_taps(picture.reshape(-1), *size_wh(picture), pyramid.values, pyramid.layout, taps, routes, x, y)
    return _marked(retina, picture, gaze_px, sums)


def foveate_exactly(
    retina: Fields, picture: Array, gaze_px: tuple[float, float], profile: Profile = "gaussian"
) -> Look:
    """Eq. 3.47 with normalised weights, summed between pixels too, as the smallest fields hold no pixel centre."""
    values, picture = np.empty((len(retina.radii_px), 3), np.float32), picture.astype(np.float32)
    for radius in np.unique(retina.radii_px):
        steps = np.linspace(-radius, radius, 2 * max(8, math.ceil(2 * radius)) + 1)
        offsets = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
        offsets = offsets[np.hypot(*offsets.T) <= radius]
        weights = np.exp(-4.5 * (offsets**2).sum(1) / radius**2) if profile == "gaussian" else np.ones(len(offsets))
        fields = retina.radii_px == radius
        x, y = np.moveaxis(retina.centres_px[fields, None] + gaze_px + offsets, 2, 0).astype(np.float32)
        values[fields] = (
            weights / weights.sum() @ cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        )
    return _marked(retina, picture, gaze_px, values)


def _marked(retina: Fields, picture: Array, gaze_px: tuple[float, float], values: Array) -> Look:
    _mark_outside(retina.centres_px, retina.radii_px, *size_wh(picture), float(gaze_px[0]), float(gaze_px[1]), values)
    return Look(gaze_px, values)


@lru_cache(maxsize=16)
def _plan(retina: Fields, profile: Profile, base_step_px: int, levels: int) -> tuple[Array, Array]:
    """(taps, 3) x, y and weight, and (fields, 2) level and number of taps."""
    steps = base_step_px * 2 ** np.maximum(np.arange(levels) // 2 - 1, 0)
    variances = np.append((base_step_px / 2) ** 2 * 2.0 ** np.arange(levels) + _TAP_VARIANCE * steps**2, _TAP_VARIANCE)
    taps, routes = [], []
    for centre, radius in zip(retina.centres_px, retina.radii_px, strict=True):
        wanted = _VARIANCE_PER_RADIUS_SQUARED[profile] * radius**2 + _TAP_VARIANCE
        # A uniform field's edge is sharp, so it takes a finer level and more taps.
        level = int(np.searchsorted(variances[:-1], wanted * (1.3 if profile == "gaussian" else 0.25))) - 1
        missing, step_px = wanted - variances[level], 1 if level == _PICTURE else steps[level]
        offsets, weights = (
            _quadrature(profile, missing, step_px) if missing > 0.2 * wanted else (np.zeros(1), np.ones(1))
        )
        taps.append(np.column_stack([centre[0] + offsets.real, centre[1] + offsets.imag, weights]))
        routes.append((level, len(weights)))
    return np.concatenate(taps).astype(np.float32), np.array(routes)


def _quadrature(profile: Profile, variance: float, step_px: int) -> tuple[Array, Array]:
    """Complex offsets and weights of that shape and variance: Gauss's rules in the squared radius."""
    if profile == "uniform":
        sectors, squared_radii, weights = 12, [2 - 2 / math.sqrt(3), 2 + 2 / math.sqrt(3)], [0.5, 0.5]
    elif variance < 0.45 * step_px**2:
        sectors, squared_radii, weights = 4, [2.0], [1.0]
    else:  # or the taps would lie too far apart for fine texture
        root = math.sqrt(2)
        sectors, squared_radii, weights = 6, [4 - 2 * root, 4 + 2 * root], [0.5 + root / 4, 0.5 - root / 4]
    rings, turns = np.indices((len(weights), sectors))
    offsets = np.sqrt(variance * np.array(squared_radii))[rings] * np.exp(2j * np.pi * (turns + rings / 2) / sectors)
    return offsets.ravel(), np.repeat(weights, sectors) / sectors


@kernel
def _mark_outside(centres: Array, radii: Array, width: int, height: int, x: float, y: float, values: Array) -> None:
    for field in range(len(values)):
        across, down = centres[field, 0] + x - (width - 1) / 2, centres[field, 1] + y - (height - 1) / 2
        if abs(across) + radii[field] > width / 2 or abs(down) + radii[field] > height / 2:
            values[field] = np.nan


@kernel
def _sum_taps(
    picture: Array,
    width: int,
    height: int,
    values: Array,
    layout: Array,
    taps: Array,
    routes: Array,
    x: np.float32,
    y: np.float32,
) -> Array:
    """(fields, 3) BGR."""
    sums, n = np.empty((len(routes), 3), np.float32), np.uint64(0)
    for field in range(len(routes)):
        level, first, second, third = routes[field, 0], np.float32(0), np.float32(0), np.float32(0)
        where = level_at(layout, level)
        for _ in range(routes[field, 1]):
            if level == _PICTURE:
                colour = tap(
                    picture,
                    (0, width, height, np.float32(1), np.float32(0), np.float32(0)),
                    x + taps[n, 0],
                    y + taps[n, 1],
                )
            else:
                colour = tap(values, where, x + taps[n, 0], y + taps[n, 1])
            weight, n = taps[n, 2], n + np.uint64(1)
            first, second, third = first + weight * colour[0], second + weight * colour[1], third + weight * colour[2]
        if level == _PICTURE:
            sums[field, 0], sums[field, 1], sums[field, 2] = first, second, third
        else:
            for channel in range(3):
                mix = BGR_FROM_OPPONENT[channel]
                sums[field, channel] = mix[0] * first + mix[1] * second + mix[2] * third
    return sums
