"""Puts an emulator behind a pyserial `socket://` URL on loopback, which works where there are no ptys."""

import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress


class EmulatedPort:
    def __init__(self, feed: Callable[[bytes], bytes]) -> None:
        class Wire(socketserver.StreamRequestHandler):
            disable_nagle_algorithm = True

            def handle(self) -> None:
                with suppress(ConnectionError):
                    while data := self.request.recv(4096):
                        self.request.sendall(feed(data))

        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Wire)
        self._server.daemon_threads = True
        self.url = f"socket://127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=[0.1], name="foveal-emulator", daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
