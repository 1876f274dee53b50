"""Behind a sensor on a head, the mosaic is a panorama: pan and tilt as pixels, at the camera's own resolution."""

from functools import lru_cache

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import size_wh
from ...core.poses import directions
from ...drivers.frames import Viewpoint
from ...drivers.retina.foveation import Look
from ...drivers.retina.geometry import RETINA
from ..world.grid import Grid
from .reconstruction import reconstruction_for

_MAP_STEP_PX = 16


def on_panorama(look: Look, panorama: Grid, viewpoint: Viewpoint) -> tuple[Array, Array, tuple[int, int]]:
    """The look's colours and blur there, and their top left corner."""
    reconstruction = reconstruction_for(RETINA)
    radius, gaze = reconstruction.radius_px, np.array(look.gaze_px)
    corner = panorama.under(gaze, viewpoint).astype(int) - radius
    size = size_wh(reconstruction.blur_px)
    seen = viewpoint.lens.pixels(directions(panorama.at(corner + _coarse_grid(size))), viewpoint.pose)
    sources = _fine_map(seen - gaze + radius, size)
    colours, blur_px = (
        cv2.remap(plane, *sources, cv2.INTER_LINEAR, borderValue=(np.nan,) * 4)
        for plane in (reconstruction.of(look.values), reconstruction.blur_px)
    )
    return colours, blur_px, (corner[0], corner[1])


def view_from(colours: Array, panorama: Grid, viewpoint: Viewpoint) -> Array:
    return cv2.remap(colours, *_view_map(panorama, viewpoint), cv2.INTER_LINEAR)


@lru_cache(2)
def _view_map(panorama: Grid, viewpoint: Viewpoint) -> tuple[Array, Array]:
    size = viewpoint.lens.size_wh
    return _fine_map(panorama.under(_coarse_grid(size), viewpoint), size)


def _coarse_grid(size: tuple[int, int]) -> Array:
    """A smooth map is worked out at these pixels, which reach past the picture, and interpolated."""
    x, y = (_MAP_STEP_PX * (np.arange(side // _MAP_STEP_PX + 3) - 0.5) - 0.5 for side in size)
    return np.dstack(np.meshgrid(x, y))


def _fine_map(coarse: Array, size: tuple[int, int]) -> tuple[Array, Array]:
    fine = cv2.resize(coarse.astype(np.float32), None, fx=_MAP_STEP_PX, fy=_MAP_STEP_PX)
    x, y = cv2.split(fine[_MAP_STEP_PX:, _MAP_STEP_PX:][: size[1], : size[0]])
    return x, y
