"""Keeps the place itself out of the search for things that move."""

from collections.abc import Iterator

import cv2
import numpy as np

from ....core.arrays import Array
from ....core.geometry import transform_points
from ....core.pyramid import Pyramid
from ....core.regions import lie_in
from ...model.features import Features, join_features
from ...recognition.descriptors import describe
from ...recognition.peaks import find_peaks
from ...world.places import Novelty
from ...world.scenes import Scene
from .clusters import Vertices

_FIGURE_FEATURES = 300
_BLANK_GREY = 40
_SAME_SPOT_PX = 5.0


def matches_by_scene(vertices: Vertices, kept: dict[int, Scene]) -> Iterator[tuple[Scene, Array, Array]]:
    """The earlier scenes that share most parts with the new one, and those parts' (n, 2) new and old pixels."""
    vertices = vertices[vertices.ranks > 0.8]
    for number in np.argsort(-np.bincount(vertices.scenes))[:3].tolist():
        if own := vertices[vertices.scenes == number]:
            yield kept[number], own.new[:, :2].copy(), own.old[:, :2].copy()


def describe_figure(scene: Scene, novelty: Novelty) -> Features:
    """With the place blanked out.

    A busy place would take all the features, and the parts of a plain thing lie on its outline, where they look
    different against every background.
    """
    if not 0 < novelty.figure.mean() < 0.6:
        return join_features([])
    alone = Pyramid(cv2.copyTo(scene.picture, novelty.figure.view(np.uint8), np.full_like(scene.picture, _BLANK_GREY)))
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
