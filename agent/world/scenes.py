"""The scenes that the learner keeps."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import resized, size_wh, stretch
from ...core.pyramid import Pyramid
from ...core.regions import lie_in
from ...drivers.pictures import Reduced
from ..model.features import Features, join_features

LASTING_S = 1.0  # a thing that keeps its spot for so long has come to rest
GROUND, UNKNOWN, FIGURE, REACHING = range(4)
"""A pixel is as its place usually is; has not been seen before; differs; or differs right out to the picture's edge."""

_MAX_PIXELS = 520_000  # larger frames are shrunk
_NEAREST_PARALLAX = 0.12  # a camera's distance from the head's axes, over that of the nearest furniture


@dataclass(frozen=True, slots=True)
class Footage:
    """How a stream came to a scene."""

    time_s: float  # from its start
    is_cut: bool  # it does not carry on from the last scene
    lead_in: tuple[Array, ...]  # small grey frames, from the last scene's to its own; none after a jump


@dataclass(eq=False)
class Scene:
    number: int
    picture: Array
    place: int  # scenes of one place map onto each other; it is the number of the first, or negative for a head
    place_from_scene: Array
    scale: float = 1.0  # of the picture, against the one that was given
    source: str | None = None  # the file or the camera
    camera: int = 0
    take: int = 0  # the number of the first scene of its unbroken footage; a photo's own
    times_s: tuple[float, float] = (0, 0)  # of the first and the last frame that showed it
    lead_in: tuple[Array, ...] = field(default=(), repr=False)  # see `Footage`
    novelty: Array = field(default_factory=lambda: np.full((1, 1), UNKNOWN, np.uint8), repr=False)  # at any size
    islands: list[Array] = field(default_factory=list, repr=False)  # hulls of the figure's pieces that are not REACHING
    landmarks: Features = field(default_factory=lambda: join_features([]), repr=False)  # from all over it
    features: Features = field(default_factory=lambda: join_features([]), repr=False)  # of what is not ground
    people: list[tuple[Array, Array]] = field(default_factory=list, repr=False)  # `mask_from_scene` and mask, by window
    seen: Array | None = field(default=None, repr=False)  # a mask, if part of the picture has been blanked

    @property
    def has_head(self) -> bool:
        """All that one head sees is one place, mapped by direction."""
        return self.place < 0

    def is_blanked_in(self, box_xyxy: Array) -> bool:
        left, top, right, bottom = box_xyxy.clip(0).round().astype(int).tolist()
        return self.seen is not None and not self.seen[top:bottom, left:right].all()

    @cached_property
    def pyramid(self) -> Pyramid:
        return Pyramid(self.picture, seen=self.seen)

    def region(self, least: int, out_from_scene: Array | None = None, size: tuple[int, int] | None = None) -> Array:
        """The boolean mask of what is at least so novel, by default in its own picture."""
        from_map = stretch(size_wh(self.novelty), size_wh(self.picture))
        from_map = from_map if out_from_scene is None else out_from_scene @ from_map
        novelty = cv2.warpPerspective(
            self.novelty, from_map, size or size_wh(self.picture), None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE
        )
        is_novel: Array = novelty >= least
        return is_novel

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
        if self.seen is not None:
            within[within] = lie_in(self.seen, mapped[within, :2] / mapped[within, 2:])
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


def seen_at(seen: Array, size: tuple[int, int]) -> Array:
    """A mask of what has not been blanked, at another size."""
    return cv2.threshold(cv2.resize(seen, size, interpolation=cv2.INTER_AREA), 254, 255, cv2.THRESH_BINARY)[1]


def new_scene(
    number: int,
    picture: Array,
    pixel_from_base: Array | None,
    scale: float,
    source: str | None = None,
    camera: int = 0,
    footage: Footage | None = None,
    last: Scene | None = None,
    seen: Array | None = None,
) -> Scene:
    """Without a head it begins as a place of its own. `last` is the camera's."""
    place, place_from_scene = (
        (number, np.eye(3)) if pixel_from_base is None else (-1 - camera, np.linalg.inv(pixel_from_base))
    )
    take, time_s = last.take if last and footage and not footage.is_cut else number, footage.time_s if footage else 0
    lead_in = footage.lead_in if footage and take != number else ()
    footing = place, place_from_scene, scale, source, camera, take, (time_s, time_s), lead_in
    return Scene(number, picture, *footing, seen=None if seen is None else seen_at(seen, size_wh(picture)))
