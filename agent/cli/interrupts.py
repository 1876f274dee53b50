"""Ctrl-C and SIGTERM end every command within two seconds, and with no traceback.

A command gets most of that time to unwind. Native code may keep it from doing so, as when a kernel is being compiled or
a camera has stalled; the process is then ended from another thread. All that was acknowledged is on disk by then.
"""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_GRACE_S = 1.4
_SIGNALS = signal.SIGINT, signal.SIGTERM

_asked, _is_the_usual_end = threading.Event(), threading.Event()


class _Interrupt(KeyboardInterrupt):
    """Had KeyboardInterrupt itself passed through an `exec`, as dataclasses use, Python would end by SIGINT."""


@contextmanager
def ending_promptly() -> Iterator[None]:
    """Round the whole program."""
    ours, theirs = socket.socketpair()
    theirs.setblocking(False)
    signal.set_wakeup_fd(theirs.detach())  # written to at once, whatever the main thread is doing
    threading.Thread(target=_enforce, args=[ours], name="foveal-interrupts", daemon=True).start()
    try:
        for number in _SIGNALS:
            signal.signal(number, _interrupt)
        yield
    except Exception, KeyboardInterrupt:
        if not _asked.is_set():
            raise
        sys.exit(1)  # an extension that is interrupted may turn that into any error


@contextmanager
def as_the_usual_end() -> Iterator[threading.Event]:
    """For what runs until it is told to stop. A signal only sets the event, and the exit status is 0."""
    _is_the_usual_end.set()
    try:
        yield _asked
    finally:
        if not _asked.is_set():
            _is_the_usual_end.clear()


def _interrupt(*_: object) -> None:
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # a second one must not cut the unwinding short
    _asked.set()
    if not _is_the_usual_end.is_set():
        sys.excepthook, sys.unraisablehook = _hush, _hush  # it may land in a callback or a destructor
        raise _Interrupt


def _hush(*_: object) -> None:
    pass


def _enforce(wake_up: socket.socket) -> None:
    while wake_up.recv(1)[0] not in _SIGNALS:
        pass
    time.sleep(_GRACE_S)
    os._exit(0 if _is_the_usual_end.is_set() else 1)
