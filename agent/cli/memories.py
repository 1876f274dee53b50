"""Opens the memory that a command names, or the user's own."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from platformdirs import user_data_path

from ...core.errors import FovealError

if TYPE_CHECKING:
    from ..api import Agent


def default_memory() -> Path:
    return user_data_path("foveal", appauthor=False) / "memory.db"


def open_agent(memory: Path | None, *, must_exist: bool = False, **options: bool) -> Agent:
    from ..api import Agent

    if must_exist and not (memory or default_memory()).exists():
        options["read_only"] = True  # which refuses, with the reason
    if memory is None and not options.get("read_only"):
        default_memory().parent.mkdir(0o700, parents=True, exist_ok=True)
    return Agent(memory or default_memory(), **options)


@contextmanager
def snapshot_of(memory: Path | None, near: Path | None = None) -> Iterator[tuple[Agent, Path]]:
    """A private copy, open to read, which holds still while an agent goes on changing the memory; and its file."""
    from ..memory.database import Database

    with TemporaryDirectory(prefix=".foveal-", dir=near) as folder:
        memory, copy = memory or default_memory(), Path(folder, "snapshot.db")
        with closing(Database(memory, read_only=True)) as database:
            database.save_copy(copy)
        try:
            agent = open_agent(copy, read_only=True)
        except FovealError as error:
            raise FovealError(str(error).replace(str(copy), str(memory))) from None
        with agent:
            yield agent, copy
