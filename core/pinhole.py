"""A camera on the head's axes: pixels to bearings and back."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from numbers import Real

import cv2
import numpy as np

from .arrays import Array
from .errors import FovealError
from .geometry import box_corners, similarity, transform_points
from .poses import Bearing, angles_deg

ASSUMED_FIELD_OF_VIEW_DEG = 60.0

_UNDISTORTION_STEPS = (cv2.TERM_CRITERIA_COUNT, 12, 0.0)  # the usual five leave a wide lens pixels out


@dataclass(frozen=True, slots=True)
class Pinhole:
    """The defaults are an ideal, upright lens. Matrices ignore the distortion; the methods on pixels allow for it."""

    size_wh: tuple[int, int]
    field_of_view_deg: float = ASSUMED_FIELD_OF_VIEW_DEG  # across the width, were there no distortion
    distortion: tuple[float, ...] = (0.0,) * 5  # OpenCV's k1, k2, p1, p2 and k3
    roll_deg: float = 0.0  # by which the upright looks turned clockwise in the picture
    off_centre: tuple[float, float] = (0.0, 0.0)  # of the optical axis, in widths
    aspect: float = 1.0  # the focal length along y, over that along x

    def __post_init__(self) -> None:
        """It takes OpenCV's own array of coefficients too."""
        object.__setattr__(self, "distortion", tuple(np.ravel(self.distortion).tolist()))
        for name in ("size_wh", "off_centre"):  # or it could not be hashed
            object.__setattr__(self, name, tuple(np.ravel(getattr(self, name)).tolist()))

    @staticmethod
    def from_matrix(size: tuple[int, int], matrix: Array, distortion: Array) -> Pinhole:
        off_x, off_y = ((matrix[:2, 2] - (np.array(size) - 1) / 2) / size[0]).tolist()
        field_of_view_deg = 2 * math.degrees(math.atan(size[0] / 2 / matrix[0, 0]))
        aspect = float(matrix[1, 1] / matrix[0, 0])
        return Pinhole(size, field_of_view_deg, tuple(distortion), 0.0, (off_x, off_y), aspect)

    @property
    def is_sound(self) -> bool:
        numbers = self.field_of_view_deg, self.aspect, self.roll_deg, *self.size_wh, *self.distortion
        is_finite = all(isinstance(one, Real) and math.isfinite(one) for one in numbers) and len(numbers) == 10
        return is_finite and 0 < self.field_of_view_deg < 180 and min(*self.size_wh, self.aspect) > 0

    @property
    def focal_px(self) -> float:
        return self.size_wh[0] / 2 / math.tan(math.radians(self.field_of_view_deg) / 2)

    @property
    def matrix(self) -> Array:
        x, y = ((side - 1) / 2 + off * self.size_wh[0] for side, off in zip(self.size_wh, self.off_centre, strict=True))
        return np.array([[self.focal_px, 0, x], [0, self.focal_px * self.aspect, y], [0, 0, 1]])

    @property
    def view_deg(self) -> Array:
        """How much pan and tilt the picture takes in."""
        sides = np.array(self.size_wh)[:: -1 if abs(math.sin(math.radians(self.roll_deg))) > 0.7 else 1]
        return np.asarray(2 * np.degrees(np.arctan(sides / 2 / self.focal_px)))

    def at_size(self, size: tuple[int, int]) -> Pinhole:
        """Another shape means that the sensor is cropped, by no telling how much."""
        if abs(size[0] / size[1] * self.size_wh[1] / self.size_wh[0] - 1) > 0.01:
            raise FovealError(
                f"The camera gives {size[0]}x{size[1]} but was calibrated at {self.size_wh[0]}x{self.size_wh[1]},"
                " another shape; set its size in the settings, or calibrate it again"
            )
        return self if size == self.size_wh else replace(self, size_wh=size)

    def pixel_from_base(self, pose: Bearing) -> Array:
        """Maps directions in the base frame to homogeneous pixels; the last coordinate is positive in front."""
        matrix: Array = self.matrix @ similarity(angle_rad=math.radians(self.roll_deg)) @ pose.base_from_camera().T
        return matrix

    def undistorted(self, pixels: Array) -> Array:
        """Where (..., 2) pixels would lie without the distortion."""
        if not (any(self.distortion) and pixels.size):
            return pixels
        seen, matrix = pixels.reshape(-1, 1, 2).astype(float), self.matrix
        ideal = cv2.undistortPoints(seen, matrix, np.array(self.distortion), P=matrix, criteria=_UNDISTORTION_STEPS)
        return ideal.reshape(pixels.shape)

    def distorted(self, ideal_px: Array) -> Array:
        """Where (..., 2) pixels of a lens without distortion lie in this one's picture."""
        if not (any(self.distortion) and ideal_px.size):
            return ideal_px
        ideal = transform_points(np.linalg.inv(self.matrix), ideal_px.reshape(-1, 2))
        # Beyond the picture's corners the polynomial folds back, so there it is held.
        beyond = np.maximum(np.linalg.norm(ideal, axis=1, keepdims=True) / _reach(self), 1)
        rays = np.column_stack([ideal, beyond])
        seen = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), np.eye(3), np.array(self.distortion))[0][:, 0]
        return transform_points(self.matrix, seen * beyond).reshape(ideal_px.shape)

    @property
    def rectilinear(self) -> Pinhole:
        """The lens of the `rectified` picture. It has the same focal length, and takes in all but the corners."""
        return _rectilinear(self) if any(self.distortion) else self

    def rectified(self, picture: Array) -> Array:
        if not any(self.distortion):
            return picture
        return cv2.remap(picture, *_rectifying_maps(self), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def to_rectified(self, pixels: Array) -> Array:
        """Where (..., 2) pixels of the camera's own picture lie in the rectified one."""
        return np.asarray(self.undistorted(pixels) - self.matrix[:2, 2] + self.rectilinear.matrix[:2, 2])

    def from_rectified(self, pixels: Array) -> Array:
        """Where (..., 2) pixels of the rectified picture lie in the camera's own."""
        return (
            self.distorted(pixels + self.matrix[:2, 2] - self.rectilinear.matrix[:2, 2])
            if any(self.distortion)
            else pixels
        )

    def pixels(self, rays: Array, pose: Bearing) -> Array:
        """Undoes `rays`. What lies behind the camera comes out far beyond the picture."""
        mapped = rays @ self.pixel_from_base(pose).T
        return self.distorted(np.where(mapped[..., 2:] > 0, mapped[..., :2] / np.maximum(mapped[..., 2:], 1e-9), -1e9))

    def rays(self, pixels: Array, pose: Bearing) -> Array:
        """(..., 3) in the base frame, of any length."""
        base_from_pixel = np.linalg.inv(self.pixel_from_base(pose))
        rays: Array = self.undistorted(pixels) @ base_from_pixel[:, :2].T + base_from_pixel[:, 2]
        return rays

    def angles_deg(self, pixels: Array, pose: Bearing) -> Array:
        """(..., 2) pan and tilt of (..., 2) pixels."""
        return angles_deg(self.rays(pixels, pose))

    def bearing(self, pixel: Array, pose: Bearing) -> Bearing:
        return Bearing(*self.angles_deg(pixel, pose).tolist())


def checked_lens(lens: object) -> Pinhole | None:
    """For one that a user has made."""
    if lens is None or (isinstance(lens, Pinhole) and lens.is_sound):
        return lens
    raise FovealError(f"A lens must be such as foveal.Pinhole((640, 480), 60), not {lens!r:.120}")


@lru_cache(8)
def _reach(lens: Pinhole) -> float:
    """Of the picture's border from the optical axis, in focal lengths and without the distortion."""
    return float(np.linalg.norm(transform_points(np.linalg.inv(lens.matrix), _border(lens)), axis=-1).max())


def _border(lens: Pinhole) -> Array:
    """(4, n, 2) along the top, right, foot and left of the picture, without the distortion."""
    corners = box_corners(0, 0, *lens.size_wh)
    return lens.undistorted(np.linspace(corners, np.roll(corners, -1, axis=0), 17, axis=1))


@lru_cache(8)
def _rectilinear(lens: Pinhole) -> Pinhole:
    """The largest upright box within the undistorted picture."""
    top, right, foot, left = _border(lens)
    low = np.round([left[:, 0].max() + 0.5, top[:, 1].max() + 0.5])
    width, height = (
        np.maximum(np.round([right[:, 0].min() + 0.5, foot[:, 1].min() + 0.5]) - low, 1).astype(int).tolist()
    )
    ideal = Pinhole.from_matrix((width, height), similarity(shift=-low) @ lens.matrix, np.zeros(5))
    return replace(ideal, roll_deg=lens.roll_deg)


@lru_cache(2)
def _rectifying_maps(lens: Pinhole) -> tuple[Array, Array]:
    ideal = lens.rectilinear
    return cv2.initUndistortRectifyMap(
        lens.matrix, np.array(lens.distortion), np.eye(3), ideal.matrix, ideal.size_wh, cv2.CV_32FC1
    )
