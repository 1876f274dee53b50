"""The Python interface: an agent with a memory, and no sockets or devices."""

import operator
import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from itertools import count
from numbers import Integral
from pathlib import Path
from types import TracebackType
from typing import Self

import numpy as np

from ..core.arrays import Array
from ..core.errors import FovealError
from ..core.geometry import size_wh
from ..core.pinhole import Pinhole
from ..core.poses import Bearing
from ..drivers.pictures import PictureLike, Reduced, as_picture, as_reduced, opaque
from .attention.scanning import Sensor, explore
from .finding import find
from .learning.gate import SceneGate
from .learning.teaching import Lesson, clean_label, prepare_lesson
from .learning.thread import LearnerThread, Progress
from .memory.knowledge import Knowledge
from .memory.memory import Memory
from .model.views import Pictures
from .perception import Perception, stream_pyramid
from .records import Change, KnownObject, KnownView, Recognition
from .retina.front_end import LiveEye
from .world.background import Viewpoint


class Agent:
    """Opens or creates a memory. Use it from one thread at a time.

    A picture is a path, or a uint8 array as OpenCV gives it: grey, BGR or BGRA. Bad input raises `FovealError`.

    Args:
        memory: the file that keeps the objects.
        learn: whether `observe` learns unless told otherwise.
        read_only: never create or change the file.
        lockstep: let `observe` wait for the learner, so that the same frames always give the same results.
    """

    def __init__(
        self, memory: str | os.PathLike[str], *, learn: bool = True, read_only: bool = False, lockstep: bool = False
    ) -> None:
        if not isinstance(memory, str | os.PathLike) or "\0" in str(memory):
            raise FovealError(f"A memory is given by the name of its file, not by {memory!r:.60}")
        self._learner = LearnerThread(Memory(Path(memory).expanduser(), read_only=read_only), lockstep=lockstep)
        self._learns = learn and not read_only
        self._perception: Perception | None = None
        self._eye: LiveEye | None = None
        self._lens: Pinhole | None = None
        self._gate, self._reloads = SceneGate(), 0
        self._track_numbers = count(1)  # never reused, even when the camera or the head comes and goes

    def teach(self, label: str, picture: PictureLike, box: Sequence[float] | None = None) -> KnownObject:
        """Teaches the picture, or the box x, y, width, height in it, and saves. Transparency is the mask."""
        return self.take_lesson(prepare_lesson(label, as_picture(picture), box, _file_of(picture)))

    def take_lesson(self, lesson: Lesson) -> KnownObject:
        """The second half of `teach`, for callers that check their pictures before they open a memory."""
        return self._learner.change_memory(lesson.save).summary()

    def find(self, picture: PictureLike) -> list[Recognition]:
        """Recognises one picture on its own, surest first. Changes nothing."""
        return find(self.knowledge, as_reduced(picture))

    def observe(
        self,
        frame: PictureLike,
        learn: bool | None = None,
        *,
        viewpoint: Viewpoint | None = None,
        source: str | None = None,
    ) -> list[Recognition]:
        """Takes the next frame of a stream: tracks, and learns unless `learn` is False. `source` names the camera."""
        picture, source = opaque(as_picture(frame)), source or _file_of(frame)
        self._lens = viewpoint.lens if viewpoint else None
        if viewpoint:  # from here on, a turn of the head moves the picture by a homography
            picture, viewpoint = viewpoint.lens.rectified(picture), replace(viewpoint, lens=viewpoint.lens.rectilinear)
        pyramid, learn = stream_pyramid(picture), self._learns if learn is None else learn
        self._learner.next_frame()
        if learn and self._gate.passes(pyramid, viewpoint, has_room=self._learner.has_room):
            pixel_from_base = viewpoint.pixel_from_base if viewpoint else None
            self._learner.offer(Reduced(picture, size_wh(picture)), pixel_from_base, source)
        if self._reloads != self.knowledge.reloads:  # the tracks' ids may now mean other objects
            self._perception, self._reloads = None, self.knowledge.reloads
        if not (self._perception and self._perception.suits(pyramid, viewpoint)):
            self._perception = Perception(size_wh(picture), viewpoint, self._track_numbers)
        learn_face = partial(self._learner.offer_face, source=source) if learn else None
        return self._perception.perceive(pyramid, self.knowledge, viewpoint, learn_face, self._in_frame)

    def explore(self, sensor: Sensor, size: tuple[int, int], looks: int = 30) -> list[Recognition]:
        """As `find`, but of a picture that only a log-polar sensor can see, at gazes that the agent chooses."""
        if not (isinstance(looks, Integral) and looks > 0):
            raise FovealError(f"The looks must be a whole number above zero, not {looks!r:.60}")
        return self.find(explore(sensor, _checked(size), looks, self.knowledge.library))

    def observe_through(
        self,
        sensor: Sensor,
        size: tuple[int, int],
        learn: bool | None = None,
        *,
        viewpoint: Viewpoint | None = None,
        source: str | None = None,
    ) -> list[Recognition]:
        """As `observe`, but all that it gets of the frame is one look, and it reports only what that covers."""
        size = _checked(size)
        if not (self._eye and self._eye.size_wh == size and self._eye.has_head == (viewpoint is not None)):
            self._eye = LiveEye(size, viewpoint)
        look = sensor(self._eye.gaze_px)
        frame = self._eye.take(look, viewpoint, self.knowledge.library)
        found = self.observe(frame, learn, viewpoint=viewpoint, source=source)
        return [one for one in found if self._eye.covers(look, one.center)]

    def learn(self, picture: PictureLike | Reduced, *, in_stream: bool = False, source: str | None = None) -> None:
        """Learns from a picture without recognising it. Waits for the learner rather than drop the picture.

        With `in_stream` it is the next frame of a video, and is used only if it begins a new scene.
        """
        reduced = as_reduced(picture)
        if not in_stream or self._gate.passes(stream_pyramid(reduced.picture), None):
            self._learner.offer(reduced, None, source or _file_of(picture), wait=True)

    def begin_learning(self) -> None:
        """Claims the right to write the memory now, instead of at the first scene."""
        self._learner.become_writer()

    def next_saccade(self) -> Bearing | None:
        """Where a head should turn now, if anywhere."""
        attention = self._eye or self._perception
        return attention.next_saccade() if attention else None

    @property
    def gaze_px(self) -> tuple[float, float]:
        """Where the fovea is in the frame."""
        if self._eye or not self._perception:
            return self._eye.gaze_px if self._eye else (0.0, 0.0)
        x, y = self._in_frame(np.array(self._perception.gaze_px)).tolist()
        return x, y

    def interest(self) -> Array | None:
        """The interest map over the stable frame. Any thread may ask."""
        return self._perception.interest.values() if self._perception else None

    def read_in_background[Result](self, read: Callable[[Memory], Result]) -> Future[Result]:
        return self._learner.read_in_background(read)

    def change_in_background[Result](self, change: Callable[[Memory], Result], *, is_replayed: bool) -> Future[Result]:
        """The future is settled by a later `observe`, `catch_up`, `flush` or `close`."""
        return self._learner.change_in_background(change, is_replayed=is_replayed)

    def catch_up(self) -> None:
        """Adopts what has been learned meanwhile, as each frame does."""
        self._learner.next_frame()

    def take_progress(self) -> Progress:
        """Of the learner, since the last call. A replay passes it to `follow_record`."""
        return self._learner.take_progress()

    def follow_record(self, progress: Progress, *, changes_go_first: bool) -> None:
        self._learner.follow_record(progress, changes_go_first=changes_go_first)

    def save_copy(self, path: Path) -> None:
        self._learner.read_memory(lambda memory: memory.save_copy(path))

    @property
    def knowledge(self) -> Knowledge:
        """The present snapshot. Any thread may read it."""
        return self._learner.knowledge

    def objects(self) -> list[KnownObject]:
        return [model.summary() for model in self.knowledge.models.values()]

    def resolve(self, which: int | str) -> KnownObject:
        """The object with this id or label. The id of one that was merged away gives the survivor."""
        return self.knowledge.resolve(which).summary()

    def rename(self, which: int | str, label: str) -> KnownObject:
        """Names an object, which also puts it beyond the learner's power to merge away or forget."""
        return self._learner.change_memory(lambda memory: memory.rename(which, clean_label(label))).summary()

    def merge(self, which: int | str, into: int | str) -> KnownObject:
        """Makes two objects one, with the views of both and the id and label of `into`."""
        return self._learner.change_memory(lambda memory: memory.merge(which, into)).summary()

    def forget(self, which: int | str) -> KnownObject:
        return self._learner.change_memory(lambda memory: memory.forget(which)).summary()

    def views(self, which: int | str) -> list[KnownView]:
        """An object's views, oldest first, with where each came from."""
        return self._learner.read_memory(lambda memory: memory.views_of(which))

    def forget_views(self, which: int | str, *view_ids: int) -> KnownObject:
        """Removes some of an object's views for good. One must be left."""
        return self._learner.change_memory(lambda memory: memory.forget_views(which, view_ids)).summary()

    def pictures_of(self, which: int | str) -> Pictures:
        """The stored pixels of each of an object's views, with the features made from them."""
        return self._learner.read_memory(lambda memory: memory.pictures_of(which))

    def copy_from(self, other: Agent, which: int | str) -> KnownObject:
        """Copies an object from another memory. If it is here already, by name or by picture, it gains what is new."""
        if not isinstance(other, Agent):
            raise FovealError(f"Objects are copied from an Agent, not from a {type(other).__name__}")
        model = other.knowledge.resolve(which)
        copied = other._learner.read_memory(lambda memory: (memory.pictures_of(which), memory.placements_of(model.id)))
        return self._learner.change_memory(lambda memory: memory.copy_in(model, *copied)).summary()

    def take_changes(self) -> list[Change]:
        """What has happened to the objects since the last call."""
        changes = list(self._learner.changes)
        self._learner.changes.clear()
        return changes

    def health(self) -> dict[str, str | int]:
        """`learner` and `store` are "ok", or say what is wrong."""
        failure = self._learner.failure
        is_the_stores = isinstance(failure, FovealError)
        return {
            "learner": f"failed: {failure!r}" if failure and not is_the_stores else "ok" if self._learns else "off",
            "store": f"not saving: {failure}" if is_the_stores else "ok",
            "queued_scenes": self._learner.backlog,
        }

    def flush(self) -> None:
        """Waits until the learner has caught up and saved. Raises whatever stopped it from doing so."""
        self._learner.flush()

    def close(self, *, flush: bool = True) -> None:
        try:
            if flush:
                self.flush()
        finally:
            self._learner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close(flush=error is None)

    def _in_frame(self, pixels: Array) -> Array:
        """From the picture that perception works on."""
        return self._lens.from_rectified(pixels) if self._lens else pixels


def _file_of(picture: object) -> str | None:
    return str(Path(picture).absolute()) if isinstance(picture, str | os.PathLike) else None


def _checked(size: tuple[int, int]) -> tuple[int, int]:
    try:
        width, height = map(operator.index, size)
    except TypeError, ValueError:
        width = height = 0
    if min(width, height) <= 0:
        raise FovealError(f"A size is a width and a height in whole pixels, not {size!r:.60}")
    return width, height
