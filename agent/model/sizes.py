"""How large an object really is. A user gives the width of one view, and the others follow from that."""

import math
from collections.abc import Collection, Mapping
from numbers import Real

import numpy as np

from ...core.arrays import Array
from ...core.errors import FovealError

_WIDTH_SHARE, _SIZE_PER_ASPECT = 0.1, 0.2  # in logarithms; as found for drawn solids seen from a little above


def clean_width(width_m: object) -> float | None:
    if width_m is None:
        return None
    if isinstance(width_m, bool) or not isinstance(width_m, Real) or not 0 < float(width_m) < math.inf:
        raise FovealError(f"A width must be a number of metres above zero, not {width_m!r:.60}")
    return float(width_m)


def size_of(extent_wh: Array) -> float:
    """Going round a thing changes its width far more than its height, so this is mostly the height."""
    return float(extent_wh[0] ** _WIDTH_SHARE * extent_wh[1] ** (1 - _WIDTH_SHARE))


class Gauge:
    """Views may differ in size because they were taken from different distances, or because the thing is long.

    As much of that difference is put down to its shape as the spread of their aspects would explain.
    """

    def __init__(
        self, extents_px: Mapping[int, Array], widths_m: Mapping[int, float], as_photographed: Collection[int]
    ) -> None:
        """All by view id. The pixels of a view that is not `as_photographed` say nothing of its distance."""
        self._extents_px, self._widths_m = extents_px, widths_m
        self._bulks = dict.fromkeys(extents_px, 1.0)  # by how much each side is truly larger than the mean
        if as_photographed:
            sizes = np.log([size_of(extents_px[key]) for key in as_photographed])
            aspects = np.log([np.divide(*extents_px[key]) for key in as_photographed])
            share = min(np.var(_SIZE_PER_ASPECT * aspects) / (sizes.var() + 1e-9), 1)
            self._bulks.update(zip(as_photographed, np.exp(share * (sizes - sizes.mean())).tolist(), strict=True))

    def size_m(self, view_id: int) -> float:
        """By that view's own width, or else by the first that was given."""
        key = view_id if view_id in self._widths_m else next(iter(self._widths_m))
        size_m = self._widths_m[key] * size_of(self._extents_px[key] / self._extents_px[key][0])
        return size_m * self._bulks[view_id] / self._bulks[key]

    def metres_per_px(self, view_id: int) -> float:
        return self.size_m(view_id) / size_of(self._extents_px[view_id])

    def width_m(self, view_id: int) -> float:
        return self.metres_per_px(view_id) * float(self._extents_px[view_id][0])
