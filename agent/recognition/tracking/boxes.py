"""A box that may lie at an angle. Its own frame runs from -1 to 1 each way."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....core.arrays import Array
from ....core.geometry import inverse, transform_points
from ....core.kernels import kernel
from ....core.pyramid import Pyramid
from ...model.views import View
from ..detections import Detection, overlap

_CORNERS = np.array([(-1.0, -1), (1, -1), (1, 1), (-1, 1)])


@dataclass(frozen=True)
class Box:
    centre: Array
    half_wh: Array
    angle_rad: float = 0.0

    @staticmethod
    def round(points: Array, angle_rad: float) -> Box:
        return Box(*_box_round(np.asarray(points, float), float(angle_rad)), angle_rad)

    @staticmethod
    def of(detection: Detection) -> Box:
        (xx, xy, x), (yx, yy, y), (wx, wy, w) = detection.scene_from_unit.tolist()
        x, y = x / w, y / w
        return Box.round(detection.hull, math.atan2((yx - y * wx - xy + x * wy) / w, (xx - x * wx + yy - y * wy) / w))

    @staticmethod
    def at(scene_from_box: Array) -> Box:
        """The nearest to a pose in perspective."""
        left, right, top, foot = transform_points(scene_from_box, np.array([(-1, 0), (1, 0), (0, -1), (0, 1)]))
        half_wh = np.array([math.dist(left, right), math.dist(top, foot)]) / 2
        return Box((left + right + top + foot) / 4, half_wh, math.atan2(*(right - left)[::-1]))

    @cached_property
    def scene_from_box(self) -> Array:
        (x, y), (across, down) = self.centre.tolist(), self.half_wh.tolist()
        cosine, sine = math.cos(self.angle_rad), math.sin(self.angle_rad)
        return np.array([[cosine * across, -sine * down, x], [sine * across, cosine * down, y], [0, 0, 1]])

    @property
    def corners(self) -> Array:
        return transform_points(self.scene_from_box, _CORNERS).astype(np.float32)

    @property
    def log_aspect(self) -> float:
        return math.log(self.half_wh[0] / self.half_wh[1]) / 2

    def moved(self, shift_px: Array) -> Box:
        return Box(self.centre + shift_px, self.half_wh, self.angle_rad)

    def reshaped(self, log_scale: float, log_aspect: float, turn_rad: float) -> Box:
        half_wh = self.half_wh * (math.exp(log_scale + log_aspect), math.exp(log_scale - log_aspect))
        return Box(self.centre, half_wh, self.angle_rad + turn_rad)

    def scaled(self, factor: float) -> Box:
        """In a picture that is so many times as large."""
        return Box(self.centre * factor, self.half_wh * factor, self.angle_rad)

    def inside(self, points: Array) -> Array:
        """(n, 2) points of the scene, in its own frame."""
        return transform_points(inverse(self.scene_from_box), points)

    def is_in(self, size: tuple[int, int]) -> bool:
        """Whether its middle is in a picture of that size."""
        return bool((self.centre >= 0).all() and (self.centre < size).all())

    def shared_with(self, other: Box) -> float:
        """The smaller of the shares of each that the other covers."""
        return min(overlap(self.corners, other.corners))

    def pose_of(self, view: View) -> Array:
        """The `scene_from_unit` at which the view fills it."""
        pose: Array = self.scene_from_box @ inverse(Box.round(view.template.hull, 0).scene_from_box)
        return pose

    def cut(self, pyramid: Pyramid, half_wh_px: Array, size: tuple[int, int]) -> Array:
        """A BGR patch of that size, in the middle of which the box is upright and has that half width and height."""
        (across, down), (x, y) = (self.half_wh / half_wh_px).tolist(), self.centre.tolist()
        cosine, sine, u, v = math.cos(self.angle_rad), math.sin(self.angle_rad), (size[0] - 1) / 2, (size[1] - 1) / 2
        rows = (cosine * across, -sine * down, x), (sine * across, cosine * down, y)
        scene_from_patch = np.array([(per_u, per_v, middle - per_u * u - per_v * v) for per_u, per_v, middle in rows])
        return pyramid.cut(scene_from_patch, size, int(max(0, math.log2(across * down) / 2 + 0.3)))


@kernel
def _box_round(points: Array, angle_rad: float) -> tuple[Array, Array]:
    cosine, sine = math.cos(angle_rad), math.sin(angle_rad)
    left, top, right, foot = math.inf, math.inf, -math.inf, -math.inf
    for n in range(len(points)):
        u, v = cosine * points[n, 0] + sine * points[n, 1], cosine * points[n, 1] - sine * points[n, 0]
        left, top, right, foot = min(left, u), min(top, v), max(right, u), max(foot, v)
    centre, half_wh, u, v = np.empty(2), np.empty(2), (left + right) / 2, (top + foot) / 2
    centre[0], centre[1] = cosine * u - sine * v, sine * u + cosine * v
    half_wh[0], half_wh[1] = max((right - left) / 2, 1.0), max((foot - top) / 2, 1.0)
    return centre, half_wh
