"""One Gaussian pyramid per frame, in opponent colour. A receptive field is a bilinear tap into it."""

import math
from functools import cached_property, lru_cache

import cv2
import numpy as np

from .arrays import Array
from .geometry import size_wh
from .halving import halved
from .kernels import inlined, kernel

OPPONENT_FROM_BGR = np.array([[1 / 3, 1 / 3, 1 / 3], [0, -0.6, 0.6], [-0.6, 0.3, 0.3]], np.float32)
"""Rows: brightness, red against green, yellow against blue."""

BGR_FROM_OPPONENT = np.linalg.inv(OPPONENT_FROM_BGR).astype(np.float32)
MAX_BASE_PIXELS = 600_000

_SMALL_PICTURE_PIXELS = 160_000  # up to here the base keeps every pixel
_MIN_LEVEL_SIDE = 6
_BASE_LEVELS = 4  # sigma 0.5 to 1.41 of a base pixel; every later octave has two levels, at 1 and 1.41 of its own
# Variances add: these three filters have 1/4, 1/2 and 1 squared pixel, and pyrDown's has 1.
_BLURS = [np.array(taps, np.float32) / sum(taps) for taps in ([1, 6, 1], [1, 2, 1], [1, 4, 6, 4, 1])]

type Level = tuple[int, int, int, np.float32, np.float32, np.float32]


class Pyramid:
    """Level k is the picture blurred by sigma = base_step_px / 2 * sqrt(2) ** k. Nothing is made until it is used."""

    def __init__(
        self, picture: Array, base_step_px: int | None = None, *, thinned: int = 0, seen: Array | None = None
    ) -> None:
        """Its octave after `thinned` halvings only picks pixels out, which spares it reading most of a huge picture."""
        self.picture = picture  # (height, width, 3) BGR, as given
        self.seen = seen  # a mask, if part of the picture has been blanked
        self.base_step_px = base_step_px or base_step_for(picture)
        self.region_xyxy = (0, 0, *size_wh(picture))  # that the levels cover
        self._octaves, self._thinned = {0: picture}, thinned
        self._least_whole = self.base_step_px.bit_length() - 1  # finer octaves are made piece by piece
        self._values: Array | None = None
        self._levels_made = 0

    def near(self, box_xyxy: Array, base_step_px: int) -> Pyramid:
        """The same picture in the same coordinates, but with finer levels that cover only the box."""
        near = Pyramid(self.picture, base_step_px, thinned=self._thinned, seen=self.seen)
        near.region_xyxy = _region(box_xyxy, size_wh(self.picture), base_step_px)
        near._octaves, near._least_whole = self._octaves, self._least_whole
        return near

    def trimmed(self) -> Pyramid:
        """With levels that leave out what has been blanked all along a side."""
        if self.seen is None:
            return self
        x, y, width, height = cv2.boundingRect(self.seen)
        return self.near(np.array([x, y, x + width, y + height]), self.base_step_px)

    def octave(self, halvings: int) -> Array:
        """The BGR picture, halved so many times."""
        if halvings not in self._octaves:
            if halvings == self._thinned:
                size, factor = size_wh(self.picture), 0.5**halvings
                source = self.picture[: size[1] >> halvings << halvings, : size[0] >> halvings << halvings]
                self._octaves[halvings] = cv2.resize(source, None, None, factor, factor, cv2.INTER_NEAREST)
            else:
                self._octaves[halvings] = halved(self.octave(halvings - 1))
        return self._octaves[halvings]

    def piece(self, box_xyxy: Array, halvings: int) -> tuple[Array, Array]:
        """What an octave has of the box, and the x and y in the picture of its first pixel."""
        left, top, right, bottom = _region(box_xyxy, size_wh(self.picture), 1 << halvings)
        if halvings >= self._least_whole or (halvings in self._octaves and halvings != self._thinned):
            whole = self.octave(halvings)
            x, y = min(left >> halvings, whole.shape[1] - 1), min(top >> halvings, len(whole) - 1)
            return whole[y : -(-bottom >> halvings), x : -(-right >> halvings)], np.array([x, y]) << halvings
        piece = self.picture[top:bottom, left:right]
        for _ in range(halvings):
            piece = halved(piece)
        return piece, np.array([left, top])

    def cut(self, scene_from_patch: Array, size: tuple[int, int], halvings: int) -> Array:
        """A BGR patch from that octave, by a (2, 3) affine map. Beyond the picture the border repeats."""
        if halvings and halvings < self._least_whole:
            middle = scene_from_patch @ (size[0] / 2, size[1] / 2, 1)
            reach = abs(scene_from_patch[:, :2]) @ size / 2 + (3 << halvings)
            source, corner = self.piece(np.concatenate([middle - reach, middle + reach]), halvings)
            scene_from_patch = scene_from_patch - np.outer(corner, (0, 0, 1))
        else:
            source = self.octave(halvings)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(source, scene_from_patch / 2**halvings, size, None, flags, cv2.BORDER_REPLICATE)

    @cached_property
    def layout(self) -> Array:
        """(levels, 6): start in `values`, width, height, picture pixels per level pixel, its first pixel's x and y."""
        left, top, *_ = self.region_xyxy
        return _layout(*size_wh(self._base), self.base_step_px, left, top)

    @property
    def values(self) -> Array:
        """All levels end to end, three floats per pixel."""
        return self._made(len(self.layout))

    def up_to(self, sigma_px: float) -> tuple[Array, Array]:
        """`values` and `layout`, as far as the level that suits that blur. A track seldom needs more than the first."""
        levels = min(int(2 * math.log2(max(2 * sigma_px / self.base_step_px, 1)) + 1.5), len(self.layout))
        return self._made(levels), self.layout[: self._levels_made]

    @cached_property
    def is_monochrome(self) -> bool:
        """Even a grey subject shows some colour noise in a colour camera."""
        return _is_grey(self.level(0))

    def release(self) -> None:
        """Frees the levels, which are five times the size of the picture and quick to make again."""
        self._values, self._levels_made = None, 0

    def level(self, index: int) -> Array:
        """(height, width, 3). Its pixel (x, y) lies at (x, y) times the level's step from the region's corner."""
        return self._level_of(self._made(index + 1), index)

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

    @cached_property
    def _base(self) -> Array:
        return self.piece(np.array(self.region_xyxy), self.base_step_px.bit_length() - 1)[0]

    def _made(self, levels: int) -> Array:
        if self._values is None:
            self._values = np.empty(3 * self.layout[:, 1] @ self.layout[:, 2], np.float32)
        for index in range(self._levels_made, levels):
            level, finer = self._level_of(self._values, index), self._level_of(self._values, index - 1)
            if index == 0:
                base = self._base if self.base_step_px > 1 else cv2.GaussianBlur(self._base, (3, 3), 0.55)
                _in_opponent_colours(np.require(base, requirements=["C", "W"]).reshape(-1), level.reshape(-1))
            elif index < 3 or index % 2:
                _blur(finer, level, _BLURS[min(index, 3) - 1])
            else:
                _blur(cv2.pyrDown(finer, borderType=cv2.BORDER_REPLICATE), level, _BLURS[0])
            self._levels_made = index + 1
        return self._values

    def _level_of(self, values: Array, index: int) -> Array:
        start, width, height, *_ = self.layout[index].tolist()
        return values[start : start + 3 * width * height].reshape(height, width, 3)


def base_step_for(picture: Array, max_base_pixels: int = MAX_BASE_PIXELS) -> int:
    """The power of two by which a picture is thinned to make the pyramid's base."""
    pixels = picture.shape[0] * picture.shape[1]
    return 1 if pixels <= _SMALL_PICTURE_PIXELS else int(2 ** max(1, math.ceil(math.log(pixels / max_base_pixels, 4))))


def _region(box_xyxy: Array, size: tuple[int, int], step_px: int) -> tuple[int, int, int, int]:
    """Never empty, within the picture, and beginning at a multiple of the step."""
    left, top, right, bottom = box_xyxy.tolist()
    left, top = (
        int(min(max(start, 0), side - 1)) // step_px * step_px for start, side in zip((left, top), size, strict=True)
    )
    return left, top, int(min(max(right, left + 1), size[0])), int(min(max(bottom, top + 1), size[1]))


@lru_cache(64)
def _layout(width: int, height: int, step_px: int, left: int, top: int) -> Array:
    shapes = [(width, height, step_px, left, top)] * _BASE_LEVELS
    while min(width, height) >= 2 * _MIN_LEVEL_SIDE:
        width, height, step_px = (width + 1) // 2, (height + 1) // 2, step_px * 2
        shapes += [(width, height, step_px, left, top)] * 2
    sizes = np.array([3 * shape[0] * shape[1] for shape in shapes])
    return np.column_stack([np.cumsum(sizes) - sizes, shapes])


def _blur(source: Array, target: Array, weights: Array) -> None:
    cv2.sepFilter2D(source, -1, weights, weights, target, borderType=cv2.BORDER_REPLICATE)


@kernel
def _is_grey(level: Array) -> bool:
    for y in range(0, len(level), 4):
        for x in range(0, level.shape[1], 4):
            if max(abs(level[y, x, 1]), abs(level[y, x, 2])) >= 1:
                return False
    return True


@kernel
def _in_opponent_colours(bgr: Array, colours: Array) -> None:
    mix = OPPONENT_FROM_BGR
    for n in range(len(bgr) // 3):
        blue, green, red = np.float32(bgr[3 * n]), np.float32(bgr[3 * n + 1]), np.float32(bgr[3 * n + 2])
        for channel in range(3):
            colours[3 * n + channel] = mix[channel, 0] * blue + mix[channel, 1] * green + mix[channel, 2] * red


@inlined
def level_at(layout: Array, index: int) -> Level:
    """In the form that `tap` takes."""
    per_px, left, top = np.float32(1 / layout[index, 3]), np.float32(layout[index, 4]), np.float32(layout[index, 5])
    return layout[index, 0], layout[index, 1], layout[index, 2], per_px, left, top


@inlined
def level_for(layout: Array, sigma_px: float) -> Level:
    """The level whose blur is nearest."""
    return level_at(layout, min(int(2 * math.log2(max(2 * sigma_px / layout[0, 3], 1.0)) + 0.5), len(layout) - 1))


@inlined
def tap(values: Array, level: Level, x_px: float, y_px: float) -> tuple[float, float, float]:
    """Bilinear reading of three interleaved channels."""
    start, width, height, per_px, left, top = level
    x = min(max(np.float32(0), (np.float32(x_px) - left) * per_px), np.float32(width - 1))
    y = min(max(np.float32(0), (np.float32(y_px) - top) * per_px), np.float32(height - 1))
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
