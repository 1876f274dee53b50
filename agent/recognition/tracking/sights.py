"""One frame, as all tracks see it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2

from ....core.arrays import Array
from ....core.geometry import size_wh
from ....core.pyramid import Pyramid
from .boxes import Box


class Moment(NamedTuple):
    """A grey frame, with the thing's box in its pixels."""

    grey: Array
    box: Box


@dataclass(frozen=True)
class Sight:
    pyramid: Pyramid
    pixel_from_stable: Array
    has_head_turned: bool = False

    @property
    def size(self) -> tuple[int, int]:
        return size_wh(self.pyramid.picture)

    @cached_property
    def grey(self) -> Array:
        """At the pyramid's base. Unlike the picture, it is not the caller's to overwrite, so it may be kept."""
        return cv2.cvtColor(self.pyramid.octave(self.pyramid.base_step_px.bit_length() - 1), cv2.COLOR_BGR2GRAY)
