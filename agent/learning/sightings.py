"""Where a thing has been seen, and which of those sightings are separate evidence."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ...drivers.arrays import Array
from ...drivers.planar import box_corners, carry, size_wh
from ..matching.claims import Claim, overlap
from .scenes import Scene

MIN_AGREEMENT = 0.42  # a look-alike can pass for a thing, and would then never be learned itself
SAME_SPOT_SHARE = 0.35  # of a thing's size


@dataclass(frozen=True, eq=False)
class Sighting:
    scene: Scene
    scene_from_object: Array
    hull: Array  # (n, 2) float32, in the scene
    agreement: float = 0.0
    claim: Claim | None = None  # unless it has only been worked out

    @staticmethod
    def of(scene: Scene, claim: Claim) -> Sighting:
        return Sighting(scene, claim.scene_from_object, claim.hull, claim.agreement, claim)

    @cached_property
    def centre(self) -> Array:
        centre: Array = (self.hull.min(0) + self.hull.max(0)) / 2
        return centre

    @cached_property
    def size_px(self) -> float:
        return float(np.ptp(self.hull, axis=0).max())

    @cached_property
    def area_px(self) -> float:
        return cv2.contourArea(self.hull)

    @cached_property
    def clarity(self) -> float:
        """Agreement counts only the part that is in the picture."""
        frame = box_corners(0, 0, *size_wh(self.scene.picture)).astype(np.float32)
        return self.agreement * overlap(self.hull, frame)[0]

    def overlaps(self, other: Sighting) -> bool:
        return self.scene is other.scene and max(overlap(self.hull, other.hull)) > 0.6

    def is_same_placement(self, other: Sighting) -> bool:
        """Whether the thing has stayed where it was in its place, however the camera has turned."""
        if self.scene.place != other.scene.place:
            return False
        apart_px = np.linalg.norm(carry(self.scene.from_scene(other.scene), other.centre) - self.centre)
        return bool(apart_px < SAME_SPOT_SHARE * self.size_px + self.scene.parallax_px(other.scene))


def separate_placements(sightings: Iterable[Sighting]) -> list[Sighting]:
    """The clearest sighting of each placement, clearest first: thirty pictures of one are one piece of evidence."""
    placements: list[Sighting] = []
    for sighting in sorted(sightings, key=lambda sighting: -sighting.clarity):
        if not any(sighting.is_same_placement(other) for other in placements):
            placements.append(sighting)
    return placements
