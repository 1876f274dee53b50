"""The scenes that the learner keeps, and the places that they show. What keeps its spot in a place is not an object."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from ...drivers.arrays import Array
from ...drivers.planar import carry, resized, similarity, size_wh
from ...drivers.retina.pyramid import Pyramid, build_pyramid
from ..attention.peaks import find_peaks
from ..matching.glances import Glances
from ..matching.keys import glance_at
from .parts import Vertices
from .patches import Patch, cut_patch, difference, octaves_of

HEAD_PLACE = -1  # all that a head sees is one place, mapped by direction

_MAX_PIXELS = 520_000  # larger frames are shrunk
_GLANCES = 800
_THUMBNAIL_SCALE = 1 / 8
_SAME_SPOT_PX = 5.0
_MIN_PLACE_MATCHES = 20
_MIN_PLACE_SPREAD = 0.3  # of the picture's area; less might be one large object


@dataclass(eq=False, slots=True)
class Scene:
    number: int
    picture: Array
    place: int  # scenes of one place map onto each other; it is the number of the first, or HEAD_PLACE
    place_from_scene: Array
    glances: Glances = field(init=False)
    octaves: list[Array] = field(init=False)

    def __post_init__(self) -> None:
        self.octaves = octaves_of(self.picture)

    def pyramid(self) -> Pyramid:
        """Not kept, since it is five times the picture's size and quick to make."""
        return build_pyramid(self.picture)

    def from_scene(self, other: "Scene") -> Array:
        """Carries the pixels of another scene of the same place into this one."""
        matrix: Array = np.linalg.solve(self.place_from_scene, other.place_from_scene)
        return matrix

    def shows(self, other: "Scene", points: Array) -> Array:
        """Which of the other's (n, 2) points lie within this picture."""
        mapped = np.column_stack([points, np.ones(len(points))]) @ self.from_scene(other).T
        within: Array = ((mapped[:, :2] >= 0) & (mapped[:, :2] < mapped[:, 2:] * size_wh(self.picture))).all(1)
        return within & (self.place == other.place)


def shrunk(picture: Array, pixel_from_base: Array | None) -> tuple[Array, Array | None]:
    """A copy small enough to keep; callers may reuse their own buffer."""
    small, small_from_picture = resized(picture, min(1.0, (_MAX_PIXELS / picture[..., 0].size) ** 0.5))
    return small, None if pixel_from_base is None else small_from_picture @ pixel_from_base


def new_scene(number: int, picture: Array, pixel_from_base: Array | None) -> Scene:
    """A scene not yet glanced at. Without a head it begins as a place of its own."""
    if pixel_from_base is None:
        return Scene(number, picture, number, np.eye(3))
    return Scene(number, picture, HEAD_PLACE, np.linalg.inv(pixel_from_base))


def glance_over(pyramid: Pyramid) -> Glances:
    return glance_at(pyramid, find_peaks(pyramid, _GLANCES))


def join_still_camera(scene: Scene, last: Scene) -> None:
    """If most of the picture is as it last was, the camera has not moved, however bare the room."""
    if last.place != HEAD_PLACE and scene.picture.shape == last.picture.shape:
        new = _thumbnail(scene, scene, np.eye(3))
        if np.mean(difference(new, _thumbnail(scene, last, np.eye(3)), new.valid, strictness=2) < 0.5) > 0.75:
            scene.place, scene.place_from_scene = last.place, last.place_from_scene


def join_moved_camera(scene: Scene, vertices: Vertices, kept: dict[int, Scene]) -> None:
    """If parts all over the picture move as one to an earlier scene, it shows the same place."""
    vertices = vertices[vertices.ranks > 0.8]
    for number in np.argsort(-np.bincount(vertices.scenes))[:3].tolist():
        own = vertices[vertices.scenes == number]
        if len(own) < _MIN_PLACE_MATCHES or kept[number].place == HEAD_PLACE:
            continue
        new, old = own.new[:, :2].copy(), own.old[:, :2].copy()
        old_from_new, fits = cv2.findHomography(new, old, cv2.USAC_DEFAULT, 2.5, maxIters=500)
        if old_from_new is None or len(fitting := new[fits.ravel() > 0]) < _MIN_PLACE_MATCHES:
            continue
        if (
            cv2.contourArea(cv2.convexHull(fitting)) > _MIN_PLACE_SPREAD * scene.picture[..., 0].size
            and np.linalg.det(old_from_new) > 0
        ):
            has_moved = np.median(np.linalg.norm(carry(old_from_new, fitting) - fitting, axis=1)) > 0.7
            scene.place = kept[number].place
            scene.place_from_scene = kept[number].place_from_scene @ (old_from_new if has_moved else np.eye(3))
            return


def is_news(scene: Scene, kept: dict[int, Scene]) -> bool:
    """Whether it shows new ground, or something that has changed since that spot was last seen."""
    new = _thumbnail(scene, scene, np.eye(3))
    changed = np.full(new.valid.shape, np.nan, np.float32)
    probes = np.array([(x, y) for x in (0.1, 0.5, 0.9) for y in (0.1, 0.5, 0.9)]) * size_wh(scene.picture)
    for other in reversed(kept.values()):
        if np.isnan(changed).mean() < 0.02:
            break
        if other.shows(scene, probes).any():
            old = _thumbnail(scene, other, scene.from_scene(other))
            changed = np.where(np.isnan(changed), difference(new, old, new.valid), changed)
    return bool(
        np.isnan(changed).mean() > 0.15 or cv2.erode((changed > 0.5).astype(np.uint8), np.ones((2, 2))).sum() > 3
    )


def without_the_place(scene: Scene, vertices: Vertices, kept: dict[int, Scene]) -> Vertices:
    """Habituation: drops the glances at what was already there when that spot was last seen, or mostly is."""
    points = scene.glances.fixations[:, :2]
    times_shown, times_there, was_there_last = np.zeros(len(points)), np.zeros(len(points)), np.zeros(len(points), bool)
    for other in kept.values():
        if other.place == scene.place and other is not scene:
            own = vertices[vertices.scenes == other.number]
            is_there = np.zeros(len(points), bool)
            is_there[
                own.glances[
                    np.linalg.norm(carry(other.from_scene(scene), own.new[:, :2]) - own.old[:, :2], axis=1)
                    < _SAME_SPOT_PX
                ]
            ] = True
            is_shown = other.shows(scene, points)
            times_shown += is_shown
            times_there += is_there
            was_there_last = np.where(is_shown, is_there, was_there_last)
    return vertices[~(was_there_last | (times_there > 0.3 * times_shown))[vertices.glances]]


def _thumbnail(frame: Scene, scene: Scene, frame_from_scene: Array) -> Patch:
    width, height = (max(int(side * _THUMBNAIL_SCALE), 1) for side in size_wh(frame.picture))
    return cut_patch(scene.octaves, similarity(scale=_THUMBNAIL_SCALE) @ frame_from_scene, (width, height))
