"""All that is done for the whole of every frame: a sparse lattice of pixels says where something stirs."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.kernels import kernel
from ...core.poses import Bearing
from .front_end import Sensed

_SAMPLES = 6  # each way in a cell
_CELLS_ACROSS, _LARGEST_CELL_PX = 40, 48
_FIRST_NOISE, _MOST_NOISE = 32.0, 72.0  # squared grey levels between two frames
_STIR_PER_NOISE, _FAINTEST_STIR = 2.0, 8.0
_PLAIN_CHANGE, _PLAIN_DETAIL = 150.0, 100.0  # squared grey levels that count as half
_HABIT, _HABIT_SHARE = 6.0, 0.3
_MOST_GAIN = 2.0
_BLANK = 16.0  # squared grey levels between the cells of a frame that shows only noise
_CUT_CORRELATION, _NEW_POSE_DEG = 0.6, 2.0


@dataclass(frozen=True, slots=True)
class Stir:
    """What a frame has brought. Maps are (rows, columns) from 0 to 1."""

    change: Array  # above zero wherever a cell differs, beyond its noise and the light, from when it last did
    surprise: Array  # how far that is more than has been usual round there
    detail: Array  # how much a cell shows
    cell_wh: Array
    is_anywhere: bool
    is_cut: bool  # the frame has little to do with the last

    def within(self, box_xyxy: Array) -> float:
        """The mean change there."""
        if self.is_cut or not self.is_anywhere:
            return float(self.is_cut)
        change = self.change[cells_in(box_xyxy, self.cell_wh)]
        return float(change.sum()) / max(change.size, 1)


def cells_in(box_xyxy: Array, cell_wh: Array) -> tuple[slice, slice]:
    """The rows and columns of those that the box touches."""
    (left, top, right, bottom), (width, height) = box_xyxy.tolist(), cell_wh.tolist()
    return (
        slice(max(int(top / height), 0), max(math.ceil(bottom / height), 0)),
        slice(max(int(left / width), 0), max(math.ceil(right / width), 0)),
    )


class Periphery:
    """For one size of picture. Its cells are small enough to notice the least thing that could be recognised."""

    def __init__(self, size: tuple[int, int]) -> None:
        cell_px = min(max(size) / _CELLS_ACROSS, _LARGEST_CELL_PX)
        columns, rows = (max(round(side / cell_px), 1) for side in size)
        self.shape, self.cell_wh = (rows, columns), np.divide(size, (columns, rows))
        self._noise = np.full(self.shape, _FIRST_NOISE, np.float32)
        self._usual = np.zeros(self.shape, np.float32)
        self._seen: tuple[Array, Array] | None = None  # the last samples, and each cell's when it last changed
        self._pose: Bearing | None = None

    def update(self, sensed: Sensed) -> Stir | None:
        """None during a saccade. The first frame from a new pose counts as a cut."""
        pose = sensed.viewpoint.pose if sensed.viewpoint else None
        if not sensed.is_still or (pose and self._pose and pose.degrees_from(self._pose) > _NEW_POSE_DEG):
            self._seen = None
        self._pose = pose
        return self._compared(sensed.pyramid.picture) if sensed.is_still else None

    def _compared(self, picture: Array) -> Stir:
        rows, columns = self.shape
        lattice = cv2.resize(picture, (_SAMPLES * columns, _SAMPLES * rows), interpolation=cv2.INTER_NEAREST)
        samples, is_first = lattice.reshape(len(lattice), -1), self._seen is None
        last, settled = self._seen or (samples, samples.copy())
        sums = _cell_sums(samples, last, settled)
        if is_cut := is_first or _correlation(sums[_NOW], sums[_LAST]) < _CUT_CORRELATION:
            settled[:], self._usual[:] = samples, 0
        change, surprise, detail = _judged(sums, self._noise, self._usual, samples, settled, is_cut)
        self._seen = samples, settled
        return Stir(change, surprise, detail, self.cell_wh, is_cut or bool(change.any()), is_cut)


# Means over a cell's samples: of the frame, the last one and the settled one; then of products of two of those.
_NOW, _LAST, _SETTLED, _NOW_NOW, _STEP_STEP, _SETTLED_SETTLED, _NOW_SETTLED, _SLOPE_SLOPE = range(8)


@kernel
def _cell_sums(samples: Array, last: Array, settled: Array) -> Array:
    span, length = 3 * _SAMPLES, samples.shape[1]
    sums = np.zeros((8, len(samples) // _SAMPLES, length // span), np.float32)
    for row in range(sums.shape[1]):
        # Down the columns first and one sum at a time, so that the loops vectorise.
        down = np.zeros((8, length), np.float32)
        for y in range(row * _SAMPLES, (row + 1) * _SAMPLES):
            now, before, kept, above = samples[y], last[y], settled[y], samples[max(y - 1, 0)]
            _add_up(now, before, down[_NOW], down[_LAST], down[_STEP_STEP])
            _add_products(now, kept, down[_SETTLED], down[_NOW_NOW], down[_SETTLED_SETTLED], down[_NOW_SETTLED])
            slopes = down[_SLOPE_SLOPE]
            for i in range(length):
                slopes[i] += (np.float32(now[i]) - np.float32(above[i])) ** 2
        for kind in range(8):
            for column in range(sums.shape[2]):
                total = np.float32(0)
                for i in range(span):
                    total += down[kind, np.uint64(column * span + i)]
                sums[kind, row, column] = total / (span * _SAMPLES)
    return sums


@kernel
def _add_up(now: Array, before: Array, own: Array, others: Array, steps: Array) -> None:
    for i in range(len(now)):
        one, other = np.float32(now[i]), np.float32(before[i])
        own[i], others[i], steps[i] = own[i] + one, others[i] + other, steps[i] + (one - other) ** 2


@kernel
def _add_products(now: Array, kept: Array, others: Array, squares: Array, other_squares: Array, mixed: Array) -> None:
    for i in range(len(now)):
        one, other = np.float32(now[i]), np.float32(kept[i])
        others[i], squares[i] = others[i] + other, squares[i] + one * one
        other_squares[i], mixed[i] = other_squares[i] + other * other, mixed[i] + one * other


@kernel
def _correlation(one: Array, other: Array) -> float:
    """1 for two blank frames."""
    mean, other_mean, shared, apart = one.mean(), other.mean(), _BLANK * one.size, _BLANK * one.size
    for row in range(len(one)):
        for column in range(one.shape[1]):
            first, second = one[row, column] - mean, other[row, column] - other_mean
            shared, apart = shared + first * second, apart + (first**2 + second**2) / 2
    return shared / apart


@kernel
def _gain(sums: Array) -> float:
    """How much more light the frame has than the settled one: the median over the cells, by bisection."""
    low, high, now, settled = 1 / _MOST_GAIN, _MOST_GAIN, sums[_NOW].ravel(), sums[_SETTLED].ravel()
    for _ in range(10):
        middle, darker = np.float32((low + high) / 2), 0
        for n in range(len(now)):
            darker += now[n] + 1 < middle * (settled[n] + 1)
        low, high = (low, float(middle)) if 2 * darker > len(now) else (float(middle), high)
    return (low + high) / 2


@kernel
def _judged(sums: Array, noise: Array, usual: Array, samples: Array, settled: Array, is_cut: bool) -> Array:
    """Change, surprise and detail. Brings the noise, the usual change and the settled samples up to date."""
    (rows, columns), gain, was_usual = noise.shape, _gain(sums), usual.copy()
    maps = np.zeros((3, rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            own_noise, slopes = noise[row, column], max(sums[_SLOPE_SLOPE, row, column] - noise[row, column], 0)
            maps[2, row, column] = slopes / (slopes + _PLAIN_DETAIL)
            if is_cut:
                continue
            apart = (
                sums[_NOW_NOW, row, column]
                - 2 * gain * sums[_NOW_SETTLED, row, column]
                + gain**2 * sums[_SETTLED_SETTLED, row, column]
            )
            excess = apart - own_noise if apart > _STIR_PER_NOISE * own_noise + _FAINTEST_STIR else 0.0
            step = min(sums[_STEP_STEP, row, column], 1.5 * own_noise + 2)
            noise[row, column] = min(own_noise + 0.15 * (step - own_noise), _MOST_NOISE)
            usual[row, column] += _HABIT_SHARE * (excess - usual[row, column])
            if not excess:
                continue
            habit = 0.0
            for near_row in range(max(row - 1, 0), min(row + 2, rows)):
                for near_column in range(max(column - 1, 0), min(column + 2, columns)):
                    habit = max(habit, _HABIT * was_usual[near_row, near_column])
            maps[0, row, column] = excess / (excess + _PLAIN_CHANGE)
            maps[1, row, column] = (excess / (excess + _PLAIN_CHANGE + habit)) ** 2
            for y in range(row * _SAMPLES, (row + 1) * _SAMPLES):
                for i in range(3 * column * _SAMPLES, 3 * (column + 1) * _SAMPLES):
                    settled[y, i] = min(samples[y, i] / gain + 0.5, 255)
    return maps
