"""Keypoints that repeat: peaks, in position and scale, of the Hessian determinant summed over the colour channels.

Such a peak moves with the object that it lies on, which is what picking by hand supplied in the thesis.
"""

import math

import numpy as np

from ...core.arrays import Array
from ...core.kernels import inlined, kernel
from ...core.pyramid import Pyramid

_CROWDING, _CROWD_CELL = 0.4, 24  # the cell is in base pixels
_FIRST_LEVEL = 2  # sigma of one base pixel
_MIN_RESPONSE = 0.5  # squared grey levels; sensor noise stays below it
_DARKNESS_FLOOR = 40.0  # grey levels; strength is relative to brightness, so that shaded things get features too


def find_peaks(pyramid: Pyramid, most: int, crowding: float = _CROWDING, window_xyxy: Array | None = None) -> Array:
    """(n, 4) x, y, sigma and strength, strongest first.

    When there are too many, each gives way by the power `crowding` of the number of stronger ones near it. A patterned
    cloth would otherwise take the features that a plain thing on it needs.
    """
    window, corner = pyramid.region_xyxy if window_xyxy is None else window_xyxy, pyramid.region_xyxy[:2]
    starts = (np.append(pyramid.layout[:, 0], len(pyramid.values)) - pyramid.layout[_FIRST_LEVEL, 0]) // 3
    peaks = _peaks(pyramid.values, pyramid.layout, starts, np.array(window, np.int64) - corner * 2)
    peaks = peaks.take(np.argsort(-peaks[:, 3])[: 3 * most], axis=0)
    if len(peaks) > most:
        worth = peaks[:, 3] * _crowds(peaks, _CROWD_CELL * pyramid.base_step_px) ** np.float32(-crowding)
        peaks = peaks.take(np.sort(np.argpartition(-worth, most)[:most]), axis=0)
    peaks[:, :2] += corner
    return peaks


@kernel
def _crowds(peaks: Array, cell_px: int) -> Array:
    """Each peak's rank, from 1, in its own cell of the picture."""
    counts = np.zeros((int(peaks[:, 1].max()) // cell_px + 1, int(peaks[:, 0].max()) // cell_px + 1), np.float32)
    ranks = np.empty(len(peaks), np.float32)
    for n in range(len(peaks)):
        row, column = int(peaks[n, 1]) // cell_px, int(peaks[n, 0]) // cell_px
        ranks[n] = counts[row, column] = counts[row, column] + 1
    return ranks


@kernel
def _peaks(values: Array, layout: Array, starts: Array, window: Array) -> Array:
    responses = np.empty(starts[-1], np.float32)
    for level in range(_FIRST_LEVEL, len(layout)):
        start, width, height = layout[level, 0], layout[level, 1], layout[level, 2]
        wanted = _within(layout[level], window, 6)  # by the next coarser level too
        _respond(values[start:], width, height, wanted, 1 + level % 2, responses[starts[level] :])

    peaks = np.empty((len(responses) // 4 + 1, 4), np.float32)
    count = 0
    for level in range(_FIRST_LEVEL, len(layout) - 1):
        width, height, step = layout[level, 1], layout[level, 2], layout[level, 3]
        plane = responses[starts[level] : starts[level] + width * height].reshape(height, width)
        is_peak = np.zeros(width, np.bool_)
        left, top, right, bottom = _within(layout[level], window, 1)
        for row in range(top, bottom):
            columns = slice(left - 1, right + 1)
            _mark_maxima(plane[row - 1][columns], plane[row][columns], plane[row + 1][columns], is_peak[columns])
            for column in range(left, right):
                if not is_peak[column]:
                    continue
                here = plane[row, column]
                x = (column + vertex(plane[row, column - 1], here, plane[row, column + 1])) * step
                y = (row + vertex(plane[row - 1, column], here, plane[row + 1, column])) * step
                coarser = _response_at(responses, starts[level + 1], layout[level + 1], x, y)
                finer = coarser
                if level > _FIRST_LEVEL:
                    finer = _response_at(responses, starts[level - 1], layout[level - 1], x, y)
                if here <= finer or here <= coarser:
                    continue
                sigma = layout[0, 3] / 2 * 2 ** ((level + vertex(finer, here, coarser)) / 2)
                brightness = values[layout[level, 0] + 3 * (row * width + column)]
                peaks[count, 0], peaks[count, 1], peaks[count, 2] = x, y, sigma
                peaks[count, 3] = math.sqrt(here * sigma / (brightness + _DARKNESS_FLOOR))
                count += 1
    return peaks[:count]


@inlined
def _within(shape: Array, window: Array, reach: int) -> tuple[int, int, int, int]:
    """The level's pixels in the window or so many beyond, but none on its border: left, top, right and bottom."""
    left, top = max(window[0] // shape[3] - reach, 1), max(window[1] // shape[3] - reach, 1)
    right, bottom = min(window[2] // shape[3] + reach, shape[1] - 1), min(window[3] // shape[3] + reach, shape[2] - 1)
    return left, top, max(right, left), bottom


@kernel
def _respond(
    level: Array, width: int, height: int, wanted: tuple[int, int, int, int], variance: int, response: Array
) -> None:
    """Writes the scale-normalised determinant where it is wanted, and zero elsewhere."""
    response[: width * height].fill(0)
    # A three-point second difference blurs too, by a sixth of a squared pixel.
    gain = np.float32((variance + 1 / 6) ** 2)
    (left, top, right, bottom), stride = wanted, 3 * width
    by_channel = np.empty(3 * (right - left), np.float32)
    for row in range(top, bottom):
        start = row * stride + 3 * (left - 1)
        above, middle, below = level[start - stride :], level[start:], level[start + stride :]
        for i in range(len(by_channel)):
            twice = middle[i + 3] + middle[i + 3]
            mixed = (above[i] - above[i + 6] - below[i] + below[i + 6]) * np.float32(0.25)
            by_channel[i] = (middle[i] + middle[i + 6] - twice) * (above[i + 3] + below[i + 3] - twice) - mixed * mixed
        out = response[row * width + left :]
        for i in range(right - left):
            out[i] = gain * (by_channel[3 * i] + by_channel[3 * i + 1] + by_channel[3 * i + 2])


@kernel
def _mark_maxima(above: Array, middle: Array, below: Array, is_peak: Array) -> None:
    for i in range(len(middle) - 2):
        before = max(max(above[i], above[i + 1]), max(above[i + 2], middle[i]))
        after = max(max(below[i], below[i + 1]), max(below[i + 2], middle[i + 2]))
        is_peak[i + 1] = (middle[i + 1] > max(before, np.float32(_MIN_RESPONSE))) & (middle[i + 1] >= after)


@inlined
def vertex(before: float, peak: float, after: float) -> float:
    """Where the bell through three equally spaced values peaks, relative to the middle one."""
    # The response dips below zero round a blob, and a plain parabola would pull towards the nearest sample.
    before, after = math.log(max(before / peak, 0) * 0.7 + 0.3), math.log(max(after / peak, 0) * 0.7 + 0.3)
    return 0.5 * (before - after) / min(before + after, -1e-6)


@inlined
def _response_at(responses: Array, start: int, shape: Array, x_px: float, y_px: float) -> float:
    width, height, step = shape[1], shape[2], shape[3]
    x, y = min(x_px / step, width - 1.001), min(y_px / step, height - 1.001)
    at, across, down = start + int(y) * width + int(x), x - int(x), y - int(y)
    upper = responses[at] + across * (responses[at + 1] - responses[at])
    lower = responses[at + width] + across * (responses[at + width + 1] - responses[at + width])
    return float(upper + down * (lower - upper))
