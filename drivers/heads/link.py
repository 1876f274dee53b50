"""What a codec may ask of the line to its head."""

from collections.abc import Callable
from typing import Protocol


class HeadFault(OSError):
    """The head refused a request, or cannot be used as it is set up."""


class HeadSilent(HeadFault):
    """Nothing came back that could be understood."""


class Link(Protocol):
    def send(self, request: bytes, pause_bytes: int = 0) -> None:
        """For a request whose reply, if any, is not wanted. It then waits as long as so many bytes take on the wire."""

    def ask[Reply](self, request: bytes, parse: Callable[[bytes], Reply | None]) -> Reply:
        """Sends a request, which must be safe to repeat, and offers the bytes since to `parse` until it answers."""

    def close(self) -> None: ...
