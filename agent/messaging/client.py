"""A small client of a running agent. It imports neither OpenCV nor numba."""

import json
import math
import os
import weakref
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import Any, Self

import msgspec
import zmq
from msgspec.structs import replace

from ...core.errors import FovealError, FovealTimeout
from ..records import TOPICS, Change, FrameRecord, KnownObject, Status, Task, Whereabouts, WorldEvent, to_json
from ..runtime.commands import Command, GetStatus, Perishable, Reply, parse_command
from .endpoints import DEFAULT_CONTROL, DEFAULT_EVENTS, connect
from .events import Subscriber
from .keys import secure


class Events[Event]:
    """An endless iterator that listens from the moment it is made. It can be used again after a time-out."""

    def __init__(
        self, endpoint: str, topics: Sequence[str], timeout_s: float | None, *, newest_only: bool = False
    ) -> None:
        self._timeout_s = math.inf if timeout_s is None else _checked_timeout(timeout_s)
        self._silence = f"No {' or '.join(topics)} event from {endpoint} in {self._timeout_s:g} s"
        self._subscriber = Subscriber(endpoint, topics, newest_only=newest_only)
        self._close = weakref.finalize(self, self._subscriber.close)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        if not self._close.alive:
            raise StopIteration
        if not (received := self._subscriber.receive(self._timeout_s)):
            raise FovealTimeout(self._silence)
        topic, body = received
        event: Event = msgspec.convert(json.loads(body), TOPICS[topic])
        return event

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Client:
    """It holds no socket between calls. `keys` is the folder that `foveal keys` made."""

    def __init__(
        self,
        events: str = DEFAULT_EVENTS,
        control: str = DEFAULT_CONTROL,
        *,
        keys: str | os.PathLike[str] | None = None,
        timeout_s: float = 20.0,
    ) -> None:
        self._events, self._control, self._keys, self._timeout_s = events, control, keys, _checked_timeout(timeout_s)

    def events(self, *topics: str, timeout_s: float | None = None) -> Events[Any]:
        """Those of some topics, or of all, each as its own type."""
        if unknown := [topic for topic in topics if not (isinstance(topic, str) and topic in TOPICS)]:
            raise FovealError(f"There is no topic {unknown[0]!r:.60}; the topics are {', '.join(TOPICS)}")
        return Events(self._events, topics or tuple(TOPICS), timeout_s)

    def recognitions(self, *, newest_only: bool = False, timeout_s: float | None = None) -> Events[FrameRecord]:
        """With `newest_only`, a slow reader skips frames instead of falling behind."""
        return Events(self._events, ["recognitions"], timeout_s, newest_only=newest_only)

    def world(self, *, timeout_s: float | None = None) -> Events[WorldEvent]:
        return self.events("world", timeout_s=timeout_s)

    def learned(self, *, timeout_s: float | None = None) -> Events[Change]:
        return self.events("learned", timeout_s=timeout_s)

    def tasks(self, *, timeout_s: float | None = None) -> Events[Task]:
        return self.events("task", timeout_s=timeout_s)

    def statuses(self, *, timeout_s: float | None = None) -> Events[Status]:
        return self.events("status", timeout_s=timeout_s)

    def status(self) -> Status:
        return msgspec.convert(self.send("status"), Status)

    def where(self, which: int | str | None = None) -> list[Whereabouts]:
        return msgspec.convert(self.send("where", **_naming(which))["copies"], list[Whereabouts])

    def history(self, which: int | str | None = None, since: float | None = None) -> list[WorldEvent]:
        events, after = [], 0
        while after is not None:
            reply = self.send("history", **_naming(which), since=since, after=after)
            events += msgspec.convert(reply["events"], list[WorldEvent])
            after = reply["next"]
        return events

    def objects(self) -> list[KnownObject]:
        return msgspec.convert(self.send("objects")["objects"], list[KnownObject])

    def send(self, command: str, **fields: Any) -> Reply:
        """Returns the reply, or raises its error. A command that gets no answer in time is never carried out later."""
        try:
            request = parse_command(to_json({"command": command} | fields).encode())
        except (AttributeError, TypeError, ValueError) as error:
            raise FovealError(f"Bad command: its values must be text, numbers or lists of them ({error})") from None
        with zmq.Context() as context, context.socket(zmq.REQ) as socket:
            socket.linger, socket.immediate = 0, 1
            socket.sndtimeo, socket.rcvtimeo = round(1000 * min(self._timeout_s, 2)), round(1000 * self._timeout_s)
            if self._keys:
                secure(socket, Path(self._keys), as_agent=False)
            connect(socket, self._control)
            if isinstance(request, Perishable) and request.expires_s is None:
                # By the agent's own clock, which ours need not agree with. The other half is left for the answer.
                uptime_s = self._ask(socket, GetStatus(), "").get("uptime_s")
                request = replace(request, expires_s=uptime_s and uptime_s + self._timeout_s / 2)
                return self._ask(socket, request, ". It either took the command in time or never will")
            return self._ask(socket, request, "")

    def _ask(self, socket: zmq.Socket[bytes], request: Command, fate: str) -> Reply:
        try:
            socket.send(msgspec.json.encode(request))
            reply: Reply = json.loads(socket.recv())
        except zmq.Again:
            raise FovealTimeout(
                f"No answer on {self._control}; check that an agent runs there, with the same keys{fate}"
            ) from None
        if not reply["ok"]:
            raise FovealError(reply["error"])
        return reply


def _naming(which: int | str | None) -> dict[str, Any]:
    return {"label" if isinstance(which, str) else "id": which}


def _checked_timeout(timeout_s: float) -> float:
    if not (isinstance(timeout_s, Real) and 0 <= timeout_s < math.inf):
        raise FovealError(f"`timeout_s` must be a number of seconds, not {timeout_s!r:.60}")
    return float(timeout_s)
