"""Edges, bars, blobs and ends in a look, from the symmetry operators of thesis 4.3.2 on 19-field windows."""

from functools import cache

import numpy as np

from ...drivers.arrays import Array
from ...drivers.retina.foveation import Look, log_intensities
from ...drivers.retina.geometry import Retina, fovea_offset, window_offsets

# Columns of the 50 planes (Eq. 5.1). Light features come before dark ones, and orientations rise by 30 degrees.
EDGES, BARS, BLOBS, ENDS = slice(0, 12), slice(12, 24), slice(24, 26), slice(26, 50)

_WINDOW_RADIUS = 2
_INTENSITY_FROM_BGR = np.array([0.2, 0.45, 0.35], np.float32)  # the paper's, section 3


def sketch_planes(retina: Retina, look: Look) -> Array:
    """(fields, 50) rectified responses to log intensity. Zero at the seam, at the rim and outside the picture."""
    windows = _windows(retina)
    planes = np.zeros((retina.field_count, ENDS.stop), np.float32)
    planes[windows[:, 0]] = np.fmax(log_intensities(look.values @ _INTENSITY_FROM_BGR)[windows] @ _operators(), 0)
    return planes


def sketch_interest(retina: Retina, look: Look) -> Array:
    """(fields,) As in the paper, blobs and ends draw the eye; what a plain edge explains does not."""
    planes = np.ascontiguousarray(sketch_planes(retina, look).T)
    interest: Array = np.maximum(planes[BLOBS.start :].max(0) - 0.6 * planes[EDGES].max(0), 0)
    return interest


@cache
def _windows(retina: Retina) -> Array:
    return retina.windows(_WINDOW_RADIUS)


@cache
def _operators() -> Array:
    """(19, 50). Figure 4.3: the marked fields share a weight of 1, the others one of -1."""
    places = np.array([complex(*fovea_offset(*offset)) for offset in window_offsets(_WINDOW_RADIUS)])
    turned = places[:, None] * np.exp(-1j * np.radians(30 * np.arange(12)))
    along, left, slack = turned.real, turned.imag, 1e-6
    on_axis = abs(left) <= 0.5 + slack

    def balanced(marked: Array) -> Array:
        weights: Array = np.where(marked, 1 / marked.sum(0), -1 / (~marked).sum(0))
        return weights

    edges, bars = balanced(left > slack), balanced(on_axis[:, :6])
    blobs, ends = balanced(abs(places[:, None]) < 1.5), balanced(on_axis & (along >= -slack))
    return np.hstack([edges, bars, -bars, blobs, -blobs, ends, -ends]).astype(np.float32)
