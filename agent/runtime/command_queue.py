"""Carries out commands. They are taken from any thread, and run by the loop between frames."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any

from ...core.errors import FovealError
from ...core.poses import Bearing
from ...drivers.frames import Frame
from ...drivers.heads.head import Steerable
from ..api import Agent
from ..learning.teaching import clean_label, prepare_view
from ..memory.memory import Memory
from ..model.objects import ObjectModel
from ..records import Status
from . import commands
from .commands import Command, Reply, parse_command, refusal
from .head_controller import HeadController

_MAX_WAITING = 64
_QUESTIONS = commands.GetStatus | commands.Objects | commands.Where | commands.History
_POLL_S = 0.005
_STOPPING = "The agent is stopping"


class CommandQueue:
    def __init__(
        self,
        agent: Agent,
        head: Steerable | None,
        controller: HeadController | None,
        status: Callable[[], Status],
        frame: Callable[[int | None], Frame],
    ) -> None:
        self._agent, self._head, self._pilot, self._status, self._frame = agent, head, controller, status, frame
        self._started_s = time.monotonic()
        self._waiting: deque[tuple[Command | Callable[[Memory], Reply], Future[Reply]]] = deque()
        self._unanswered: set[Future[Reply]] = set()
        self._is_closed = False

    @property
    def _uptime_s(self) -> float:
        """Real time, whatever the rig's clock does. Commands expire by it."""
        return time.monotonic() - self._started_s

    def submit(self, message: bytes) -> Future[Reply]:
        """The future always comes to a reply, never to an exception."""
        try:
            command = parse_command(message)
        except FovealError as error:
            return _settled(refusal(error))
        if isinstance(command, commands.GetStatus | commands.Objects) and self._status().frames:
            return _settled({"ok": True} | self._obey(command).result())  # these need not wait for a frame
        if isinstance(command, commands.Stop) and self._head:
            self._head.halt()  # without waiting for a frame
        return self._enqueue(command)

    def consult(self, read: Callable[[Memory], Reply]) -> Future[Reply]:
        """Reads the memory on the thread that owns it."""
        return self._enqueue(read)

    def carry_out(self) -> list[Command]:
        """Returns those that were accepted and may change what happens next."""
        done: list[Command] = []
        while self._waiting:
            request, reply = self._waiting.popleft()
            try:
                outcome = self._agent.learner.read_in_background(request) if callable(request) else self._obey(request)
            except FovealError as error:
                reply.set_result(refusal(error))
                continue
            outcome.add_done_callback(partial(_answer, reply))
            if not callable(request) and not isinstance(request, _QUESTIONS):
                done.append(request)
        return done

    def replay(self, command: Command) -> None:
        with suppress(FovealError):  # on another memory than the recorded one, its object may be missing
            self._obey(command, is_replayed=True)

    def settle(self) -> None:
        """`close`, for an agent that stays open: what it has been handed takes effect first."""
        self._is_closed = True
        while self._unanswered.copy() - {reply for _, reply in self._waiting.copy()}:
            self._agent.learner.next_frame()
            time.sleep(_POLL_S)
        self.close()

    def close(self) -> None:
        """After the agent's, which answers all that it has been handed."""
        self._is_closed = True
        for reply in list(self._unanswered):
            reply.set_result(refusal(_STOPPING))

    def _enqueue(self, request: Command | Callable[[Memory], Reply]) -> Future[Reply]:
        if self._is_closed:
            return _settled(refusal(_STOPPING))
        if len(self._unanswered) >= _MAX_WAITING and not isinstance(request, commands.Stop):
            return _settled(refusal("Too many commands are waiting; try again"))
        reply: Future[Reply] = Future()
        self._unanswered.add(reply)
        reply.add_done_callback(self._unanswered.discard)
        self._waiting.append((request, reply))
        return reply

    def _obey(self, command: Command, *, is_replayed: bool = False) -> Future[Reply]:
        def check_fresh() -> None:
            expires_s = command.expires_s if isinstance(command, commands.Perishable) and not is_replayed else None
            if expires_s is not None and self._uptime_s > expires_s:
                raise FovealError("The agent was too busy to do that in time; nothing was changed")

        def change(make: Callable[[Memory], ObjectModel]) -> Future[Reply]:
            def job(memory: Memory) -> Reply:
                check_fresh()
                return {"object": make(memory).summary()}

            return self._agent.learner.change_in_background(job, is_replayed=is_replayed)

        check_fresh()
        match command:
            case commands.GetStatus():
                return _settled({**asdict(self._status()), "uptime_s": round(self._uptime_s, 3)})
            case commands.Objects():
                return _settled({"objects": [one.summary() for one in self._agent.learner.knowledge.models.values()]})
            case commands.Where() | commands.History():
                self._agent.save_whereabouts()
                return self._agent.learner.read_in_background(partial(_recall, command))
            case commands.Teach(label, box, number, width_m):
                frame = self._frame(number)

                def teach(memory: Memory) -> ObjectModel:
                    stored = prepare_view(label, frame.picture, box, frame.source)
                    check_fresh()
                    return memory.teach(clean_label(label), stored, width_m)

                return change(teach)
            case commands.SetWidth(which, metres, view_id):
                return change(lambda memory: memory.set_width(which, metres, view_id))
            case commands.Rename(which, label):
                return change(lambda memory: memory.rename(which, clean_label(label)))
            case commands.Merge(which, into):
                return change(lambda memory: memory.merge(which, into))
            case commands.Split(which, views, name):
                return change(lambda memory: memory.split(which, views, None if name is None else clean_label(name)))
            case commands.Forget(which, int(view)):
                return change(lambda memory: memory.forget_views(which, [view]))
            case commands.Forget(which):
                return change(lambda memory: memory.forget(which))
            case commands.Reject(which):
                return change(lambda memory: memory.reject(which))
            case _ if self._head and self._pilot:
                self._steer(command, self._head, self._pilot)
            case commands.LookAt() | commands.Search() | commands.Follow():
                raise FovealError("That needs a head, and this agent has none")
        return _settled({})

    def _steer(self, command: Command, head: Steerable, controller: HeadController) -> None:
        match command:
            case commands.LookAt(pan_deg, tilt_deg):
                target, limits = Bearing(pan_deg, tilt_deg), head.limits
                if limits.clamp(target) != target:
                    low, high = (limits.centre_tilt_deg + side * limits.tilt_deg for side in (-1, 1))
                    raise FovealError(
                        f"The head may pan {limits.pan_deg:.1f} either way, and tilt {low:.1f} to {high:.1f}"
                    )
                if head.health.startswith("lost"):
                    raise FovealError(f"The head is {head.health}")
                controller.look_at(target)
            case commands.Search(label):
                controller.search(self._agent.resolve(label))
            case commands.Follow(label):
                controller.follow(self._agent.resolve(label))
            case commands.Explore():
                controller.explore()
            case commands.Stop():
                controller.stop()


def _recall(question: commands.Where | commands.History, memory: Memory) -> Reply:
    if question.label is not None and question.id is not None:
        raise FovealError("Give the object's `label` or its `id`, not both")
    which = question.label if question.id is None else question.id
    if isinstance(question, commands.Where):
        return {"copies": memory.where(which)}
    events, last = memory.events(which, question.since, question.after)
    return {"events": events, "next": last}


def _settled(reply: Reply) -> Future[Reply]:
    future: Future[Reply] = Future()
    future.set_result(reply)
    return future


def _answer(reply: Future[Reply], outcome: Future[Any]) -> None:
    if not reply.done():
        reply.set_result(refusal(error) if (error := outcome.exception()) else {"ok": True} | outcome.result())
