"""The objects and scales that a search is for. It is generous with scales, which are rough until a view is aligned."""

import math
from collections.abc import Collection
from itertools import compress

import numpy as np

from ...core.arrays import Array
from ...core.boxes import areas_of
from .library import Library
from .proposers.proposals import Proposals
from .solids.cells import THINGS_PX
from .solids.gallery import Gallery

_SCALE_SLACK = 1.5
_BOX_PER_RADIUS = (2.0, 4.0)  # a thing's area is four squared radii, and its box may be four times that


class Scope:
    def __init__(
        self, library: Library, object_ids: Collection[int] | None = None, scales: tuple[float, float] | None = None
    ) -> None:
        self.gallery, self._is_whole = library.gallery, object_ids is None and scales is None
        self.finest_halvings = 0  # in a finer octave, the `cells` network would meet none of the objects
        if self._is_whole:
            return
        self._is_sought = np.isin(library.object_ids, library.object_ids if object_ids is None else list(object_ids))
        least, most = (scales[0] / _SCALE_SLACK, scales[1] * _SCALE_SLACK) if scales else (0, np.inf)
        self._radii_px = np.outer([view.radius_px for view in library.views], (least, most))
        if self._is_sought.any():
            least_px = _BOX_PER_RADIUS[0] * _SCALE_SLACK * self._radii_px[self._is_sought, 0].min()
            self.finest_halvings = math.ceil(math.log2(max(least_px / THINGS_PX[1], 1)))
        if object_ids is not None:
            self.gallery = Gallery(list(compress(library.views, self._is_sought)), library.object_ids[self._is_sought])

    def among(self, proposals: Proposals) -> Proposals:
        if self._is_whole:
            return proposals
        radii_px = np.sqrt(abs(np.linalg.det(proposals.poses[:, :2, :2])))
        least_px, most_px = self._radii_px[proposals.views].T
        return proposals[self._is_sought[proposals.views] & (least_px <= radii_px) & (radii_px <= most_px)]

    def suits(self, boxes_xyxy: Array) -> Array:
        """Which of the boxes are of a size that one of the objects might have."""
        if self._is_whole:
            return np.ones(len(boxes_xyxy), bool)
        least_px, most_px = (self._radii_px[self._is_sought] * _BOX_PER_RADIUS).T
        sides_px = np.sqrt(areas_of(boxes_xyxy))[:, None]
        return np.asarray(((least_px <= sides_px) & (sides_px <= most_px)).any(1))
