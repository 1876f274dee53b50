"""A glance: a small retina scaled to a peak, turned to its own direction and normalised for gain and contrast."""

import math
from dataclasses import dataclass

import numpy as np

from ...drivers.arrays import Array, kernel, stacked
from ...drivers.retina.pyramid import Pyramid

KEY_SIZE = 64


def _rings(radii: Array, sectors: int, min_sigma: float) -> Array:
    """A centre field, then staggered rings: (fields, 3) x, y and sigma, in units of the peak's sigma."""
    fields = [(0.0, 0.0, min_sigma)]
    for ring, radius in enumerate(radii):
        angles = (np.arange(sectors) + ring % 2 / 2) * 2 * np.pi / sectors
        fields += [(radius * math.cos(a), radius * math.sin(a), max(min_sigma, radius * 3.2 / sectors)) for a in angles]
    return np.array(fields, np.float32)


_COMPASS_FIELDS = _rings(np.array([1.7, 2.9]), 12, 0.7)
_GLANCE_FIELDS = _rings(np.geomspace(0.8, 5.6, 6), 16, 0.5)
_FIELD_WEIGHTS = np.exp(-np.hypot(*_GLANCE_FIELDS[:, :2].T) / 3)
_FIELD_WEIGHTS /= _FIELD_WEIGHTS.sum()
GLANCE_SIZE = 3 * len(_GLANCE_FIELDS) + 3


@dataclass(frozen=True, slots=True)
class Glances:
    """Keyed fixations: what was seen in a picture, or the parts of a view."""

    fixations: Array  # (n, 4) x, y, sigma, angle
    keys: Array  # (n, KEY_SIZE) unit vectors

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: Array | slice) -> Glances:
        return Glances(self.fixations[rows], self.keys[rows])


def join_glances(groups: list[Glances]) -> Glances:
    return Glances(
        stacked([group.fixations for group in groups], 4), stacked([group.keys for group in groups], KEY_SIZE)
    )


def orient(pyramid: Pyramid, peaks: Array) -> Array:
    """Turns peaks into (n, 4) fixations, each pointing along the first angular harmonic of its surround.

    The harmonic is that of the colour distance from the centre, not of brightness, so a part on an object's
    outline points the same way against a light backdrop and a dark one.
    """
    fixations = peaks.astype(np.float32)
    fixations[:, 3] = 0
    _point_along_harmonic(pyramid.sample(fixations, _COMPASS_FIELDS), _COMPASS_FIELDS, fixations)
    return fixations


def glance_values(pyramid: Pyramid, fixations: Array) -> Array:
    """(n, GLANCE_SIZE): the normalised fields, then the two chromaticities and the log contrast."""
    return _normalise(pyramid.sample(fixations, _GLANCE_FIELDS), _FIELD_WEIGHTS)


@kernel
def _point_along_harmonic(samples: Array, fields: Array, fixations: Array) -> None:
    for n in range(len(samples)):
        x = y = 0.0
        for m in range(1, len(fields)):
            squared = 0.0
            for channel in range(3):
                squared += (samples[n, m, channel] - samples[n, 0, channel]) ** 2
            pull = math.sqrt(squared / (fields[m, 0] ** 2 + fields[m, 1] ** 2))
            x, y = x + pull * fields[m, 0], y + pull * fields[m, 1]
        fixations[n, 3] = math.atan2(y, x)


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
