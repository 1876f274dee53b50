"""The moves of `calibrate head`, and the pictures that they give. It needs no target, only a room with things in it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from ..core.arrays import Array
from ..core.errors import FovealError
from ..core.geometry import resized, size_wh, transform_points
from ..core.poses import Bearing
from ..drivers.cameras import Camera
from ..drivers.clock import Clock
from ..drivers.heads.head import Head

REACH_DEG = 14.0

_WAIT_S = 1.1  # after each command: enough for the move, a slow camera's lag, and the wobble
_LONGEST_MOVE_S = 4.0
_WORKING_WIDTH_PX = 640
_MIN_MATCHES = 20
_FIRST_SHARE = 0.2  # of the reach
_MIN_SHIFT, _MAX_SHIFT = 0.004, 0.4  # of the picture's width
# Each spot is reached from both sides, which shows the backlash; the diagonals show which axis carries the other.
_SHARES = (0.5, 1, 0.5, 0, -0.5, -1, -0.5, 0)
_DIAGONALS = (
    (0.5, 0.5),
    (0.9, 0.9),
    (0.9, 0),
    (0.9, -0.9),
    (0, -0.9),
    (-0.9, -0.9),
    (-0.9, 0),
    (-0.9, 0.9),
    (0, 0.9),
    (0, 0),
)


@dataclass(frozen=True, slots=True)
class Shot:
    time_s: float  # of delivery
    own: Bearing  # as the head reported it then
    points: Array
    descriptors: Array

    def matched(self, other: Shot, width_px: int) -> tuple[Array, Array]:
        """Points of both that move as one; none if there are too few."""
        if min(len(self.points), len(other.points)) >= _MIN_MATCHES:
            pairs = cv2.BFMatcher().knnMatch(self.descriptors, other.descriptors, k=2)
            rows = np.array([(a.queryIdx, a.trainIdx) for a, b in pairs if a.distance < 0.75 * b.distance]).reshape(
                -1, 2
            )
            if len(rows) >= _MIN_MATCHES:
                here, there = self.points[rows[:, 0]], other.points[rows[:, 1]]
                fits = cv2.findHomography(here, there, cv2.RANSAC, 0.012 * width_px)[1]
                if fits is not None and fits.sum() >= _MIN_MATCHES:
                    return here[fits.ravel() > 0], there[fits.ravel() > 0]
        return np.empty((0, 2)), np.empty((0, 2))


@dataclass(frozen=True, slots=True)
class Survey:
    size_wh: tuple[int, int]
    stills: list[Shot]  # one at rest after each move
    first_shifts_px: Array  # (2, 2) how the picture moved per degree of each of the head's axes
    films: list[list[Shot]]  # every frame of some long moves


def take_survey(head: Head, camera: Camera, clock: Clock, on_move: Callable[[int], object]) -> Survey:
    """The head must be uncalibrated, and the camera must stamp its frames with their delivery."""
    surveyor, reach_deg = (
        _Surveyor(head, camera, clock, on_move),
        min(REACH_DEG, head.limits.pan_deg, head.limits.tilt_deg),
    )
    if len(surveyor.visit(np.zeros(2)).points) < 2 * _MIN_MATCHES:
        raise FovealError("The camera sees too little detail; point it at a lit part of the room with things in it")
    width_px, shifts_px = surveyor.size_wh[0], []
    for axis, name in enumerate(("first", "second")):
        # The play is taken up first, so that what follows is all motion.
        step = _FIRST_SHARE * reach_deg * np.eye(2)[axis]
        before, after = (surveyor.visit(share * step) for share in (1, 2))
        here, there = before.matched(after, width_px)
        if not len(here):
            raise FovealError("The pictures before and after a small move do not match; keep the room still and lit")
        if np.linalg.norm(shift_px := np.median(there - here, axis=0)) < _MIN_SHIFT * width_px:
            raise FovealError(
                f"The picture does not change when the head's {name} axis is told to move;"
                " check the servo's power and channel, and that this camera is on this head"
            )
        shifts_px.append(shift_px / step.max())
    reach_deg = min(reach_deg, _MAX_SHIFT * width_px / np.linalg.norm(shifts_px, axis=1).max())
    for target in [share * along for along in np.eye(2) for share in _SHARES] + list(np.array(_DIAGONALS)):
        surveyor.visit(reach_deg * target)
    films = []
    for along in np.eye(2):
        surveyor.visit(-0.5 * reach_deg * along)
        films.append(surveyor.film(0.5 * reach_deg * along))
    surveyor.visit(np.zeros(2))
    return Survey(surveyor.size_wh, surveyor.stills, np.array(shifts_px), films)


MOVES = 1 + 4 + 2 * len(_SHARES) + len(_DIAGONALS) + 4 + 1


class _Surveyor:
    def __init__(self, head: Head, camera: Camera, clock: Clock, on_move: Callable[[int], object]) -> None:
        self._head, self._frames, self._clock, self._on_move = head, camera.frames(), clock, on_move
        self._sift = cv2.SIFT.create(700, contrastThreshold=0.02, enable_precise_upscale=True)
        self.stills: list[Shot] = []
        self.size_wh = 0, 0

    def visit(self, target: Array) -> Shot:
        *_, last = self._frames_of_move(target)
        self.stills.append(self._shot(*last))
        return self.stills[-1]

    def film(self, target: Array) -> list[Shot]:
        shots = [self._shot(*frame) for frame in list(self._frames_of_move(target))]
        self.stills.append(shots[-1])
        return shots

    def _frames_of_move(self, target: Array) -> Iterator[tuple[float, Bearing, Array]]:
        self._on_move(1)
        self._head.move_to(Bearing(*target.tolist()))
        started_s = moving_s = self._clock.now_s()
        for frame in self._frames:
            own, is_still = self._head.pose_at(now_s := self._clock.now_s())
            if own is None or now_s > started_s + _LONGEST_MOVE_S:
                cause = "it does not come to rest, or the camera gives no frames"
                raise FovealError(f"Calibration stopped: {cause if self._head.health == 'ok' else self._head.health}")
            moving_s = moving_s if is_still else now_s
            if frame and frame.time_s is not None and frame.time_s >= started_s:
                yield frame.time_s, self._head.pose_at(frame.time_s)[0] or own, frame.picture
                if now_s > max(started_s + _WAIT_S, moving_s + _WAIT_S / 2):
                    return
        raise FovealError("Calibration needs a live camera, but this one has ended")

    def _shot(self, time_s: float, own: Bearing, picture: Array) -> Shot:
        self.size_wh = size_wh(picture)
        small, small_from_picture = resized(picture, min(1.0, _WORKING_WIDTH_PX / self.size_wh[0]))
        keypoints, descriptors = self._sift.detectAndCompute(small, None)
        points = transform_points(
            np.linalg.inv(small_from_picture), np.array([one.pt for one in keypoints]).reshape(-1, 2)
        )
        return Shot(time_s, own, points, descriptors)
