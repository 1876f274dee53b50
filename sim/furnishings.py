"""Flat textures for the built-in room: walls, floor, and what hangs on them. Sizes are metres."""

import cv2
import numpy as np
from numpy.random import Generator

from ..core.arrays import Array
from ..core.geometry import paste, similarity, size_wh
from . import artwork
from .artwork import Colour, hsv

_PX_PER_M = 260
_WHITE, _DARK = (238.0, 240.0, 240.0), (40.0, 38.0, 36.0)


def _px(*metres: float) -> list[int]:
    return [max(round(length * _PX_PER_M), 1) for length in metres]


def _plain(rng: Generator, width_m: float, height_m: float, colour: Colour, depth: float, stretch: int = 1) -> Array:
    width, height = _px(width_m, height_m)
    return artwork.grained(rng, width, height, colour, depth, stretch)


def _framed(texture: Array, colour: Colour, thickness: int) -> Array:
    return cv2.rectangle(texture, (0, 0), size_wh(texture), colour, 2 * thickness)


def hang(wall: Array, item: Array, left_m: float, top_m: float) -> None:
    """Puts an item, with its shadow, on a wall."""
    item = item if item.shape[2] == 4 else cv2.cvtColor(item, cv2.COLOR_BGR2BGRA)
    shadow = cv2.GaussianBlur(cv2.copyMakeBorder(item, 12, 12, 12, 12, cv2.BORDER_CONSTANT), (0, 0), 4) * (
        0,
        0,
        0,
        0.35,
    )
    corner = np.array(_px(left_m, top_m))
    paste(wall, shadow.astype(np.uint8), similarity(shift=corner - 8))
    paste(wall, item, similarity(shift=corner))


def wall(rng: Generator, width_m: float, height_m: float, paint: Colour) -> Array:
    texture = _plain(rng, width_m, height_m, paint, 0.006)
    texture[-26:], texture[:14] = _WHITE, _WHITE  # skirting and cornice
    y, x = np.ogrid[-1 : 1 : len(texture) * 1j, -1 : 1 : texture.shape[1] * 1j]
    return artwork.shaded(texture, rng.uniform(0.9, 1) * (1 - 0.16 * x**6 - 0.12 * (y + 0.3) ** 2))


def floor(rng: Generator, width_m: float, depth_m: float) -> Array:
    texture = _plain(rng, width_m, depth_m, hsv(0.08, 0.45, 0.66), 0.03, 14)
    for top in range(0, len(texture), 36):
        for left in range(-int(rng.integers(300)), texture.shape[1], 300):
            board = texture[top : top + 36, max(left, 0) : left + 300]
            board[:] = board * rng.uniform(0.82, 1.05)
            board[0], board[:, 0] = board[0] // 2, board[:, 0] // 2
    width, height = _px(1.9, 1.3)
    rug = artwork.pattern(rng, width, height, hsv(rng.random(), 0.5, 0.45), 90)
    hang(texture, _framed(rug, hsv(0.1, 0.2, 0.8), 14), 0.95, 0.7)
    return texture


def painting(rng: Generator, width_m: float, height_m: float) -> Array:
    width, height = _px(width_m, height_m)
    canvas = cv2.GaussianBlur(artwork.pattern(rng, width, height, artwork.any_colour(rng), 45), (0, 0), 0.8)
    return _framed(_framed(canvas, _WHITE, 14), _DARK, 5)


def poster(rng: Generator, width_m: float, height_m: float) -> Array:
    width, height = _px(width_m, height_m)
    return _framed(artwork.packaging(rng, width, height, artwork.any_colour(rng)), _WHITE, 5)


def clock(size_m: float) -> Array:
    (side,) = _px(size_m)
    face, middle = np.zeros((side, side, 4), np.uint8), side // 2
    for radius, colour in ((middle - 1, _DARK), (middle - 5, _WHITE)):
        cv2.circle(face, (middle, middle), radius, (*colour, 255), cv2.FILLED, cv2.LINE_AA)
    for hour, inner, outer in [*((hour, 0.68, 0.8) for hour in range(12)), (10, 0, 0.42), (2, 0, 0.62)]:
        ends = middle * (1 + np.outer([inner, outer], [np.sin(hour * np.pi / 6), -np.cos(hour * np.pi / 6)]))
        cv2.polylines(face, [ends.astype(np.int32)], False, (*_DARK, 255), 2, cv2.LINE_AA)
    return face


def window(rng: Generator, width_m: float, height_m: float) -> Array:
    width, height = _px(width_m, height_m)
    view = np.tile(np.linspace(hsv(0.58, 0.5, 0.95), hsv(0.55, 0.08, 1), height)[:, None], (1, width, 1)).astype(
        np.uint8
    )
    for ridge, colour in ((0.55, hsv(0.45, 0.25, 0.7)), (0.68, hsv(0.3, 0.45, 0.6)), (0.82, hsv(0.27, 0.6, 0.45))):
        skyline = height * (ridge + 0.04 * artwork.clouds(rng, width, 1, (6, 1)))
        land = np.arange(height)[:, None] > skyline
        view[land] = artwork.grained(rng, width, height, colour, 0.04)[land]
    view[height // 2 - 3 : height // 2 + 3], view[:, width // 2 - 4 : width // 2 + 4] = _WHITE, _WHITE
    _framed(view, _WHITE, 10)
    cloth = hsv(rng.random(), 0.45, 0.6)
    for columns in (slice(0, 38), slice(-38, None)):
        folds = 1 + 0.15 * artwork.clouds(rng, 38, height, (9, 1))
        view[:, columns] = artwork.shaded(artwork.filled(38, height, cloth), folds)
    return view


def door(rng: Generator, width_m: float, height_m: float) -> Array:
    texture = _plain(rng, width_m, height_m, hsv(0.1, 0.08, 0.85), 0.006)
    width, height = size_wh(texture)
    for top, bottom in ((0.08, 0.48), (0.56, 0.92)):
        cv2.rectangle(texture, (40, int(top * height)), (width - 40, int(bottom * height)), hsv(0.1, 0.1, 0.62), 3)
    cv2.circle(texture, (26, height // 2), 8, hsv(0.12, 0.7, 0.6), cv2.FILLED, cv2.LINE_AA)
    return _framed(texture, _WHITE, 12)


def bookcase(rng: Generator, width_m: float, height_m: float) -> Array:
    wood = hsv(0.07, 0.55, 0.45)
    texture = _plain(rng, width_m, height_m, hsv(0.07, 0.5, 0.18), 0.02)
    for shelf in range(90, len(texture), 82):
        left = 10
        while left < texture.shape[1] - 30:
            thick, tall = int(rng.integers(7, 18)), int(rng.integers(44, 70))
            texture[shelf - tall : shelf, left : left + thick] = np.multiply(artwork.any_colour(rng), 0.8)
            texture[shelf - tall + 8 : shelf - tall + 13, left + 1 : left + thick - 1] = artwork.any_colour(rng)
            left += thick + 1
        texture[shelf : shelf + 7] = wood
    return _framed(texture, wood, 9)


def panel(rng: Generator, width_m: float, height_m: float, colour: Colour, light: float, *, has_drawers: bool) -> Array:
    """One side of a piece of furniture."""
    texture = cv2.convertScaleAbs(_plain(rng, width_m, height_m, colour, 0.025, 16), alpha=light)
    width, height = size_wh(texture)
    columns = round(width_m / 0.6) if has_drawers else 0
    for column, row in np.ndindex(columns, 2):
        left, top = 8 + column * (width - 8) // columns, 10 + row * (height - 22) // 2
        right, bottom = left + (width - 8) // columns - 8, top + (height - 22) // 2 - 6
        cv2.rectangle(texture, (left, top), (right, bottom), [0.45 * channel for channel in colour], 2)
        cv2.circle(texture, ((left + right) // 2, (top + bottom) // 2), 5, _DARK, cv2.FILLED, cv2.LINE_AA)
    return texture
