"""Stacks of log-polar planes, and their correlation at every rotation and a range of scales (Eq. 5.4 to 5.6).

Turning shifts a stack along its sectors, so a Fourier transform gives all rotations at once.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ...core.arrays import Array
from ...core.errors import FovealError
from ...core.kernels import kernel
from ..recognition.alignment.evidence import correlation

_WIDTH = 32  # frequencies, padded to whole vector registers; so there can be up to 62 sectors
_UNIT = 255.0  # every plane is scaled to this peak, so that the correlation's floor for noise suits them all


@dataclass(frozen=True, slots=True)
class Stack:
    spectra: Array  # (planes, rings, 2, frequencies) real and imaginary parts along each ring
    totals: Array  # (planes, rings + 1, 2) running sums of the values and of their squares
    rings: Array  # (planes,) how many, from the innermost, lie wholly inside the picture
    sectors: int

    @staticmethod
    def of(planes: Array) -> Stack:
        """From (planes, rings, sectors) values, NaN outside the picture. Sectors run anticlockwise on screen."""
        if planes.shape[2] // 2 >= _WIDTH:
            raise FovealError(f"A stack can have at most {2 * _WIDTH - 2} sectors, not {planes.shape[2]}")
        is_inside = np.logical_and.accumulate(~np.isnan(planes).any(2), axis=1)
        planes = np.where(is_inside[..., None], planes, 0)
        planes = planes * (_UNIT / np.maximum(abs(planes).max((1, 2), keepdims=True), 1e-6))
        spectra, sectors = np.fft.rfft(planes), planes.shape[2]
        spectra = np.pad(spectra, ((0, 0), (0, 0), (0, _WIDTH - spectra.shape[2])))
        sums = np.stack([planes.sum(2), (planes.astype(float) ** 2).sum(2)], axis=2)
        totals = np.pad(sums.cumsum(1), ((0, 0), (1, 0), (0, 0)))
        return Stack(
            np.stack([spectra.real, spectra.imag], axis=2).astype(np.float32), totals, is_inside.sum(1), sectors
        )


def correlate(one: Stack, other: Stack, ring_shifts: Array) -> tuple[Array, Array]:
    """The planes that are empty in neither, and their (planes, shifts, sectors) correlations; the rest have none.

    Entry [p, s, k] is for `other` being `one` grown by `ring_shifts[s]` rings and turned anticlockwise by k sectors.
    """
    planes, spectra = _cross_spectra(
        one.spectra, other.spectra, one.totals, other.totals, one.rings, other.rings, ring_shifts, one.sectors
    )
    return planes, (spectra @ _inverse_transform(one.sectors)).reshape(len(planes), len(ring_shifts), one.sectors)


@cache
def _inverse_transform(sectors: int) -> Array:
    """As a matrix, which at this size is far quicker than an FFT."""
    basis = np.eye(_WIDTH)
    return np.fft.irfft(np.vstack([basis, 1j * basis]), sectors).astype(np.float32)


@kernel
def _cross_spectra(
    one: Array,
    other: Array,
    totals: Array,
    other_totals: Array,
    rings: Array,
    other_rings: Array,
    shifts: Array,
    sectors: int,
) -> tuple[Array, Array]:
    planes = np.flatnonzero(totals[:, -1, 1] * other_totals[:, -1, 1])
    spectra = np.zeros((len(planes) * len(shifts), 2, _WIDTH), np.float32)
    for row in range(len(spectra)):
        plane, shift = planes[row // len(shifts)], shifts[row % len(shifts)]
        start, end = max(0, -shift), min(rings[plane], other_rings[plane] - shift)
        if end <= start:
            continue
        # Most rings of a feature plane are empty. Unsigned indices let the inner loop vectorise.
        at, p = np.uint64(row), np.uint64(plane)
        for ring in range(start, end):
            a, b, step = np.uint64(ring), np.uint64(ring + shift), np.uint64(1)
            if (totals[p, a + step, 1] - totals[p, a, 1]) * (other_totals[p, b + step, 1] - other_totals[p, b, 1]) > 0:
                for k in range(np.uint64(_WIDTH)):
                    a_re, a_im, b_re, b_im = one[p, a, 0, k], one[p, a, 1, k], other[p, b, 0, k], other[p, b, 1, k]
                    spectra[at, 0, k] += a_re * b_re + a_im * b_im
                    spectra[at, 1, k] += a_re * b_im - a_im * b_re
        count = (end - start) * sectors
        mean = (totals[plane, end, 0] - totals[plane, start, 0]) / count
        other_mean = (other_totals[plane, end + shift, 0] - other_totals[plane, start + shift, 0]) / count
        energy = (totals[plane, end, 1] - totals[plane, start, 1]) / count - mean**2
        other_energy = (
            other_totals[plane, end + shift, 1] - other_totals[plane, start + shift, 1]
        ) / count - other_mean**2
        spectra[row, 0, 0] -= sectors * count * mean * other_mean
        gain = np.float32(correlation(1 / count, energy, other_energy))
        for part in range(2):
            for k in range(_WIDTH):
                spectra[row, part, k] *= gain
    return planes, spectra.reshape(len(spectra), 2 * _WIDTH)
