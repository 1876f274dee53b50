"""A place as it was last seen, cell by cell."""

import numpy as np

from ...core.arrays import Array
from ...core.change import difference
from ...core.patches import Patch
from ...core.pyramid import BGR_FROM_OPPONENT, Pyramid
from .grid import Coverage, Grid

CELL_STRICTNESS = 3.0  # a cell's mean has little noise, so about 8 grey levels in 110 count as a change


class Background:
    def __init__(self, grid: Grid, cell_px: float) -> None:
        self._cell_px = cell_px
        self._last = Patch(np.zeros((*grid.shape, 3), np.float32), np.zeros(grid.shape, bool))

    def update(self, pyramid: Pyramid, coverage: Coverage) -> Array:
        """Takes in a still frame. Returns (rows, columns) how much each cell has changed since last seen, 0..1."""
        fields = np.column_stack([coverage.pixels, np.full(len(coverage.pixels), self._cell_px / 2)])
        colours, visible = self._last.colours.copy(), coverage.visible
        colours[visible] = np.maximum(pyramid.sample(np.array([[0, 0, 1, 0]]), fields)[0] @ BGR_FROM_OPPONENT.T, 0)
        differs = difference(Patch(colours, visible), self._last, visible, CELL_STRICTNESS, is_coarse=True)
        self._last = Patch(colours, visible | self._last.valid)
        change: Array = np.fmax(2 * differs - 1, 0)
        return change
