"""One thing over time."""

from dataclasses import dataclass, field, replace

import numpy as np

from ....core.arrays import Array
from ....core.boxes import bounds
from ....core.geometry import inverse, transform_points
from ....core.kernels import kernel
from ...model.views import View
from ..detections import NO_SUPPORT, Detection
from ..metric import Tilt
from .boxes import Box
from .follower import Follower
from .sides import Side, SideGatherer
from .sights import Sight

FIRM_LOG_ODDS = 3.0  # less might be a stranger, which a follower would never let go

_DOUBTED_LOG_ODDS, _SHAKY_FRAMES = -1.0, 8
_OUTRUN_SHARE = 0.7  # of the step that it has just made, which may have been its last
_SOUGHT_FRAMES, _FRAMES_PER_TRY = 8, 4
_SURE_SETTLING_FRAMES, _SETTLING_FRAMES, _FRAMES_ASLEEP = 2, 12, 64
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
    unaligned_frames: int = 0  # in a row, in which only its follower has held it
    has_slipped: bool = False  # it is missed, and was hard to hold before that
    shaky_frames: int = 0  # left, since it was last seen without a view that fits well
    quiet_frames: int = 0  # in a row, in which nothing near it has stirred
    gatherer: SideGatherer | None = None  # until it is lost, and again from a known view on
    box_in_plain_sight: Box | None = None  # in the current frame, unless it is doubtful or partly covered
    tilt: Tilt = field(default_factory=Tilt)

    @property
    def is_on_trial(self) -> bool:
        """Whether it has yet to be seen beyond doubt."""
        return self.best_log_odds < FIRM_LOG_ODDS

    @property
    def is_in_doubt(self) -> bool:
        """Whether only its follower holds it, and looks say that this may be something else."""
        return self.unaligned_frames > 0 and self.look_log_odds < _DOUBTED_LOG_ODDS

    def expected(self, pixel_from_stable: Array) -> Array:
        """Its `scene_from_unit`, at constant velocity."""
        return _expected(self.stable_from_unit, pixel_from_stable, self.velocity_px, self.misses + 1)

    def expected_box(self, pixel_from_stable: Array) -> Array:
        """Its left, top, right and bottom."""
        return bounds(transform_points(self.expected(pixel_from_stable), self.view.template.hull))

    def sought_box(self, sight: Sight) -> Array:
        """The same, for one that is lost. Its follower keeps to where it was last like itself."""
        return bounds(self.follower.box(sight).corners) if self.follower else self.expected_box(sight.pixel_from_stable)

    def takes_turn(self, sight: Sight, *, must: bool) -> bool:
        """Counts the frame. False while it rests where nothing stirs, and in most frames once it has vanished."""
        if self.misses > _SOUGHT_FRAMES and self.misses % _FRAMES_PER_TRY and not self.has_slipped:
            self.misses += 1
            return False
        if must or not self.detection or sight.stir_in(bounds(self.detection.hull)):
            self.quiet_frames = 0
            return True
        self.quiet_frames += 1
        if self.quiet_frames <= (_SURE_SETTLING_FRAMES if self.detection.is_sure else _SETTLING_FRAMES):
            return True
        self.velocity_px = np.zeros(2)
        return self.quiet_frames % _FRAMES_ASLEEP == 0  # in case it creeps

    def count_frame(self) -> None:
        """Once its detection for this frame is settled."""
        found = self.detection
        self.has_slipped = not found and (self.has_slipped or self.shaky_frames > 0)
        self.shaky_frames = _SHAKY_FRAMES if found and not found.is_sure else max(self.shaky_frames - 1, 0)
        self.unaligned_frames = self.unaligned_frames + 1 if self.follower and found and not found.is_aligned else 0

    def jump_to(self, detection: Detection, pixel_from_stable: Array, *, was_tracked: bool) -> None:
        """A jump is no measure of its speed. But one that was only just outrun must not be taken to stand still."""
        is_outrun = was_tracked and self.misses <= 1
        origins = (
            transform_points(pose, np.zeros(2))
            for pose in (detection.scene_from_unit, pixel_from_stable @ self.stable_from_unit)
        )
        velocity_px = np.subtract(*origins) + self.velocity_px * (not self.misses)
        self.misses = 1
        self.move_to(detection, pixel_from_stable)
        if is_outrun:
            self.velocity_px = _OUTRUN_SHARE * velocity_px

    def move_to(self, detection: Detection, pixel_from_stable: Array) -> None:
        pose = detection.scene_from_unit
        if self.misses:
            self.velocity_px, self.moved_px, self.steady_agreement = np.zeros(2), 0.0, 0.0
        else:
            self.velocity_px, self.moved_px, is_steady = _motion(
                pose, self.expected(pixel_from_stable), self.velocity_px
            )
            self.steady_agreement = detection.agreement if is_steady else 0.0
        self.lead = detection.lead if self.misses else max(self.lead, detection.lead)
        self.view, self.support, self.misses = detection.view, detection.support, 0
        self.detection = detection if detection.lead == self.lead else replace(detection, lead=self.lead)
        self.stable_from_unit = inverse(pixel_from_stable) @ pose


@kernel
def _expected(stable_from_unit: Array, pixel_from_stable: Array, velocity_px: Array, frames: int) -> Array:
    pose = np.zeros((3, 3))
    for column in range(3):
        for row in range(3):
            for between in range(3):
                pose[row, column] += pixel_from_stable[row, between] * stable_from_unit[between, column]
        for axis in range(2):
            pose[axis, column] += frames * velocity_px[axis] * pose[2, column]
    return pose


@kernel
def _motion(pose: Array, expected: Array, velocity_px: Array) -> tuple[Array, float, bool]:
    """The new velocity, how far the outline has moved, and whether it is about where it was expected."""
    new_velocity_px, moved_px, most_px = velocity_px.copy(), 0.0, 0.0
    for probe in range(len(_PROBES)):
        u, v = _PROBES[probe, 0], _PROBES[probe, 1]
        for axis in range(2):
            found = (pose[axis, 0] * u + pose[axis, 1] * v + pose[axis, 2]) / (
                pose[2, 0] * u + pose[2, 1] * v + pose[2, 2]
            )
            surprise_px = found - (expected[axis, 0] * u + expected[axis, 1] * v + expected[axis, 2]) / (
                expected[2, 0] * u + expected[2, 1] * v + expected[2, 2]
            )
            moved_px, most_px = max(moved_px, abs(surprise_px + velocity_px[axis])), max(most_px, abs(surprise_px))
            new_velocity_px[axis] += 0.7 * surprise_px * (probe == 0)
    return new_velocity_px, moved_px, most_px < _STEADY_SHARE * (abs(pose[0, 0]) + abs(pose[0, 1]))
