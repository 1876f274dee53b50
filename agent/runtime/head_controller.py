"""Steers the head: explore, search, follow or hold. Each behaviour is a generator that yields to wait for a frame.

It goes by the frames' own times, so a recording replays to the same decisions.
"""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping

import numpy as np

from ...core.arrays import Array
from ...core.poses import Bearing
from ...drivers.frames import Viewpoint, is_swing
from ...drivers.heads.head import Steerable
from ..records import KnownObject, Task
from ..stream import Percept

type _Steps = Generator[None, None, bool]
"""Returns whether the wanted object has come into sight."""

_UNSEEN_MOVE_S, _LONGEST_MOVE_S = 0.6, 5.0
_LONGEST_DWELL_S = 1.0  # for a head that never comes to rest
_SWEEP_STEP = 0.62  # of the view, so that every thing lies whole in some picture
_FACING_DEG = 2.0
_COASTING_S = 0.4
_LEAD_S = 0.06  # from a command until the head has acted on it
_DEAD_BAND_DEG, _RESTING_DEG_PER_S = 0.7, 2.0


class HeadController:
    def __init__(
        self,
        head: Steerable,
        lag_s: float,
        look_diameter_px: float | None,
        last_bearings: Callable[[], Mapping[int, list[Bearing]]],
    ) -> None:
        """Behind a log-polar sensor the agent takes in only a look at a time, and else the whole picture."""
        self._head, self._lag_s, self._look_diameter_px = head, lag_s, look_diameter_px
        self.last_bearings = last_bearings
        self.has_swept = self._is_swinging = False
        self._wanted: KnownObject | None = None
        self._time_s = math.nan  # these three are those of the latest frame
        self._viewpoint: Viewpoint
        self._percept: Percept
        self.explore()

    def step(self, time_s: float, viewpoint: Viewpoint, percept: Percept) -> None:
        before = None if math.isnan(self._time_s) else self._viewpoint.pose
        self._is_swinging = is_swing(before, viewpoint.pose, time_s - self._time_s)
        self._time_s, self._viewpoint, self._percept = time_s, viewpoint, percept
        next(self._steps, None)

    @property
    def _view_deg(self) -> Array:
        """How much pan and tilt the agent takes in at once."""
        lens, diameter_px = self._viewpoint.lens, self._look_diameter_px
        return np.full(2, math.degrees(diameter_px / lens.focal_px)) if diameter_px else lens.view_deg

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
            if target := self._percept.gaze.saccade:
                yield from self._saccade(target)
            yield
        return True

    def _search(self, wanted: KnownObject) -> _Steps:
        if (yield from self._seek(wanted)) and (bearing := self._sighted()):
            if self._head.limits.clamp(bearing).degrees_from(self._viewpoint.pose) > _FACING_DEG:
                yield from self._saccade(bearing)
            self.task = Task("search", wanted.label, "found", self._sighted() or bearing)
            return True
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
            around = 0.5 * self._view_deg * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
            is_in_sight = yield from self._visit(
                Bearing(*spot) for spot in (last + 0.8 * velocity, last, *(last + around))
            )

    def _pursue(self) -> Generator[None, None, tuple[Array, Array]]:
        """Bearings are those at the exposure, so the head's own motion never feeds back. Returns where it was lost."""
        seen, seen_s = self._sighted(), self._time_s
        assert seen is not None
        position, velocity, aim = np.array([seen.pan_deg, seen.tilt_deg]), np.zeros(2), None
        while (unseen_s := self._time_s - seen_s) < _COASTING_S:
            if unseen_s > 0 and (seen := self._sighted(Bearing(*position))):
                surprise = np.array([seen.pan_deg, seen.tilt_deg]) - position - velocity * unseen_s
                surprise *= 0.2 if self._is_swinging else 1
                position = position + velocity * unseen_s + 0.45 * surprise
                velocity = velocity + 0.12 * surprise / unseen_s
                seen_s, unseen_s = self._time_s, 0.0
            is_resting = math.hypot(*velocity) < _RESTING_DEG_PER_S
            target = Bearing(*(position + velocity * (unseen_s + self._lag_s + _LEAD_S) * (not is_resting)).tolist())
            if aim is None or target.degrees_from(aim) > _DEAD_BAND_DEG * is_resting:
                self._head.move_to(aim := target)
            yield
        return position, velocity

    def _seek(self, wanted: KnownObject) -> _Steps:
        """Where each copy was last seen, and then everywhere."""
        if (yield from self._visit(self.last_bearings().get(wanted.id, []))):
            return True
        return (yield from self._visit(self._sweep()))

    def _sweep(self) -> Iterator[Bearing]:
        """Always to the nearest pose that is left."""
        limits = self._head.limits
        pans, tilts = (
            np.linspace(-reach, reach, math.ceil(2 * reach / (_SWEEP_STEP * view)) + 1).tolist()
            for reach, view in zip((limits.pan_deg, limits.tilt_deg), self._view_deg, strict=True)
        )
        left = [Bearing(pan, tilt + limits.centre_tilt_deg) for pan in pans for tilt in tilts]
        while left:
            left.sort(key=self._viewpoint.pose.degrees_from)
            yield left.pop(0)

    def _visit(self, poses: Iterable[Bearing]) -> _Steps:
        for pose in poses:
            if self._sighted():
                break
            yield from self._saccade(pose)
            arrived_s = self._time_s
            while not (self._sighted() or self._percept.gaze.saccade or self._time_s - arrived_s > _LONGEST_DWELL_S):
                yield
        return self._sighted() is not None

    def _saccade(self, target: Bearing) -> Iterator[None]:
        """Frames lag the head, so it is over only when they have shown it to begin and to end."""
        self._head.move_to(target)
        started_s, has_begun = self._time_s, False
        while (elapsed_s := self._time_s - started_s) < _LONGEST_MOVE_S:
            if self._viewpoint.is_still and (has_begun or elapsed_s > self._lag_s + _UNSEEN_MOVE_S):
                return
            has_begun |= not self._viewpoint.is_still
            yield

    def _sighted(self, near: Bearing | None = None) -> Bearing | None:
        """The wanted object in this frame; of several copies, the nearest."""
        wanted = self._wanted
        own = [
            one.bearing for one in self._percept.recognitions if wanted and one.bearing and wanted.label == one.label
        ]
        own = own or [
            one.bearing for one in self._percept.recognitions if wanted and one.bearing and wanted.id == one.id
        ]
        return min(own, key=(near or self._viewpoint.pose).degrees_from, default=None)
