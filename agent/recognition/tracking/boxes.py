"""A box that may lie at an angle. Its own frame runs from -1 to 1 each way."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ....core.arrays import Array
from ....core.geometry import local_turn, similarity, transform_points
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
        scene_from_upright = similarity(angle_rad=angle_rad)[:2, :2]
        upright = points @ scene_from_upright
        low, high = upright.min(0), upright.max(0)
        return Box(scene_from_upright @ (low + high) / 2, np.maximum((high - low) / 2, 1.0), angle_rad)

    @staticmethod
    def of(detection: Detection) -> Box:
        return Box.round(detection.hull, float(np.angle(local_turn(detection.scene_from_unit, np.zeros(2)))))

    @staticmethod
    def at(scene_from_box: Array) -> Box:
        """The nearest to a pose in perspective."""
        left, right, top, foot = transform_points(scene_from_box, np.array([(-1, 0), (1, 0), (0, -1), (0, 1)]))
        half_wh = np.array([math.dist(left, right), math.dist(top, foot)]) / 2
        return Box((left + right + top + foot) / 4, half_wh, math.atan2(*(right - left)[::-1]))

    @cached_property
    def scene_from_box(self) -> Array:
        pose: Array = similarity(angle_rad=self.angle_rad, shift=self.centre) * (*self.half_wh, 1)
        return pose

    @property
    def corners(self) -> Array:
        return transform_points(self.scene_from_box, _CORNERS).astype(np.float32)

    @property
    def log_aspect(self) -> float:
        return math.log(self.half_wh[0] / self.half_wh[1]) / 2

    def moved(self, shift_px: Array) -> Box:
        return replace(self, centre=self.centre + shift_px)

    def reshaped(self, log_scale: float, log_aspect: float, turn_rad: float) -> Box:
        half_wh = self.half_wh * (math.exp(log_scale + log_aspect), math.exp(log_scale - log_aspect))
        return Box(self.centre, half_wh, self.angle_rad + turn_rad)

    def scaled(self, factor: float) -> Box:
        """In a picture that is so many times as large."""
        return Box(self.centre * factor, self.half_wh * factor, self.angle_rad)

    def inside(self, points: Array) -> Array:
        """(n, 2) points of the scene, in its own frame."""
        return transform_points(np.linalg.inv(self.scene_from_box), points)

    def is_in(self, size: tuple[int, int]) -> bool:
        """Whether its middle is in a picture of that size."""
        return bool((self.centre >= 0).all() and (self.centre < size).all())

    def shared_with(self, other: Box) -> float:
        """The smaller of the shares of each that the other covers."""
        return min(overlap(self.corners, other.corners))

    def pose_of(self, view: View) -> Array:
        """The `scene_from_unit` at which the view fills it."""
        pose: Array = self.scene_from_box @ np.linalg.inv(Box.round(view.template.hull, 0).scene_from_box)
        return pose

    def cut(self, pyramid: Pyramid, half_wh_px: Array, size: tuple[int, int]) -> Array:
        """A BGR patch of that size, in the middle of which the box is upright and has that half width and height."""
        octave = int(max(0, math.log2((self.half_wh / half_wh_px).prod()) / 2 + 0.3))
        steps = self.scene_from_box[:2, :2] / half_wh_px
        scene_from_patch = np.column_stack([steps, self.centre - steps @ np.subtract(size, 1) / 2])
        return pyramid.cut(scene_from_patch, size, octave)
