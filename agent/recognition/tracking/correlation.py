"""A discriminative correlation filter: it answers 1 at a thing's middle, and 0 all round it.

It is fitted to a memory of past windows by conjugate gradients, with a penalty on weights outside the thing, as in ECO
(Danelljan et al., 2017).
"""

import numpy as np

from ....core.arrays import Array
from ....core.kernels import kernel
from .channels import tapered

WINDOW_CELLS = 36

_SLOTS = 16
_WINDOWS_PER_SLOT = 4
_FIRST_SLOT_SHARE = 0.05  # the first sight is never forgotten
_PEAK_SIGMA_CELLS = 0.77
_TAPER = np.outer(*[np.hanning(WINDOW_CELLS + 2)[1:-1]] * 2).astype(np.float32)
# A real picture's spectrum is stored by halves, so all but the first and last columns stand for two.
_MULTIPLICITY = np.tile([1, *[2] * (WINDOW_CELLS // 2 - 1), 1], WINDOW_CELLS).astype(np.float32)
_SQUARED_SHIFTS = np.add.outer(*[np.fft.fftfreq(WINDOW_CELLS, 1 / WINDOW_CELLS) ** 2] * 2)
_WANTED = np.fft.rfft2(np.exp(-_SQUARED_SHIFTS / (2 * _PEAK_SIGMA_CELLS**2))).astype(np.complex64).ravel()
_WAVES = np.fft.fft(np.eye(WINDOW_CELLS)).astype(np.complex64)
_HALF_WAVES = _WAVES[:, : WINDOW_CELLS // 2 + 1].copy().view(np.float32)
_BACK_WAVES = _WAVES.conj() / np.float32(WINDOW_CELLS**2)
_BACK_HALF_WAVES = (_HALF_WAVES * np.repeat(_MULTIPLICITY[: WINDOW_CELLS // 2 + 1], 2)).T.copy()
_CENTRING = np.outer(_WAVES[WINDOW_CELLS // 2], _WAVES[WINDOW_CELLS // 2, : WINDOW_CELLS // 2 + 1]).ravel()


class CorrelationFilter:
    """Windows are (channels, WINDOW_CELLS, WINDOW_CELLS), with the thing in the middle."""

    def __init__(self, window: Array, squared_radii: Array) -> None:
        """`squared_radii` are the cells' distances from the middle, with 1 on the thing's outline."""
        first = _spectrum(window)
        self._penalty = np.minimum((0.1 + 1.4 * squared_radii) ** 2, 300).astype(np.float32)
        self._spectra, self._shares = np.zeros((_SLOTS, *first.shape), np.complex64), np.zeros(_SLOTS, np.float32)
        self._spectra[0], self._shares[0] = first, 1
        self._power, self._weights = abs(first) ** 2 + 1e-6, np.zeros_like(first)
        self._slot = self._windows = 0

    def answers(self, window: Array) -> Array:
        """For each shift of the thing; the middle cell is for none."""
        product = (_spectrum(window) * self._weights.conj()).sum(0)
        answers: Array = _in_space(product[None] * _CENTRING)[0]
        return answers

    def remember(self, window: Array, share: float) -> None:
        """Windows that follow each other are averaged in one slot, and take the place of the faintest."""
        spectrum, shares = _spectrum(window), self._shares
        if self._windows % _WINDOWS_PER_SLOT == 0:
            self._slot = 1 + int(shares[1:].argmin())
            shares[self._slot] = 0
        self._windows += 1
        shares *= 1 - share
        shares[self._slot] += share
        self._spectra[self._slot] += share / shares[self._slot] * (spectrum - self._spectra[self._slot])
        shares[0] = max(shares[0], _FIRST_SLOT_SHARE)
        shares /= shares.sum()
        self._power += share * (abs(spectrum) ** 2 + 1e-6 - self._power)

    def fit(self, steps: int) -> None:
        """Goes on from the weights that it has."""
        penalty = self._penalty * self._power.mean()

        def left_side(weights: Array) -> Array:
            side: Array = _in_frequency(_in_space(weights) * penalty) + _through_memory(
                self._spectra, self._shares, weights
            )
            return side

        diagonal = 0.7 * self._power + 0.3 * self._power.mean(0) + 0.2 * penalty.mean()
        residual = np.tensordot(self._shares, self._spectra, 1) * _WANTED - left_side(self._weights)
        direction, last_size = np.zeros_like(residual), 1.0
        for _ in range(steps):
            scaled = residual / diagonal
            size = _dot(residual, scaled)
            direction = scaled + size / last_size * direction
            change = left_side(direction)
            length = size / _dot(direction, change)
            self._weights += length * direction
            residual, last_size = residual - length * change, size


def _spectrum(window: Array) -> Array:
    return _in_frequency(tapered(window, _TAPER))


def _in_frequency(planes: Array) -> Array:
    """As `rfft2`, flattened. At this size two matrix products are several times as fast."""
    spectra: Array = _WAVES @ (planes @ _HALF_WAVES).view(np.complex64)
    return spectra.reshape(len(planes), -1)


def _in_space(spectra: Array) -> Array:
    planes: Array = (_BACK_WAVES @ spectra.reshape(len(spectra), WINDOW_CELLS, -1)).view(np.float32) @ _BACK_HALF_WAVES
    return planes


def _dot(one: Array, other: Array) -> float:
    """Never zero, even for a blank window."""
    return float(np.vdot(one * _MULTIPLICITY, other).real) + 1e-20


@kernel
def _through_memory(spectra: Array, shares: Array, weights: Array) -> Array:
    """The remembered windows' covariance, times the weights."""
    product = np.zeros_like(weights)
    channels, frequencies = weights.shape
    for slot in np.flatnonzero(shares):
        answer = np.zeros(frequencies, np.complex64)
        for channel in range(channels):
            spectrum, own = spectra[slot, channel], weights[channel]
            for n in range(frequencies):
                answer[n] += spectrum[n].conjugate() * own[n]
        answer *= shares[slot]
        for channel in range(channels):
            spectrum, out = spectra[slot, channel], product[channel]
            for n in range(frequencies):
                out[n] += spectrum[n] * answer[n]
    return product
