"""The ways in and out of a live agent."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..messaging.control import ControlServer
from ..messaging.events import Publisher
from ..records import Addresses
from ..runtime.loop import Loop
from ..web.server import PageServer


@dataclass(frozen=True, slots=True)
class Outlets:
    publisher: Publisher
    control: ControlServer
    page: PageServer | None

    @property
    def addresses(self) -> Addresses:
        return Addresses(self.publisher.endpoint, self.control.endpoint, self.page.url if self.page else None)

    def serve(self, loop: Loop) -> None:
        self.control.serve(loop.commands.submit)
        if self.page:
            self.page.serve(loop)


@contextmanager
def open_outlets(publish: str, control: str, view: str | None, keys: Path | None) -> Iterator[Outlets]:
    """They take their ports at once, so that a busy one is found before anything else is opened."""
    with ExitStack() as stack:
        yield Outlets(
            stack.enter_context(closing(Publisher(publish))),
            stack.enter_context(closing(ControlServer(control, keys))),
            None if view is None else stack.enter_context(closing(PageServer(view))),
        )
