"""The built-in room: walls and furniture as textured rectangles, projected into an equirectangular panorama.

Lengths are metres in the head's base frame: x forward, y left, z up, with the camera at the origin.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from ..core.arrays import Array
from ..core.poses import angles_deg
from . import artwork, furnishings
from .panorama import panorama_pixels

_PANORAMA_WH = (3600, 1800)
_FRONT, _BACK, _SIDE, _FLOOR, _CEILING = 2.0, -1.5, 1.9, -1.15, 1.35
_SHELF_Z, _SIDEBOARD_Z, _BENCH_Z = 0.2, -0.45, -0.55

LEDGES = np.array(
    [
        [(1.72, 1.0, _SIDEBOARD_Z), (1.72, -1.0, _SIDEBOARD_Z)],
        [(1.86, 1.2, _SHELF_Z), (1.86, -0.1, _SHELF_Z)],
        [(0.75, 1.65, _BENCH_Z), (1.3, 1.65, _BENCH_Z)],
        [(0.75, -1.65, _BENCH_Z), (1.3, -1.65, _BENCH_Z)],
    ]
)
"""(n, 2, 3): the ends of the lines along which things can stand."""


@dataclass(frozen=True, slots=True)
class _Face:
    top_left: Array
    across: Array
    down: Array
    texture: Array


def draw_room(rng: Generator) -> Array:
    panorama = np.zeros((_PANORAMA_WH[1], _PANORAMA_WH[0], 3), np.uint8)
    for face in _shell(rng) + _furniture(rng):  # far to near
        _project(face, panorama)
    return panorama


def _face(top_left: tuple[float, ...], across: tuple[float, ...], down: tuple[float, ...], texture: Array) -> _Face:
    return _Face(np.array(top_left, np.float32), np.array(across, np.float32), np.array(down, np.float32), texture)


def _shell(rng: Generator) -> list[_Face]:
    paint = artwork.hsv(rng.random(), rng.uniform(0.1, 0.25), 0.88)
    height, depth, width = _CEILING - _FLOOR, _FRONT - _BACK, 2 * _SIDE
    front, left, right, back = (furnishings.wall(rng, length, height, paint) for length in (width, depth, depth, width))
    hang = furnishings.hang  # metres from the wall's top left corner
    hang(front, furnishings.window(rng, 1.15, 1.05), 2.4, 0.45)
    hang(front, furnishings.painting(rng, 0.6, 0.42), 0.75, 0.22)
    hang(front, furnishings.clock(0.3), 1.72, 0.28)
    hang(left, furnishings.bookcase(rng, 0.8, 1.9), 1.05, 0.6)
    hang(left, furnishings.painting(rng, 0.75, 0.6), 2.35, 0.6)
    hang(right, furnishings.poster(rng, 0.5, 0.7), 0.45, 0.55)
    hang(right, furnishings.door(rng, 0.85, 2.0), 1.65, 0.5)
    hang(back, furnishings.painting(rng, 1.2, 0.8), 1.3, 0.6)
    down = (0, 0, -height)
    return [
        _face((_FRONT, _SIDE, _FLOOR), (0, -width, 0), (-depth, 0, 0), furnishings.floor(rng, width, depth)),
        _face(
            (_FRONT, _SIDE, _CEILING),
            (0, -width, 0),
            (-depth, 0, 0),
            artwork.grained(rng, 400, 400, (228, 232, 235), 0.005),
        ),
        _face((_FRONT, _SIDE, _CEILING), (0, -width, 0), down, front),
        _face((_BACK, _SIDE, _CEILING), (depth, 0, 0), down, left),
        _face((_FRONT, -_SIDE, _CEILING), (-depth, 0, 0), down, right),
        _face((_BACK, -_SIDE, _CEILING), (0, width, 0), down, back),
    ]


def _furniture(rng: Generator) -> list[_Face]:
    wood = artwork.hsv(rng.uniform(0.06, 0.1), rng.uniform(0.4, 0.6), rng.uniform(0.5, 0.7))
    return [
        *_block(rng, (1.72, _FRONT), (-0.3, 1.4), (_SHELF_Z - 0.04, _SHELF_Z), wood),
        *_block(rng, (1.52, _FRONT), (-1.2, 1.2), (_FLOOR, _SIDEBOARD_Z), wood),
        *_block(rng, (0.55, 1.45), (1.45, _SIDE), (_FLOOR, _BENCH_Z), artwork.hsv(rng.random(), 0.3, 0.6)),
        *_block(rng, (0.55, 1.45), (-_SIDE, -1.45), (_FLOOR, _BENCH_Z), artwork.hsv(0.1, 0.08, 0.9)),
    ]


def _block(
    rng: Generator, x: tuple[float, float], y: tuple[float, float], z: tuple[float, float], colour: artwork.Colour
) -> list[_Face]:
    """The faces of a box ahead that the camera can see. A tall one gets drawers on its longer side."""
    depth, width, height = x[1] - x[0], y[1] - y[0], z[1] - z[0]

    def side(length: float, light: float) -> Array:
        return furnishings.panel(
            rng, length, height, colour, light, has_drawers=height > 0.3 and length == max(depth, width)
        )

    level = furnishings.panel(rng, width, depth, colour, 1.1 if z[1] < 0 else 0.6, has_drawers=False)
    faces = [
        _face((x[1], y[1], min(z, key=abs)), (0, -width, 0), (-depth, 0, 0), level),
        _face((x[0], y[1], z[1]), (0, -width, 0), (0, 0, -height), side(width, 0.9)),
    ]
    if y[0] * y[1] > 0:
        faces.append(_face((x[0], min(y, key=abs), z[1]), (depth, 0, 0), (0, 0, -height), side(depth, 0.78)))
    return faces


def _project(face: _Face, panorama: Array) -> None:
    width, height = _PANORAMA_WH
    u, v = np.meshgrid(np.linspace(0, 1, 80), np.linspace(0, 1, 80))
    spots = panorama_pixels(
        angles_deg(face.top_left + u[..., None] * face.across + v[..., None] * face.down), _PANORAMA_WH
    )
    low, high = spots.min((0, 1)).astype(int) - 2, spots.max((0, 1)).astype(int) + 3
    if high[0] - low[0] > width / 2:  # it crosses the seam, or holds a pole
        low, high = np.array([0, low[1] - 20]), np.array([width, high[1] + 20])
    rows, columns = slice(max(low[1], 0), min(high[1], height)), slice(max(low[0], 0), min(high[0], width))

    pan = np.pi * (1 - (2 * np.arange(width, dtype=np.float32)[columns] + 1) / width)
    slope = np.tan(np.pi / 2 * (1 - (2 * np.arange(height, dtype=np.float32)[rows, None] + 1) / height))
    face_from_base = np.linalg.inv(np.column_stack([face.across, face.down, face.top_left]))
    u, v, nearness = (row[0] * np.cos(pan) + row[1] * np.sin(pan) + row[2] * slope for row in face_from_base)
    nearness = np.maximum(nearness, 1e-3)
    u, v = u / nearness, v / nearness
    hit = (abs(u - 0.5) <= 0.501) & (abs(v - 0.5) <= 0.501) & (nearness > 1e-3)
    texture_height, texture_width = face.texture.shape[:2]
    seen = cv2.remap(
        face.texture, u * texture_width, v * texture_height, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    np.copyto(panorama[rows, columns], seen, where=hit[..., None])
