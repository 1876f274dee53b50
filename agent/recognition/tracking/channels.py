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


@kernel
def channels_of(patch: Array) -> Array:
    """(channels, rows, columns) from BGR: histograms of gradients (Felzenszwalb et al., 2010), brightness and hues."""
    height, width = patch.shape[:2]
    rows, columns = height // CELL_PX, width // CELL_PX
    sums = np.zeros((rows + 2, columns + 2, _DIRECTIONS), np.float32)
    channels = np.zeros((EDGE_CHANNELS + 3, rows, columns), np.float32)
    for y in range(1, height - 1):
        row, down = divmod(y + CELL_PX // 2, CELL_PX)
        lower = np.float32((down + 0.5) / CELL_PX)
        for x in range(1, width - 1):
            dx = dy = most = np.int64(0)
            for colour in range(3):
                across = np.int64(patch[y, x + 1, colour]) - np.int64(patch[y, x - 1, colour])
                along = np.int64(patch[y + 1, x, colour]) - np.int64(patch[y - 1, x, colour])
                if across * across + along * along > most:
                    dx, dy, most = across, along, across * across + along * along
            column, right = divmod(x + CELL_PX // 2, CELL_PX)
            slope, direction = np.float32(math.sqrt(most)), _DIRECTION_OF[dy + 255, dx + 255]
            to_right = slope * np.float32((right + 0.5) / CELL_PX)
            sums[row, column, direction] += (slope - to_right) * (1 - lower)
            sums[row, column + 1, direction] += to_right * (1 - lower)
            sums[row + 1, column, direction] += (slope - to_right) * lower
            sums[row + 1, column + 1, direction] += to_right * lower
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
            blue = green = red = 0.0
            for y in range(row * CELL_PX, (row + 1) * CELL_PX):
                for x in range(column * CELL_PX, (column + 1) * CELL_PX):
                    blue, green, red = blue + patch[y, x, 0], green + patch[y, x, 1], red + patch[y, x, 2]
            total = blue + green + red + 60 * CELL_PX**2
            channels[EDGE_CHANNELS, row, column] = total / (765 * CELL_PX**2)
            channels[EDGE_CHANNELS + 1, row, column] = 2 * (red - green) / total
            channels[EDGE_CHANNELS + 2, row, column] = (red + green - 2 * blue) / total
    return channels


def _directions() -> Array:
    dy, dx = np.mgrid[-255:256, -255:256]
    nearest: Array = np.round(np.arctan2(dy, dx) * _DIRECTIONS / math.tau) % _DIRECTIONS
    return nearest.astype(np.uint8)


_DIRECTION_OF = _directions()
