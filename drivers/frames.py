"""What a camera delivers."""

import math
from dataclasses import KW_ONLY, dataclass
from numbers import Real

from ..core.arrays import Array
from ..core.errors import FovealError
from ..core.pinhole import Pinhole
from ..core.poses import Bearing, Limits
from .retina.foveation import Sensor

_SWING_DEG_PER_S = 60.0


def is_swing(before: Bearing | None, after: Bearing, elapsed_s: float) -> bool:
    """In a fast swing, any doubt about the camera's lag is a large error in the bearings."""
    return before is not None and after.degrees_from(before) > _SWING_DEG_PER_S * elapsed_s + 0.01


@dataclass(frozen=True, slots=True)
class Viewpoint:
    """The head's part in a frame."""

    lens: Pinhole
    limits: Limits
    pose: Bearing  # at the exposure
    is_still: bool

    @property
    def pixel_from_base(self) -> Array:
        return self.lens.pixel_from_base(self.pose)


@dataclass(frozen=True, slots=True)
class BehindSensor:
    """A picture that cannot be had whole: a log-polar sensor gives one look at it."""

    sensor: Sensor
    size_wh: tuple[int, int]


@dataclass(frozen=True, slots=True)
class Frame[Picture = Array]:
    """One exposure. `is_still` and `limits` count only with a pose."""

    picture: Picture
    time_s: float | None = None  # of the exposure; in a video file, from its start; None for a picture on its own
    pose: Bearing | None = None  # of the head, at the exposure
    lens: Pinhole | None = None  # without one there are no metres, and a head's bearings assume a field of view
    _: KW_ONLY
    is_still: bool = True
    limits: Limits = Limits()  # noqa: RUF009
    source: str | None = None  # the file or the camera
    is_lens_assumed: bool = False  # it then gives no metres

    def check(self) -> None:
        """For a frame that a user has made."""
        pose, lens, limits = self.pose, self.lens, self.limits
        is_sound = {
            "time_s": self.time_s is None or (isinstance(self.time_s, Real) and math.isfinite(self.time_s)),
            "pose": pose is None or (isinstance(pose, Bearing) and pose.is_finite),
            "lens": lens is None or (isinstance(lens, Pinhole) and lens.is_sound),
            "limits": isinstance(limits, Limits) and limits.are_sound,
            "source": isinstance(self.source, str | None),
        }
        if wrong := next((name for name in is_sound if not is_sound[name]), None):
            raise FovealError(f"A frame's {wrong} cannot be {getattr(self, wrong)!r:.80}")

    def viewpoint(self, size: tuple[int, int]) -> Viewpoint | None:
        """For a picture of that size."""
        if self.pose is None:
            return None
        return Viewpoint(self.lens.at_size(size) if self.lens else Pinhole(size), self.limits, self.pose, self.is_still)
