"""Draws the page's panels. They are made only when asked for, and only read what the loop has left."""

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import resized
from ...core.poses import Bearing, directions
from ...core.pyramid import Pyramid
from ...drivers.frames import Viewpoint
from ...drivers.retina.defoveation import defoveate
from ...drivers.retina.foveation import foveate
from ...drivers.retina.geometry import RETINA
from ..retina.sketch.operators import FEATURES
from ..retina.sketch.planes import sketch_planes
from ..runtime.recent_frames import RecentFrame
from ..world.grid import Grid

_SIDE_PX = 256
_PANORAMA_WIDTH_PX = 900
_BACKGROUND_BGR = (23, 18, 15)
_FEATURE_BGR = {"edge": (235, 235, 235), "bar": (255, 190, 70), "blob": (60, 200, 255), "end": (170, 110, 255)}
_PLANE_BGR = np.array(
    [_FEATURE_BGR[name.lstrip("+-")] for name, c in FEATURES.items() for _ in range(c.start, c.stop)], np.float32
)


def retina_and_sketch(recent: RecentFrame) -> Array:
    """Side by side."""
    x, y = recent.percept.gaze.fovea_px
    left, top = (max(round(at) - _SIDE_PX // 2 - 8, 0) for at in (x, y))
    around = np.ascontiguousarray(recent.picture[top:, left:][: _SIDE_PX + 16, : _SIDE_PX + 16])
    look = foveate(RETINA, Pyramid(around, 2), (x - left, y - top))
    features = 2.6 * sketch_planes(RETINA, look, winner_takes_all=True) @ _PLANE_BGR + 0.12 * look.values
    painted = defoveate(RETINA, np.hstack([look.values, features]), (_SIDE_PX / 2,) * 2, (_SIDE_PX,) * 2, "hexagon")
    both = np.hstack([painted[..., :3], painted[..., 3:]])
    return cv2.convertScaleAbs(np.where(np.isnan(both), np.array(_BACKGROUND_BGR, np.float32), both))


def heat_map(interest: Array) -> Array:
    levels = cv2.convertScaleAbs(interest, alpha=255 / max(float(interest.max()), 1e-6))
    return cv2.applyColorMap(resized(levels, 320 / interest.shape[1])[0], cv2.COLORMAP_INFERNO)


class Panorama:
    """All that the head has rested on, in pan and tilt."""

    def __init__(self, viewpoint: Viewpoint) -> None:
        limits, margin_deg = viewpoint.limits, viewpoint.lens.view_deg / 2
        self.span_deg = 2 * (np.array([limits.pan_deg, limits.tilt_deg]) + margin_deg)
        self._grid = Grid.over_reach(limits, margin_deg, self.span_deg.max() / _PANORAMA_WIDTH_PX)
        self.picture = np.full((*self._grid.shape, 3), _BACKGROUND_BGR, np.uint8)
        self._directions = directions(self._grid.centres).astype(np.float32)

    def share(self, bearing: Bearing) -> list[float]:
        """Of its width and height."""
        pixel = self._grid.coordinates(np.array([bearing.pan_deg, bearing.tilt_deg]))
        shares: list[float] = ((pixel + 0.5) / self._grid.size_wh).tolist()
        return shares

    def paint(self, picture: Array, viewpoint: Viewpoint) -> None:
        lens = viewpoint.lens.at_size((picture.shape[1], picture.shape[0]))
        x, y, depth = cv2.split(cv2.transform(self._directions, lens.rectilinear.pixel_from_base(viewpoint.pose)))
        x, y = (cv2.divide(plane, np.maximum(depth, 1e-3)) for plane in (x, y))
        cv2.remap(lens.rectified(picture), x, y, cv2.INTER_LINEAR, self.picture, cv2.BORDER_TRANSPARENT)
