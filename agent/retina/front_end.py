"""From a frame to what the agent works on. Past this point it makes no difference which sensor took the frame."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...core.arrays import Array
from ...core.pinhole import Pinhole
from ...core.pyramid import Pyramid, base_step_for
from ...drivers.frames import BehindSensor, Viewpoint
from ...drivers.retina.foveation import Look
from ...drivers.retina.geometry import RETINA
from ..narrowing import blanked
from ..records import Point
from ..world.grid import Grid
from .mosaic import Mosaic
from .panorama import on_panorama, view_from

SENSOR_CELL_PX = 12.0

_MAX_BASE_PIXELS = 240_000
_THINNED_STEP_PX = 8
_CELLS_ACROSS_VIEW = 40
_VOUCHED_SHARE = 0.7  # of the retina's radius


@dataclass(frozen=True, slots=True)
class Sensed:
    """A frame without its lens's distortion, so that a turn of the head moves it by a homography."""

    pyramid: Pyramid
    viewpoint: Viewpoint | None
    lens: Pinhole | None  # the camera's own
    look: Look | None = None  # of a log-polar sensor at rest, in this picture's pixels
    vouched_px: float = math.inf  # how far from the gaze the picture is up to date

    @property
    def is_whole(self) -> bool:
        return self.vouched_px == math.inf

    @property
    def is_still(self) -> bool:
        return self.viewpoint is None or self.viewpoint.is_still

    @property
    def pixel_from_stable(self) -> Array:
        return self.viewpoint.pixel_from_base if self.viewpoint else np.eye(3)

    def to_given(self, pixels: Array) -> Array:
        """Where (..., 2) pixels of this picture lie in the camera's own."""
        return self.lens.from_rectified(pixels) if self.lens else pixels

    def vouches_for(self, pixel: Array) -> bool:
        return (math.dist(pixel, self.look.gaze_px) if self.look else 0) < self.vouched_px


def stream_pyramid(picture: Array, seen: Array | None = None) -> Pyramid:
    step_px = base_step_for(picture, _MAX_BASE_PIXELS)
    thinned = step_px.bit_length() - 2 if step_px >= _THINNED_STEP_PX else 0
    return Pyramid(blanked(picture, seen), step_px, thinned=thinned, seen=seen)


class FrontEnd:
    """For one camera. It gets whole pictures, or gets single looks and pieces them together."""

    def __init__(
        self, size: tuple[int, int], viewpoint: Viewpoint | None, seen: Array | None = None, *, is_log_polar: bool
    ) -> None:
        """Only what the mask `seen` marks of the camera's own picture gets past it."""
        self._seen = (
            255 * (viewpoint.lens.rectified(seen) == 255).view(np.uint8) if viewpoint and seen is not None else seen
        )
        if is_log_polar:
            self.cell_px, self.look_radius_px = SENSOR_CELL_PX, RETINA.diameter_px / 2
        else:  # a saccade of the head brings a whole view into sight
            self.cell_px = max(size) / _CELLS_ACROSS_VIEW
            self.look_radius_px = max(size) / 2
        self.grid, self._panorama = Grid.over_picture(size, self.cell_px), None
        if viewpoint:
            deg_per_px = math.degrees(1 / viewpoint.lens.focal_px)
            margin_deg = np.minimum(self.look_radius_px * deg_per_px, viewpoint.lens.view_deg / 2)
            self.grid = Grid.over_reach(viewpoint.limits, margin_deg, self.cell_px * deg_per_px)
            self._panorama = Grid.over_reach(viewpoint.limits, margin_deg, deg_per_px)
        self._mosaic_wh = self._panorama.size_wh if self._panorama else size

    def sense(self, picture: Array | BehindSensor, viewpoint: Viewpoint | None, gaze_px: Point) -> Sensed:
        lens, is_still = viewpoint.lens if viewpoint else None, viewpoint is None or viewpoint.is_still
        ideal = viewpoint and replace(viewpoint, lens=viewpoint.lens.rectilinear)
        if not isinstance(picture, BehindSensor):
            return Sensed(stream_pyramid(lens.rectified(picture) if lens else picture, self._seen), ideal, lens)
        look = picture.sensor(gaze_px)
        if not is_still:
            return Sensed(stream_pyramid(self._known(ideal), self._seen), ideal, lens, None, 0.0)
        if self._panorama and viewpoint:
            self._mosaic.add(*on_panorama(look, self._panorama, viewpoint))
        else:
            self._mosaic.add_look(look)
        x, y = lens.to_rectified(np.array(gaze_px)).tolist() if lens else gaze_px
        vouched_px = _VOUCHED_SHARE * self.look_radius_px
        return Sensed(
            stream_pyramid(self._known(ideal), self._seen), ideal, lens, Look((x, y), look.values), vouched_px
        )

    @cached_property
    def _mosaic(self) -> Mosaic:
        return Mosaic(self._mosaic_wh, may_change=True)

    def _known(self, viewpoint: Viewpoint | None) -> Array:
        """The frame, as far as the looks have shown it."""
        colours = self._mosaic.colours
        return view_from(colours, self._panorama, viewpoint) if self._panorama and viewpoint else colours
