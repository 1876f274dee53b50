"""One Gaussian pyramid per frame, in opponent colour. A receptive field is a bilinear tap into it."""

import math
from functools import cached_property

import cv2
import numpy as np

from .arrays import Array
from .geometry import size_wh
from .kernels import inlined, kernel

OPPONENT_FROM_BGR = np.array([[1 / 3, 1 / 3, 1 / 3], [0, -0.6, 0.6], [-0.6, 0.3, 0.3]], np.float32)
"""Rows: brightness, red against green, yellow against blue."""

BGR_FROM_OPPONENT = np.linalg.inv(OPPONENT_FROM_BGR).astype(np.float32)
MAX_BASE_PIXELS = 600_000

_SMALL_PICTURE_PIXELS = 160_000  # up to here the base keeps every pixel
_MIN_LEVEL_SIDE = 6
_BASE_LEVELS = 4  # sigma 0.5 to 1.41 of a base pixel; every later octave has two levels, at 1 and 1.41 of its own


class Pyramid:
    """Level k is the picture blurred by sigma = base_step_px / 2 * sqrt(2) ** k. Nothing is made until it is used."""

    def __init__(self, picture: Array, base_step_px: int | None = None) -> None:
        self.picture = picture  # (height, width, 3) BGR, as given
        self.base_step_px = base_step_px or base_step_for(picture)
        self._octaves = {0: picture}

    def octave(self, halvings: int) -> Array:
        """The BGR picture, halved so many times."""
        if halvings not in self._octaves:
            self._octaves[halvings] = cv2.pyrDown(self.octave(halvings - 1), borderType=cv2.BORDER_REPLICATE)
        return self._octaves[halvings]

    @cached_property
    def layout(self) -> Array:
        """(levels, 4): start in `values`, width, height, picture pixels per level pixel."""
        step = self.base_step_px
        width, height = (-(-side // step) for side in size_wh(self.picture))
        shapes = [(width, height, step)] * _BASE_LEVELS
        while min(width, height) >= 2 * _MIN_LEVEL_SIDE:
            width, height, step = (width + 1) // 2, (height + 1) // 2, step * 2
            shapes += [(width, height, step)] * 2
        sizes = np.array([3 * width * height for width, height, _ in shapes])
        return np.column_stack([np.cumsum(sizes) - sizes, shapes])

    @cached_property
    def values(self) -> Array:
        """All levels end to end, three floats per pixel."""
        halvings = self.base_step_px.bit_length() - 1
        base = self.octave(halvings) if halvings else cv2.GaussianBlur(self.picture, (3, 3), 0.55)
        values = np.empty(3 * self.layout[:, 1] @ self.layout[:, 2], np.float32)
        levels = [self._level_of(values, index) for index in range(len(self.layout))]
        cv2.transform(base.astype(np.float32), OPPONENT_FROM_BGR, levels[0])
        # Variances add: these three filters have 1/4, 1/2 and 1 squared pixel, and pyrDown's has 1.
        _blur(levels[0], levels[1], np.array([1, 6, 1]))
        _blur(levels[1], levels[2], np.array([1, 2, 1]))
        for index in range(3, len(levels)):
            if index % 2:
                _blur(levels[index - 1], levels[index], np.array([1, 4, 6, 4, 1]))
            else:
                halved = cv2.pyrDown(levels[index - 1], borderType=cv2.BORDER_REPLICATE)
                _blur(halved, levels[index], np.array([1, 6, 1]))
        return values

    @cached_property
    def is_monochrome(self) -> bool:
        """Even a grey subject shows some colour noise in a colour camera."""
        return bool(abs(self.level(0)[::4, ::4, 1:]).max() < 1)

    def release(self) -> None:
        """Frees the levels, which are five times the size of the picture and quick to make again."""
        vars(self).pop("values", None)

    def level(self, index: int) -> Array:
        """(height, width, 3). Its pixel (x, y) lies at (x, y) times the level's step in the picture."""
        return self._level_of(self.values, index)

    def sample(self, keypoints: Array, fields: Array) -> Array:
        """Lays a pattern of receptive fields at each keypoint. Beyond the picture the border repeats.

        Args:
            keypoints: (n, 4) x, y, scale, angle.
            fields: (m, 3) x, y and Gaussian sigma, before scaling and turning.

        Returns:
            (n, m, 3) opponent colours.
        """
        keypoints, fields = (np.ascontiguousarray(rows, np.float32) for rows in (keypoints, fields))
        return _sample(self.values, self.layout, keypoints, fields)

    def _level_of(self, values: Array, index: int) -> Array:
        start, width, height, _ = self.layout[index].tolist()
        return values[start : start + 3 * width * height].reshape(height, width, 3)


def base_step_for(picture: Array, max_base_pixels: int = MAX_BASE_PIXELS) -> int:
    """The power of two by which a picture is thinned to make the pyramid's base."""
    pixels = picture.shape[0] * picture.shape[1]
    return 1 if pixels <= _SMALL_PICTURE_PIXELS else int(2 ** max(1, math.ceil(math.log(pixels / max_base_pixels, 4))))


def _blur(source: Array, target: Array, taps: Array) -> None:
    weights = (taps / taps.sum()).astype(np.float32)
    cv2.sepFilter2D(source, -1, weights, weights, target, borderType=cv2.BORDER_REPLICATE)


@inlined
def level_for(layout: Array, sigma_px: float) -> tuple[int, int, int, np.float32]:
    """The level whose blur is nearest, in the form that `tap` takes."""
    index = int(2 * math.log2(max(2 * sigma_px / layout[0, 3], 1.0)) + 0.5)
    index = min(index, len(layout) - 1)
    return layout[index, 0], layout[index, 1], layout[index, 2], np.float32(1 / layout[index, 3])


@inlined
def tap(values: Array, level: tuple[int, int, int, np.float32], x_px: float, y_px: float) -> tuple[float, float, float]:
    """Bilinear reading of three interleaved channels."""
    start, width, height, per_px = level
    x = min(max(np.float32(0), np.float32(x_px) * per_px), np.float32(width - 1))
    y = min(max(np.float32(0), np.float32(y_px) * per_px), np.float32(height - 1))
    column, row = int(x), int(y)
    across, down = x - np.float32(column), y - np.float32(row)
    # Unsigned indices spare the check for negative ones.
    here = np.uint64(start + 3 * (row * width + column))
    right = here + np.uint64(3 if column < width - 1 else 0)
    next_row = np.uint64(3 * width if row < height - 1 else 0)
    below, diagonal = here + next_row, right + next_row
    w11 = across * down
    w01, w10 = across - w11, down - w11
    w00 = np.float32(1) - across - w10
    one, two = np.uint64(1), np.uint64(2)
    return (
        w00 * values[here] + w01 * values[right] + w10 * values[below] + w11 * values[diagonal],
        w00 * values[here + one] + w01 * values[right + one] + w10 * values[below + one] + w11 * values[diagonal + one],
        w00 * values[here + two] + w01 * values[right + two] + w10 * values[below + two] + w11 * values[diagonal + two],
    )


@kernel
def _sample(values: Array, layout: Array, keypoints: Array, fields: Array) -> Array:
    samples = np.empty((len(keypoints), len(fields), 3), np.float32)
    for n in range(len(keypoints)):
        x, y, scale, angle = keypoints[n, 0], keypoints[n, 1], keypoints[n, 2], keypoints[n, 3]
        cosine, sine = scale * math.cos(angle), scale * math.sin(angle)
        level = level_for(layout, 0.0)
        for m in range(len(fields)):
            if m == 0 or fields[m, 2] != fields[m - 1, 2]:
                level = level_for(layout, scale * fields[m, 2])
            u, v = fields[m, 0], fields[m, 1]
            colour = tap(values, level, x + cosine * u - sine * v, y + sine * u + cosine * v)
            samples[n, m, 0], samples[n, m, 1], samples[n, m, 2] = colour
    return samples
