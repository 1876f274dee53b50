"""Observations of one thing laid over each other in a common window, and what each says of where the thing ends."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.change import difference, in_tolerances
from ...core.geometry import similarity, transform_points
from ...core.patches import Patch, cut_patch
from ...core.regions import disc, filled
from ..world.scenes import Scene
from .observations import Observation

SIDE = 112  # of the window, in its own pixels
WINDOW_WH = (SIDE, SIDE)

MAX_EMPTY_VIEWS = 3
_BINS, _BINS_PER_TOLERANCE = 24, 1.33  # along each axis of colour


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

    def seen_in(self, other: Scene) -> Patch:
        """The same window, in another scene of the place."""
        return cut_patch(other.pyramid, self.window_from_scene @ self.observation.scene.from_scene(other), WINDOW_WH)

    def change_of_place(self, kept: list[Scene]) -> Array | None:
        """How the window differs from views of that spot without the thing, if there are any."""
        empties = map(self.seen_in, self.observation.spot.vacancies(kept)[-MAX_EMPTY_VIEWS:])
        changes = [difference(self.patch, empty, self.window.ring, 2, is_graded=True) for empty in empties]
        if not changes:
            return None
        least = np.fmin.reduce(changes)
        return np.where(np.isnan(least), least, cv2.morphologyEx(np.nan_to_num(least), cv2.MORPH_CLOSE, disc(3)))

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
