"""Takes commands over ZeroMQ. Every request is answered, and a slow one holds up no other."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

import zmq
from zmq.auth.thread import ThreadAuthenticator

from ...core.errors import FovealError
from ..records import to_json
from ..runtime.commands import Reply, refusal
from .endpoints import bind, is_loopback
from .keys import secure

_MAX_FRAME_BYTES = 16 << 20  # a larger one is not even read, so its sender is dropped without an answer
_DOMAIN = "foveal"
_IDLE_POLL_MS, _BUSY_POLL_MS = 100, 2


class ControlServer:
    def __init__(self, endpoint: str, keys: Path | None) -> None:
        transport, _, address = endpoint.partition("://")
        if not keys and transport != "ipc" and not is_loopback(address.rpartition(":")[0]):
            raise FovealError(
                f"Commands on {endpoint} would be open to the network; add --keys DIR, made by `foveal keys`"
            )
        self._context, self._closing = zmq.Context[zmq.Socket[bytes]](), threading.Event()
        self._socket, self._thread = self._context.socket(zmq.ROUTER), threading.Thread()
        self._authenticator: ThreadAuthenticator | None = None
        # A domain also shuts out the oldest wire format, which a web page could imitate with a POST.
        self._socket.maxmsgsize, self._socket.rcvhwm, self._socket.zap_domain = _MAX_FRAME_BYTES, 16, _DOMAIN.encode()
        try:
            if keys:
                secure(self._socket, keys, as_agent=True)
            self._authenticator = ThreadAuthenticator(self._context)
            self._authenticator.start()
            if keys:
                self._authenticator.configure_curve(_DOMAIN, keys)
            self.endpoint = bind(self._socket, endpoint, "take commands", "--control")
        except BaseException:
            self.close()
            raise

    def serve(self, submit: Callable[[bytes], Future[Reply]]) -> None:
        """From here on the socket belongs to its own thread."""
        self._thread = threading.Thread(target=self._serve, args=[submit], name="foveal-control")
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join()
        if self._authenticator:
            self._authenticator.stop()
        self._context.destroy(linger=100)

    def _serve(self, submit: Callable[[bytes], Future[Reply]]) -> None:
        waiting: dict[Future[Reply], list[bytes]] = {}
        is_last_round = False
        while not is_last_round:
            is_last_round = self._closing.is_set()
            if not is_last_round and self._socket.poll(_BUSY_POLL_MS if waiting else _IDLE_POLL_MS):
                frames = self._socket.recv_multipart()
                start = frames.index(b"", 1) + 1 if b"" in frames[1:-1] else 1
                if len(frames) == start + 1:
                    try:
                        waiting[submit(frames[-1])] = frames[:start]
                    except Exception as error:  # whatever it is, the thread must live to take the next one
                        self._send(frames[:start], refusal(repr(error)))
                else:
                    self._send(frames[:start], refusal("A command is one frame of JSON"))
            for reply in [reply for reply in waiting if reply.done()]:
                self._send(waiting.pop(reply), reply.result())

    def _send(self, envelope: list[bytes], reply: Reply) -> None:
        self._socket.send_multipart([*envelope, to_json(reply).encode()])
