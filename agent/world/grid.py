"""The stable frame: a grid that stays put when the gaze moves. It is over pan and tilt, or pixels without a head."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ...core.arrays import Array
from ...core.poses import Limits, directions
from ...drivers.frames import Viewpoint


@dataclass(frozen=True)
class Grid:
    """Laid out as the camera sees the place. Coordinates are column and row, whole at the cells' centres."""

    size_wh: tuple[int, int]  # in cells
    middle: tuple[float, float]
    step: float  # from one cell to the next; negative in degrees, since pan rises to the left and tilt upward

    @staticmethod
    def over_picture(size: tuple[int, int], cell_px: float) -> Grid:
        return Grid(_counts(np.array(size), cell_px), ((size[0] - 1) / 2, (size[1] - 1) / 2), cell_px)

    @staticmethod
    def over_reach(limits: Limits, margin_deg: Array | float, cell_deg: float) -> Grid:
        """All that a head can face, and so much more on every side."""
        span_deg = 2 * (np.array([limits.pan_deg, limits.tilt_deg]) + margin_deg)
        return Grid(_counts(span_deg, cell_deg), (0.0, limits.centre_tilt_deg), -cell_deg)

    @property
    def shape(self) -> tuple[int, int]:
        return self.size_wh[1], self.size_wh[0]

    @cached_property
    def centres(self) -> Array:
        """(rows, columns, 2) pan and tilt, or x and y."""
        return self.at(np.indices(self.size_wh).T)

    @cached_property
    def directions(self) -> Array:
        """(rows, columns, 3) of the centres, in the head's base frame."""
        return directions(self.centres)

    def at(self, coordinates: Array) -> Array:
        """The pan and tilt, or x and y, at (..., 2) coordinates."""
        return np.asarray(self.middle + self.step * (coordinates - (np.array(self.size_wh) - 1) / 2))

    def coordinates(self, points: Array) -> Array:
        """Undoes `at`."""
        return np.asarray((points - self.middle) / self.step + (np.array(self.size_wh) - 1) / 2)

    def is_within(self, limits: Limits, margin_deg: Array | float = 0.0) -> Array:
        """(rows, columns) whether a head with those limits can face each cell, give or take one and the margin."""
        reach_deg = np.array([limits.pan_deg, limits.tilt_deg]) + abs(self.step) + margin_deg
        return np.asarray((abs(self.centres - self.middle) <= reach_deg).all(2))

    def best(self, values: Array) -> tuple[float, float]:
        """The pan and tilt, or x and y, of the greatest of (rows, columns) values."""
        first, second = self.centres.reshape(-1, 2)[values.argmax()].tolist()
        return first, second

    def under(self, pixels: Array, viewpoint: Viewpoint | None) -> Array:
        """The coordinates of (..., 2) pixels of a frame."""
        return self.coordinates(viewpoint.lens.angles_deg(pixels, viewpoint.pose) if viewpoint else pixels)


@dataclass(frozen=True, slots=True)
class Coverage:
    """How one frame lies on a grid."""

    grid: Grid
    viewpoint: Viewpoint | None
    visible: Array  # (rows, columns) bool
    pixels: Array  # (n, 2) where the visible cells lie in the frame, row by row

    def cells_under(self, pixels: Array) -> tuple[Array, Array]:
        """The rows and columns of the cells nearest to (n, 2) pixels."""
        coordinates = np.clip(self.grid.under(pixels, self.viewpoint).round(), 0, np.subtract(self.grid.size_wh, 1))
        columns, rows = coordinates.astype(int).T
        return rows, columns


@lru_cache(8)
def coverage_of(grid: Grid, viewpoint: Viewpoint | None) -> Coverage:
    if viewpoint is None:
        return Coverage(grid, None, np.ones(grid.shape, bool), grid.centres.reshape(-1, 2))
    pixels = viewpoint.lens.pixels(grid.directions, viewpoint.pose)
    visible = ((pixels >= 0) & (pixels < viewpoint.lens.size_wh)).all(2)
    return Coverage(grid, viewpoint, visible, pixels[visible])


def _counts(span: Array, step: float) -> tuple[int, int]:
    across, down = np.maximum(np.round(span / step), 1).astype(int).tolist()
    return across, down
