"""The learner's thread. It is the memory's only writer, and hands back snapshots.

A scene is worked on a step at a time, and each step queues the next. Whatever a user asks for meanwhile therefore waits
for one step at most, however many scenes there are.
"""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from ...core.arrays import Array
from ...core.errors import FovealError
from ...drivers.pictures import Reduced
from ..memory.knowledge import Knowledge
from ..memory.memory import Memory
from ..recognition.tracking.tracks import NewSides
from ..records import Change
from ..world.scenes import Footage, shrunk
from ..world.whereabouts import Update
from .learner import Learner

MAX_QUEUED_SCENES = 48

_LOCKSTEP_DELAY_FRAMES = 10
_SWITCH_S = 0.0001


@dataclass(frozen=True, slots=True)
class Progress:
    """What a replay needs in order to let the learner's work take effect just as it did."""

    adopted: int  # jobs, since the start
    turns: Sequence[int | None] = ()  # for each change that went first: after how many steps, or None if it failed


@dataclass(eq=False, slots=True)
class _Job:
    work: Callable[[], Iterator[None]]
    outcome: Future[Any] | None = None  # of a user's change; a scene or a side has none
    is_awaited: bool = False  # by a call such as `learn` or `teach`, so that a later call must not overtake it
    is_counted: bool = True  # in a recording
    due_frame: int = 0
    steps: Iterator[None] | None = None
    turn: int | None = None
    result: Any = None
    error: Exception | None = None
    knowledge: Knowledge | None = None
    changes: list[Change] = field(default_factory=list)


class LearnerThread:
    """Call it from one thread. In lockstep no scene is dropped, and each job takes effect in order at a fixed frame."""

    def __init__(self, memory: Memory, *, lockstep: bool) -> None:
        self.knowledge = memory.knowledge  # the present snapshot; any thread may read it
        self._changes: deque[Change] = deque(maxlen=1000)
        self.failure: BaseException | None = None  # why a scene was not learned from
        self._changes_go_first = not lockstep
        self._lockstep, self._is_writer, self._is_closed = lockstep, False, False
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="foveal-learner")
        self._unadopted: list[_Job] = []
        self._finished: SimpleQueue[_Job] = SimpleQueue()
        self._frame = self._adopted = 0
        self._turns: list[int | None] = []
        self._on_record: Progress | None = None  # in a replay, no step is taken but to catch up with it
        self._held: deque[_Job] = deque()  # a replay's changes, until their turn
        self._refreshing: _Job | None = None
        # Only the learner's thread touches these.
        self._memory, self._learner, self._reloads = memory, Learner(memory), 0
        self._in_order: deque[_Job] = deque()
        self._steps = 0

    @property
    def backlog(self) -> int:
        """Any thread may ask."""
        return sum(job.outcome is None for job in self._unadopted.copy())

    @property
    def store_fault(self) -> str | None:
        """Any thread may ask."""
        if isinstance(self.failure, FovealError):
            return f"not saving: {self.failure}"
        if self._refreshing and self._refreshing.error and not self._is_writer:
            return f"not up to date: {self._refreshing.error}"
        return (fault := self._memory.history.fault) and f"not saving: {fault}"

    @property
    def keeps_time(self) -> bool:
        """Whether results may depend on how fast the processor is."""
        return not (self._lockstep or self._on_record)

    @property
    def has_room(self) -> bool:
        return self._lockstep or self.backlog < MAX_QUEUED_SCENES

    def become_writer(self) -> None:
        """Takes the right to write the memory now, instead of at the first change."""
        if not self._is_writer:
            self._change_now(lambda memory: None)

    def change_memory[Result](self, change: Callable[[Memory], Result]) -> Result:
        """Waits until the change is saved and in effect."""
        self._adopt_what_comes_first()
        return self._change_now(change)

    def read_memory[Result](self, read: Callable[[Memory], Result]) -> Result:
        self._adopt_what_comes_first()
        return self.read_in_background(read).result()

    def refresh(self, *, wait: bool) -> Knowledge:
        """Until it is the writer itself, it takes in what another program changes."""
        is_due = not (self._is_writer or self._is_closed or self._on_record or self._refreshing in self._unadopted)
        if is_due and self._memory.take_outside_change():
            self._refreshing, _ = self._job_for(Memory.refresh)
            self._refreshing.is_counted = False
            self._submit(self._refresh, self._refreshing)
            self._unadopted.append(self._refreshing)
        self._adopt_while(lambda: wait and self._refreshing in self._unadopted)
        return self.knowledge

    def add_to_history(self, update: Update, reloads: int) -> None:
        """In the background. It is dropped if the ids in it have lost their meaning meanwhile."""

        def add(memory: Memory) -> None:
            if memory.knowledge.reloads == reloads:
                memory.history.add(update, memory.knowledge.present_ids)

        if not self._is_closed:
            self.read_in_background(add)

    def save_copy(self, path: Path) -> None:
        self.read_memory(lambda memory: memory.save_copy(path))

    def read_in_background[Result](self, read: Callable[[Memory], Result]) -> Future[Result]:
        return self._submit(read, self._memory)

    def change_in_background[Result](
        self, change: Callable[[Memory], Result], *, is_replayed: bool = False
    ) -> Future[Result]:
        """The future is settled once the outcome is in effect: by a later `next_frame`, `flush` or `close`."""
        self.become_writer()
        job, outcome = self._job_for(change)
        job.is_counted = is_replayed or not self._on_record
        if job.is_counted and not self._changes_go_first:
            self._queue(job)
            return outcome
        if is_replayed:
            self._held.append(job)
        else:
            self._submit(self._go_first, job)
        self._unadopted.append(job)
        return outcome

    def offer(
        self,
        picture: Reduced,
        source: str | None,
        pixel_from_base: Array | None = None,
        camera: int = 0,
        footage: Footage | None = None,
        seen: Array | None = None,
        *,
        wait: bool = False,
    ) -> None:
        """Queues a scene. Unless told to wait for the learner, the caller has seen that there is room."""
        self.become_writer()
        self._adopt_while(lambda: self.backlog > (1 if wait else MAX_QUEUED_SCENES - 1))
        scene = shrunk(picture, pixel_from_base)
        self._queue(_Job(lambda: self._learner.learn(*scene, source, camera, footage, seen), is_awaited=wait))

    def offer_sides(self, sides: NewSides, source: str | None) -> None:
        self.become_writer()
        reloads = self.knowledge.reloads
        self._queue(_Job(lambda: self._learner.learn_sides(sides, source) if reloads == self._reloads else iter(())))

    @contextmanager
    def giving_way(self) -> Iterator[None]:
        """Meanwhile a busy learner hands the interpreter back at once. A frame lets go of it hundreds of times."""
        usual_s = sys.getswitchinterval()
        if is_needed := bool(self._unadopted) and usual_s > _SWITCH_S:
            sys.setswitchinterval(_SWITCH_S)
        try:
            yield
        finally:
            if is_needed:
                sys.setswitchinterval(usual_s)

    def next_frame(self) -> Knowledge:
        """Adopts what has been learned meanwhile."""
        self._frame += 1
        self.refresh(wait=False)
        if self._on_record:
            self._catch_up(self._on_record)
        if self._lockstep and not self._on_record:
            self._adopt_while(lambda: self._unadopted[0].due_frame <= self._frame)
        else:
            self._adopt_while(lambda: not self._finished.empty())
        return self.knowledge

    def take_changes(self) -> list[Change]:
        """What has happened to the objects since the last call."""
        changes = list(self._changes)
        self._changes.clear()
        return changes

    def take_progress(self) -> Progress:
        turns, self._turns = self._turns, []
        return Progress(self._adopted, turns)

    def replay(self, progress: Progress, *, changes_go_first: bool) -> None:
        """Says how far the recorded run had come by the next frame."""
        self._on_record, self._changes_go_first = progress, changes_go_first

    def flush(self) -> None:
        self._adopt_while(lambda: True)
        if not self._is_closed:
            self.read_in_background(lambda memory: None).result()  # the history is saved by then
        failure, self.failure = self.failure, None
        if failure:
            raise failure

    def close(self) -> None:
        """Finishes the users' changes that go first, and drops the rest. Every outcome is settled."""
        if self._is_closed:
            return
        self._is_closed = True
        self._thread.shutdown()
        self._adopt_while(lambda: not self._finished.empty())
        for job in self._unadopted:
            if job.outcome:
                job.outcome.set_exception(FovealError("The agent is stopping"))
        self._unadopted.clear()
        self._memory.close()

    def _submit[Result](self, call: Callable[..., Result], *arguments: Any) -> Future[Result]:
        if self._is_closed:
            raise FovealError("This agent has been closed")
        return self._thread.submit(call, *arguments)

    def _job_for[Result](self, change: Callable[[Memory], Result]) -> tuple[_Job, Future[Result]]:
        def work() -> Iterator[None]:
            job.result = change(self._memory)
            return iter(())

        outcome: Future[Result] = Future()
        job = _Job(work, outcome)
        return job, outcome

    def _change_now[Result](self, change: Callable[[Memory], Result]) -> Result:
        job, outcome = self._job_for(change)
        job.is_counted, job.is_awaited = False, True
        self._submit(self._go_first, job)
        self._unadopted.append(job)
        self._adopt_while(lambda: not outcome.done())
        result, self._is_writer = outcome.result(), True
        return result

    def _queue(self, job: _Job) -> None:
        job.due_frame = self._frame + _LOCKSTEP_DELAY_FRAMES
        self._submit(self._line_up, job, self._on_record is None)
        self._unadopted.append(job)

    def _catch_up(self, progress: Progress) -> None:
        for turn in progress.turns[: len(self._held)]:
            self._submit(self._replay_change, self._held.popleft(), turn).result()
        self._on_record = Progress(progress.adopted)
        self._adopt_while(lambda: self._adopted < progress.adopted)

    def _adopt_what_comes_first(self) -> None:
        self._adopt_while(lambda: self._lockstep or any(job.is_awaited for job in self._unadopted))

    def _adopt_while(self, is_due: Callable[[], bool]) -> None:
        while self._unadopted and is_due():
            while self._on_record and self._finished.empty() and self._submit(self._step).result():
                pass
            if self._on_record and self._finished.empty():  # the recording ended before this change's turn
                self._submit(self._go_first, self._held.popleft())
            self._adopt(self._finished.get())

    def _adopt(self, job: _Job) -> None:
        self._unadopted.remove(job)
        self._adopted += job.is_counted
        self.knowledge = job.knowledge or self.knowledge
        self._changes += job.changes
        if job.changes and not job.error and isinstance(self.failure, FovealError):
            self.failure = None  # saving works again
        if not job.outcome:
            self.failure = job.error or self.failure
            return
        if job.is_counted and self._changes_go_first:
            self._turns.append(None if job.error else job.turn)
        if job.error:
            job.outcome.set_exception(job.error)
        else:
            job.outcome.set_result(job.result)

    # The rest runs on the learner's thread.

    def _line_up(self, job: _Job, starts: bool) -> None:
        self._in_order.append(job)
        if starts and len(self._in_order) == 1:
            self._work_on()

    def _work_on(self) -> None:
        if not self._is_closed and self._step() and self._in_order:
            with suppress(RuntimeError):  # it has been shut down meanwhile
                self._thread.submit(self._work_on)

    def _step(self) -> bool:
        """False if there is nothing to do."""
        if not self._in_order:
            return False
        self._steps += 1
        if self._advance(self._in_order[0]):
            self._in_order.popleft()
        return True

    def _refresh(self, job: _Job) -> None:
        try:
            job.work()
            self._reloads = -1  # whatever the learner has read is out of date
            if self._frame:
                _ = self._memory.knowledge.recogniser
        except Exception as error:  # as while a backup is being copied over it
            job.error = error
        self._finish(job)

    def _go_first(self, job: _Job) -> None:
        job.turn = self._steps
        self._advance(job)

    def _replay_change(self, job: _Job, turn: int | None) -> None:
        if turn is None:
            job.error = FovealError("It failed in the recorded run")
            self._finished.put(job)
            return
        while self._steps < turn and self._step():
            pass
        self._go_first(job)

    def _advance(self, job: _Job) -> bool:
        """By one step. Returns whether that has finished it."""
        try:
            self._memory.become_writer()
            if self._reloads != self._memory.knowledge.reloads:
                self._learner, self._reloads = Learner(self._memory), self._memory.knowledge.reloads
                for begun in self._in_order:
                    begun.steps = None  # by a learner that knew other objects under these ids
            job.steps = job.steps or job.work()
            for _ in job.steps:
                return False
            if self._frame or not (job.outcome and job.is_awaited):  # not for each picture of a folder that is taught
                _ = self._memory.knowledge.recogniser  # built here, so that perception never has to
        except Exception as error:
            job.error = error
        self._finish(job)
        return True

    def _finish(self, job: _Job) -> None:
        job.knowledge, job.changes = self._memory.knowledge, self._memory.take_changes()
        self._finished.put(job)
