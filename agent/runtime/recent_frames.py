"""The recent frames, kept for the page and for teaching. The loop adds to them, and any thread may read."""

import threading
from collections import deque
from dataclasses import dataclass
from typing import Any

from ...core.arrays import Array
from ...core.errors import FovealError
from ...core.geometry import resized
from ...core.poses import Bearing
from ...drivers.frames import Viewpoint
from ..records import FrameRecord
from ..stream import Percept

_RECENT_FRAMES, _RECENT_BYTES = 90, 100_000_000
_PINNED_FRAMES = 8
_PATH_LENGTH = 8
_UNDRAWN_FIXATIONS = 64
_FIXATION_WIDTH_PX = 320


@dataclass(frozen=True, slots=True)
class RecentFrame:
    picture: Array
    record: FrameRecord
    viewpoint: Viewpoint | None
    percept: Percept


class RecentFrames:
    def __init__(self) -> None:
        self.newest: RecentFrame | None = None
        self.path: deque[Bearing | tuple[float, float]] = deque(maxlen=_PATH_LENGTH)
        self._recent: dict[int, Array] = {}
        self._pinned: dict[int, Array] = {}
        self._fixations: dict[tuple[int, int], tuple[Array, Viewpoint]] = {}
        self._lock = threading.Lock()

    def add(self, recent: RecentFrame) -> None:
        picture, viewpoint = recent.picture, recent.viewpoint
        with self._lock:
            self.newest, self._recent[recent.record.frame] = recent, picture
            _trim(self._recent, min(_RECENT_FRAMES, _RECENT_BYTES // picture.size + 1))
            if viewpoint is None:
                self.path.append(recent.percept.gaze.fovea_px)
            elif viewpoint.is_still and (viewpoint.pose not in list(self.path)[-1:]):
                self.path.append(viewpoint.pose)
                cell = round(viewpoint.pose.pan_deg / 12), round(viewpoint.pose.tilt_deg / 12)
                self._fixations.pop(cell, None)
                self._fixations[cell] = resized(picture, _FIXATION_WIDTH_PX / picture.shape[1])[0], viewpoint
                _trim(self._fixations, _UNDRAWN_FIXATIONS)

    def picture(self, frame: int | None, *, pin: bool = False) -> Array:
        """A pinned frame stays while a user draws a box on it."""
        with self._lock:
            frame = max(self._recent, default=0) if frame is None else frame
            picture = self._recent.get(frame, self._pinned.get(frame))
            if picture is None:
                raise FovealError(f"Frame {frame} is not among the recent ones")
            if pin:
                self._pinned[frame] = picture
                _trim(self._pinned, _PINNED_FRAMES)
            return picture

    def take_fixations(self) -> list[tuple[Array, Viewpoint]]:
        """Small pictures of where the head has rested since the last call, oldest first."""
        with self._lock:
            fixations, self._fixations = self._fixations, {}
        return list(fixations.values())


def _trim(kept: dict[Any, Any], most: int) -> None:
    while len(kept) > most:
        del kept[next(iter(kept))]
