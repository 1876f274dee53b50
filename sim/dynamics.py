"""How a simulated head moves: within its end stops, at a limited speed, with a wobble on arrival."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from ..core.poses import Bearing
from ..drivers.heads.mounting import Mounting

END_STOP_DEG = 90.0

_WOBBLE_DEG = 0.4


@dataclass(frozen=True, slots=True)
class _Move:
    start_s: float
    from_deg: float
    to_deg: float
    speed_deg_per_s: float


class Axis:
    """Remembers its last moves, since a lagging camera asks where it was a moment ago."""

    def __init__(self, end_stop_deg: float, top_speed_deg_per_s: float, settling_s: float) -> None:
        self._end_stop_deg, self._top_speed_deg_per_s, self._settling_s = end_stop_deg, top_speed_deg_per_s, settling_s
        self._moves = deque([_Move(-1e9, 0, 0, 1)], maxlen=64)

    def start_move(self, time_s: float, goal_deg: float, speed_deg_per_s: float = math.inf) -> None:
        goal_deg = min(max(goal_deg, -self._end_stop_deg), self._end_stop_deg)
        self._moves.append(
            _Move(time_s, self.angle_deg(time_s), goal_deg, min(speed_deg_per_s, self._top_speed_deg_per_s))
        )

    def angle_deg(self, time_s: float) -> float:
        return sum(self.course_and_wobble_deg(time_s))

    def course_and_wobble_deg(self, time_s: float) -> tuple[float, float]:
        moves = self._moves.copy()
        move = next((move for move in reversed(moves) if move.start_s <= time_s), moves[0])
        travel_deg = move.to_deg - move.from_deg
        since_arrival_s = time_s - move.start_s - abs(travel_deg) / move.speed_deg_per_s
        if since_arrival_s < 0:
            return move.to_deg + math.copysign(move.speed_deg_per_s, travel_deg) * since_arrival_s, 0.0
        settled = min(since_arrival_s / self._settling_s, 1)
        wobble_deg = math.copysign(min(_WOBBLE_DEG, abs(travel_deg) / 4), travel_deg)
        return move.to_deg, wobble_deg * (1 - settled) * math.sin(2 * math.pi * settled)


class Mechanism:
    """Two motors, and the bracket between them and the camera."""

    def __init__(
        self, top_speed_deg_per_s: float = 120.0, settling_s: float = 0.08, mounting: Mounting | None = None
    ) -> None:
        self.axes = tuple(Axis(END_STOP_DEG, top_speed_deg_per_s, settling_s) for _ in range(2))
        self._mounting, self._angles = mounting or Mounting(), np.zeros(2)

    def pose_at(self, time_s: float) -> Bearing:
        """Where there is backlash, ask in order of time."""
        course, wobble = zip(*(axis.course_and_wobble_deg(time_s) for axis in self.axes), strict=True)
        self._angles = self._mounting.dragged(self._angles, self._mounting.driven(Bearing(*course)))
        return self._mounting.pose(self._angles + self._mounting.driven(Bearing(*wobble)))
