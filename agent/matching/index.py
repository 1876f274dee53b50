"""Finds the stored keys nearest to a glance's, so that no model is visited in turn."""

import faiss
import numpy as np

from ...drivers.arrays import Array
from .glances import KEY_SIZE

_EXACT_UP_TO = 1500  # keys; beyond this, only the nearest cells of the key space are searched
_CELLS_SEARCHED = 5


class KeyIndex:
    def __init__(self, keys: Array, *, exact: bool = False) -> None:
        self._index = faiss.IndexFlatIP(KEY_SIZE)
        if len(keys) > _EXACT_UP_TO and not exact:
            self._index = faiss.IndexIVFFlat(
                self._index, KEY_SIZE, int(2 * np.sqrt(len(keys))), faiss.METRIC_INNER_PRODUCT
            )
            self._index.cp.niter = 4
            self._index.cp.min_points_per_centroid = 1
            self._index.cp.max_points_per_centroid = 32
            self._index.nprobe = _CELLS_SEARCHED
            self._index.train(keys)
        self._index.add(keys)

    def nearest(self, keys: Array, count: int) -> tuple[Array, Array]:
        """(n, count) likenesses, best first, and their rows; row -1 where there are too few."""
        likeness, rows = self._index.search(keys, count)
        return np.maximum(likeness, -1), rows
