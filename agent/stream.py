"""One camera's frames: each goes in, and a percept comes out."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from ..core.arrays import Array
from ..core.errors import FovealError
from ..core.geometry import size_wh, whole_size
from ..drivers.frames import BehindSensor, Frame, Viewpoint
from ..drivers.pictures import PictureLike, Reduced, as_picture, file_of, opaque
from ..drivers.retina.foveation import Sensor
from .attention.attention import Attention, Gaze
from .attention.search import Search
from .learning.gate import SceneGate
from .learning.thread import LearnerThread
from .memory.knowledge import Knowledge
from .recognition.budget import Budget
from .recognition.detections import Detection
from .recognition.tracking.tracker import Tracker
from .recognition.tracking.tracks import NewSides
from .records import Recognition
from .retina.front_end import FrontEnd, Sensed
from .retina.periphery import Periphery


@dataclass(frozen=True, slots=True, eq=False)
class Percept:
    recognitions: list[Recognition]  # surest first
    gaze: Gaze
    interest: Array  # (rows, columns) the worth of a look, over the picture or over all that a head can face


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
        self._reported_by: Knowledge | None = None
        self._reports: dict[Detection, Recognition] = {}
        self.budget = Budget()
        """What a recording notes and a replay sets; no part of the Python interface."""

    def step(self, frame: Frame[PictureLike | BehindSensor], learn: bool | None = None) -> Percept:
        """Takes the next frame: tracks, searches, and learns unless `learn` is False."""
        picture, size, viewpoint = _checked(frame)
        knowledge = self._learner.next_frame()
        with self._learner.giving_way(), self.budget.frame(is_timed=self._learner.keeps_time):
            state = self._state_for(picture, size, viewpoint, knowledge)
            recogniser, tracker = knowledge.recogniser, state.tracker

            sensed = state.front_end.sense(picture, viewpoint, state.attention.gaze.fovea_px)
            pyramid, stir = sensed.pyramid, state.periphery.update(sensed)
            ids = knowledge.present_ids, knowledge.named_ids
            new_sides = tracker.update(
                recogniser, *ids, pyramid, sensed.pixel_from_stable, stir.within if stir else None
            )
            gaze, interest = state.attention.step(sensed, stir, recogniser)

            state.gate.note_stir(has_stirred=stir is None or stir.is_anywhere)
            if self._learns if learn is None else learn:
                source = frame.source or self._name or file_of(frame.picture)
                self._offer(sensed, new_sides, state.gate, frame.time_s, source)
            return Percept(self._recognitions(knowledge, sensed, tracker), gaze, interest)

    def observe(self, frame: PictureLike, learn: bool | None = None) -> list[Recognition]:
        """`step`, for a fixed camera."""
        return self.step(Frame(frame), learn).recognitions

    def observe_through(self, sensor: Sensor, size: tuple[int, int], learn: bool | None = None) -> list[Recognition]:
        """As `observe`, but all that it gets of the frame is one look, and it reports only what that covers."""
        return self.step(Frame(BehindSensor(sensor, size)), learn).recognitions

    def _state_for(
        self, picture: Array | BehindSensor, size: tuple[int, int], viewpoint: Viewpoint | None, knowledge: Knowledge
    ) -> _State:
        """It starts afresh if the camera has changed, or the memory has been replaced and ids mean other objects."""
        is_log_polar = isinstance(picture, BehindSensor)
        made_for = size, is_log_polar, viewpoint and (viewpoint.lens, viewpoint.limits), knowledge.reloads
        if self._state is None or self._state.made_for != made_for:
            front_end = FrontEnd(size, viewpoint, is_log_polar=is_log_polar)
            tracker = Tracker(self._track_numbers, self.budget)
            attention = Attention(front_end, size, Search(self.budget, tracker))
            self._state = _State(made_for, front_end, Periphery(size), attention, tracker, SceneGate())
        return self._state

    def _recognitions(self, knowledge: Knowledge, sensed: Sensed, tracker: Tracker) -> list[Recognition]:
        """Surest first. A track that has been left as it was keeps its report."""
        size, earlier = size_wh(sensed.pyramid.picture), self._reports if knowledge is self._reported_by else {}
        self._reported_by, self._reports = knowledge, {}
        for track, found in tracker.seen:
            if sensed.is_whole or sensed.vouches_for(found.centre):
                self._reports[found] = earlier.get(found) or knowledge.report(
                    found, sensed.to_given, size, track, sensed.bearing_at(found.centre)
                )
        return sorted(self._reports.values(), key=lambda report: -report.score)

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
            self._learner.offer(Reduced(picture, size_wh(picture)), source, pixel_from_base, self._camera, footage)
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
