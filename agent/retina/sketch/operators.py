"""The 19-field window, and the symmetry operators that give a feature's orientation in it (thesis 4.3.2)."""

from functools import cache

import numpy as np

from ....core.arrays import Array
from ....drivers.retina.geometry import fovea_offset, window_offsets

WINDOW_RADIUS = 2
PLACES = np.array([complex(*fovea_offset(*offset)) for offset in window_offsets(WINDOW_RADIUS)])  # y up

# Each class of feature and its columns among the 50 planes (Eq. 5.1). Orientations rise by 30 degrees.
FEATURES = {
    "edge": slice(0, 12),
    "+bar": slice(12, 18),
    "-bar": slice(18, 24),
    "+blob": slice(24, 25),
    "-blob": slice(25, 26),
    "+end": slice(26, 38),
    "-end": slice(38, 50),
}
PLANES = 50
STEP_DEG = 30


@cache
def symmetry_operators() -> Array:
    """(19, 50). Figure 4.3: the marked fields share a weight of 1, the others one of -1."""
    turned = PLACES[:, None] * np.exp(-1j * np.radians(STEP_DEG * np.arange(12)))
    along, left, slack = turned.real, turned.imag, 1e-6
    on_axis = abs(left) <= 0.5 + slack

    def balanced(marked: Array) -> Array:
        weights: Array = np.where(marked, 1 / marked.sum(0), -1 / (~marked).sum(0))
        return weights

    edges, bars = balanced(left > slack), balanced(on_axis[:, :6])
    blobs, ends = balanced(abs(PLACES[:, None]) < 1.5), balanced(on_axis & (along >= -slack))
    return np.hstack([edges, bars, -bars, blobs, -blobs, ends, -ends]).astype(np.float32)


@cache
def unturning(steps: int) -> Array:
    """(19, 19): a window times this is turned back by so many steps. The inner ring's six fields are interpolated."""
    ring = np.repeat([0, 1, 2], [1, 6, 12])
    apart_steps = np.angle(PLACES[:, None] * np.conj(PLACES), deg=True) / STEP_DEG - steps
    apart_steps = abs((apart_steps + 6) % 12 - 6) * (ring > 0)
    weights = np.maximum(1 - apart_steps / np.where(ring == 1, 2, 1), 0) * (ring[:, None] == ring)
    return np.asarray(weights.round(6), np.float32)


def orientation_steps(windows: Array, feature: str) -> Array:
    """Of (n, 19) windows, by Eq. 4.1. The response keeps its sign, or an edge would tie with the opposite one."""
    steps: Array = (windows @ symmetry_operators()[:, FEATURES[feature]]).argmax(1)
    return steps


def upright(windows: Array, feature: str) -> Array:
    """Each window turned so that the feature, if it is there, lies at 0 degrees."""
    turns = np.array([unturning(steps) for steps in range(12)])
    turned: Array = np.einsum("ni,nij->nj", windows, turns[orientation_steps(windows, feature)])
    return turned
