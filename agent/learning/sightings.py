"""Where a thing has been seen, and which of those sightings are separate evidence."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...drivers.arrays import Array
from ...drivers.planar import carry
from ..matching.recogniser import Claim, overlap
from .scenes import Scene


@dataclass(frozen=True, slots=True, eq=False)
class Sighting:
    scene: Scene
    scene_from_object: Array
    hull: Array  # (n, 2) float32, in the scene
    log_odds: float

    @staticmethod
    def of(scene: Scene, claim: Claim) -> "Sighting":
        return Sighting(scene, claim.scene_from_object, claim.hull, claim.log_odds)

    def overlaps(self, other: "Sighting") -> bool:
        return self.scene is other.scene and max(overlap(self.hull, other.hull)) > 0.6

    def is_same_placement(self, other: "Sighting") -> bool:
        """Whether the thing has stayed where it was in its place, however the camera has turned."""
        if self.scene.place != other.scene.place:
            return False
        centre = self.hull.mean(0)
        here_from_there = self.scene.from_scene(other.scene)
        apart_px = np.linalg.norm(carry(here_from_there, other.hull).mean(0) - centre)
        return bool(apart_px < 0.35 * np.ptp(self.hull, axis=0).max())


def separate_placements(sightings: Iterable[Sighting]) -> list[Sighting]:
    """The surest sighting of each placement, surest first: thirty pictures of one are one piece of evidence."""
    placements: list[Sighting] = []
    for sighting in sorted(sightings, key=lambda sighting: -sighting.log_odds):
        if not any(sighting.is_same_placement(other) for other in placements):
            placements.append(sighting)
    return placements
