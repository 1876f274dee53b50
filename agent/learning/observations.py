"""Where a thing has been seen, and which of those observations are separate evidence."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.boxes import bounds, overlaps
from ...core.geometry import box_corners, similarity, size_wh, transform_points
from ..model.views import View
from ..recognition.detections import Detection, overlap
from ..recognition.solids.looks import Look, can_look
from ..world.scenes import Scene
from .spots import Spot

SAME_SPOT_SHARE = 0.35  # of a thing's size
SAME_BOX_OVERLAP = 0.5
CONVINCING_LOG_ODDS, FIRM_LOG_ODDS = 2.0, 3.5  # a look-alike reaches the first now and then, and seldom the second

_OVAL = np.array([(1, 0.5), (0.5, 1), (-0.5, 1), (-1, 0.5), (-1, -0.5), (-0.5, -1), (0.5, -1), (1, -0.5)])
_PLAIN_LOG_ODDS, _PASSABLE_LOG_ODDS = 4.5, 2.5  # that leave nothing to learn: of a thing at rest, and on the move


@dataclass(eq=False)
class Observation:
    scene: Scene
    scene_from_object: Array
    hull: Array  # (n, 2) float32, in the scene
    detection: Detection | None = None  # unless it is only proposed
    look: Look | None = field(default=None, repr=False)
    scenes_followed: int = 0  # since a view found it, if it is known here only by continuity
    is_passing: bool = False  # on the move, and so perhaps blurred
    mark: bytes | None = field(default=None, repr=False)  # of its placement, once that has counted as evidence
    companions: WeakKeyDictionary[Observation, int] = field(default_factory=WeakKeyDictionary, repr=False)

    @staticmethod
    def of(scene: Scene, detection: Detection) -> Observation:
        return Observation(scene, detection.scene_from_object, detection.hull, detection)

    @staticmethod
    def in_box(scene: Scene, box_xyxy: Array, look: Look | None = None) -> Observation:
        """An oval, since a box's corners are seldom the thing's. Its scale is 1 in the picture as it was given."""
        oval = (box_xyxy[:2] + box_xyxy[2:] + (box_xyxy[2:] - box_xyxy[:2]) * _OVAL) / 2
        return Observation(scene, similarity(scale=scene.scale), oval.astype(np.float32), look=look)

    @cached_property
    def box_xyxy(self) -> Array:
        return bounds(self.hull)

    @cached_property
    def centre(self) -> Array:
        centre: Array = (self.box_xyxy[:2] + self.box_xyxy[2:]) / 2
        return centre

    @cached_property
    def size_px(self) -> float:
        return float(np.ptp(self.hull, axis=0).max())

    @cached_property
    def area_px(self) -> float:
        return cv2.contourArea(self.hull)

    @cached_property
    def spot(self) -> Spot:
        return Spot(self.scene, self.hull)

    @property
    def view(self) -> View:
        assert self.detection is not None
        return self.detection.view

    @property
    def is_aligned(self) -> bool:
        return self.detection is not None and self.detection.is_aligned

    @property
    def agreement(self) -> float:
        return self.detection.agreement if self.detection else 0.0

    @property
    def log_odds(self) -> float:
        return self.detection.log_odds if self.detection else 0.0

    @property
    def is_sure(self) -> bool:
        return self.detection is not None and self.detection.is_sure

    @property
    def is_firm(self) -> bool:
        return self.is_sure or self.log_odds >= FIRM_LOG_ODDS

    @property
    def is_convincing(self) -> bool:
        return self.is_sure or (self.log_odds >= CONVINCING_LOG_ODDS and can_look())

    @property
    def leaves_nothing_to_learn(self) -> bool:
        if self.is_passing:
            return self.is_sure or self.log_odds >= _PASSABLE_LOG_ODDS
        return self.is_sure if self.is_aligned else self.log_odds >= _PLAIN_LOG_ODDS

    @cached_property
    def clarity(self) -> float:
        """Agreement counts only the part that is in the picture."""
        frame = box_corners(0, 0, *size_wh(self.scene.picture)).astype(np.float32)
        return (self.agreement + 0.1) * overlap(self.hull, frame)[0]

    def coincides_with(self, other: Observation, min_overlap: float = SAME_BOX_OVERLAP) -> bool:
        return self.scene is other.scene and bool(overlaps(self.box_xyxy, other.box_xyxy) > min_overlap)

    def is_same_placement(self, other: Observation) -> bool:
        """Whether the thing has stayed where it was in its place, however the camera has turned."""
        if self.scene.place != other.scene.place:
            return False
        apart_px = np.linalg.norm(transform_points(self.scene.from_scene(other.scene), other.centre) - self.centre)
        return bool(apart_px < SAME_SPOT_SHARE * self.size_px + self.scene.parallax_px(other.scene))


def by_placement(observations: Iterable[Observation]) -> list[list[Observation]]:
    """The clearest first, of all and within each. Thirty pictures of one placement are one piece of evidence."""
    placements: list[list[Observation]] = []
    for observation in sorted(observations, key=lambda observation: -observation.clarity):
        if home := next((own for own in placements if observation.is_same_placement(own[0])), None):
            home.append(observation)
        else:
            placements.append([observation])
    return placements


def separate_placements(observations: Iterable[Observation]) -> list[Observation]:
    """The clearest observation of each."""
    return [own[0] for own in by_placement(observations)]
