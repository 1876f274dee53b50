"""The time that one stream may spend on looks.

Work is counted at nominal prices, those of one core of a plain desktop computer, so the same frames lead to the same
looks. Only `slowness` comes from a clock.
"""

import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

TRACK_MS, FOLLOW_MS, FIT_MS, CORNER_MS, LOOK_MS = 0.6, 1.5, 0.5, 6.0, 4.0

_FRAME_MS, _MOST_PER_FRAME_MS = 1.0, 20.0
_MOST_BY_THE_CLOCK_MS = 28.0
_USUAL_MS, _SEEKING_MS = 3.5, 9.0  # of a frame in which things move; and while one of them has been lost
_INCOME_MS = 0.3  # the least for searching
_MOST_DEBT_MS, _FRAMES_TO_FORGET = 150.0, 120
_MOST_STARVED_FRAMES = 3
_TIMED_FRAMES, _TELLING_MS = 20, 3.0  # a frame with less work says little about the processor


class Budget:
    """Searching runs up a debt. The more there is, the more urgent a look must be."""

    def __init__(self) -> None:
        self.slowness = 1.0  # how many times the nominal price all takes, and never less than once
        self._left_ms, self._debt_ms, self._spent_ms = math.inf, 0.0, 0.0  # without frames there is no limit
        self._has_searched, self._starved_frames = False, 0
        self._priced_ms, self._taken_ms = (deque([_TELLING_MS] * _TIMED_FRAMES, _TIMED_FRAMES) for _ in range(2))

    @property
    def least_urgency(self) -> float:
        """From 0 to 1, of a look that is worth taking now; infinite once the frame has had its share."""
        return self._debt_ms / _MOST_DEBT_MS if self.affords(0) else math.inf

    @property
    def strain(self) -> float:
        """By how many times looks must be rarer. A frame usually has time to spare, so this is 1 up to half speed."""
        return max(self.slowness / 2, 1)

    @property
    def left_ms(self) -> float:
        return self._left_ms

    @property
    def _share_ms(self) -> float:
        return min(_MOST_PER_FRAME_MS, _MOST_BY_THE_CLOCK_MS / self.slowness)

    def affords(self, price_ms: float) -> bool:
        """A frame's first look may overdraw, or a slow processor would never take one. The next frames pay for it."""
        is_due = self._left_ms > self._share_ms / 4 or self._starved_frames >= _MOST_STARVED_FRAMES
        return self._left_ms >= price_ms or (is_due and not self._has_searched)

    @contextmanager
    def frame(self, *, is_timed: bool) -> Iterator[None]:
        """Round all the work on one frame."""
        if is_timed:
            self.slowness = round(max(sum(self._taken_ms) / sum(self._priced_ms), 1.0), 1)
        # However much tracking takes, searching gets a turn now and then.
        self._starved_frames = (
            0 if self._has_searched or self._left_ms > self._share_ms / 4 else self._starved_frames + 1
        )
        self._left_ms = max(min(self._left_ms, 0), -self._share_ms) + self._share_ms
        self._spent_ms, self._has_searched, start_s = 0.0, False, time.perf_counter()
        self.charge(_FRAME_MS)
        yield
        if self._spent_ms >= _TELLING_MS:
            self._priced_ms.append(self._spent_ms)
            # One stall, as when a kernel is loaded, says little about the next frame.
            self._taken_ms.append(min(1000 * (time.perf_counter() - start_s), 3 * self.slowness * self._spent_ms))

    def repay(self, *, is_calm: bool, has_lost: bool) -> None:
        """Once a frame, after tracking. While things move, searching may have the time that tracking has left."""
        usual_ms = 0 if is_calm else _SEEKING_MS if has_lost else _USUAL_MS
        income_ms = max(usual_ms - self._spent_ms, _INCOME_MS)
        self._debt_ms = max(self._debt_ms - (income_ms + self._debt_ms / _FRAMES_TO_FORGET) / self.strain, 0)

    def forgive(self) -> None:
        """All is new."""
        self._debt_ms = 0

    def charge(self, price_ms: float) -> None:
        """For what has to be done, such as tracking."""
        self._left_ms, self._spent_ms = self._left_ms - price_ms, self._spent_ms + price_ms

    def spend(self, price_ms: float) -> None:
        """On a search."""
        self._left_ms, self._debt_ms = self._left_ms - price_ms, self._debt_ms + price_ms
        self._spent_ms, self._has_searched = self._spent_ms + price_ms, True
