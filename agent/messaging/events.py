"""Publishes and receives events. Each is one ZeroMQ frame: the topic, a space, and JSON with a rising `seq`."""

import math
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import zmq

from ...core.errors import FovealError
from ..records import to_json
from .endpoints import bind, connect

_LINGER_MS = 200  # time for the last events to leave
_POLL_S = 0.2
_SILENCE_S = 4.0  # a status comes every second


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


class Subscriber:
    """It connects anew whenever even the agent's status has stopped, since a machine that loses power says no goodbye.

    ZeroMQ's own heartbeats would do, but they abort the process once a slow reader's queue is full.
    """

    def __init__(self, endpoint: str, topics: Sequence[str], *, newest_only: bool = False) -> None:
        self._endpoint, self._topics, self._newest_only = endpoint, topics, newest_only
        self._context = zmq.Context[zmq.Socket[bytes]]()
        try:
            self._connect()
        except BaseException:
            self.close()
            raise

    def receive(self, wait_s: float = _POLL_S) -> tuple[str, bytes] | None:
        """The next event's topic and body, if one comes in time."""
        end_s = time.monotonic() + wait_s
        while True:
            if self._socket.poll(math.ceil(1000 * min(max(end_s - time.monotonic(), 0), _POLL_S))):
                topic, _, body = self._socket.recv().partition(b" ")
                self._heard_s = time.monotonic()
                if topic.decode() in self._topics:
                    return topic.decode(), body
            elif time.monotonic() - self._heard_s > _SILENCE_S:
                self._socket.close()
                self._connect()
            if time.monotonic() >= end_s:
                return None

    def close(self) -> None:
        self._context.destroy(linger=0)

    def _connect(self) -> None:
        self._socket, self._heard_s = self._context.socket(zmq.SUB), time.monotonic()
        self._socket.linger, self._socket.conflate = 0, self._newest_only
        connect(self._socket, self._endpoint)
        # A conflating socket keeps only the last of its subscriptions, too.
        for topic in self._topics if self._newest_only else (*self._topics, "status"):
            self._socket.subscribe(f"{topic} ")
