"""The places that scenes show, and habituation to them: what keeps its spot in a place is not an object."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.change import Patch, change, cut_patch
from ...core.geometry import similarity, size_wh, transform_points
from ...core.pyramid import build_pyramid
from ...core.regions import disc
from ..learning.proposals.clusters import Vertices
from ..recognition.descriptors import describe
from ..recognition.keypoints import Features, join_features
from ..recognition.peaks import find_peaks
from .scenes import HEAD_PLACE, Scene

_FIGURE_FEATURES = 300
_THUMBNAIL_SCALE, _FIGURE_SCALE = 1 / 8, 1 / 2
_VIEWS_CONSULTED = 6
_MIN_FIGURE_PX = 600
_BLANK_GREY = 40
_SAME_SPOT_PX = 5.0
_MAX_SHAKE_PX = 20.0
_MIN_PLACE_MATCHES = 20
_MIN_PLACE_SPREAD = 0.3  # of the picture's area; less might be one large object


@dataclass(frozen=True, slots=True)
class Novelty:
    """Boolean masks of a scene. What lies in neither has not been seen before."""

    figure: Array  # differs from the place
    ground: Array  # is as it last was, or often is


def join_still_camera(scene: Scene, last: Scene) -> None:
    """If most of the picture is as it last was, the camera has not moved, however bare the room."""
    if last.place != HEAD_PLACE and scene.picture.shape == last.picture.shape:
        new, old = (_shrunk_view(scene, one, np.eye(3), _THUMBNAIL_SCALE) for one in (scene, last))
        if np.mean(change(new, old, new.valid, 2) < 0.5) > 0.75:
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
        # In both pictures, since many parts that resemble one old part fit a map that collapses onto it.
        areas_px = [cv2.contourArea(cv2.convexHull(points)) for points in (fitting, old[fits.ravel() > 0])]
        spread = min(areas_px) / scene.picture[..., 0].size
        if spread < _MIN_PLACE_SPREAD or np.linalg.det(old_from_new) <= 0:
            continue
        place_from_scene = kept[number].place_from_scene @ old_from_new
        if scene.place == kept[number].place:
            shake = transform_points(np.linalg.solve(scene.place_from_scene, place_from_scene), fitting) - fitting
            if not 0.5 < np.median(np.linalg.norm(shake, axis=1)) < _MAX_SHAKE_PX:
                return
        scene.place, scene.place_from_scene = kept[number].place, place_from_scene
        return


def is_news(scene: Scene, kept: dict[int, Scene]) -> bool:
    """Whether it shows new ground, or something that has changed since that spot was last seen."""
    changed = np.full(_size_at(scene, _THUMBNAIL_SCALE)[::-1], np.nan, np.float32)
    for differs in _differences(scene, kept, _THUMBNAIL_SCALE, 1.0):
        changed = np.where(np.isnan(changed), differs, changed)
        if np.isnan(changed).mean() < 0.02:
            break
    return bool(
        np.isnan(changed).mean() > 0.15 or cv2.erode((changed > 0.5).astype(np.uint8), np.ones((2, 2))).sum() > 3
    )


def novelty_of(scene: Scene, kept: dict[int, Scene]) -> Novelty:
    times_seen, times_same = np.zeros((2, *_size_at(scene, _FIGURE_SCALE)[::-1]), np.uint8)
    for consulted, differs in enumerate(_differences(scene, kept, _FIGURE_SCALE, 1.7), 1):
        is_same = cv2.medianBlur((differs < 0.5).view(np.uint8), 3)
        times_same += is_same * (1 + (times_seen == 0).view(np.uint8))  # the last view counts double
        times_seen += ~np.isnan(differs)
        if times_seen.mean() >= _VIEWS_CONSULTED or consulted == 2 * _VIEWS_CONSULTED:
            break
    # A ground that was hidden in most views, or a thing of much its colour, would otherwise count.
    changed = ((times_seen > 0) & (times_same < np.maximum(times_seen * 0.4, 2))).view(np.uint8)
    changed = cv2.morphologyEx(cv2.morphologyEx(changed, cv2.MORPH_CLOSE, disc(2)), cv2.MORPH_OPEN, disc(2))
    contours, _ = cv2.findContours(changed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    blobs = [contour for contour in contours if cv2.contourArea(contour) > _MIN_FIGURE_PX * _FIGURE_SCALE**2]
    figure = cv2.drawContours(np.zeros_like(changed), blobs, -1, (255,), cv2.FILLED)
    size = size_wh(scene.picture)
    ground = (times_seen > 0) & (cv2.dilate(figure, disc(2)) == 0)
    return Novelty(cv2.resize(figure, size) > 127, cv2.resize(ground.view(np.uint8), size) > 0)


def describe_figure(scene: Scene, novelty: Novelty) -> Features:
    """With the place blanked out.

    A busy place would take all the features, and the parts of a plain thing lie on its outline, where they look
    different against every background.
    """
    if not 0 < novelty.figure.mean() < 0.6:
        return join_features([])
    alone = build_pyramid(
        cv2.copyTo(scene.picture, novelty.figure.view(np.uint8), np.full_like(scene.picture, _BLANK_GREY))
    )
    peaks = find_peaks(alone, 3 * _FIGURE_FEATURES)
    return describe(alone, peaks[lie_in(novelty.figure, peaks)][:_FIGURE_FEATURES])


def without_the_place(scene: Scene, novelty: Novelty, vertices: Vertices, kept: dict[int, Scene]) -> list[Vertices]:
    """The vertices in each piece of the picture that is not ground, without the parts that keep their spot."""
    vertices = vertices[~lie_in(novelty.ground, vertices.new)]
    has_stayed = np.zeros(len(vertices), bool)
    for other in kept.values():
        if other.place == scene.place and (own := vertices.scenes == other.number).any():
            moves = transform_points(other.from_scene(scene), vertices.new[own, :2]) - vertices.old[own, :2]
            reach_px = _SAME_SPOT_PX + vertices.new[own, 2] + scene.parallax_px(other)
            has_stayed[own] = np.linalg.norm(moves, axis=1) < reach_px
    stayers, times = np.unique(vertices.features[has_stayed & (vertices.ranks > 0.85)], return_counts=True)
    vertices = vertices[~has_stayed & ~np.isin(vertices.features, stayers[times > 2])]
    x, y = vertices.new[:, :2].astype(int).T
    pieces = cv2.connectedComponents((~novelty.ground).view(np.uint8))[1][y, x]
    return [vertices[pieces == piece] for piece in np.unique(pieces)]


def lie_in(mask: Array, keypoints: Array) -> Array:
    x, y = keypoints[:, :2].astype(int).T
    is_inside: Array = mask[y, x] > 0
    return is_inside


def _differences(scene: Scene, kept: dict[int, Scene], scale: float, strictness: float) -> Iterator[Array]:
    """From each earlier view of the same ground, the newest first."""
    new = _shrunk_view(scene, scene, np.eye(3), scale)
    probes = np.array([(x, y) for x in (0.1, 0.5, 0.9) for y in (0.1, 0.5, 0.9)]) * size_wh(scene.picture)
    for other in reversed(kept.values()):
        if other.shows(scene, probes).any():
            yield change(new, _shrunk_view(scene, other, scene.from_scene(other), scale), new.valid, strictness)


def _shrunk_view(frame: Scene, scene: Scene, frame_from_scene: Array, scale: float) -> Patch:
    return cut_patch(scene.octaves, similarity(scale=scale) @ frame_from_scene, _size_at(frame, scale))


def _size_at(scene: Scene, scale: float) -> tuple[int, int]:
    width, height = size_wh(scene.picture)
    return max(int(width * scale), 1), max(int(height * scale), 1)
