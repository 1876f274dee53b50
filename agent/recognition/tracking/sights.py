"""One frame, as all tracks see it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2

from ....core.arrays import Array
from ....core.boxes import widened
from ....core.geometry import inverse, size_wh
from ....core.pyramid import Pyramid
from .boxes import Box

_FINEST_STEP_PX = 2
_LEAST_STEPS = 20  # of a pyramid's base along a thing, for it to be aligned well


class Moment(NamedTuple):
    """A grey frame, with the thing's box in its pixels."""

    grey: Array
    box: Box


@dataclass(frozen=True)
class Sight:
    pyramid: Pyramid
    pixel_from_stable: Array
    has_head_turned: bool = False
    stirred_share: Callable[[Array], float] | None = None  # of a box: how much of it has just changed, if known

    @property
    def size(self) -> tuple[int, int]:
        return size_wh(self.pyramid.picture)

    @property
    def is_coarse(self) -> bool:
        """Whether the frame has detail that its pyramid lacks."""
        return self.pyramid.base_step_px > _FINEST_STEP_PX

    def stir_in(self, box_xyxy: Array) -> float:
        return self.stirred_share(box_xyxy) if self.stirred_share and not self.has_head_turned else 1.0

    def pyramid_for(self, box_xyxy: Array) -> Pyramid:
        """The frame's own; or a finer one round the box, if a thing of that size would be lost in that."""
        step_px, longest_px = self.pyramid.base_step_px, float((box_xyxy[2:] - box_xyxy[:2]).max())
        while step_px > _FINEST_STEP_PX and longest_px < _LEAST_STEPS * step_px:
            step_px //= 2
        if step_px == self.pyramid.base_step_px:
            return self.pyramid
        return self.pyramid.near(widened(box_xyxy, max(longest_px, 16)), step_px)

    @cached_property
    def stable_from_pixel(self) -> Array:
        return inverse(self.pixel_from_stable)

    @cached_property
    def grey(self) -> Array:
        """At the pyramid's base. Unlike the picture, it is not the caller's to overwrite, so it may be kept."""
        return cv2.cvtColor(self.pyramid.octave(self.pyramid.base_step_px.bit_length() - 1), cv2.COLOR_BGR2GRAY)
