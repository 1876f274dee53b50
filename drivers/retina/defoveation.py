"""From receptive-field values back to a picture (thesis 3.3.4)."""

import math
from typing import Literal, get_args

import numpy as np

from ...core.arrays import Array
from ...core.kernels import kernel
from .geometry import Fields

type Kind = Literal["average", "hexagon", "bell"]

_AVERAGE, _HEXAGON, _BELL = range(3)
_MIN_RADIUS_PX = 0.71  # so that every field reaches a pixel centre


def defoveate(
    retina: Fields,
    values: Array,
    gaze_px: tuple[float, float],
    size_wh: tuple[int, int],
    kind: Kind = "average",
    scale: float = 1.0,
) -> Array:
    """Paints (fields, channels) values into a (height, width, channels) picture, NaN where no field reaches.

    Args:
        kind: "average" repeats each value over its field and averages the overlaps (Eq. 3.54). "hexagon" cuts the
            overlaps along the chords where the fields cross. "bell" fades each value towards its field's rim and
            keeps the greatest, which suits an interest map.
        scale: pixels of the result per pixel of the retina. `gaze_px` is in those of the result.
    """
    centres, radii = retina.centres_px * scale + gaze_px, np.maximum(retina.radii_px * scale, _MIN_RADIUS_PX)
    kind_index = get_args(Kind.__value__).index(kind)
    return _paint(centres, radii, np.ascontiguousarray(values, np.float32), *size_wh, kind_index)


@kernel
def _paint(centres: Array, radii: Array, values: Array, width: int, height: int, kind: int) -> Array:
    picture = np.full((height, width, values.shape[1]), np.nan, np.float32)
    tallies = np.zeros((height, width), np.float32)  # fields so far, or the owner's depth
    for field in range(len(values)):
        if np.isnan(values[field, 0]):
            continue
        x, y, radius = centres[field, 0], centres[field, 1], radii[field]
        for row in range(max(math.ceil(y - radius), 0), min(math.floor(y + radius) + 1, height)):
            for column in range(max(math.ceil(x - radius), 0), min(math.floor(x + radius) + 1, width)):
                # Two circles are equally deep along their common chord.
                depth = radius**2 - (column - x) ** 2 - (row - y) ** 2
                before = tallies[row, column]
                if depth <= 0 or (kind == _HEXAGON and depth <= before):
                    continue
                tallies[row, column] = depth if kind == _HEXAGON else before + 1
                fade = math.exp(-4.5 * (1 - depth / radius**2)) if kind == _BELL else 1.0
                for channel in range(values.shape[1]):
                    new, old = fade * values[field, channel], picture[row, column, channel]
                    if before and kind == _AVERAGE:
                        new = old + (new - old) / (before + 1)
                    elif before and kind == _BELL:
                        new = max(old, new)
                    picture[row, column, channel] = new
    return picture
