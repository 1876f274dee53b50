"""What `run` and `demo` show in the terminal while they go on."""

from dataclasses import asdict
from typing import Any

from tqdm import tqdm

from .narration import describe_status, faults
from .terminal import note
from .wording import counted

_LOGGED_STATUS_PERIOD = 10  # status events between lines, where there is no terminal for a progress bar


class StatusLine:
    """A bar at a terminal and a line now and then elsewhere. New and forgotten objects and faults are always told."""

    def __init__(self, seconds: float | None) -> None:
        layout = "{percentage:3.0f}%|{bar:24}| {desc}" if seconds else "{elapsed} {desc}"
        self._bar = tqdm(total=seconds, bar_format=layout, disable=None, leave=False)
        self._statuses = 0
        self._faults: list[str] = []

    def hear(self, topic: str, body: Any) -> None:
        if topic == "learned" and body.change == "created":
            note(f"{self._statuses:3} s  learned {body.label}, seen in {counted(body.sightings, 'place')}")
        elif topic == "learned" and body.change == "removed":
            note(f"{self._statuses:3} s  forgot {body.label}")
        elif topic == "status":
            self._statuses, body = self._statuses + 1, asdict(body)
            self._bar.set_description_str(describe_status(body))
            self._bar.update()
            now_wrong = [fault.partition(":")[0] for fault in faults(body)]
            if now_wrong != self._faults or (self._bar.disable and self._statuses % _LOGGED_STATUS_PERIOD == 0):
                note(f"{self._statuses:3} s  {describe_status(body)}")
            self._faults = now_wrong

    def close(self) -> None:
        self._bar.close()
