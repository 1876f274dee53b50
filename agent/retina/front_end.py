"""The sensor in a stream: one look a frame. On a head it stays on the optical axis, and the mosaic is a panorama."""

import math
from functools import lru_cache

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import size_wh
from ...core.poses import Bearing, directions
from ...drivers.retina.foveation import Look
from ..attention.scanning import RETINA, Eye
from ..recognition.library import Library
from ..world.background import Viewpoint
from .mosaic import CELL_PX
from .reconstruction import reconstruction_for

_LOOKS_PER_THOUGHT = 6
_DWELL_FRAMES = 2
_VOUCHED_SHARE = 0.7  # of the retina's radius
_AGEING_PX = 0.12  # of blur, for each look at a picture of _USUAL_PIXELS
_USUAL_PIXELS = 640 * 480
_MAP_STEP_PX = 16


class LiveEye:
    def __init__(self, size: tuple[int, int], viewpoint: Viewpoint | None) -> None:
        self.size_wh, self.has_head = size, viewpoint is not None
        self.gaze_px = float(size[0] // 2), float(size[1] // 2)  # where the sensor should look in the next frame
        self._panorama = _Panorama(viewpoint) if viewpoint else None
        self._eye = Eye(self._panorama.size_wh if self._panorama else size)
        self._looks = self._frames_dwelt = 0

    def take(self, look: Look, viewpoint: Viewpoint | None, library: Library) -> Array:
        """The frame as far as it is known. A look taken during a saccade is ignored."""
        mosaic = self._eye.mosaic
        self._frames_dwelt = self._frames_dwelt + 1 if viewpoint is None or viewpoint.is_still else 0
        if self._frames_dwelt:
            mosaic.age(_AGEING_PX * _USUAL_PIXELS / mosaic.blur_px.size)
            if self._panorama and viewpoint:
                mosaic.absorb(*self._panorama.patch(look, viewpoint), may_have_changed=True)
                self._eye.add_sketch(look, tuple(self._panorama.places(np.array(look.gaze_px), viewpoint)))
            else:
                self._eye.absorb(look, may_have_changed=True)
            self._looks += 1
            if self._looks % _LOOKS_PER_THOUGHT == 0 and library.views:
                self._eye.reconsider(library, settles=False)
        if self._panorama and viewpoint:
            return cv2.remap(mosaic.colours, *_view_map(self._panorama, viewpoint), cv2.INTER_LINEAR)
        self.gaze_px = self._eye.next_gaze()
        return mosaic.colours

    def covers(self, look: Look, point_px: tuple[float, float]) -> bool:
        """Whether the look just taken vouches for a point. The rest of the mosaic may be out of date."""
        return self._frames_dwelt > 0 and math.dist(point_px, look.gaze_px) < _VOUCHED_SHARE * RETINA.diameter_px / 2

    def next_saccade(self) -> Bearing | None:
        if not self._panorama or self._frames_dwelt < _DWELL_FRAMES:
            return None
        margin = int(RETINA.diameter_px / 2 / CELL_PX)  # the panorama reaches this far past the head's limits
        gains = self._eye.gains()[margin:, margin:][: 1 - margin, : 1 - margin]
        cell = np.array(np.unravel_index(gains.argmax(), gains.shape)[::-1]) + margin
        return Bearing(*self._panorama.angles_deg(CELL_PX * (cell + 0.5)).tolist())


class _Panorama:
    """Pan and tilt as pixels, at the camera's own resolution."""

    def __init__(self, viewpoint: Viewpoint) -> None:
        self._px_per_deg = math.radians(viewpoint.lens.focal_px)
        self._middle = (
            np.array([viewpoint.limits.pan_deg, viewpoint.limits.tilt_deg]) * self._px_per_deg + RETINA.diameter_px / 2
        )
        self.size_wh = int(2 * self._middle[0]), int(2 * self._middle[1])
        self._middle[1] += viewpoint.limits.centre_tilt_deg * self._px_per_deg

    def places(self, pixels: Array, viewpoint: Viewpoint) -> Array:
        return np.asarray(self._middle - self._px_per_deg * viewpoint.lens.angles_deg(pixels, viewpoint.pose))

    def angles_deg(self, places: Array) -> Array:
        return np.asarray((self._middle - places) / self._px_per_deg)

    def patch(self, look: Look, viewpoint: Viewpoint) -> tuple[Array, Array, tuple[int, int]]:
        """The look's colours and blur on the panorama, and their top left corner."""
        reconstruction = reconstruction_for(RETINA)
        radius, gaze = reconstruction.radius_px, np.array(look.gaze_px)
        corner = self.places(gaze, viewpoint).astype(int) - radius
        size = size_wh(reconstruction.blur_px)
        seen = viewpoint.lens.pixels(directions(self.angles_deg(corner + _coarse_grid(size))), viewpoint.pose)
        sources = _fine_map(seen - gaze + radius, size)
        colours, blur_px = (
            cv2.remap(plane, *sources, cv2.INTER_LINEAR, borderValue=(np.nan,) * 4)
            for plane in (reconstruction.of(look.values), reconstruction.blur_px)
        )
        return colours, blur_px, (corner[0], corner[1])


@lru_cache(1)
def _view_map(panorama: _Panorama, viewpoint: Viewpoint) -> tuple[Array, Array]:
    return _fine_map(panorama.places(_coarse_grid(viewpoint.lens.size_wh), viewpoint), viewpoint.lens.size_wh)


def _coarse_grid(size: tuple[int, int]) -> Array:
    """A smooth map is worked out at these pixels, which reach past the picture, and interpolated."""
    x, y = (_MAP_STEP_PX * (np.arange(side // _MAP_STEP_PX + 3) - 0.5) - 0.5 for side in size)
    return np.dstack(np.meshgrid(x, y))


def _fine_map(coarse: Array, size: tuple[int, int]) -> tuple[Array, Array]:
    fine = cv2.resize(coarse.astype(np.float32), None, fx=_MAP_STEP_PX, fy=_MAP_STEP_PX)
    x, y = cv2.split(fine[_MAP_STEP_PX:, _MAP_STEP_PX:][: size[1], : size[0]])
    return x, y
