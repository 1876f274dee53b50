"""Where a thing has been seen, and which of those observations are separate evidence."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import box_corners, size_wh, transform_points
from ..recognition.detections import Detection, overlap
from ..world.scenes import Scene

MIN_AGREEMENT = 0.42  # a look-alike can pass for a thing, and would then never be learned itself
SAME_SPOT_SHARE = 0.35  # of a thing's size


@dataclass(frozen=True, eq=False)
class Observation:
    scene: Scene
    scene_from_object: Array
    hull: Array  # (n, 2) float32, in the scene
    agreement: float = 0.0
    detection: Detection | None = None  # unless it has only been worked out

    @staticmethod
    def of(scene: Scene, detection: Detection) -> Observation:
        return Observation(scene, detection.scene_from_object, detection.hull, detection.agreement, detection)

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

    def overlaps(self, other: Observation) -> bool:
        return self.scene is other.scene and max(overlap(self.hull, other.hull)) > 0.6

    def is_same_placement(self, other: Observation) -> bool:
        """Whether the thing has stayed where it was in its place, however the camera has turned."""
        if self.scene.place != other.scene.place:
            return False
        apart_px = np.linalg.norm(transform_points(self.scene.from_scene(other.scene), other.centre) - self.centre)
        return bool(apart_px < SAME_SPOT_SHARE * self.size_px + self.scene.parallax_px(other.scene))


def separate_placements(observations: Iterable[Observation]) -> list[Observation]:
    """The clearest observation of each placement, clearest first: thirty pictures of one are one piece of evidence."""
    placements: list[Observation] = []
    for observation in sorted(observations, key=lambda observation: -observation.clarity):
        if not any(observation.is_same_placement(other) for other in placements):
            placements.append(observation)
    return placements
