"""Gathers looks into a mosaic that the recogniser can read, and chooses each next gaze.

Bottom-up interest alone does no better than a grid. The gain comes from saccading to confirm weak hypotheses.
"""

import math
from collections.abc import Callable

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.pyramid import build_pyramid
from ...drivers.retina.defoveation import defoveate
from ...drivers.retina.foveation import Look
from ...drivers.retina.geometry import Retina
from ..recognition.detections import compete
from ..recognition.library import Library
from ..recognition.recogniser import detect_features, recognise
from ..retina.mosaic import CELL_PX, Mosaic
from ..retina.reconstruction import reconstruction_for
from ..retina.sketch.planes import sketch_planes

RETINA = Retina()

type Sensor = Callable[[tuple[float, float]], Look]
"""Gives the look at a gaze, in pixels."""

_WEAKEST_LOG_ODDS = -12.0
_SKETCH_WEIGHT, _HUNCH_WEIGHT = 3.0, 25.0
_LOOKS_PER_THOUGHT = 4


class Eye:
    """Its places are the pixels of a picture of the given size."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.mosaic, self._reconstruction = Mosaic(size), reconstruction_for(RETINA)
        self._sketch, self._hunches = np.zeros((2, *self.mosaic.cells_shape), np.float32)

    def absorb(self, look: Look, *, may_have_changed: bool = False) -> None:
        """The gaze must be a whole pixel."""
        x, y = (round(value) - self._reconstruction.radius_px for value in look.gaze_px)
        patch = self._reconstruction.of(look.values)
        self.mosaic.absorb(patch, self._reconstruction.blur_px, (x, y), may_have_changed=may_have_changed)
        self.add_sketch(look, look.gaze_px)

    def add_sketch(self, look: Look, gaze_px: tuple[float, float]) -> None:
        gaze = gaze_px[0] / CELL_PX - 0.5, gaze_px[1] / CELL_PX - 0.5
        strength = np.where(look.inside, sketch_planes(RETINA, look).sum(1), np.nan)[:, None]
        seen = defoveate(RETINA, strength, gaze, (self._sketch.shape[1], len(self._sketch)), "average", 1 / CELL_PX)
        self._sketch = np.where(np.isnan(seen[..., 0]), self._sketch, np.maximum(0.8 * self._sketch, seen[..., 0]))

    def reconsider(self, library: Library, *, settles: bool = True) -> None:
        """Reads the mosaic. Doubtful detections will draw the gaze; and sure ones repel it, if they settle the matter."""
        pyramid = build_pyramid(self.mosaic.colours)
        detections = compete(recognise(library, pyramid, detect_features(pyramid), min_log_odds=_WEAKEST_LOG_ODDS))
        self._hunches[:] = 0
        for detection in reversed(detections):
            doubt = math.exp(-0.5 * ((detection.log_odds + 1) / (3 if detection.log_odds > -1 else 5)) ** 2)
            cells = (detection.hull / CELL_PX).astype(np.int32)
            # A small thing needs its look as much as a large one.
            weight = _HUNCH_WEIGHT * doubt * 40 / (cv2.contourArea(cells) + 20) - (settles and detection.log_odds > 5)
            cv2.fillConvexPoly(self._hunches, cells, (weight,))

    def gains(self) -> Array:
        """(rows, columns) the worth of a look at each cell."""
        bottom_up = 1 + _SKETCH_WEIGHT * np.minimum(cv2.blur(self._sketch, (3, 3)) / 0.3, 1)
        importance = np.where(self._hunches < 0, 0.2, bottom_up + self._hunches)
        # No field can cover the picture's very edge, and it would draw looks for ever.
        return self.mosaic.gains(
            np.pad(importance[1:-1, 1:-1], 1) if min(importance.shape) > 2 else importance, self._reconstruction.blur_px
        )

    def next_gaze(self) -> tuple[float, float]:
        row, column = np.unravel_index(self.gains().argmax(), self.mosaic.cells_shape)
        return float(CELL_PX * column + CELL_PX // 2), float(CELL_PX * row + CELL_PX // 2)


def explore(sensor: Sensor, size: tuple[int, int], looks: int, library: Library) -> Array:
    """The mosaic of a still picture after so many looks."""
    eye, survey_looks = Eye(size), min(looks // 2, math.prod(size) // 22_000)  # it first gets a sight of everything
    for number in range(looks):
        if number >= survey_looks and (number - survey_looks) % max(_LOOKS_PER_THOUGHT, looks // 12) == 0:
            eye.reconsider(library)
        eye.absorb(sensor(eye.next_gaze()))
    return eye.mosaic.colours
