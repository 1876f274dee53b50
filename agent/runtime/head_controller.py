"""Steers the head: explore, search, follow or hold. Each behaviour is a generator that yields to wait for a frame.

It goes by the frames' own times, so a recording replays to the same decisions.
"""

import math
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array
from ...core.poses import Bearing
from ...drivers.heads.head import Steerable
from ..records import KnownObject, Recognition, Task
from ..world.background import Viewpoint

type _Steps = Generator[None, None, bool]
"""Returns whether the wanted object has come into sight."""

_DWELL_FRAMES = 4
_UNSEEN_MOVE_S, _LONGEST_MOVE_S = 0.6, 5.0
_SWEEP_STEP = 0.62  # of the view, so that every thing lies whole in some picture
_FACING_DEG = 2.0
_SWING_DEG_PER_S = 60.0
_COASTING_S = 0.4
_LEAD_S = 0.06  # from a command until the head has acted on it
_DEAD_BAND_DEG, _RESTING_DEG_PER_S = 0.7, 2.0


@dataclass(frozen=True, slots=True)
class Sight:
    """What one frame tells the controller."""

    time_s: float
    viewpoint: Viewpoint
    view_deg: Array  # how much pan and tilt the agent takes in at once
    found: list[Recognition]


class HeadController:
    def __init__(self, head: Steerable, attend: Callable[[], Bearing | None], lag_s: float) -> None:
        """`attend` says where interest would take the head now, if anywhere."""
        self._head, self._attend, self._lag_s = head, attend, lag_s
        self.whereabouts: dict[int, Bearing] = {}  # where each object was last seen
        self._wanted: KnownObject | None = None
        self._sight: Sight
        self._has_seen = self.has_swept = self._is_swinging = False
        self.explore()

    def step(self, sight: Sight) -> None:
        before, self._sight = self._sight if self._has_seen else sight, sight
        # In a fast swing, any doubt about the camera's lag is a large error in the bearings.
        swing_deg = sight.viewpoint.pose.degrees_from(before.viewpoint.pose)
        self._has_seen, self._is_swinging = True, swing_deg > _SWING_DEG_PER_S * (sight.time_s - before.time_s) + 0.01
        if not self._is_swinging:
            self.whereabouts |= {one.id: one.bearing for one in reversed(sight.found) if one.bearing}
        next(self._steps, None)

    def explore(self) -> None:
        self._begin(Task("explore"), self._explore())

    def stop(self) -> None:
        self._begin(Task("stop"), iter(()))
        self._head.halt()

    def look_at(self, target: Bearing) -> None:
        self._begin(Task("look_at", bearing=self._head.move_to(target)), iter(()))

    def search(self, wanted: KnownObject) -> None:
        self._begin(Task("search", wanted.label, "searching"), self._search(wanted), wanted)

    def follow(self, wanted: KnownObject) -> None:
        self._begin(Task("follow", wanted.label, "searching"), self._follow(wanted), wanted)

    def _begin(self, task: Task, steps: Iterator[None], wanted: KnownObject | None = None) -> None:
        self.task, self._steps, self._wanted = task, steps, wanted

    def _explore(self) -> _Steps:
        """Its whole range first, and then what is new or changed."""
        if not self.has_swept and (yield from self._visit(self._sweep())):
            return True
        self.has_swept = True
        while not self._sighted():
            if target := self._attend():
                yield from self._saccade(target)
            yield
        return True

    def _search(self, wanted: KnownObject) -> _Steps:
        if (yield from self._seek(wanted)) and (bearing := self._sighted()):
            if self._head.limits.clamp(bearing).degrees_from(self._sight.viewpoint.pose) > _FACING_DEG:
                yield from self._saccade(bearing)
            self.task = Task("search", wanted.label, "found", self._sighted() or bearing)
            return True
        self.whereabouts.pop(wanted.id, None)
        self.task, self._wanted = Task("search", wanted.label, "absent"), None
        return (yield from self._explore())

    def _follow(self, wanted: KnownObject) -> _Steps:
        is_in_sight = yield from self._seek(wanted)
        while True:
            if not is_in_sight:
                self.task = Task("follow", wanted.label, "absent")
                yield from self._explore()
            self.task = Task("follow", wanted.label, "following")
            last, velocity = yield from self._pursue()
            self.task = Task("follow", wanted.label, "searching")
            around = 0.5 * self._sight.view_deg * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
            is_in_sight = yield from self._visit(
                Bearing(*spot) for spot in (last + 0.8 * velocity, last, *(last + around))
            )

    def _pursue(self) -> Generator[None, None, tuple[Array, Array]]:
        """Bearings are those at the exposure, so the head's own motion never feeds back. Returns where it was lost."""
        seen, seen_s = self._sighted(), self._sight.time_s
        assert seen is not None
        place, velocity, aim = np.array([seen.pan_deg, seen.tilt_deg]), np.zeros(2), None
        while (unseen_s := self._sight.time_s - seen_s) < _COASTING_S:
            if unseen_s > 0 and (seen := self._sighted(Bearing(*place))):
                surprise = np.array([seen.pan_deg, seen.tilt_deg]) - place - velocity * unseen_s
                surprise *= 0.2 if self._is_swinging else 1
                place, velocity = place + velocity * unseen_s + 0.45 * surprise, velocity + 0.12 * surprise / unseen_s
                seen_s, unseen_s = self._sight.time_s, 0.0
            is_resting = math.hypot(*velocity) < _RESTING_DEG_PER_S
            target = Bearing(*(place + velocity * (unseen_s + self._lag_s + _LEAD_S) * (not is_resting)).tolist())
            if aim is None or target.degrees_from(aim) > _DEAD_BAND_DEG * is_resting:
                self._head.move_to(aim := target)
            yield
        return place, velocity

    def _seek(self, wanted: KnownObject) -> _Steps:
        """Where it was last seen, and then everywhere."""
        if wanted.id in self.whereabouts and (yield from self._visit([self.whereabouts[wanted.id]])):
            return True
        return (yield from self._visit(self._sweep()))

    def _sweep(self) -> Iterator[Bearing]:
        """Always to the nearest pose that is left."""
        limits = self._head.limits
        pans, tilts = (
            np.linspace(-reach, reach, math.ceil(2 * reach / (_SWEEP_STEP * view)) + 1).tolist()
            for reach, view in zip((limits.pan_deg, limits.tilt_deg), self._sight.view_deg, strict=True)
        )
        left = [Bearing(pan, tilt + limits.centre_tilt_deg) for pan in pans for tilt in tilts]
        while left:
            left.sort(key=self._sight.viewpoint.pose.degrees_from)
            yield left.pop(0)

    def _visit(self, poses: Iterable[Bearing]) -> _Steps:
        for pose in poses:
            if self._sighted():
                break
            yield from self._saccade(pose)
            for _ in range(_DWELL_FRAMES):
                if not self._sighted():
                    yield
        return self._sighted() is not None

    def _saccade(self, target: Bearing) -> Iterator[None]:
        """Frames lag the head, so it is over only when they have shown it to begin and to end."""
        self._head.move_to(target)
        started_s, has_begun = self._sight.time_s, False
        while (elapsed_s := self._sight.time_s - started_s) < _LONGEST_MOVE_S:
            if self._sight.viewpoint.is_still and (has_begun or elapsed_s > self._lag_s + _UNSEEN_MOVE_S):
                return
            has_begun |= not self._sight.viewpoint.is_still
            yield

    def _sighted(self, near: Bearing | None = None) -> Bearing | None:
        """The wanted object in this frame; of several copies, the nearest."""
        wanted = self._wanted
        own = [one.bearing for one in self._sight.found if wanted and one.bearing and wanted.label == one.label]
        own = own or [one.bearing for one in self._sight.found if wanted and one.bearing and wanted.id == one.id]
        return min(own, key=(near or self._sight.viewpoint.pose).degrees_from, default=None)
