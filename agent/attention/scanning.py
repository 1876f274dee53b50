"""Looks over a still picture through a log-polar sensor.

Bottom-up interest alone does no better than a grid. The gain comes from saccades that confirm weak detections.
"""

import math

from ...core.arrays import Array
from ...core.pyramid import Pyramid
from ...drivers.retina.foveation import Sensor
from ...drivers.retina.geometry import RETINA
from ..recognition.detections import compete
from ..recognition.recogniser import Recogniser, detect_features
from ..retina.front_end import SENSOR_CELL_PX
from ..retina.mosaic import Mosaic
from ..world.grid import Grid, coverage_of
from .interest import WEAKEST_LOG_ODDS, InterestMap

_LOOKS_PER_SEARCH = 4
_PIXELS_PER_LOOK = 22_000  # that are seen well enough to search


def scan(sensor: Sensor, size: tuple[int, int], looks: int, recogniser: Recogniser) -> Array:
    """The mosaic after so many looks."""
    grid, mosaic = Grid.over_picture(size, SENSOR_CELL_PX), Mosaic(size, may_change=False)
    interest = InterestMap(grid, SENSOR_CELL_PX, RETINA.diameter_px / 2, may_change=False)
    coverage = coverage_of(grid, None)
    first_search = min(looks // 2, math.prod(size) // _PIXELS_PER_LOOK)  # it first gets a sight of everything
    for number in range(looks):
        if number >= first_search and (number - first_search) % max(_LOOKS_PER_SEARCH, looks // 12) == 0:
            pyramid = Pyramid(mosaic.colours)
            found = recogniser.recognise(pyramid, detect_features(pyramid), min_log_odds=WEAKEST_LOG_ODDS)
            interest.add_detections(compete(found), coverage)
        x, y = grid.best(interest.values())
        look = sensor((float(round(x)), float(round(y))))
        mosaic.add_look(look)
        interest.add_look(look, coverage)
    return mosaic.colours
