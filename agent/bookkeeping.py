"""Feeds one stream's frames to its watch on the world, and has the outcome saved."""

import math
import time
from collections.abc import Collection

from ..core.poses import Bearing
from ..drivers.frames import is_swing
from .learning.thread import LearnerThread
from .memory.knowledge import Knowledge
from .model.views import as_text
from .records import WorldEvent
from .retina.front_end import Sensed
from .world.anchors import Outlook
from .world.sightings import Instant, Sighting
from .world.watch import Watch

_PERIOD_S = 0.099  # between looks at a fixed camera's world; a head's fixations are too short to skip any
_USUAL_STEP_S, _LONGEST_STEP_S = 1 / 30, 0.5  # a gap in the frames is no evidence of anything


class Bookkeeper:
    def __init__(self, learner: LearnerThread, source: str | None, knowledge: Knowledge) -> None:
        self._learner, self.knowledge = learner, knowledge
        self._source = as_text(source)
        self._watch: Watch | None = None  # once what is stored has been read
        self._stored = learner.read_in_background(lambda memory: memory.history.copies_of(self._source))
        self._waits = not (learner.keeps_time and learner.backlog)  # a live camera never waits for a busy learner
        self._now, self._stepped_s = Instant(0.0, math.nan, 0), -math.inf
        self._tracks: set[int | None] = set()
        self._pose: Bearing | None = None

    def take(
        self,
        knowledge: Knowledge,
        sensed: Sensed,
        sightings: list[Sighting],
        sought_ids: Collection[int] | None,
        time_s: float | None,
        *,
        has_stirred: bool,
    ) -> list[WorldEvent]:
        if not (self._waits or self._stored.done()):
            return []
        watch = self._watch = self._watch or Watch(self._source, self._stored.result(), knowledge.names)
        if knowledge is not self.knowledge:
            self.knowledge = knowledge
            watch.reassign(knowledge.names)
        before, now = self._now, self._advance(time_s, has_stirred=has_stirred)
        viewpoint, tracks, events = sensed.viewpoint, {one.report.track for one in sightings}, []
        if sensed.is_still and (viewpoint or tracks != self._tracks or now.elapsed_s - self._stepped_s >= _PERIOD_S):
            self._stepped_s, self._tracks = now.elapsed_s, tracks
            outlook = Outlook(sensed.pyramid, viewpoint.pixel_from_base if viewpoint else None, sensed.vouches_for)
            events = watch.step(sightings, outlook, now, sought_ids)
        elif has_stirred and not (viewpoint and is_swing(self._pose, viewpoint.pose, now.elapsed_s - before.elapsed_s)):
            watch.glimpse(sightings, now)
        self._pose = viewpoint.pose if viewpoint else None
        self.save(now.elapsed_s)
        return events

    def bearings(self) -> dict[int, list[Bearing]]:
        return self._watch.bearings() if self._watch else {}

    def lose_sight(self) -> None:
        if self._watch:
            self._watch.lose_sight()
            self.save()

    def save(self, now_s: float = math.inf) -> None:
        """What is due by then, and by default everything. It does not wait."""
        if self._watch and (update := self._watch.take_update(now_s)):
            self._learner.add_to_history(update, self.knowledge.reloads)

    def _advance(self, time_s: float | None, *, has_stirred: bool) -> Instant:
        """Frames without times count as 30 a second, unless they come more slowly."""
        before, told = self._now, time.time() if time_s is None else float(time_s)
        step_s = told - before.time
        if not step_s > 0 or (time_s is None and (step_s < _USUAL_STEP_S or not self._learner.keeps_time)):
            step_s = _USUAL_STEP_S
        self._now = Instant(before.elapsed_s + min(step_s, _LONGEST_STEP_S), told, before.stirs + has_stirred)
        return self._now
