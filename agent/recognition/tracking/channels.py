"""What a correlation filter sees of a patch: the directions of its edges, and its colours, cell by cell."""

import math

import numpy as np

from ....core.arrays import Array
from ....core.kernels import kernel

CELL_PX = 4
_DIRECTIONS = 12  # round the whole circle; opposite ones are also summed
EDGE_CHANNELS = _DIRECTIONS + _DIRECTIONS // 2
_NOISE_LEVELS = 12.0  # of a cell's summed slopes
_STRONGEST = 0.4
_BORDER_SLOPES = np.tan((np.arange(_DIRECTIONS // 4) + 0.5) * math.tau / _DIRECTIONS).astype(np.float32)


@kernel
def channels_of(patch: Array) -> Array:
    """(channels, rows, columns) from BGR: histograms of gradients (Felzenszwalb et al., 2010), brightness and hues."""
    height, width = patch.shape[:2]
    rows, columns = height // CELL_PX, width // CELL_PX
    sums = np.zeros((rows + 2, columns + 2, _DIRECTIONS), np.float32)
    channels = np.zeros((EDGE_CHANNELS + 3, rows, columns), np.float32)
    slopes, directions = np.zeros(width, np.float32), np.zeros(width, np.int32)
    across, along = np.empty((2, 3 * width), np.float32)
    for y in range(1, height - 1):
        _slopes(patch[y - 1].ravel(), patch[y].ravel(), patch[y + 1].ravel(), across, along, slopes, directions)
        row, down = divmod(y + CELL_PX // 2, CELL_PX)
        lower, upper_sums, lower_sums = np.float32((down + 0.5) / CELL_PX), sums[row].ravel(), sums[row + 1].ravel()
        for x in range(1, width - 1):
            left = np.uint64((x + CELL_PX // 2) // CELL_PX * _DIRECTIONS + directions[x - 1])
            right = left + np.uint64(_DIRECTIONS)
            to_right = (
                slopes[x - 1] * (np.float32((x + CELL_PX // 2) % CELL_PX) + np.float32(0.5)) / np.float32(CELL_PX)
            )
            to_left = slopes[x - 1] - to_right
            upper_sums[left] += to_left - to_left * lower
            upper_sums[right] += to_right - to_right * lower
            lower_sums[left] += to_left * lower
            lower_sums[right] += to_right * lower
    half = _DIRECTIONS // 2
    energies = np.zeros((rows + 2, columns + 2), np.float32)
    for row in range(rows + 2):
        for column in range(columns + 2):
            for direction in range(half):
                energies[row, column] += (sums[row, column, direction] + sums[row, column, direction + half]) ** 2
    for row in range(rows):
        for column in range(columns):
            energy = _NOISE_LEVELS**2 * 16
            for near_row in range(3):
                for near_column in range(3):
                    energy += energies[row + near_row, column + near_column] / 4
            gain, own = 1 / math.sqrt(energy), sums[row + 1, column + 1]
            for direction in range(half):
                one, opposite = gain * own[direction], gain * own[direction + half]
                channels[direction, row, column] = min(one, _STRONGEST)
                channels[direction + half, row, column] = min(opposite, _STRONGEST)
                channels[_DIRECTIONS + direction, row, column] = min(one + opposite, _STRONGEST)
            blue = green = red = 0
            for y in range(row * CELL_PX, (row + 1) * CELL_PX):
                for x in range(column * CELL_PX, (column + 1) * CELL_PX):
                    blue, green, red = blue + patch[y, x, 0], green + patch[y, x, 1], red + patch[y, x, 2]
            total = blue + green + red + 60 * CELL_PX**2
            channels[EDGE_CHANNELS, row, column] = total / (765 * CELL_PX**2)
            channels[EDGE_CHANNELS + 1, row, column] = 2 * (red - green) / total
            channels[EDGE_CHANNELS + 2, row, column] = (red + green - 2 * blue) / total
    return channels


@kernel
def _slopes(
    above: Array, row: Array, below: Array, across: Array, along: Array, slopes: Array, directions: Array
) -> None:
    """Of the steepest colour, from the row's second pixel on. There are no branches, so that the loops vectorise."""
    for i in range(len(row) - 6):
        across[i] = np.float32(row[i + 6]) - np.float32(row[i])
        along[i] = np.float32(below[i + 3]) - np.float32(above[i + 3])
    for x in range(len(row) // 3 - 2):
        dx, dy = across[3 * x], along[3 * x]
        for colour in range(1, 3):
            other_x, other_y = across[3 * x + colour], along[3 * x + colour]
            is_steeper = other_x * other_x + other_y * other_y > dx * dx + dy * dy
            dx, dy = other_x if is_steeper else dx, other_y if is_steeper else dy
        turn = np.int32(0)
        for border in range(len(_BORDER_SLOPES)):
            turn += np.int32(abs(dy) > _BORDER_SLOPES[border] * abs(dx))
        turn = np.int32(_DIRECTIONS // 2) - turn if dx < 0 else turn
        slopes[x], directions[x] = math.sqrt(dx * dx + dy * dy), _DIRECTIONS - turn if dy < 0 and turn > 0 else turn


@kernel
def tapered(channels: Array, taper: Array) -> Array:
    """Each about its own mean, and faded towards the edges."""
    faded, weights = np.empty_like(channels), taper.ravel()
    for channel in range(len(channels)):
        own, out, total = channels[channel].ravel(), faded[channel].ravel(), np.float32(0)
        for n in range(len(own)):
            total += own[n]
        mean = total / np.float32(len(own))
        for n in range(len(own)):
            out[n] = (own[n] - mean) * weights[n]
    return faded
