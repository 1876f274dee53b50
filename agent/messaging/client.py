"""A small client of a running agent. It imports neither OpenCV nor numba."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import zmq

from ...drivers.errors import FovealError
from ..commands import Reply, parse_command
from ..records import FrameRecord, KnownObject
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
        """Returns the reply, or raises its error. A command that no agent took is never carried out later."""
        message = json.dumps({"command": command} | fields).encode()
        parse_command(message)
        with zmq.Context() as context, context.socket(zmq.REQ) as socket:
            socket.linger, socket.immediate = 0, 1
            socket.sndtimeo, socket.rcvtimeo = round(1000 * min(self._timeout_s, 2)), round(1000 * self._timeout_s)
            if self._keys:
                secure(socket, Path(self._keys), as_agent=False)
            connect(socket, self._control)
            try:
                socket.send(message)
                reply: Reply = json.loads(socket.recv())
            except zmq.Again:
                raise FovealError(
                    f"No answer on {self._control}; check that an agent runs there, with the same keys"
                ) from None
        if not reply["ok"]:
            raise FovealError(reply["error"])
        return reply
