"""A small client of a running agent. It imports neither OpenCV nor numba."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import zmq
from msgspec.structs import replace

from ...core.errors import FovealError
from ..records import FrameRecord, KnownObject, to_json
from ..runtime.commands import Command, GetStatus, Perishable, Reply, parse_command
from .endpoints import DEFAULT_CONTROL, DEFAULT_EVENTS, connect
from .events import receive
from .keys import secure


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
        self._events, self._control, self._keys, self._timeout_s = events, control, keys, timeout_s

    def recognitions(self, *, newest_only: bool = False) -> Iterator[FrameRecord]:
        """Endlessly. With `newest_only`, a slow reader skips frames instead of falling behind."""
        for event in receive(self._events, ["recognitions"], newest_only=newest_only):
            if event:
                yield msgspec.convert(event[1], FrameRecord)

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
            raise FovealError(
                f"No answer on {self._control}; check that an agent runs there, with the same keys{fate}"
            ) from None
        if not reply["ok"]:
            raise FovealError(reply["error"])
        return reply
