"""The interest map, of a log-polar sensor: a look is worth as much as it would sharpen what matters.

Detail matters, and change, and above all a weak detection. What has just been looked at is sharp already, which moves
the gaze on; as that sight ages, the gaze comes back.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import overlap_slices, size_wh
from ...core.kernels import kernel
from ...core.poses import Limits
from ...drivers.retina.defoveation import defoveate
from ...drivers.retina.foveation import Look
from ...drivers.retina.geometry import RETINA
from ..recognition.detections import Detection
from ..retina.mosaic import aged
from ..retina.reconstruction import UNSEEN_BLUR_PX, look_blur_px
from ..retina.sketch.planes import sketch_strength
from ..world.grid import Coverage, Grid

WEAKEST_LOG_ODDS = -12.0  # of a detection that draws the gaze

_SKETCH_WEIGHT, _FULL_SKETCH = 3.0, 0.3
_CHANGE_WEIGHT = 3.0
_DOUBT_WEIGHT = 1000.0  # for a whole detection: a small thing needs its look as much as a large one
_SETTLED_LOG_ODDS, _SETTLED_IMPORTANCE = 5.0, 0.2
_FADING = 0.9  # of change and doubt, with each look
_SAMPLES_PER_RADIUS = 10  # of a look


def _doubt_in(detection: Detection) -> float:
    """Up to 1, for one that only just fails."""
    log_odds = detection.log_odds
    return math.exp(-0.5 * ((log_odds + 1) / (3 if log_odds > -1 else 5)) ** 2)


class InterestMap:
    def __init__(self, grid: Grid, cell_px: float, look_radius_px: float, *, may_change: bool = True) -> None:
        """In a place that cannot change, looks do not age, and a sure detection needs no more of them."""
        self._grid, self._cell_px, self._may_change = grid, cell_px, may_change
        self._sketch, self._change, self._doubt = np.zeros((3, *grid.shape), np.float32)
        self._blur_px: Array = np.full(grid.shape, UNSEEN_BLUR_PX, np.float32)
        self._last_corner: tuple[int, int] | None = None  # of a look, in cells
        reach = int(look_radius_px / cell_px)
        eccentricity = np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) * cell_px / look_radius_px
        look_px = np.where(eccentricity <= 1, look_blur_px(RETINA, eccentricity), UNSEEN_BLUR_PX)
        self._look_px = look_px.astype(np.float32)

    def add_look(self, look: Look, coverage: Coverage, change: Array | float = 0.0) -> None:
        """`change` is as `Background.update` gives it."""
        if self._may_change:
            older_px = aged(self._blur_px, min(math.pi / 4 * self._look_px.size / self._blur_px.size, 1))
            self._blur_px = np.maximum(older_px, UNSEEN_BLUR_PX * change, dtype=np.float32)
            self._change = np.maximum(_FADING * self._change, change, dtype=np.float32)
        gaze = self._grid.under(np.array(look.gaze_px), coverage.viewpoint)
        left, top = (gaze.round().astype(int) - len(self._look_px) // 2).tolist()
        own, new = overlap_slices(self._grid.size_wh, size_wh(self._look_px), (left, top))
        np.minimum(self._blur_px[own], self._look_px[new], out=self._blur_px[own])
        if (left, top) != self._last_corner or np.any(change):  # a head at rest sees the same again
            self._add_sketch(look, coverage)
        self._last_corner = left, top

    def add_detections(self, detections: Sequence[Detection], coverage: Coverage) -> None:
        """Those of a search, surest first. In a place that cannot change, they replace the earlier ones."""
        self._doubt[coverage.visible] *= _FADING * self._may_change
        for detection in reversed(detections):
            cells = self._grid.under(detection.hull, coverage.viewpoint).round().astype(np.int32)
            is_settled = not self._may_change and detection.log_odds > _SETTLED_LOG_ODDS
            weight = _DOUBT_WEIGHT * _doubt_in(detection) / (cv2.contourArea(cells) + 20) - is_settled
            cv2.fillConvexPoly(self._doubt, cells, (weight,))

    def values(self, limits: Limits | None = None) -> Array:
        """(rows, columns) the worth of a look at each cell; zero where a head with those limits cannot point."""
        detail = np.minimum(cv2.blur(self._sketch, (3, 3)) / _FULL_SKETCH, 1)
        importance = 1 + _SKETCH_WEIGHT * detail + _CHANGE_WEIGHT * self._change + self._doubt
        importance[self._doubt < 0] = _SETTLED_IMPORTANCE
        stride = max(len(self._look_px) // 2 // _SAMPLES_PER_RADIUS, 1)
        gains = _gains(np.log(self._blur_px), importance, np.log(self._look_px), stride)
        if limits:
            gains[~self._grid.is_within(limits)] = 0
        return gains

    def _add_sketch(self, look: Look, coverage: Coverage) -> None:
        scale = 1 / self._cell_px
        reach = int(scale * RETINA.diameter_px / 2) + 1
        strength = np.where(look.inside, sketch_strength(RETINA, look), np.nan)[:, None]
        painted = defoveate(RETINA, strength, (reach, reach), (2 * reach + 1,) * 2, "average", scale)[..., 0]
        offsets = ((coverage.pixels - look.gaze_px) * scale).round().astype(int)
        x, y = (offsets + reach + 1).clip(0, 2 * reach + 2).T  # what lies beyond the retina falls on the padding
        seen, before = np.pad(painted, 1, constant_values=np.nan)[y, x], self._sketch[coverage.visible]
        self._sketch[coverage.visible] = np.where(np.isnan(seen), before, np.maximum(0.8 * before, seen))


@kernel
def _gains(blur: Array, importance: Array, look: Array, stride: int) -> Array:
    (rows, columns), reach = blur.shape, len(look) // 2
    gains = np.zeros((rows, columns), np.float32)
    for y in range(rows):
        for down in range(-reach, reach + 1, stride):
            if not 0 <= y + down < rows:
                continue
            for across in range(-reach, reach + 1, stride):
                after, start = look[down + reach, across + reach], max(across, 0)
                before, weights, out = blur[y + down, start:], importance[y + down, start:], gains[y, start - across :]
                for x in range(columns - abs(across)):
                    out[x] += weights[x] * max(before[x] - after, np.float32(0))
    return gains
