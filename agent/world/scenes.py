"""The scenes that the learner keeps."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...core.arrays import Array
from ...core.geometry import resized, size_wh
from ...core.pyramid import Pyramid
from ...drivers.pictures import Reduced
from ..model.features import Features

_MAX_PIXELS = 520_000  # larger frames are shrunk
_NEAREST_PARALLAX = 0.12  # a camera's distance from the head's axes, over that of the nearest furniture


@dataclass(eq=False)
class Scene:
    number: int
    picture: Array
    place: int  # scenes of one place map onto each other; it is the number of the first, or negative for a head
    place_from_scene: Array
    scale: float = 1.0  # of the picture, against the one that was given
    source: str | None = None  # the file or the camera
    camera: int = 0
    features: Features = field(init=False, repr=False)

    @property
    def has_head(self) -> bool:
        """All that one head sees is one place, mapped by direction."""
        return self.place < 0

    @cached_property
    def pyramid(self) -> Pyramid:
        return Pyramid(self.picture)

    def from_scene(self, other: Scene) -> Array:
        """Maps the pixels of another scene of the same place into this one."""
        matrix: Array = np.linalg.solve(self.place_from_scene, other.place_from_scene)
        return matrix

    def shows(self, other: Scene, points: Array) -> Array:
        """Which of the other's (n, 2) points lie within this picture."""
        if self.place != other.place:
            return np.zeros(len(points), bool)
        mapped = np.column_stack([points, np.ones(len(points))]) @ self.from_scene(other).T
        within: Array = ((mapped[:, :2] >= 0) & (mapped[:, :2] < mapped[:, 2:] * size_wh(self.picture))).all(1)
        return within

    def parallax_px(self, other: Scene) -> float:
        """How far a still thing may seem to have moved between two scenes, because the head has turned."""
        if not (self.has_head and self.place == other.place):
            return 0.0
        pixel_rad = np.linalg.norm(self.place_from_scene[:, 0])
        return float(_NEAREST_PARALLAX * np.linalg.norm(self._gaze - other._gaze) / pixel_rad)

    @cached_property
    def _gaze(self) -> Array:
        direction: Array = self.place_from_scene @ (*np.divide(size_wh(self.picture), 2), 1)
        return direction


def shrunk(reduced: Reduced, pixel_from_base: Array | None) -> tuple[Array, Array | None, float]:
    """The arguments of `new_scene`, with a copy small enough to keep; callers may reuse their own buffer."""
    picture = reduced.picture
    small, small_from_picture = resized(picture, min(1.0, (_MAX_PIXELS / picture[..., 0].size) ** 0.5))
    small_from_base = None if pixel_from_base is None else small_from_picture @ pixel_from_base
    return small, small_from_base, max(small.shape[:2]) / max(reduced.given_wh)


def new_scene(
    number: int, picture: Array, pixel_from_base: Array | None, scale: float, source: str | None = None, camera: int = 0
) -> Scene:
    """A scene with no features yet. Without a head it begins as a place of its own."""
    if pixel_from_base is None:
        return Scene(number, picture, number, np.eye(3), scale, source, camera)
    return Scene(number, picture, -1 - camera, np.linalg.inv(pixel_from_base), scale, source, camera)
