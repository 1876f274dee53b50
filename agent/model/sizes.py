"""How large an object really is. A user gives the width of one view, and the others follow from that."""

import math
from collections.abc import Collection, Mapping
from numbers import Real

import numpy as np

from ...core.arrays import Array
from ...core.errors import FovealError

_USUAL_WIDTH_SHARE, _PRIOR_SPREAD = 0.15, 0.1  # and the spread of log aspects that would count for as much
_MOST_WIDTH_SHARE = 0.5


def clean_width(width_m: object) -> float | None:
    if width_m is None:
        return None
    if isinstance(width_m, bool) or not isinstance(width_m, Real) or not 0 < float(width_m) < math.inf:
        raise FovealError(f"A width must be a number of metres above zero, not {width_m!r:.60}")
    return float(width_m)


class Gauge:
    """Going round a thing changes its width far more than its height.

    So its size is taken as a weighted geometric mean of the two, with the weight that keeps it most nearly the same
    over its views: none for a mug seen from the side, and more for a long thing seen from above.
    """

    def __init__(
        self, extents_px: Mapping[int, Array], widths_m: Mapping[int, float], as_photographed: Collection[int]
    ) -> None:
        """All by view id. Only views whose pixels are `as_photographed` say how the thing's size varies."""
        self._extents_px, self._widths_m, self._width_share = extents_px, widths_m, _USUAL_WIDTH_SHARE
        if as_photographed:
            logs = np.log([extents_px[key] for key in as_photographed])
            widths, heights = (logs - logs.mean(0)).T
            aspects, prior = widths - heights, _PRIOR_SPREAD**2
            share = (prior * _USUAL_WIDTH_SHARE - heights @ aspects) / (prior + aspects @ aspects)
            self._width_share = float(np.clip(share, 0, _MOST_WIDTH_SHARE))

    def size_of(self, extent_wh: Array) -> float:
        return float(extent_wh[0] ** self._width_share * extent_wh[1] ** (1 - self._width_share))

    def size_m(self, view_id: int) -> float:
        """By that view's own width, or else by the first that was given."""
        key = view_id if view_id in self._widths_m else next(iter(self._widths_m))
        return self._widths_m[key] * self.size_of(self._extents_px[key] / self._extents_px[key][0])

    def metres_per_px(self, view_id: int) -> float:
        return self.size_m(view_id) / self.size_of(self._extents_px[view_id])

    def width_m(self, view_id: int) -> float:
        return self.metres_per_px(view_id) * float(self._extents_px[view_id][0])
