"""Finds what was taught small, such as icons, which a whole picture's pyramid is too coarse to show.

The picture is searched again at a finer step, tile by tile and for those views alone. Other memories pay nothing.
"""

import math
from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np

from ...core.arrays import Array
from ...core.geometry import similarity, size_wh
from ...core.pyramid import Pyramid
from .descriptors import describe
from .detections import Detection, compete
from .library import Library
from .peaks import find_peaks
from .recogniser import Recogniser

_MOST_PIXELS = 64 * 64  # of what was taught; a larger picture says nothing of how small the thing may be in a scene
_LEAST_RADIUS_STEPS = 9.0  # of a pyramid's base, at which parts are dependable
_TILE_STEPS = 720
_STEPS_PER_PEAK = 50  # squared: a small thing has few peaks, and cannot spare its weak ones
_MOST_ZOOM = 1.5  # up to which a thing lies whole within a tile and its margin


class SmallThings:
    def __init__(self, library: Library, step_px: float) -> None:
        """Takes those of the views that are missed at that base step."""
        self.views = [
            view
            for view in library.views
            if view.radius_px < _LEAST_RADIUS_STEPS * step_px and math.prod(view.box_wh) <= _MOST_PIXELS
        ]
        least_px = min((view.radius_px for view in self.views), default=_LEAST_RADIUS_STEPS)
        self._step_px = 1 << max(math.floor(math.log2(least_px / _LEAST_RADIUS_STEPS)), 0)
        if self._step_px >= step_px:
            self.views = []
        self._recogniser = Recogniser(self.views, [library.object_of(view) for view in self.views])

    def find(self, picture: Array) -> list[Detection]:
        """In the picture at its full size. A thing on the border of two tiles may be there twice."""
        recogniser, found = self._recogniser, []
        reach_px = max(view.radius_px * np.linalg.norm(view.template.hull, axis=1).max() for view in self.views)
        margin_px = math.ceil(_MOST_ZOOM * reach_px) + 8 * self._step_px
        for (left, right), (top, bottom) in product(*map(self._spans, size_wh(picture))):
            x, y = max(left - margin_px, 0), max(top - margin_px, 0)
            tile = Pyramid(np.ascontiguousarray(picture[y : bottom + margin_px, x : right + margin_px]), self._step_px)
            features = describe(tile, find_peaks(tile, tile.level(0)[..., 0].size // _STEPS_PER_PEAK + 1))
            for detection in compete(recogniser.recognise(tile, features)):
                placed = recogniser.told_apart(tile, detection).moved(similarity(shift=(x, y)))
                middle = placed.hull.mean(0)
                # What is cut off by the margin's edge is whole in the next tile.
                if abs(middle - np.clip(middle, (left, top), (right, bottom))).max() < margin_px / 4:
                    found.append(placed)
        return found

    def _spans(self, side_px: int) -> Iterator[tuple[int, int]]:
        cuts = np.linspace(0, side_px, math.ceil(side_px / (_TILE_STEPS * self._step_px)) + 1).astype(int).tolist()
        return pairwise(cuts)
