"""The paper's image stack (its section 3): logical operators on 3x3 fields, 14 planes at each of three scales."""

import numpy as np

from ...core.arrays import Array
from ...core.pyramid import Pyramid
from ...drivers.retina.foveation import foveate
from ...drivers.retina.geometry import PolarRetina
from ..retina.sketch.planes import INTENSITY_FROM_BGR

RETINAS = tuple(PolarRetina(outer_radius_px=64.0 * zoom) for zoom in (1, 2, 4))  # as if the picture were shrunk
PLANES_PER_SCALE = 14
EDGES, CORNER, ON_CENTRE, OFF_CENTRE, ON_BARS, OFF_BARS = slice(0, 4), 4, 5, 6, slice(7, 9), slice(9, 11)
POINT_PLANES = [3 + CORNER, 3 + ON_CENTRE, 3 + OFF_CENTRE]  # within a scale, after red, green and blue


def logical_operators(windows: Array) -> Array:
    """(..., 11) responses to (..., 3, 3) intensities, whose rows are bands."""
    p0, p1, p2, p3, x, p4, p5, p6, p7 = np.moveaxis(windows.reshape(*windows.shape[:-2], 9), -1, 0)
    edges = (
        p0 + p1 + p2 - p5 - p6 - p7,
        p1 + p2 + p4 - p3 - p5 - p6,
        p2 + p4 + p7 - p0 - p3 - p5,
        p0 + p1 + p3 - p4 - p6 - p7,
    )
    around = np.array([p0, p1, p2, p3, p4, p5, p6, p7])
    sides = (
        np.array([p1 - p0, x - p3, p6 - p5, p1 - p2, x - p4, p6 - p7]),
        np.array([p3 - p0, x - p1, p4 - p2, p3 - p5, x - p6, p4 - p7]),
    )
    along = np.maximum(abs(x - p1), abs(x - p6)), np.maximum(abs(x - p3), abs(x - p4))
    responses = [
        *(abs(edge) / 3 for edge in edges),
        np.maximum(corners(windows, 1), corners(windows, -1)),
        (x - around).min(0),  # Eq. 2
        (around - x).min(0),
        *(
            (sign * side).min(0) - uneven for sign in (1, -1) for side, uneven in zip(sides, along, strict=True)
        ),  # Eq. 3
    ]
    return np.asarray(np.maximum(np.stack(responses, axis=-1), 0))


def corners(windows: Array, sign: int) -> Array:
    """Eq. 1 for a light tip (1) or a dark one (-1), pointing inward or outward."""
    x, left, right, inner, outer = (sign * windows[..., r, c] for r, c in ((1, 1), (1, 0), (1, 2), (0, 1), (2, 1)))
    tips = [
        np.min([x - tip, x - left, x - right], axis=0) - abs(x - base) / 2
        for tip, base in ((inner, outer), (outer, inner))
    ]
    return np.asarray(np.max(tips, axis=0))


def image_stack(pyramid: Pyramid, gaze_px: tuple[float, float]) -> Array:
    """(42, bands, sectors), NaN outside the picture."""
    planes = []
    for retina in RETINAS:
        colours = foveate(retina, pyramid, gaze_px, "uniform").values.reshape(retina.bands, retina.sectors, 3)
        padded = np.pad(np.pad(colours @ INTENSITY_FROM_BGR, ((0, 0), (1, 1)), "wrap"), ((1, 1), (0, 0)), "edge")
        planes += [colours[..., ::-1], logical_operators(np.lib.stride_tricks.sliding_window_view(padded, (3, 3)))]
    return np.moveaxis(np.concatenate(planes, axis=2), 2, 0)
