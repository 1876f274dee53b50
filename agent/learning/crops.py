"""Observations of one thing laid over each other in a common window, and what each says of where the thing ends."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.change import difference, in_tolerances, is_only_light
from ...core.geometry import similarity, transform_points
from ...core.patches import Patch, cut_patch, mean_over
from ...core.regions import disc, filled
from ..world.scenes import Scene
from .observations import Observation

SIDE = 112  # of the window, in its own pixels
WINDOW_WH = (SIDE, SIDE)

_MAX_EMPTY_VIEWS = 3
_MAX_VIEWS_OF_PLACE = 7
_BINS, _BINS_PER_TOLERANCE = 24, 1.33  # along each axis of colour
_WIDE_VIEW = 2.2


class Window:
    """Round an observation, `side_px` of its scene across. The thing should cover the core, and not the ring."""

    def __init__(self, observation: Observation, side_px: float) -> None:
        from_scene = similarity(scale=SIDE / side_px, shift=SIDE / 2 - observation.centre * SIDE / side_px)
        self.from_object = from_scene @ observation.scene_from_object
        self.core = filled(transform_points(from_scene, observation.hull), WINDOW_WH)
        self.ring = cv2.dilate(self.core.view(np.uint8), disc(10)) == 0


@dataclass(eq=False)
class AlignedCrop:
    window: Window
    observation: Observation

    @cached_property
    def window_from_scene(self) -> Array:
        matrix: Array = self.window.from_object @ np.linalg.inv(self.observation.scene_from_object)
        return matrix

    @cached_property
    def patch(self) -> Patch:
        return cut_patch(self.observation.scene.pyramid, self.window_from_scene, WINDOW_WH)

    def chance_of(self, other: AlignedCrop) -> Array:
        """For each of the other's pixels, the share of these surroundings that has much its colour."""
        shares: Array = self._surroundings[other._colours]
        return shares

    def is_elsewhere(self, other: AlignedCrop, differs: Array) -> bool:
        """Whether the surroundings are different. A bare wall is the same anywhere, so edges further out decide."""
        if not mean_over(differs, self.window.ring, 0.1) < 0.4:
            return True
        one, two = self._wide_patch, other._wide_patch
        near = cv2.resize(
            cv2.dilate(self.window.core.view(np.uint8), disc(10)), None, fx=1 / _WIDE_VIEW, fy=1 / _WIDE_VIEW
        )
        start = (SIDE - len(near)) // 2
        is_near = np.pad(near, (start, SIDE - len(near) - start)) > 0
        edges = (np.maximum(one.contrast, two.contrast) > 0.25) & one.valid & two.valid & ~is_near
        return bool(edges.mean() > 0.02 and mean_over(difference(one, two, is_near), edges) > 0.5)

    def change_of_place(self, kept: list[Scene], observations: list[Observation]) -> tuple[Array | None, bool]:
        """How the window differs from views of that spot without the thing, if any; and whether the place is known."""
        scene, core, ring = self.observation.scene, self.window.core, self.window.ring
        occupied = {scene} | {other.scene for other in observations if self.observation.is_same_placement(other)}
        others = [
            other for other in kept if other is not scene and other.shows(scene, self.observation.centre[None])[0]
        ]
        is_known = scene.has_head or not occupied <= {scene}
        numbers = [other.number for other in occupied]  # in between, it was only hidden
        others = sorted((o for o in others if not min(numbers) <= o.number <= max(numbers)), key=scene.parallax_px)
        # From nearly the same head pose, and spread over time.
        others = others[: 2 * _MAX_VIEWS_OF_PLACE] if scene.has_head else others
        changes, times_the_same = [], 0
        for other in others[:: -(-len(others) // _MAX_VIEWS_OF_PLACE) or 1]:
            empty = cut_patch(other.pyramid, self.window_from_scene @ scene.from_scene(other), WINDOW_WH)
            differs = difference(self.patch, empty, ring, 2, is_graded=True)
            if (around := mean_over(differs, ring & self.patch.valid, 0.3)) < 0.35:
                is_known, within = True, mean_over(differs, core & self.patch.valid)
                times_the_same += within < around + 0.1
                if within > around + 0.3 and not is_only_light(self.patch, empty, core & (differs > 0.5), ring):
                    changes.append(differs)
            if len(changes) == _MAX_EMPTY_VIEWS:
                break
        if not changes or times_the_same > 2 * len(changes):  # one dazzled frame does not show that a shelf has moved
            return None, is_known
        least = np.fmin.reduce(changes)
        return np.where(np.isnan(least), least, cv2.morphologyEx(np.nan_to_num(least), cv2.MORPH_CLOSE, disc(3))), True

    @cached_property
    def _wide_patch(self) -> Patch:
        zoom = similarity(scale=1 / _WIDE_VIEW, shift=np.full(2, SIDE / 2 * (1 - 1 / _WIDE_VIEW)))
        return cut_patch(self.observation.scene.pyramid, zoom @ self.window_from_scene, WINDOW_WH)

    @cached_property
    def _colours(self) -> Array:
        """Each pixel's bin, relative to the thing's own colour so that the light cancels."""
        colours = in_tolerances(self.patch.logs)
        colours -= np.array(cv2.mean(colours, self.window.core.view(np.uint8))[:3], np.float32)
        bins = (colours * _BINS_PER_TOLERANCE + _BINS / 2).clip(0, _BINS - 1).astype(np.int32)
        numbers: Array = (bins[..., 0] * _BINS + bins[..., 1]) * _BINS + bins[..., 2]
        return numbers

    @cached_property
    def _surroundings(self) -> Array:
        ring = self._colours[self.window.ring & self.patch.valid]
        counts = np.bincount(ring, minlength=_BINS**3).reshape((_BINS,) * 3).astype(np.float32)
        for axis in range(3):
            counts = counts + np.roll(counts, 1, axis) + np.roll(counts, -1, axis)
        return counts.ravel() / max(len(ring), 1)
