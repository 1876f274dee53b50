"""What a stream tells its watch of one frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array
from ...core.boxes import areas_of, bounds, intersections
from ..records import Recognition

WITHIN_SHARE = 0.75  # of a box, for it to lie within another

_NEIGHBOUR_AREAS = 3.0  # anything larger is more likely to stand behind a thing


@dataclass(frozen=True, slots=True, eq=False)
class Sighting:
    report: Recognition
    hull: Array  # in the outlook's picture
    is_firm: bool  # its track has been beyond doubt
    is_sure: bool  # a view fits it well in this frame


@dataclass(frozen=True, slots=True)
class Instant:
    elapsed_s: float  # what durations go by
    time: float  # what is told
    stirs: int  # how many frames so far have differed from the one before


def without_strays(sightings: Sequence[Sighting]) -> Sequence[Sighting]:
    """An unaligned track that has slid onto a neighbour goes wherever that is carried."""
    if all(one.is_sure for one in sightings):
        return sightings
    boxes = np.array([bounds(one.hull) for one in sightings])
    areas = areas_of(boxes)
    is_within = areas_of(intersections(boxes[:, None], boxes)) > WITHIN_SHARE * areas[:, None]
    is_on = is_within & (areas[:, None] < areas) & (areas < _NEIGHBOUR_AREAS * areas[:, None])
    return [one for one, is_stray in zip(sightings, is_on.any(1), strict=True) if one.is_sure or not is_stray]
