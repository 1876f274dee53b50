"""Proposes the poses at which views are already expected, as a track's is in the next frame."""

from collections.abc import Sequence

import numpy as np

from ....core.arrays import Array
from ....core.pyramid import Pyramid
from ...model.features import Features
from ...model.views import View
from ..library import Library
from .proposals import Proposals


class Predictions:
    def __init__(self, library: Library, poses: Sequence[tuple[View, Array]]) -> None:
        """Each view comes with its `scene_from_unit`."""
        self._rows = np.array([library.rows[view] for view, _ in poses], np.int64)
        self._poses = np.array([pose for _, pose in poses]).reshape(-1, 3, 3)

    def propose(self, pyramid: Pyramid, features: Features) -> Proposals:
        return Proposals.at(self._rows, self._poses)
