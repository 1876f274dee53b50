"""Describes a peak: rings of samples, scaled and turned to it, which a network reduces to a short vector.

That vector is the invocation key of the thesis (2.6.2, 6.2.2).
"""

import math

import numpy as np

from ...core.arrays import Array
from ...core.kernels import kernel
from ...core.pyramid import Pyramid
from ..model.features import Features
from ..networks.dense import shipped_network


def _rings(radii: Array, sectors: int, min_sigma: float) -> Array:
    """A centre field, then staggered rings: (fields, 3) x, y and sigma, in units of the peak's sigma."""
    fields = [(0.0, 0.0, min_sigma)]
    for ring, radius in enumerate(radii):
        angles = (np.arange(sectors) + ring % 2 / 2) * 2 * np.pi / sectors
        fields += [(radius * math.cos(a), radius * math.sin(a), max(min_sigma, radius * 3.2 / sectors)) for a in angles]
    return np.array(fields, np.float32)


_COMPASS_FIELDS = _rings(np.array([1.7, 2.9]), 12, 0.7)
_PATTERN_FIELDS = _rings(np.geomspace(0.8, 5.6, 6), 16, 0.5)
_FIELD_WEIGHTS = np.exp(-np.hypot(*_PATTERN_FIELDS[:, :2].T) / 3)
_FIELD_WEIGHTS /= _FIELD_WEIGHTS.sum()
PATTERN_SIZE = 3 * len(_PATTERN_FIELDS) + 3


def unit_rows(rows: Array) -> Array:
    units: Array = rows / (np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None] + 1e-9)
    return units


def describe(pyramid: Pyramid, peaks: Array) -> Features:
    keypoints = orient(pyramid, peaks)
    return Features(keypoints, unit_rows(shipped_network("key")(sample_patterns(pyramid, keypoints))))


def orient(pyramid: Pyramid, peaks: Array) -> Array:
    """Turns peaks into (n, 4) keypoints, each pointing along the first angular harmonic of its surround.

    The harmonic is that of the colour distance from the centre, not of brightness, so a part on an object's
    outline points the same way against a light backdrop and a dark one.
    """
    keypoints = peaks.astype(np.float32)
    keypoints[:, 3] = 0
    _point_along_harmonic(pyramid.sample(keypoints, _COMPASS_FIELDS), _COMPASS_FIELDS, keypoints)
    return keypoints


def sample_patterns(pyramid: Pyramid, keypoints: Array) -> Array:
    """(n, PATTERN_SIZE): the normalised fields, then the two chromaticities and the log contrast."""
    return _normalise(pyramid.sample(keypoints, _PATTERN_FIELDS), _FIELD_WEIGHTS)


@kernel
def _point_along_harmonic(samples: Array, fields: Array, keypoints: Array) -> None:
    for n in range(len(samples)):
        x = y = 0.0
        for m in range(1, len(fields)):
            squared = 0.0
            for channel in range(3):
                squared += (samples[n, m, channel] - samples[n, 0, channel]) ** 2
            weight = math.sqrt(squared / (fields[m, 0] ** 2 + fields[m, 1] ** 2))
            x, y = x + weight * fields[m, 0], y + weight * fields[m, 1]
        keypoints[n, 3] = math.atan2(y, x)


@kernel
def _normalise(samples: Array, weights: Array) -> Array:
    fields = len(weights)
    values = np.empty((len(samples), 3 * fields + 3), np.float32)
    mean = np.empty(3, np.float32)
    for n in range(len(samples)):
        variance = np.float32(1)  # a floor, so that noise on a plain surface stays small
        for channel in range(3):
            total = squares = np.float32(0)
            for m in range(fields):
                total += weights[m] * samples[n, m, channel]
                squares += weights[m] * samples[n, m, channel] ** 2
            mean[channel] = total
            variance += max(squares - total * total, np.float32(0))
        gain = np.float32(1) / math.sqrt(variance)
        for m in range(fields):
            for channel in range(3):
                values[n, 3 * m + channel] = (samples[n, m, channel] - mean[channel]) * gain
        brightness = mean[0] + 8
        values[n, -3], values[n, -2] = 4 * mean[1] / brightness, 4 * mean[2] / brightness
        values[n, -1] = 1 - math.log(gain * brightness)
    return values
