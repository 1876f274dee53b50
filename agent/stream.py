"""One camera's frames: each goes in, and a percept comes out."""

from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Unpack

from ..core.arrays import Array
from ..core.errors import FovealError
from ..core.geometry import size_wh, whole_size
from ..core.pinhole import Pinhole
from ..core.poses import Bearing
from ..drivers.frames import BehindSensor, Frame, Viewpoint
from ..drivers.pictures import PictureLike, Reduced, as_picture, file_of, opaque
from ..drivers.retina.foveation import Sensor
from .attention.attention import Attention, Gaze
from .attention.search import Search
from .bookkeeping import Bookkeeper
from .learning.gate import SceneGate
from .learning.thread import LearnerThread
from .memory.knowledge import Knowledge
from .narrowing import Narrow, Narrowing, is_seen
from .recognition.budget import Budget
from .recognition.detections import Detection
from .recognition.reports import Vantage, report
from .recognition.tracking.tracker import Tracker
from .recognition.tracking.tracks import NewSides
from .records import Recognition, WorldEvent
from .retina.front_end import FrontEnd, Sensed
from .retina.periphery import Periphery
from .world.sightings import Sighting


@dataclass(frozen=True, slots=True, eq=False)
class Percept:
    recognitions: list[Recognition]  # surest first
    gaze: Gaze
    interest: Array  # (rows, columns) the worth of a look, over the picture or over all that a head can face
    events: list[WorldEvent]


@dataclass(frozen=True, slots=True)
class _State:
    """All that a stream keeps from frame to frame."""

    made_for: Hashable
    front_end: FrontEnd
    periphery: Periphery
    attention: Attention
    tracker: Tracker
    gate: SceneGate


class Stream:
    """It has its own tracks, gaze and background, and shares its agent's memory. `Agent.stream` makes one."""

    def __init__(
        self, learner: LearnerThread, track_numbers: Iterator[int], camera: int, name: str | None, *, learns: bool
    ) -> None:
        self._learner, self._track_numbers, self._camera = learner, track_numbers, camera
        self._name, self._learns = name, learns
        self._state: _State | None = None
        self._narrowing = Narrowing()
        self._reported_by: tuple[Knowledge, Vantage | None] | None = None
        self._reports: dict[Detection, Recognition] = {}
        self.bookkeeper: Bookkeeper | None = None
        self.budget = Budget()
        """These two are for the live loop; no part of the Python interface."""

    def narrow(self, **narrow: Unpack[Narrow]) -> None:
        """In place of any before. An object stays sought under a new name, and so does a label taught anew."""
        narrowing, knowledge = Narrowing.of(**narrow), self._learner.refresh(wait=True)
        self._narrowing = replace(
            narrowing, only=(*narrowing.only, *(knowledge.resolve(one).id for one in narrowing.only))
        )

    def step(
        self, frame: Frame[PictureLike | BehindSensor], learn: bool | None = None, *, is_placed: bool = True
    ) -> Percept:
        """Takes the next frame: tracks, searches, and learns unless `learn` is False.

        A frame that is not placed, as from a head that has been lost, says nothing of where things are.
        """
        picture, size, viewpoint = _checked(frame)
        lens = viewpoint.lens if viewpoint else frame.lens and frame.lens.at_size(size)
        gives_metres = frame.lens is not None and not frame.is_lens_assumed
        vantage = Vantage(lens, frame.pose or Bearing(0.0, 0.0), gives_metres) if lens else None
        knowledge = self._learner.next_frame()
        bookkeeper = self._bookkeeper_for(knowledge, frame)
        with self._learner.giving_way(), self.budget.frame(is_timed=self._learner.keeps_time):
            state = self._state_for(picture, size, viewpoint, knowledge)
            (recogniser, sought_ids), tracker = knowledge.narrowed(self._narrowing), state.tracker

            sensed = state.front_end.sense(picture, viewpoint, state.attention.gaze.fovea_px)
            pyramid, stir = sensed.pyramid, state.periphery.update(sensed)
            ids = knowledge.present_ids, knowledge.named_ids
            new_sides = tracker.update(
                recogniser, *ids, pyramid, sensed.pixel_from_stable, stir.within if stir else None
            )
            gaze, interest = state.attention.step(sensed, stir, recogniser)

            has_stirred = stir is None or stir.is_anywhere
            state.gate.note_stir(has_stirred=has_stirred)
            if self._learns if learn is None else learn:
                source = frame.source or self._name or file_of(frame.picture)
                self._offer(sensed, new_sides, state.gate, frame.time_s, source)
            sightings, events = self._sightings(knowledge, sensed, tracker, vantage, sought_ids), []
            if is_placed:
                events = bookkeeper.take(
                    knowledge, sensed, sightings, sought_ids, frame.time_s, has_stirred=has_stirred
                )
            return Percept([one.report for one in sightings], gaze, interest, events)

    def observe(
        self, frame: PictureLike, learn: bool | None = None, *, lens: Pinhole | None = None
    ) -> list[Recognition]:
        """`step`, for a fixed camera."""
        return self.step(Frame(frame, lens=lens), learn).recognitions

    def observe_through(self, sensor: Sensor, size: tuple[int, int], learn: bool | None = None) -> list[Recognition]:
        """As `observe`, but all that it gets of the frame is one look, and it reports only what that covers."""
        return self.step(Frame(BehindSensor(sensor, size)), learn).recognitions

    def _state_for(
        self, picture: Array | BehindSensor, size: tuple[int, int], viewpoint: Viewpoint | None, knowledge: Knowledge
    ) -> _State:
        """It starts afresh if the camera has changed, or the memory has been replaced and ids mean other objects."""
        is_log_polar = isinstance(picture, BehindSensor)
        made_for = (
            size,
            is_log_polar,
            viewpoint and (viewpoint.lens, viewpoint.limits),
            knowledge.reloads,
            self._narrowing,
        )
        if self._state is None or self._state.made_for != made_for:
            front_end = FrontEnd(size, viewpoint, self._narrowing.seen(size), is_log_polar=is_log_polar)
            tracker = Tracker(self._track_numbers, self.budget)
            attention = Attention(front_end, size, Search(self.budget, tracker))
            self._state = _State(made_for, front_end, Periphery(size), attention, tracker, SceneGate())
        return self._state

    def _bookkeeper_for(self, knowledge: Knowledge, frame: Frame[Any]) -> Bookkeeper:
        if self.bookkeeper is None or self.bookkeeper.knowledge.reloads != knowledge.reloads:
            source = self._name or frame.source or (f"stream {self._camera}" if self._camera else None)
            self.bookkeeper = Bookkeeper(self._learner, source, knowledge)
        return self.bookkeeper

    def _sightings(
        self,
        knowledge: Knowledge,
        sensed: Sensed,
        tracker: Tracker,
        vantage: Vantage | None,
        sought_ids: Collection[int] | None,
    ) -> list[Sighting]:
        """Surest first. A track that has been left as it was keeps its report."""
        size, seen, sightings = size_wh(sensed.pyramid.picture), sensed.pyramid.seen, []
        earlier = self._reports if (knowledge, vantage) == self._reported_by else {}
        self._reported_by, self._reports = (knowledge, vantage), {}
        for track, found in tracker.seen:
            if (sought_ids is None or track.object_id in sought_ids) and (
                sensed.is_whole or sensed.vouches_for(found.centre)
            ):
                told = self._reports[found] = earlier.get(found) or report(
                    knowledge.owner(found.view), found, sensed.to_given, size, vantage, track
                )
                if self._narrowing.allows_scale(told.scale) and (
                    seen is None or is_seen(seen, found.hull.mean(0).tolist())
                ):
                    sightings.append(
                        Sighting(told, found.hull, not (track.is_on_trial or track.is_in_doubt), found.is_sure)
                    )
        return sorted(sightings, key=lambda one: -one.report.score)

    def _offer(
        self,
        sensed: Sensed,
        new_sides: list[NewSides],
        gate: SceneGate,
        time_s: float | None,
        source: str | None,
    ) -> None:
        picture, viewpoint = sensed.pyramid.picture, sensed.viewpoint
        if footage := gate.passes(sensed.pyramid, viewpoint, time_s, has_room=self._learner.has_room):
            pixel_from_base = viewpoint.pixel_from_base if viewpoint else None
            self._learner.offer(
                Reduced(picture, size_wh(picture)), source, pixel_from_base, self._camera, footage, sensed.pyramid.seen
            )
        for sides in new_sides:
            self._learner.offer_sides(sides, source)


def _checked(
    frame: Frame[PictureLike | BehindSensor],
) -> tuple[Array | BehindSensor, tuple[int, int], Viewpoint | None]:
    if not isinstance(frame, Frame):
        raise FovealError(f"`step` takes a Frame, not a {type(frame).__name__}; `observe` takes a bare picture")
    frame.check()
    picture = frame.picture if isinstance(frame.picture, BehindSensor) else opaque(as_picture(frame.picture))
    size = whole_size(picture.size_wh) if isinstance(picture, BehindSensor) else size_wh(picture)
    return picture, size, frame.viewpoint(size)
