"""One thing over time."""

from dataclasses import dataclass, field, replace

import numpy as np

from ....core.arrays import Array
from ....core.boxes import bounds
from ....core.geometry import similarity, transform_points
from ...model.views import View
from ..detections import NO_SUPPORT, Detection
from .boxes import Box
from .follower import Follower
from .sides import Side, SideGatherer

FIRM_LOG_ODDS = 3.0  # less might be a stranger, which a follower would never let go

_PROBES = np.array([(0.0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])  # in the unit frame
_STEADY_SHARE = 0.07  # of a thing's radius: within the reach of the finest alignment


@dataclass(frozen=True, slots=True)
class NewSides:
    """What a tracked object has turned to the camera, in order, beginning from a stored view."""

    object_id: int
    sides: list[Side]


@dataclass(eq=False, slots=True)
class Track:
    """Its pose is kept in the stable frame, which is the head's base or else the picture, so it outlasts a saccade."""

    number: int
    object_id: int
    view: View  # the last that was aligned
    stable_from_unit: Array
    detection: Detection | None = None  # in the current frame
    velocity_px: Array = field(default_factory=lambda: np.zeros(2))  # per frame, apart from the head's own turning
    moved_px: float = 0.0  # by its outline, in the last frame
    steady_agreement: float = 0.0  # in the last frame, if it was where expected; else zero
    misses: int = 0
    credit: float = 0.0  # log odds owed to context, for a thing that its image alone would not confirm
    support: Array = field(default_factory=lambda: NO_SUPPORT)  # of the detection that last found it
    lead: float = 0.0  # over its look-alikes: the best since it was last out of sight
    follower: Follower | None = None  # once it has been seen beyond doubt, or looks can check on it
    best_log_odds: float = 0.0  # of its views; its follower is never surer
    look_log_odds: float = 0.0  # of the recent looks at what its follower holds
    frames_to_look: int = 0
    quiet_frames: int = 0  # in a row, in which nothing near it has stirred
    gatherer: SideGatherer | None = None  # until it is lost, and again from a known view on
    box_in_plain_sight: Box | None = None  # in the current frame, unless it is doubtful or partly covered

    @property
    def is_on_trial(self) -> bool:
        """Whether it has yet to be seen beyond doubt."""
        return self.best_log_odds < FIRM_LOG_ODDS

    def expected(self, pixel_from_stable: Array) -> Array:
        """Its `scene_from_unit`, at constant velocity."""
        pose: Array = similarity(shift=self.velocity_px * (self.misses + 1)) @ pixel_from_stable @ self.stable_from_unit
        return pose

    def expected_box(self, pixel_from_stable: Array) -> Array:
        """Its left, top, right and bottom."""
        return bounds(transform_points(self.expected(pixel_from_stable), self.view.template.hull))

    def move_to(self, detection: Detection, pixel_from_stable: Array) -> None:
        pose = detection.scene_from_unit
        if self.misses:
            self.velocity_px, self.moved_px, self.steady_agreement = np.zeros(2), 0.0, 0.0
        else:
            surprises_px = transform_points(pose, _PROBES) - transform_points(self.expected(pixel_from_stable), _PROBES)
            self.moved_px = abs(surprises_px + self.velocity_px).max()
            is_steady = abs(surprises_px).max() < _STEADY_SHARE * abs(pose[0, :2]).sum()
            self.steady_agreement = detection.agreement if is_steady else 0.0
            self.velocity_px = self.velocity_px + 0.7 * surprises_px[0]
        self.lead = detection.lead if self.misses else max(self.lead, detection.lead)
        self.view, self.support, self.misses = detection.view, detection.support, 0
        self.detection = replace(detection, lead=self.lead)
        self.stable_from_unit = np.linalg.solve(pixel_from_stable, pose)
