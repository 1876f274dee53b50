"""Time, real or simulated. Everything that waits or repeats is handed a clock."""

import threading
import time
from collections.abc import Callable
from typing import Protocol

_SET_BY_S = 0.05  # less is the jitter of reading two clocks


class Clock(Protocol):
    def now_s(self) -> float:
        """Seconds since 1970, as the system had it at the start. It never steps, so it is what durations go by."""

    def correction_s(self) -> float:
        """What to add to its times before they are shown, since the system's clock may have been set meanwhile."""

    def sleep_until(self, time_s: float) -> None: ...

    def repeat(self, period_s: float, task: Callable[[], None], name: str) -> Callable[[], None]:
        """Runs the task again and again. Returns the call that stops it and waits for its last run to end."""


class SystemClock:
    def __init__(self) -> None:
        self._epoch_s = time.time() - time.monotonic()
        self._correction_s = 0.0

    def now_s(self) -> float:
        return self._epoch_s + time.monotonic()

    def correction_s(self) -> float:
        before_s, unix_s, after_s = self.now_s(), time.time(), self.now_s()
        if not before_s - _SET_BY_S < unix_s - self._correction_s < after_s + _SET_BY_S:
            self._correction_s = unix_s - after_s
        return self._correction_s

    def sleep_until(self, time_s: float) -> None:
        time.sleep(max(time_s - self.now_s(), 0))

    def repeat(self, period_s: float, task: Callable[[], None], name: str) -> Callable[[], None]:
        stopping = threading.Event()

        def run() -> None:
            while not stopping.wait(period_s):
                task()

        def stop() -> None:
            stopping.set()
            thread.join()

        thread = threading.Thread(target=run, name=name, daemon=True)
        thread.start()
        return stop


class SimulatedClock:
    """Moves only when slept on, and runs the repeating tasks there and then, so a run repeats exactly."""

    def __init__(self) -> None:
        self._now_s = 0.0
        self._due_s: dict[tuple[float, Callable[[], None]], float] = {}

    def now_s(self) -> float:
        return self._now_s

    def correction_s(self) -> float:
        return 0.0

    def sleep_until(self, time_s: float) -> None:
        while self._due_s and min(self._due_s.values()) <= time_s:
            (period_s, task), self._now_s = min(self._due_s.items(), key=lambda entry: entry[1])
            self._due_s[period_s, task] += period_s
            task()
        self._now_s = max(self._now_s, time_s)

    def repeat(self, period_s: float, task: Callable[[], None], name: str) -> Callable[[], None]:
        def stop() -> None:
            self._due_s.pop((period_s, task), None)

        self._due_s[period_s, task] = self._now_s + period_s
        return stop
