"""The learned primal sketch (thesis chapter 4): the contrast of edges, bars, blobs and ends at each field of a look."""

import io
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from ....core.arrays import Array
from ....core.kernels import kernel
from ....drivers.files import signed, write_whole
from ....drivers.retina.foveation import Look, log_intensities
from ....drivers.retina.geometry import Retina
from .operators import FEATURES, PLANES, WINDOW_RADIUS, symmetry_operators, unturning

WEIGHTS_FILE = Path(__file__).parent / "weights" / "sketch.npz"
INTENSITY_FROM_BGR = np.array([0.2, 0.45, 0.35], np.float32)  # the paper's, section 3
INPUTS, HIDDEN_UNITS = 17, 9
THRESHOLD = 0.15  # THD of 4.4.3

# A network need not be asked about a window that spans less than any feature, or that its operator hardly answers to.
_MIN_RANGE = 9.0  # log intensities
_MIN_RESPONSE_SHARES = np.array([0.4, 0.25, 0.25, 0.13, 0.13, 0.25, 0.25], np.float32)  # of that range
_THRESHOLD_LOGIT = float(np.log(THRESHOLD / (1 - THRESHOLD)))
_FIELDS = 19
_STARTS = np.array([columns.start for columns in FEATURES.values()] + [PLANES])


@dataclass(frozen=True)
class Sketcher:
    """Principal components, and one 17-9-2 network for each class of feature."""

    components: Array  # (19, 17); each sums to zero, so the illumination cancels
    hidden: Array  # (7, 18, 9) weights, then a row of biases
    output: Array  # (7, 10, 2) likewise, for the feature's contrast and for "not this feature"

    def save(self, path: Path) -> None:
        np.savez(packed := io.BytesIO(), components=self.components, hidden=self.hidden, output=self.output)
        write_whole(path, signed(packed.getvalue()))

    @staticmethod
    @cache
    def load(path: Path = WEIGHTS_FILE) -> Sketcher:
        with np.load(path) as stored:
            return Sketcher(**stored)

    def classify(self, windows: Array, *, winner_takes_all: bool = False) -> Array:
        """(n, 50) contrasts for (n, 19) windows of log intensities: at most one orientation of each class."""
        planes = _classify(np.ascontiguousarray(windows, np.float32), *self._folded, self.output)
        if winner_takes_all:
            planes[planes < planes.max(1, keepdims=True)] = 0
        return planes

    @cached_property
    def _folded(self) -> tuple[Array, Array, Array]:
        """Turning, projecting and the first layer are all linear, so each plane gets them as one matrix."""
        weights = [
            unturning(steps) @ self.components @ hidden[:-1]
            for hidden, columns in zip(self.hidden, FEATURES.values(), strict=True)
            for steps in range(columns.stop - columns.start)
        ]
        padded = np.pad(np.array(weights, np.float32), ((0, 0), (0, 1), (0, 0)))
        return symmetry_operators(), np.ascontiguousarray(padded.swapaxes(1, 2)), self.hidden[:, -1].copy()


def sketch_planes(retina: Retina, look: Look, *, winner_takes_all: bool = False) -> Array:
    """(fields, 50). Zero at the seam, at the rim and outside the picture."""
    windows, planes = _windows(retina), np.zeros((retina.field_count, PLANES), np.float32)
    planes[windows[:, 0]] = Sketcher.load().classify(_logs(look).take(windows), winner_takes_all=winner_takes_all)
    return planes


def sketch_strength(retina: Retina, look: Look) -> Array:
    """(fields,) the sum of the planes, without the cost of laying them out."""
    windows, strength = _windows(retina), np.zeros(retina.field_count, np.float32)
    strength[windows[:, 0]] = Sketcher.load().classify(_logs(look).take(windows)) @ np.ones(PLANES, np.float32)
    return strength


def _logs(look: Look) -> Array:
    return log_intensities(look.values @ INTENSITY_FROM_BGR)


@cache
def _windows(retina: Retina) -> Array:
    return retina.windows(WINDOW_RADIUS)


@kernel
def _classify(windows: Array, operators: Array, weights: Array, biases: Array, output: Array) -> Array:
    planes = np.zeros((len(windows), PLANES), np.float32)
    window, responses, zero = np.zeros(_FIELDS + 1, np.float32), np.empty(PLANES, np.float32), np.float32(0)
    for n in range(len(windows)):
        lowest = highest = windows[n, 0]
        is_inside = True
        for field in range(_FIELDS):
            window[field] = windows[n, field]
            lowest, highest = min(lowest, window[field]), max(highest, window[field])
            is_inside &= not np.isnan(window[field])
        if not is_inside or highest - lowest < _MIN_RANGE:
            continue
        responses[:] = 0
        for field in range(_FIELDS):
            for plane in range(PLANES):
                responses[plane] += window[field] * operators[field, plane]
        for feature in range(len(biases)):
            best = _STARTS[feature]
            for plane in range(best + 1, _STARTS[feature + 1]):
                best = plane if responses[plane] > responses[best] else best
            if responses[best] < _MIN_RESPONSE_SHARES[feature] * (highest - lowest):
                continue
            contrast, doubt = output[feature, HIDDEN_UNITS, 0], output[feature, HIDDEN_UNITS, 1]
            for unit in range(HIDDEN_UNITS):
                total = biases[feature, unit]
                for field in range(_FIELDS + 1):
                    total += window[field] * weights[best, unit, field]
                contrast += max(total, zero) * output[feature, unit, 0]
                doubt += max(total, zero) * output[feature, unit, 1]
            # The rule of 4.3.6. The outputs are logistic, so they compare as their inputs do.
            if contrast > max(doubt, _THRESHOLD_LOGIT):
                planes[n, best] = 1 / (1 + np.exp(-contrast))
    return planes
