"""Puts an emulator behind a serial port."""

import os
import select
import socket
import socketserver
import sys
import threading
from collections.abc import Callable
from contextlib import suppress


class EmulatedPort:
    """A pyserial `socket://` URL on loopback, which works where there are no ptys."""

    def __init__(self, feed: Callable[[bytes], bytes]) -> None:
        class Wire(socketserver.StreamRequestHandler):
            disable_nagle_algorithm = True

            def handle(self) -> None:
                with suppress(ConnectionError):
                    while data := self.request.recv(4096):
                        self.request.sendall(feed(data))
                        if sys.platform == "linux":  # or a request that follows an unanswered one waits for 40 ms
                            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Wire)
        self._server.daemon_threads = True
        self.url = f"socket://127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=[0.1], name="foveal-emulator", daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()


class TerminalPort:
    """A pseudo-terminal, which any program can open as it would a real serial device."""

    def __init__(self, feed: Callable[[bytes], bytes]) -> None:
        import tty  # not on Windows

        self._ours, self._theirs = os.openpty()  # both stay open, so that clients may come and go
        tty.setraw(self._theirs)
        self.url, self._closing = os.ttyname(self._theirs), threading.Event()
        self._thread = threading.Thread(target=self._serve, args=[feed], name="foveal-emulator", daemon=True)
        self._thread.start()

    def write(self, data: bytes) -> None:
        os.write(self._ours, data)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        os.close(self._ours)
        os.close(self._theirs)

    def _serve(self, feed: Callable[[bytes], bytes]) -> None:
        while not self._closing.is_set():
            if select.select([self._ours], [], [], 0.05)[0]:
                self.write(feed(os.read(self._ours, 4096)))
