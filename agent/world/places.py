"""The places that scenes show, and habituation to them: what keeps its spot in a place is not an object."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.change import detail_difference, difference
from ...core.geometry import similarity, size_wh, transform_points
from ...core.patches import Patch, cut_patch
from ...core.regions import disc, lie_in
from .scenes import FIGURE, GROUND, REACHING, UNKNOWN, Scene, seen_at

_THUMBNAIL_PX, _NEWS_PX, _FIGURE_PX = 80, 120, 240  # longer sides at which scenes are compared
_AGES = (0, 1, 3, 8, 19)  # of the views consulted, in scenes
_MIN_FIGURE_PX = 25  # in area, at that size
_MAX_SHAKE_PX = 20.0
_MIN_PLACE_MATCHES = 20
_MIN_PLACE_SPREAD = 0.3  # of the picture's area; less might be one large object


def join_still_camera(scene: Scene, last: Scene) -> None:
    """If most of the picture is as it last was, the camera has not moved, however bare the room."""
    if not last.has_head and scene.picture.shape == last.picture.shape:
        new, old = (_shrunk_view(scene, one, np.eye(3), _THUMBNAIL_PX) for one in (scene, last))
        if new.valid.any() and np.mean(difference(new, old, new.valid, 2, is_graded=True)[new.valid] < 0.5) > 0.75:
            scene.place, scene.place_from_scene = last.place, last.place_from_scene


def join_moved_camera(scene: Scene, matches: Iterable[tuple[Scene, Array, Array]]) -> None:
    """If parts all over the picture move as one to an earlier scene, it shows the same place."""
    for earlier, new, old in matches:
        if len(new) < _MIN_PLACE_MATCHES or earlier.has_head:
            continue
        old_from_new, fits = cv2.findHomography(new, old, cv2.USAC_DEFAULT, 2.5, maxIters=500)
        if old_from_new is None or len(fitting := new[fits.ravel() > 0]) < _MIN_PLACE_MATCHES:
            continue
        # In both pictures, since many parts that resemble one old part fit a map that collapses onto it.
        areas_px = [cv2.contourArea(cv2.convexHull(points)) for points in (fitting, old[fits.ravel() > 0])]
        spread = min(areas_px) / scene.picture[..., 0].size
        if spread < _MIN_PLACE_SPREAD or np.linalg.det(old_from_new) <= 0:
            continue
        place_from_scene = earlier.place_from_scene @ old_from_new
        if scene.place == earlier.place:
            shake = transform_points(np.linalg.solve(scene.place_from_scene, place_from_scene), fitting) - fitting
            if not 0.5 < np.median(np.linalg.norm(shake, axis=1)) < _MAX_SHAKE_PX:
                return
        scene.place, scene.place_from_scene = earlier.place, place_from_scene
        return


def is_news(scene: Scene, kept: dict[int, Scene]) -> bool:
    """Whether it shows new ground, or something that has changed since that spot was last seen."""
    changed = np.full(_size_at(scene, _NEWS_PX)[::-1], np.nan, np.float32)
    if scene.seen is not None:
        changed[cv2.erode(seen_at(scene.seen, size_wh(changed)), disc(2)) == 0] = 0
    for differs in _differences(scene, _overlapping(scene, kept), _NEWS_PX, 1.0):
        changed = np.where(np.isnan(changed), differs, changed)
        if np.isnan(changed).mean() < 0.02:
            break
    return bool(
        np.isnan(changed).mean() > 0.15 or cv2.erode((changed > 0.5).astype(np.uint8), np.ones((2, 2))).sum() > 1
    )


def mark_novelty(scene: Scene, kept: dict[int, Scene]) -> None:
    """Figure is what differs from most of a few views of the same ground, recent and old."""
    counts: Array = np.zeros((2, *_size_at(scene, _FIGURE_PX)[::-1]), np.uint8)
    times_seen, times_same = counts
    others = _overlapping(scene, kept)
    spread = [others[age] for age in _AGES if age < len(others)]
    for differs in _differences(scene, spread + [one for one in others if one not in spread], _FIGURE_PX, 1.7):
        times_same += cv2.medianBlur((differs < 0.5).view(np.uint8), 3)
        times_seen += ~np.isnan(differs)
        if times_seen.mean() >= 0.8 * len(_AGES) or times_seen.max() >= 2 * len(_AGES):
            break
    changed: Array = (2 * times_same < times_seen).view(np.uint8)
    changed = cv2.morphologyEx(cv2.morphologyEx(changed, cv2.MORPH_CLOSE, disc(2)), cv2.MORPH_OPEN, disc(2))
    scene.novelty = np.where(times_seen, GROUND, UNKNOWN).astype(np.uint8)
    is_outside = cv2.dilate(np.pad(times_seen == 0, 1, constant_values=True).view(np.uint8), disc(2))[1:-1, 1:-1]
    for contour in cv2.findContours(changed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        if cv2.contourArea(contour) > _MIN_FIGURE_PX:
            is_reaching = lie_in(is_outside, contour[:, 0]).any()
            cv2.drawContours(scene.novelty, [contour], -1, (REACHING if is_reaching else FIGURE,), cv2.FILLED)
            scene.islands += [(cv2.convexHull(contour)[:, 0] / _scale_for(scene, _FIGURE_PX)).astype(np.float32)] * int(
                not is_reaching
            )


def _overlapping(scene: Scene, kept: dict[int, Scene]) -> list[Scene]:
    """The newest first."""
    probes = np.array([(x, y) for x in (0.1, 0.5, 0.9) for y in (0.1, 0.5, 0.9)]) * size_wh(scene.picture)
    return [other for other in reversed(kept.values()) if other.shows(scene, probes).any()]


def _differences(scene: Scene, others: list[Scene], side_px: int, strictness: float) -> Iterator[Array]:
    new = _shrunk_view(scene, scene, np.eye(3), side_px)
    for other in others:
        old = _shrunk_view(scene, other, scene.from_scene(other), side_px)
        yield np.maximum(difference(new, old, new.valid, strictness, is_graded=True), detail_difference(new, old))


def _shrunk_view(frame: Scene, scene: Scene, frame_from_scene: Array, side_px: int) -> Patch:
    return cut_patch(
        scene.pyramid, similarity(scale=_scale_for(frame, side_px)) @ frame_from_scene, _size_at(frame, side_px)
    )


def _scale_for(scene: Scene, side_px: int) -> float:
    return min(side_px / max(size_wh(scene.picture)), 1.0)


def _size_at(scene: Scene, side_px: int) -> tuple[int, int]:
    (width, height), scale = size_wh(scene.picture), _scale_for(scene, side_px)
    return max(int(width * scale), 1), max(int(height * scale), 1)
