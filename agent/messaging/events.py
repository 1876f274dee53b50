"""Publishes and receives events. Each is one ZeroMQ frame: the topic, a space, and JSON with a rising `seq`."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import zmq

from ...core.errors import FovealError
from ..records import to_json
from .endpoints import bind, connect

_LINGER_MS = 200  # time for the last events to leave
_POLL_MS = 200


class Publisher:
    """Never blocks: a subscriber that falls too far behind loses events, and sees the gap in `seq`."""

    def __init__(self, endpoint: str) -> None:
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.PUB)
        self._seq = 0
        try:
            self.endpoint = bind(self._socket, endpoint, "publish", "--publish")
        except FovealError:
            self.close()
            raise

    def publish(self, topic: str, body: Any) -> None:
        self._seq += 1
        fields = body if isinstance(body, dict) else asdict(body)
        self._socket.send_string(f"{topic} {to_json({'seq': self._seq} | fields)}")

    def close(self) -> None:
        self._context.destroy(linger=_LINGER_MS)


def receive(
    endpoint: str, topics: Sequence[str], *, newest_only: bool = False
) -> Iterator[tuple[str, dict[str, Any]] | None]:
    """Events as they come, and None now and then while there are none."""
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.linger = 0
        socket.conflate = newest_only
        connect(socket, endpoint)
        for topic in topics:
            socket.subscribe(f"{topic} ")
        while True:
            if socket.poll(_POLL_MS):
                topic, _, body = socket.recv_string().partition(" ")
                yield topic, json.loads(body)
            else:
                yield None
