"""Household things drawn as shaded BGRA cut-outs, for the built-in room and for training."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from ..core.arrays import Array
from ..core.geometry import box_corners, paste, size_wh
from . import artwork

_SIDE = 220  # pixels along a thing's longer side, roughly

# Solids of revolution: heights from top to bottom, the radius at each, and the span of the label.
_PROFILES = {
    "can": ([0, 0.03, 0.06, 0.94, 1], [0.29, 0.29, 0.33, 0.33, 0.3], (0.07, 0.93)),
    "bottle": ([0, 0.1, 0.11, 0.18, 0.32, 0.96, 1], [0.1, 0.1, 0.08, 0.09, 0.26, 0.26, 0.23], (0.35, 0.92)),
    "jar": ([0, 0.14, 0.15, 0.24, 0.93, 1], [0.33, 0.33, 0.3, 0.39, 0.39, 0.33], (0.27, 0.9)),
    "mug": ([0, 0.04, 0.88, 1], [0.4, 0.41, 0.39, 0.32], (0.12, 0.88)),
    "vase": ([0, 0.08, 0.2, 0.45, 0.65, 0.9, 1], [0.2, 0.14, 0.15, 0.35, 0.37, 0.22, 0.2], (0.3, 0.9)),
    "tub": ([0, 0.16, 0.17, 1], [0.66, 0.66, 0.61, 0.48], (0.2, 0.95)),
}


def draw_thing(rng: Generator, kind: str, *, printed: bool = True) -> Array:
    """One of `KINDS`, trimmed to its outline. A thing that is not printed has only its shape and shading."""
    return trim(_turned(rng, kind, printed) if kind in _PROFILES else _OTHER_KINDS[kind](rng, printed))


def trim(cutout: Array) -> Array:
    x, y, width, height = cv2.boundingRect(cutout[..., 3].copy())
    return cutout[y : y + height, x : x + width].copy()


def _lit(rng: Generator, paint: Array, cover: Array, height_px: Array) -> Array:
    """Shades a painted height field under one lamp, with a highlight."""
    slope_y, slope_x = np.gradient(cv2.GaussianBlur(height_px.astype(np.float32), (0, 0), 1.5))
    normals = np.dstack([-slope_x, -slope_y, np.ones_like(slope_x)])
    lamp = np.array([rng.uniform(-0.6, 0.6), rng.uniform(-0.5, 0.1), 1], np.float32)
    facing = np.clip(normals @ lamp / np.linalg.norm(normals, axis=2) / np.linalg.norm(lamp), 0, 1)
    ambient = rng.uniform(0.3, 0.6)
    glint = rng.uniform(0, 90) * facing ** rng.uniform(30, 200)
    colour = paint * (ambient + (1 - ambient) * facing)[..., None] + glint[..., None]
    return np.dstack([np.clip(colour, 0, 255).astype(np.uint8), cover])


def inflated(cover: Array) -> Array:
    """Heights in pixels that round a silhouette off like a cushion."""
    inside = cv2.distanceTransform(np.pad((cover > 127).astype(np.uint8), 1), cv2.DIST_L2, 5)[1:-1, 1:-1]
    heights: Array = np.sqrt(inside * (2 * inside.max() - inside))
    return np.asarray(cv2.GaussianBlur(heights, (0, 0), 3))


def _turned(rng: Generator, kind: str, printed: bool) -> Array:
    heights, radii, (label_top, label_bottom) = _PROFILES[kind]
    tall = int(_SIDE * (0.72 if kind in ("tub", "mug") else 1))
    radius = tall * rng.uniform(0.85, 1.15) * np.interp(np.linspace(0, 1, tall), heights, radii).astype(np.float32)
    body = artwork.any_colour(rng)
    skin = artwork.grained(rng, 200, tall, body, 0.01)
    if kind in ("bottle", "jar", "tub"):
        skin[: int(tall * heights[1])] = artwork.any_colour(rng)
    if printed:
        label = skin[int(tall * label_top) : int(tall * label_bottom)]
        ground = body if kind in ("mug", "vase") else artwork.any_colour(rng)
        size = size_wh(label)
        label[:] = artwork.pattern(rng, *size, body, 40) if kind == "vase" else artwork.packaging(rng, *size, ground)

    # Seen from a little above, so that rings sag into ellipses.
    margin, sag = 40, rng.uniform(0.08, 0.25)
    middle = int(radius.max()) + 64
    y, x = np.mgrid[-margin : tall + margin, -middle:middle].astype(np.float32)
    row = y
    for _ in range(3):
        reach = np.interp(row, np.arange(tall), radius).astype(np.float32)
        depth = np.sqrt(np.maximum(reach**2 - x**2, 0))
        row = y - np.float32(sag) * depth
    around = np.arcsin(np.clip(x / reach, -1, 1)) / np.float32(np.pi)
    paint = cv2.remap(skin, 100 + 230 * around, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    cover = (255 * np.clip(np.minimum(reach - abs(x), np.minimum(row + 1, tall - row)), 0, 1)).astype(np.uint8)

    rim = (int(radius[0]), int(radius[0] * sag))
    lid = tuple(float(channel) for channel in skin[0, 0])
    for canvas, colour in ((paint, lid), (cover, (255.0,))):
        cv2.ellipse(canvas, (middle, margin), rim, 0, 0, 360, colour, cv2.FILLED, cv2.LINE_AA)
    if kind in ("mug", "vase", "can"):
        hollow = (max(rim[0] - 5, 1), max(rim[1] - 2, 1))
        cv2.ellipse(paint, (middle, margin), hollow, 0, 0, 360, [0.55 * c for c in lid], cv2.FILLED, cv2.LINE_AA)
    if kind == "mug":
        handle = np.zeros_like(cover)
        centre = (middle + int(radius[tall // 2]), margin + tall // 2)
        cv2.ellipse(handle, centre, (44, tall // 4), 0, -100, 100, (255,), 17, cv2.LINE_AA)
        behind = (cover < 255) & (handle > 0)
        paint[behind], depth[behind] = body, inflated(handle)[behind]
        cover = np.maximum(cover, handle)
    return _lit(rng, paint, cover, depth)


def _carton(rng: Generator, printed: bool, thickness: float = 0.3) -> Array:
    short = int(_SIDE * rng.uniform(0.5, 0.8))
    width, height = (short, _SIDE) if rng.random() < 0.6 else (_SIDE, short)
    ground = artwork.any_colour(rng)
    back = short * thickness * np.array([rng.uniform(0.3, 0.7), -rng.uniform(0.2, 0.5)])
    front = box_corners(2, 2 - back[1], width, height)
    faces = (
        (np.array([front[0] + back, front[1] + back, front[1], front[0]]), rng.uniform(0.8, 1.1)),
        (np.array([front[1], front[1] + back, front[2] + back, front[2]]), rng.uniform(0.5, 0.75)),
        (front, 0.95),
    )
    paint = artwork.filled(int(width + back[0]) + 4, int(height - back[1]) + 4, ground)
    cover = np.zeros(paint.shape[:2], np.uint8)
    for corners, light in faces:
        face = artwork.grained(rng, width, height, ground, 0.02, 12)
        if printed:
            face = artwork.packaging(rng, width, height, ground) if corners is front else face
        face = cv2.cvtColor(cv2.convertScaleAbs(face, alpha=light), cv2.COLOR_BGR2BGRA)
        source = box_corners(0, 0, width, height).astype(np.float32)
        paste(paint, face, cv2.getPerspectiveTransform(source, corners.astype(np.float32)))
        artwork.fill(cover, corners, (255,))
    return np.dstack([paint, cover])


def _fruit(rng: Generator, printed: bool) -> Array:
    side, ground = int(_SIDE * 1.4), artwork.vivid_colour(rng) if rng.random() < 0.7 else artwork.any_colour(rng)
    cover = np.zeros((side, side), np.uint8)
    artwork.fill(cover, artwork.blob_outline(rng, np.full(2, side / 2), _SIDE * 0.42, rng.uniform(0.05, 0.3)), (255,))
    paint = artwork.pattern(rng, side, side, ground, 70 if printed else 0)
    paint = artwork.shaded(paint, 1 + rng.uniform(0.01, 0.08) * artwork.clouds(rng, side, side, (30, 20)))
    return _lit(rng, paint, cover, inflated(cover) + rng.uniform(0, 3) * artwork.clouds(rng, side, side, (8, 8)))


def _toy(rng: Generator, printed: bool) -> Array:
    side, colour = int(_SIDE * 1.3), artwork.any_colour(rng)
    paint, cover = artwork.filled(side, side, colour), np.zeros((side, side), np.uint8)
    height_px = np.zeros((side, side), np.float32)
    stretch = np.array([1, rng.uniform(0.3, 1)])
    for piece in range(rng.integers(3, 9)):
        centre = side / 2 + rng.uniform(-1, 1, 2) * stretch * _SIDE * 0.3 * (piece > 0)
        radius = _SIDE * (rng.uniform(0.08, 0.25) if piece else 0.36)
        outline = artwork.blob_outline(rng, np.zeros(2), radius, 0.25)[:: rng.choice([1, 1, 16])]
        limb = np.zeros_like(cover)
        artwork.fill(limb, centre + outline * (stretch if piece == 0 else 1), (255,))
        if printed or rng.random() < 0.2:
            paint[limb > 127] = artwork.any_colour(rng)
        height_px = np.where(limb > 127, inflated(limb) + 6 * piece, height_px)
        cover = np.maximum(cover, limb)
    for _ in range(12 if printed else 0):
        artwork.draw_shape(rng, paint, side * rng.uniform(0.25, 0.75, 2), rng.uniform(4, 16), artwork.any_colour(rng))
    return _lit(rng, paint, cover, height_px)


_OTHER_KINDS: dict[str, Callable[[Generator, bool], Array]] = {
    "carton": _carton,
    "book": lambda rng, printed: _carton(rng, printed, thickness=0.1),
    "fruit": _fruit,
    "toy": _toy,
}
KINDS = (*_PROFILES, *_OTHER_KINDS)
