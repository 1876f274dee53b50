"""Finds the stored descriptors nearest to a feature's, so that no model is visited in turn."""

import faiss
import numpy as np

from ...core.arrays import Array
from ...core.kernels import kernel

_EXACT_UP_TO = 2000  # descriptors; beyond this, only the nearest cells of the descriptor space are searched
_CELLS_SEARCHED = 8


class DescriptorIndex:
    def __init__(self, descriptors: Array) -> None:
        self._descriptors, self._cells = descriptors, None
        if len(descriptors) > _EXACT_UP_TO:
            cells = int(1.8 * np.sqrt(len(descriptors)))
            self._cells = faiss.index_factory(descriptors.shape[1], f"IVF{cells},SQ8", faiss.METRIC_INNER_PRODUCT)
            self._cells.by_residual = False
            self._cells.cp.niter = 4
            self._cells.cp.min_points_per_centroid = 1
            self._cells.cp.max_points_per_centroid = 32
            self._cells.nprobe = _CELLS_SEARCHED
            self._cells.train(descriptors)
            self._cells.add(descriptors)

    def nearest(self, descriptors: Array, count: int) -> tuple[Array, Array]:
        """(n, count) likenesses, best first, and their rows; row -1 where there are too few."""
        if self._cells is None:
            return nearest_exactly(self._descriptors, descriptors, count)
        likeness, rows = self._cells.search(descriptors, count)
        return np.maximum(likeness, -1), rows


def nearest_exactly(stored: Array, descriptors: Array, count: int, min_likeness: float = 0.4) -> tuple[Array, Array]:
    """As `DescriptorIndex.nearest`, with no index to build. It ignores poor matches, so is thrice as fast as faiss."""
    likeness = np.full((len(descriptors), count), min_likeness, np.float32)
    rows = np.full((len(descriptors), count), -1)
    for start in range(0, len(stored), _EXACT_UP_TO):
        _keep_best(descriptors @ stored[start : start + _EXACT_UP_TO].T, start, likeness, rows)
    return likeness, rows


@kernel
def _keep_best(candidates: Array, first_row: int, likeness: Array, rows: Array) -> None:
    last = likeness.shape[1] - 1
    for n in range(len(candidates)):
        bar = likeness[n, last]
        for column in range(candidates.shape[1]):
            if candidates[n, column] > bar:
                rank = last
                while rank and likeness[n, rank - 1] < candidates[n, column]:
                    likeness[n, rank], rows[n, rank] = likeness[n, rank - 1], rows[n, rank - 1]
                    rank -= 1
                likeness[n, rank], rows[n, rank] = candidates[n, column], first_row + column
                bar = likeness[n, last]
