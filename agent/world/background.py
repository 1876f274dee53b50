"""The stable feature frame: a grid that stays put when the gaze moves. Head-base angles, or pixels without a head."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array
from ...core.pinhole import Pinhole
from ...core.poses import Bearing, Limits, directions
from ...core.pyramid import Pyramid

CELLS_ACROSS_VIEW = 40

_REACH_PAST_LIMITS = 0.4  # of the field of view; the very corners may never come into sight


@dataclass(frozen=True, slots=True)
class Viewpoint:
    """The head's part in a frame."""

    lens: Pinhole
    limits: Limits
    pose: Bearing  # at the exposure
    is_still: bool

    @property
    def pixel_from_base(self) -> Array:
        return self.lens.pixel_from_base(self.pose)


class StableFrame:
    """Remembers the look of the place in each cell. Cells are numbered row by row, laid out as the camera sees them."""

    def __init__(self, size_wh: tuple[int, int], viewpoint: Viewpoint | None) -> None:
        self.size_wh = size_wh
        self.cell_px = max(size_wh) / CELLS_ACROSS_VIEW
        if viewpoint is None:
            self._step, self._middle, half = self.cell_px, (np.array(size_wh) - 1) / 2, np.array(size_wh) / 2
        else:
            self._step, self._middle = (
                -viewpoint.lens.field_of_view_deg * self.cell_px / size_wh[0],
                np.array([0, viewpoint.limits.centre_tilt_deg]),
            )
            view_deg = viewpoint.lens.view_deg
            half = (viewpoint.limits.pan_deg, viewpoint.limits.tilt_deg) + _REACH_PAST_LIMITS * view_deg
        self._counts_xy = np.maximum(np.round(2 * half / abs(self._step)), 1).astype(int)
        self.shape = int(self._counts_xy[1]), int(self._counts_xy[0])
        grid = np.indices(self.shape).reshape(2, -1).T[:, ::-1]
        self.places: Array = self._middle + self._step * (grid - (self._counts_xy - 1) / 2)  # x, y or pan, tilt
        self._directions = directions(self.places)
        self._look = np.full((len(self.places), 3), np.nan, np.float32)
        self._viewpoint = viewpoint
        self.visible, self.pixels = self._project()  # the cells in sight, and where in the picture they lie

    def turn_to(self, viewpoint: Viewpoint | None) -> None:
        if viewpoint != self._viewpoint:
            self._viewpoint = viewpoint
            self.visible, self.pixels = self._project()

    def cells_at(self, pixels: Array) -> Array:
        """The cell under each of (n, 2) pixels, or the nearest."""
        places = self._viewpoint.lens.angles_deg(pixels, self._viewpoint.pose) if self._viewpoint else pixels
        x, y = np.clip((places - self._middle) / self._step + self._counts_xy / 2, 0, self._counts_xy - 1).astype(int).T
        cells: Array = y * self.shape[1] + x
        return cells

    def absorb(self, pyramid: Pyramid) -> Array:
        """Takes in a still frame. Returns how much each visible cell has changed since it was last seen, 0..1."""
        fields = np.column_stack([self.pixels, np.full(len(self.pixels), self.cell_px / 2)])
        now, before = pyramid.sample(np.array([[0, 0, 1, 0]]), fields)[0], self._look[self.visible]
        self._look[self.visible] = now
        ratios = (now[:, 0] + 8) / (before[:, 0] + 8)
        known = ratios[~np.isnan(ratios)]
        exposure = np.median(known) if len(known) else 1.0
        errors = np.linalg.norm(now - exposure * before, axis=1) / (now[:, 0] + 30)
        change: Array = np.nan_to_num(np.clip(errors / 0.06 - 1, 0, 1))
        return change

    def _project(self) -> tuple[Array, Array]:
        if self._viewpoint is None:
            return np.arange(len(self.places)), self.places
        pixels = self._viewpoint.lens.pixels(self._directions, self._viewpoint.pose)
        visible = np.flatnonzero(((pixels >= 0) & (pixels < self.size_wh)).all(1))
        return visible, pixels[visible]
