"""The learner's thread. It is the memory's only writer, and hands back snapshots."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeAlias, TypeVar

from ...drivers.arrays import Array
from ...drivers.errors import FovealError
from ...drivers.pictures import Reduced
from ..memory.knowledge import Knowledge
from ..memory.memory import Memory
from ..records import Change
from .learner import Learner
from .scenes import shrunk
from .turning import Face

MAX_QUEUED_SCENES = 48

_LOCKSTEP_DELAY_FRAMES = 10
_Result = TypeVar("_Result")
_Job: TypeAlias = Future[tuple[Knowledge, list[Change], Any]]


class LearnerThread:
    """Call it from one thread. In lockstep no scene is dropped, and each takes effect at a fixed later frame."""

    def __init__(self, memory: Memory, *, lockstep: bool) -> None:
        self.knowledge = memory.knowledge
        self.changes: deque[Change] = deque(maxlen=1000)
        self.failure: BaseException | None = None  # why a scene was not learned from
        self._memory, self._lockstep, self._learner = memory, lockstep, Learner(memory)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="foveal-learner")
        self._queued: deque[tuple[int, _Job, Future[Any] | None]] = deque()  # due frame, and who waits
        self._frame = self.adopted = 0
        self.adopted_on_record: int | None = None  # in a replay, it adopts just as many jobs as the recorded run had
        self._is_writer = False

    @property
    def backlog(self) -> int:
        return len(self._queued)

    def become_writer(self) -> None:
        if not self._is_writer:
            self.change_memory(lambda memory: None)

    def change_memory(self, change: Callable[[Memory], _Result]) -> _Result:
        """Waits until the change is saved and in effect."""
        self.read_memory(Memory.become_writer)
        self._is_writer = True
        return self.read_memory(change)

    def read_memory(self, read: Callable[[Memory], _Result]) -> _Result:
        """Waits for the queued scenes, and then for the answer."""
        self._adopt_down_to(0)
        try:
            return self._thread.submit(read, self._memory).result()
        finally:
            self.knowledge = self._memory.knowledge
            self.changes += self._memory.take_changes()

    def offer(self, picture: Reduced, pixel_from_base: Array | None, *, wait: bool = False) -> None:
        """Queues a scene. If the queue is full it waits when told to, and otherwise drops the scene."""
        self.become_writer()
        if wait or self._lockstep:
            self._adopt_down_to(1 if wait else MAX_QUEUED_SCENES - 1)
        if self.backlog < MAX_QUEUED_SCENES:
            self._queue(partial(self._learner.learn, *shrunk(picture, pixel_from_base)))

    def offer_face(self, face: Face) -> None:
        self.become_writer()
        self._queue(partial(self._learner.learn_face, face))

    def in_background(self, job: Callable[[Memory], _Result], *, writes: bool) -> Future[_Result]:
        """Takes its turn behind the scenes. The future is settled once the outcome is in effect."""
        if not writes:
            return self._thread.submit(job, self._memory)
        self.become_writer()
        outcome: Future[_Result] = Future()
        self._queue(partial(job, self._memory), outcome)
        return outcome

    def next_frame(self) -> None:
        """Adopts what has been learned meanwhile."""
        self._frame += 1
        if self.adopted_on_record is not None:
            self._adopt_down_to(max(self.backlog - (self.adopted_on_record - self.adopted), 0))
            return
        while self._queued and (self._queued[0][0] <= self._frame if self._lockstep else self._queued[0][1].done()):
            self._adopt_down_to(self.backlog - 1)

    def flush(self) -> None:
        self._adopt_down_to(0)
        failure, self.failure = self.failure, None
        if failure:
            raise failure

    def close(self) -> None:
        """Finishes the scene in hand and drops the rest."""
        self._thread.shutdown(cancel_futures=True)
        self._queued.clear()
        self._memory.close()

    def _queue(self, work: Callable[[], Any], outcome: Future[Any] | None = None) -> None:
        self._queued.append((self._frame + _LOCKSTEP_DELAY_FRAMES, self._thread.submit(self._do, work), outcome))

    def _do(self, work: Callable[[], Any]) -> tuple[Knowledge, list[Change], Any]:
        result = work()
        _ = self._memory.knowledge.library  # built here, so that perception never has to
        return self._memory.knowledge, self._memory.take_changes(), result

    def _adopt_down_to(self, backlog: int) -> None:
        while self.backlog > backlog:
            _, job, outcome = self._queued.popleft()
            self.adopted += 1
            if error := job.exception():
                if outcome:
                    outcome.set_exception(error)
                else:
                    self.failure = error
                continue
            self.knowledge, changes, result = job.result()
            self.changes += changes
            if changes and isinstance(self.failure, FovealError):
                self.failure = None  # saving works again
            if outcome:
                outcome.set_result(result)
