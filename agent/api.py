"""The Python interface: an agent with a memory, and no sockets or devices."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, count
from numbers import Integral, Real
from pathlib import Path
from types import TracebackType
from typing import Self, Unpack
from weakref import WeakSet

from ..core.errors import FovealError
from ..core.geometry import whole_size
from ..core.pinhole import Pinhole, checked_lens
from ..drivers.pictures import PictureLike, as_picture, as_reduced, file_of, opaque
from ..drivers.retina.foveation import Sensor
from ..drivers.videos import read_video
from .attention.scanning import scan
from .learning.teaching import clean_label, prepare_view
from .learning.thread import LearnerThread
from .learning.video_teaching import follow_video
from .memory.knowledge import Knowledge
from .memory.memory import Memory
from .model.objects import ObjectModel
from .model.sizes import clean_width
from .model.views import StoredView
from .narrowing import Narrow, Narrowing
from .networks.pretrained import networks_health
from .recognition.reports import Vantage
from .records import Health, KnownObject, KnownView, Recognition, TaughtVideo, Whereabouts, WorldEvent
from .stream import Stream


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
        self.learner = LearnerThread(Memory(Path(memory).expanduser(), read_only=read_only), lockstep=lockstep)
        """What the live loop and the command line work through; no part of the Python interface."""
        self._learns = learn and not read_only
        self._track_numbers, self._cameras = count(1), count()  # no two tracks share a number, in any stream
        self._streams: dict[str, Stream] = {}
        self._every_stream = WeakSet[Stream]()
        self._own_stream = self.stream()

    def teach(
        self,
        label: str,
        picture: PictureLike,
        box: Sequence[float] | None = None,
        *,
        whole: bool = False,
        width_m: float | None = None,
    ) -> KnownObject:
        """Teaches the thing in the picture, or in the box x, y, width, height of it, and saves.

        Transparency is the mask. Without any, the thing is cut out, unless it is wanted `whole`.
        `width_m` is the thing's real width, from left to right in this picture.
        """
        width_m = clean_width(width_m)
        stored = prepare_view(label, as_picture(picture), box, file_of(picture), whole=whole)
        return self._change(lambda memory: memory.teach(clean_label(label), stored, width_m))

    def teach_video(
        self,
        label: str,
        video: str | os.PathLike[str] | Iterable[PictureLike],
        box: Sequence[float],
        *,
        whole: bool = False,
        width_m: float | None = None,
    ) -> TaughtVideo:
        """Follows the box from the first frame of a video file, or of any frames, and saves the views that it needs."""
        width_m = clean_width(width_m)
        if isinstance(video, str | os.PathLike):
            path = Path(video).expanduser().absolute()
            followed = follow_video(label, (picture for picture, _ in read_video(path)), box, str(path), whole=whole)
        elif isinstance(video, Iterable):
            followed = follow_video(label, map(as_picture, video), box, None, whole=whole)
        else:
            raise FovealError(f"A video is the name of a file, or its frames, not a {type(video).__name__}")
        return followed.report(self.learner.change_memory(partial(followed.save, width_m=width_m)))

    def find(self, picture: PictureLike, *, lens: Pinhole | None = None, **narrow: Unpack[Narrow]) -> list[Recognition]:
        """Recognises one picture on its own, surest first. Changes nothing. A lens gives bearings and metres."""
        narrowing, lens = Narrowing.of(**narrow), checked_lens(lens)
        knowledge, reduced = self._knowledge, as_reduced(picture)
        for which in narrowing.only:
            knowledge.resolve(which)
        vantage = Vantage(lens.at_size(reduced.given_wh)) if lens else None
        return knowledge.find(reduced, lambda: opaque(as_picture(picture)), narrowing, vantage)

    def stream(self, name: str | None = None) -> Stream:
        """The stream of the camera with that name, made on first use. Without a name, a new one."""
        if not isinstance(name, str | None):
            raise FovealError(f"A stream's name must be a string, not {type(name).__name__}")
        if name in self._streams:
            return self._streams[name]
        return self.new_stream(name)

    def new_stream(self, name: str | None) -> Stream:
        """In place of any that had the name. For the live loop; no part of the Python interface."""
        self.save_whereabouts()
        stream = Stream(self.learner, self._track_numbers, next(self._cameras), name, learns=self._learns)
        self._every_stream.add(stream)
        if name is not None:
            self._streams[name] = stream
        return stream

    def narrow(self, **narrow: Unpack[Narrow]) -> None:
        """Narrows what `observe` seeks and learns from, in place of any narrowing before."""
        self._own_stream.narrow(**narrow)

    def observe(
        self, frame: PictureLike, learn: bool | None = None, *, lens: Pinhole | None = None
    ) -> list[Recognition]:
        """Takes the next frame of the agent's own stream: tracks, and learns unless `learn` is False."""
        return self._own_stream.observe(frame, learn, lens=lens)

    def observe_through(self, sensor: Sensor, size: tuple[int, int], learn: bool | None = None) -> list[Recognition]:
        """As `observe`, but all that it gets of the frame is one look, and it reports only what that covers."""
        return self._own_stream.observe_through(sensor, size, learn)

    def explore(self, sensor: Sensor, size: tuple[int, int], looks: int = 30) -> list[Recognition]:
        """As `find`, but of a picture that only a log-polar sensor can see, at gazes that the agent chooses."""
        if not (isinstance(looks, Integral) and looks > 0):
            raise FovealError(f"The looks must be a whole number above zero, not {looks!r:.60}")
        return self.find(scan(sensor, whole_size(size), looks, self._knowledge.recogniser))

    def learn(self, picture: PictureLike) -> None:
        """Learns from a picture without recognising it. Waits for the learner rather than drop the picture."""
        self.learner.offer(as_reduced(picture), file_of(picture), wait=True)

    def objects(self) -> list[KnownObject]:
        return [model.summary() for model in self._knowledge.models.values()]

    def resolve(self, which: int | str) -> KnownObject:
        """The object with this id or label. The id of one that was merged away gives the survivor."""
        return self._knowledge.resolve(which).summary()

    def rename(self, which: int | str, label: str) -> KnownObject:
        """Names an object, which also puts it beyond the learner's power to merge away or forget."""
        return self._change(lambda memory: memory.rename(which, clean_label(label)))

    def set_width(self, which: int | str, width_m: float | None, view: int | None = None) -> KnownObject:
        """The real width of one view, by default the first, in place of any before. None takes it away."""
        width_m = clean_width(width_m)
        return self._change(lambda memory: memory.set_width(which, width_m, view))

    def where(self, which: int | str | None = None) -> list[Whereabouts]:
        """Each copy of the object, or of all: where it was last seen, and whether it is still there."""
        self.save_whereabouts()
        return self._read(lambda memory: memory.where(which))

    def history(self, which: int | str | None = None, since: float | None = None) -> list[WorldEvent]:
        """What has happened to the object, or to any, from that Unix time on; oldest first."""
        return list(chain.from_iterable(self.history_pages(which, since)))

    def history_pages(self, which: int | str | None = None, since: float | None = None) -> Iterator[list[WorldEvent]]:
        """The same, some thousands at a time."""
        if not (since is None or (isinstance(since, Real) and not math.isnan(since))):
            raise FovealError(f"`since` must be a Unix time, not {since!r:.60}")
        after: int | None = 0
        while after is not None:
            events, after = self._read(partial(Memory.events, which=which, since=since and float(since), after=after))
            yield events

    def save_whereabouts(self) -> None:
        """The streams do so only now and then. For the live loop; no part of the Python interface."""
        for stream in self._every_stream:
            if stream.bookkeeper:
                stream.bookkeeper.save()

    def merge(self, which: int | str, into: int | str) -> KnownObject:
        """Makes two objects one, with the views of both and the id and label of `into`."""
        return self._change(lambda memory: memory.merge(which, into))

    def forget(self, which: int | str) -> KnownObject:
        return self._change(lambda memory: memory.forget(which))

    def reject(self, which: int | str) -> KnownObject:
        """Forgets an object, and does not learn it again. Its views stay in the memory, to know it by."""
        return self._change(lambda memory: memory.reject(which))

    def views(self, which: int | str) -> list[KnownView]:
        """An object's views, in the order in which it gained them, with where each came from."""
        return self._read(lambda memory: memory.views_of(which))

    def forget_views(self, which: int | str, *view_ids: int) -> KnownObject:
        """Removes some of an object's views for good. One must be left."""
        return self._change(lambda memory: memory.forget_views(which, view_ids))

    def split(self, which: int | str, *view_ids: int, label: str | None = None) -> KnownObject:
        """Makes some of an object's views an object of their own, and returns that. One view must be left."""
        name = None if label is None else clean_label(label)
        return self._change(lambda memory: memory.split(which, view_ids, name))

    def pictures_of(self, which: int | str) -> list[StoredView]:
        """The stored pixels of each of an object's views, with the features made from them."""
        return self._read(lambda memory: memory.pictures_of(which))

    def copy_from(self, other: Agent, which: int | str) -> KnownObject:
        """Copies an object from another memory. If it is here already, by name or by picture, it gains what is new."""
        if not isinstance(other, Agent):
            raise FovealError(f"Objects are copied from an Agent, not from a {type(other).__name__}")
        model = other._knowledge.resolve(which)
        copied = other.learner.read_memory(lambda memory: (memory.pictures_of(which), memory.placements_of(model.id)))
        return self._change(lambda memory: memory.copy_in(model, *copied))

    def health(self) -> Health:
        """`learner`, `store` and `networks` are "ok" or "off", or say what is wrong."""
        failure = self.learner.failure
        is_the_stores = isinstance(failure, FovealError)
        return {
            "learner": f"failed: {failure!r}" if failure and not is_the_stores else "ok" if self._learns else "off",
            "store": self.learner.store_fault or "ok",
            "networks": networks_health(),
            "queued_scenes": self.learner.backlog,
        }

    def flush(self) -> None:
        """Waits until the learner has caught up and saved. Raises whatever stopped it from doing so."""
        self.save_whereabouts()
        self.learner.flush()

    def close(self, *, flush: bool = True) -> None:
        try:
            if flush:
                self.flush()
        finally:
            self.save_whereabouts()
            self.learner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close(flush=error is None)

    @property
    def _knowledge(self) -> Knowledge:
        return self.learner.refresh(wait=True)

    def _read[Result](self, read: Callable[[Memory], Result]) -> Result:
        self.learner.refresh(wait=True)
        return self.learner.read_memory(read)

    def _change(self, change: Callable[[Memory], ObjectModel]) -> KnownObject:
        self.save_whereabouts()
        return self.learner.change_memory(change).summary()
