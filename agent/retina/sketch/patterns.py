"""Synthetic windows to train and test the sketch on (thesis 4.4.1)."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator

from ....core.arrays import Array
from ....drivers.retina.foveation import log_intensities
from ....drivers.retina.geometry import Retina
from .operators import FEATURES, PLACES, WINDOW_RADIUS

_MIN_COUNTER_DISTANCE = 0.15
_GRID = np.linspace(-1, 1, 11)[:, None] + 1j * np.linspace(-1, 1, 11)
_IN_FIELD = _GRID[abs(_GRID) <= 1]
_IN_FIELD_WEIGHTS = np.exp(-4.5 * abs(_IN_FIELD) ** 2) / np.exp(-4.5 * abs(_IN_FIELD) ** 2).sum()


@dataclass(frozen=True, slots=True)
class Patterns:
    windows: Array  # (n, 19) log intensities
    contrasts: Array  # (n,) Eq. 4.5
    angles_deg: Array  # (n,)


def draw_features(
    rng: Generator, feature: str, contrasts: Array, off_centre: float | Array = 0.0, blur: float | Array = 1.0
) -> Patterns:
    """At any orientation, intensity, size and noise.

    `off_centre` is in radii of the central field; `blur` widens every field.
    """
    count, (centres, radii) = len(contrasts), _geometries()
    geometry, angles_deg = rng.integers(len(centres), size=count), rng.uniform(0, 360, count)
    points = centres[geometry, :, None] + radii[geometry, :, None] * np.reshape(blur, (-1, 1, 1)) * _IN_FIELD
    points = points * np.exp(-1j * np.radians(angles_deg))[:, None, None] + np.reshape(off_centre, (-1, 1, 1))
    half_width = rng.uniform(0.6, 0.8, (count, 1, 1))
    is_bar = abs(points.imag) < half_width
    shapes = {
        "edge": points.imag > 0,
        "bar": is_bar,
        "blob": abs(points) < half_width,
        "end": is_bar & (points.real > 0),
    }
    cover = shapes[feature.lstrip("+-")] @ _IN_FIELD_WEIGHTS
    bright = rng.uniform(85, 255, (count, 1))
    dark = bright * ((1 - contrasts) / (1 + contrasts))[:, None]
    windows = log_intensities(dark + (bright - dark) * (1 - cover if feature[0] == "-" else cover))
    noise = rng.integers((6 * contrasts + 1).astype(int) + 1)[:, None] * rng.standard_normal(windows.shape)
    return Patterns((windows + noise).astype(np.float32), contrasts, angles_deg)


def draw_counter_examples(rng: Generator, feature: str, count: int, min_contrast: float) -> Array:
    """Half are random, and unlike the feature; half are other features, by the sizes of their classes (Eq. 4.6)."""
    examples = _scaled(draw_features(rng, feature, rng.uniform(0.3, 1, 300)).windows)
    noise = log_intensities(rng.uniform(255 * rng.random((count, 1)), 255, (count, len(PLACES))))
    squares = (_scaled(noise) ** 2).sum(1)[:, None] - 2 * _scaled(noise) @ examples.T + (examples**2).sum(1)
    windows = [noise[squares.min(1) / len(PLACES) > _MIN_COUNTER_DISTANCE**2][: count // 2]]
    sizes = {name: columns.stop - columns.start for name, columns in FEATURES.items() if name != feature}
    for name, number in zip(
        sizes, rng.multinomial(count // 2, np.divide([*sizes.values()], sum(sizes.values()))), strict=True
    ):
        windows.append(draw_features(rng, name, rng.uniform(min_contrast, 1, number)).windows)
    return np.concatenate(windows)


def _scaled(windows: Array) -> Array:
    """To the range 0..1."""
    scaled: Array = (windows - windows.min(1, keepdims=True)) / (np.ptp(windows, axis=1, keepdims=True) + 1e-6)
    return scaled


@cache
def _geometries() -> tuple[Array, Array]:
    """The centres and radii of real windows, from the fovea and the outer rings, in the window's own axes."""
    retina = Retina()
    windows = retina.windows(WINDOW_RADIUS)[[0, -1, -1 - retina.sectors]]
    centres = (retina.centres_px @ (1, -1j))[windows]
    centres -= centres[:, :1]
    turns = centres @ np.conj(PLACES)
    central_px = retina.radii_px[windows[:, :1]]
    return centres * np.conj(turns / abs(turns))[:, None] / central_px, retina.radii_px[windows] / central_px
