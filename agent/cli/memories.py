"""Opens the memory that a command names, or the user's own."""

from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_data_path

if TYPE_CHECKING:
    from ..api import Agent


def default_memory() -> Path:
    return user_data_path("foveal", appauthor=False) / "memory.db"


def open_agent(memory: Path | None, *, must_exist: bool = False, **options: bool) -> "Agent":
    from ..api import Agent

    if must_exist and not (memory or default_memory()).exists():
        options["read_only"] = True  # which refuses, with the reason
    if memory is None and not options.get("read_only"):
        default_memory().parent.mkdir(parents=True, exist_ok=True)
    return Agent(memory or default_memory(), **options)
