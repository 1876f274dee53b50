"""The interest map. It picks the next gaze and allots each frame's features. Time is counted in still frames."""

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.pyramid import Pyramid
from ...drivers.retina.defoveation import defoveate
from ...drivers.retina.foveation import foveate
from ...drivers.retina.geometry import Retina
from ..retina.sketch.planes import sketch_interest
from ..world.background import CELLS_ACROSS_VIEW, StableFrame

_RETINA = Retina()
_SUPPRESSION_CELLS = 5.0  # the spread of the dip round a fixation
_RECOVERY_FRAMES = 60.0
_NOVEL_AFTER_FRAMES = 24.0
_OVERDUE_FRAMES = 13.0  # what has gone unglanced this long, as after a saccade, is glanced at whatever the budget
_PEAK_HALF_STRENGTH, _SKETCH_HALF_STRENGTH = 5.0, 0.2


class InterestMap:
    def __init__(self, stable: StableFrame) -> None:
        self.stable = stable
        cells = len(stable.places)
        self._peaks, self._sketch, self._change, self._suppression, self._expected = np.zeros((5, cells), np.float32)
        self._surprise = np.zeros(cells, np.float32)  # recent change that no track explains
        self._unseen_frames = np.full(cells, 2 * _NOVEL_AFTER_FRAMES, np.float32)
        self._unglanced_frames = np.full(cells, _OVERDUE_FRAMES, np.float32)
        self._from_gaze = np.zeros(cells, np.float32)  # in cells

    def values(self) -> Array:
        """(rows, columns) over the stable frame."""
        shape, spread = self.stable.shape, (CELLS_ACROSS_VIEW // 2,) * 2
        # A saccade brings a whole view into sight, so novelty counts by the area.
        novelty = cv2.blur((np.minimum(self._unseen_frames / _NOVEL_AFTER_FRAMES, 2)).reshape(shape), spread)
        local = (0.3 * (self._peaks + self._sketch) + 0.5 * self._change + 0.3 * self._expected).reshape(shape)
        interest: Array = (cv2.GaussianBlur(local, (0, 0), 1) + novelty) * (1 - self._suppression.reshape(shape))
        return interest

    def next_gaze(self) -> Array:
        """The place of greatest interest, which is then suppressed for a while."""
        cell = int(self.values().argmax())
        rows, columns = np.ogrid[: self.stable.shape[0], : self.stable.shape[1]]
        self._from_gaze = np.hypot(
            rows - cell // self.stable.shape[1], columns - cell % self.stable.shape[1], dtype=np.float32
        ).ravel()
        self._suppression = np.maximum(self._suppression, np.exp(-0.5 * (self._from_gaze / _SUPPRESSION_CELLS) ** 2))
        place: Array = self.stable.places[cell]
        return place

    def add_frame(self, pyramid: Pyramid, peaks: Array, gaze_px: tuple[float, float], is_swept: Array) -> None:
        """Takes in a still frame: its change, its peaks, and the primal sketch of the look at the gaze.

        `is_swept` marks the visible cells whose change is explained, as a tracked thing has moved over them.
        """
        visible, change = self.stable.visible, self.stable.absorb(pyramid)
        self._suppression *= 1 - 1 / _RECOVERY_FRAMES
        self._change *= 0.9
        self._change[visible] = np.maximum(self._change[visible], change)
        self._unseen_frames += 1
        self._unseen_frames[visible] = 0
        self._unglanced_frames += 1
        self._surprise *= 0.6  # so that a weak newcomer gets more than one chance
        self._surprise[visible] = np.maximum(self._surprise[visible], change) * ~is_swept
        # Whole neighbourhoods are glanced at together, since parts only add up within one frame.
        spread = cv2.dilate(self._surprise.reshape(self.stable.shape), np.ones((3, 3))).ravel()
        self._unglanced_frames[visible] += 2 * _OVERDUE_FRAMES * spread[visible]

        self._peaks[visible] = 0
        self._peaks[self.stable.cells_at(peaks[::-1, :2])] = peaks[::-1, 3] / (peaks[::-1, 3] + _PEAK_HALF_STRENGTH)
        self._add_sketch(pyramid, gaze_px)

    def expect(self, cells: Array) -> None:
        """Top-down interest: where known objects should be, but have not just been seen."""
        self._expected[:] = 0
        self._expected[cells] = 1

    def allot(self, peaks: Array, budget: int) -> Array:
        """The peaks to feature at now: what has changed, has waited longest or lies near the gaze."""
        urgency = self._unglanced_frames - self._from_gaze / CELLS_ACROSS_VIEW
        own = urgency[self.stable.cells_at(peaks[:, :2])]
        waiting = np.sort(own)[::-1]
        cut = min(waiting[budget], _OVERDUE_FRAMES - 1) if len(waiting) > budget else -np.inf
        visible = self.stable.visible
        self._unglanced_frames[visible[urgency[visible] > cut]] = 0
        chosen: Array = peaks[own > cut]
        return chosen

    def _add_sketch(self, pyramid: Pyramid, gaze_px: tuple[float, float]) -> None:
        strength = sketch_interest(_RETINA, foveate(_RETINA, pyramid, gaze_px))
        scale, (width, height) = 1 / self.stable.cell_px, self.stable.size_wh
        size = int(width * scale) + 2, int(height * scale) + 2
        painted = defoveate(_RETINA, strength[:, None], (gaze_px[0] * scale, gaze_px[1] * scale), size, "bell", scale)
        x, y = np.round(self.stable.pixels * scale).astype(int).T
        seen, visible = painted[y, x, 0], self.stable.visible
        self._sketch[visible] = np.where(np.isnan(seen), self._sketch[visible], seen / (seen + _SKETCH_HALF_STRENGTH))
