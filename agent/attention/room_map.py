"""Where a head with an ordinary camera should turn: to the view that has waited longest, for the time that it takes."""

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import size_wh
from ...core.pyramid import Pyramid
from ...drivers.frames import Viewpoint
from ..retina.periphery import Stir
from ..world.background import Background
from ..world.grid import Coverage, Grid

_INNER_SHARE = 0.85  # of a view, each way: a thing beyond that may be cut off
_NEVER_FRAMES = 300
_FRINGE_SHARE = 0.2  # of the need, where only a head at its limit can see
_FIXATION_DEG = 25.0  # a turn that takes as long as starting, stopping and dwelling do


class RoomMap:
    def __init__(self, grid: Grid, cell_px: float) -> None:
        self._grid, self._background = grid, Background(grid, cell_px)
        self._waited_frames = np.full(grid.shape, _NEVER_FRAMES, np.float32)
        self._is_searched = np.zeros(grid.shape, bool)  # in an earlier fixation, and unchanged since

    def add_frame(self, pyramid: Pyramid, viewpoint: Viewpoint, stir: Stir, coverage: Coverage) -> None:
        self._waited_frames += 1
        self._waited_frames[(self._turns_deg(viewpoint) <= _half_view_deg(viewpoint)).all(2)] = 0
        if stir.is_anywhere:
            self._is_searched &= self._background.update(pyramid, coverage) < 0.5

    def mark_searched(self, pyramid: Pyramid, coverage: Coverage) -> None:
        from_middle = abs(2 * coverage.pixels / size_wh(pyramid.picture) - 1).max(1)
        self._is_searched[coverage.visible] |= from_middle < _INNER_SHARE

    def forget_searches(self) -> None:
        """There are new things to find."""
        self._is_searched[:] = False

    def is_searched(self, stir: Stir, coverage: Coverage) -> Array:
        """For each of the periphery's cells."""
        pixels = (np.indices(stir.change.shape).reshape(2, -1).T[:, ::-1] + 0.5) * stir.cell_wh
        return self._is_searched[coverage.cells_under(pixels)].reshape(stir.change.shape)

    def values(self, viewpoint: Viewpoint) -> Array:
        """(rows, columns) the worth of facing each cell; zero where the head cannot point."""
        # A little smaller than a view, so that the head is never drawn to what facing it would not settle.
        reach = np.maximum(_half_view_deg(viewpoint) / abs(self._grid.step) - 2, 0).astype(int)
        is_near = self._grid.is_within(viewpoint.limits, _half_view_deg(viewpoint) / 2)
        needs = np.where(is_near, self._waited_frames, _FRINGE_SHARE * self._waited_frames)
        gains = cv2.blur(needs, (2 * reach + 1).tolist(), borderType=cv2.BORDER_CONSTANT)
        rates = gains / (_FIXATION_DEG + self._turns_deg(viewpoint).max(2)) ** 2  # a long turn must be made back too
        return np.where(self._grid.is_within(viewpoint.limits), rates, 0).astype(np.float32)

    def _turns_deg(self, viewpoint: Viewpoint) -> Array:
        return np.abs(self._grid.centres - (viewpoint.pose.pan_deg, viewpoint.pose.tilt_deg))


def _half_view_deg(viewpoint: Viewpoint) -> Array:
    return np.asarray(_INNER_SHARE * viewpoint.lens.view_deg / 2)
