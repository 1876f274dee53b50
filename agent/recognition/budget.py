"""The time that one stream may spend on looks.

Work is counted at nominal prices, those of one core of a plain desktop computer, so the same frames lead to the same
looks. Only `slowness` comes from a clock.
"""

import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

TRACK_MS, FOLLOW_MS, LOOK_MS = 0.6, 1.8, 4.0

_FRAME_MS, _MOST_PER_FRAME_MS = 1.0, 23.0
_USUAL_MS, _INCOME_MS = 3.5, 0.3  # of a frame in which things move; and the least for searching
_SEEKING_MS = 9.0
_MOST_DEBT_MS, _FRAMES_TO_FORGET = 150.0, 120
_TIMED_FRAMES, _TELLING_MS = 9, 3.0  # a frame with less work says little about the processor


class Budget:
    """Searching runs up a debt. The more there is, the more urgent a look must be."""

    def __init__(self) -> None:
        self.slowness = 1.0  # how many times the nominal price all takes, and never less than once
        self._left_ms = self._debt_ms = self._spent_ms = 0.0
        self._has_searched = False
        self._ratios = deque([1.0] * _TIMED_FRAMES, _TIMED_FRAMES)

    @property
    def least_urgency(self) -> float:
        """From 0 to 1, of a look that is worth taking now; infinite once the frame has had its share."""
        return self._debt_ms / _MOST_DEBT_MS if self._left_ms > 0 else math.inf

    @property
    def left_ms(self) -> float:
        return self._left_ms

    def affords(self, price_ms: float) -> bool:
        """A frame's first look may overdraw, or a slow processor would never take one. The next frames pay for it."""
        return self._left_ms >= price_ms or (self._left_ms > 0 and not self._has_searched)

    @contextmanager
    def frame(self, *, is_timed: bool) -> Iterator[None]:
        """Round all the work on one frame."""
        if is_timed:
            self.slowness = round(max(median(self._ratios), 1), 1)
        self._left_ms = min(self._left_ms, 0) + _MOST_PER_FRAME_MS / self.slowness
        self._spent_ms, self._has_searched, start_s = 0.0, False, time.perf_counter()
        self.charge(_FRAME_MS)
        yield
        if self._spent_ms >= _TELLING_MS:
            self._ratios.append(1000 * (time.perf_counter() - start_s) / self._spent_ms)

    def repay(self, *, is_calm: bool, has_lost: bool) -> None:
        """Once a frame, after tracking. While things move, searching may have the time that tracking has left."""
        income_ms = _INCOME_MS if is_calm else max((_SEEKING_MS if has_lost else _USUAL_MS) - self._spent_ms, _INCOME_MS)
        self._debt_ms = max(self._debt_ms - (income_ms + self._debt_ms / _FRAMES_TO_FORGET) / self.slowness, 0)

    def forgive(self) -> None:
        """All is new."""
        self._debt_ms = 0

    def charge(self, price_ms: float) -> None:
        """For what has to be done, such as tracking. It leaves a little for searching, however much it takes."""
        self._left_ms = max(self._left_ms - price_ms, min(self._left_ms, 0) + _INCOME_MS / self.slowness)
        self._spent_ms += price_ms

    def spend(self, price_ms: float) -> None:
        """On a search."""
        self._left_ms, self._debt_ms = self._left_ms - price_ms, self._debt_ms + price_ms
        self._spent_ms, self._has_searched = self._spent_ms + price_ms, True
