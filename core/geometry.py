"""Maps of the picture plane as 3x3 matrices. A matrix named `a_from_b` maps points of b into a."""

import math
import operator
from collections.abc import Iterable

import cv2
import numpy as np

from .arrays import Array
from .errors import FovealError


def similarity(*, scale: float = 1.0, angle_rad: float = 0.0, shift: Array | tuple[float, float] = (0.0, 0.0)) -> Array:
    """Scales and turns about the origin, then shifts. Positive angles are clockwise on screen, as y points down."""
    cosine, sine = scale * math.cos(angle_rad), scale * math.sin(angle_rad)
    return np.array([[cosine, -sine, shift[0]], [sine, cosine, shift[1]], [0.0, 0.0, 1.0]])


def transform_points(to_from: Array, points: Array) -> Array:
    """Maps (..., 2) points."""
    if not points.size:
        return np.empty(points.shape)
    return cv2.perspectiveTransform(np.asarray(points, float).reshape(1, -1, 2), to_from).reshape(points.shape)


def inverse(to_from: Array) -> Array:
    """Five times as fast as NumPy's, which counts for what each track does in each frame. Zeros if there is none."""
    return cv2.invert(to_from)[1]


def local_turn(to_from: Array, points: Array) -> Array:
    """The map's scale and rotation at (..., 2) points, as complex factors."""
    depth = points @ to_from[2, :2] + to_from[2, 2]
    mapped = transform_points(to_from, points)
    along_x, along_y = (to_from[:2, axis] - mapped * to_from[2, axis] for axis in range(2))
    turn: Array = (along_x[..., 0] + along_y[..., 1] + 1j * (along_x[..., 1] - along_y[..., 0])) / (2 * depth)
    return turn


def transform_keypoints(to_from: Array, keypoints: Array) -> Array:
    """Maps (n, 4) rows of x, y, sigma and angle."""
    turn = local_turn(to_from, keypoints[:, :2])
    columns = transform_points(to_from, keypoints[:, :2]), keypoints[:, 2] * abs(turn), keypoints[:, 3] + np.angle(turn)
    return np.column_stack(columns).astype(np.float32)


def box_corners(x: float, y: float, width: float, height: float) -> Array:
    """The (4, 2) outer corners of a box of pixels: top left, then clockwise."""
    left, top = x - 0.5, y - 0.5
    return np.array([[left, top], [left + width, top], [left + width, top + height], [left, top + height]])


def box_round(points: Array, size: tuple[int, int]) -> tuple[float, float, float, float]:
    """x, y, width and height of the pixels from the least of (n, 2) points to the greatest, cut to a picture's size."""
    (x, right), (y, bottom) = (
        (round(min(max(min(along), 0.0), 1.0 * side), 2), round(min(max(max(along) + 1, 0.0), 1.0 * side), 2))
        for along, side in zip(points.T.tolist(), size, strict=True)
    )
    return x, y, round(right - x, 2), round(bottom - y, 2)


def whole_box(box_xywh: Iterable[float]) -> tuple[int, int, int, int]:
    """From any four numbers. Its edges are rounded, so that a box within a picture stays within it."""
    try:
        x, y, width, height = (float(number + 0) for number in box_xywh)
        return round(x), round(y), round(x + width) - round(x), round(y + height) - round(y)
    except TypeError, ValueError, OverflowError:
        raise FovealError(f"a box is four numbers, x, y, width and height, not {box_xywh!r:.60}") from None


def whole_size(size: tuple[int, int]) -> tuple[int, int]:
    try:
        width, height = map(operator.index, size)
    except TypeError, ValueError:
        width = height = 0
    if min(width, height) <= 0:
        raise FovealError(f"A size is a width and a height in whole pixels, not {size!r:.60}")
    return width, height


def size_wh(picture: Array) -> tuple[int, int]:
    return picture.shape[1], picture.shape[0]


def overlap_slices(
    canvas_wh: tuple[int, int], piece_wh: tuple[int, int], corner: tuple[int, int]
) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """The rows and columns that a piece shares with a canvas, in each, when its top left lies at that x and y."""
    axes = list(zip(canvas_wh, piece_wh, corner, strict=True))[::-1]
    in_canvas = tuple(slice(max(start, 0), max(start + piece, 0)) for _, piece, start in axes)
    return in_canvas, tuple(slice(max(-start, 0), max(canvas - start, 0)) for canvas, _, start in axes)


def stretch(old_wh: tuple[int, int], new_wh: tuple[int, int]) -> Array:
    """`new_from_old` for one picture at two sizes."""
    x_scale, y_scale = new_wh[0] / old_wh[0], new_wh[1] / old_wh[1]
    return np.array([[x_scale, 0, (x_scale - 1) / 2], [0, y_scale, (y_scale - 1) / 2], [0, 0, 1]])


def resized(picture: Array, scale: float) -> tuple[Array, Array]:
    """The picture at about that scale, and the exact `resized_from_picture`."""
    old_wh = np.array(size_wh(picture))
    new_wh = np.maximum(np.round(old_wh * scale), 1).astype(int)
    result = cv2.resize(picture, new_wh.tolist(), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    return result, stretch(size_wh(picture), size_wh(result))


def warped(
    picture: Array, out_from_picture: Array, out_wh: tuple[int, int], border: int = cv2.BORDER_CONSTANT
) -> Array:
    """Warps without aliasing, provided that the map's scale is much the same everywhere."""
    centre_of_out = transform_points(np.linalg.inv(out_from_picture), np.array(out_wh) / 2)
    scale = float(abs(local_turn(out_from_picture, centre_of_out)))
    if scale < 0.6:
        picture, small_from_picture = resized(picture, scale * 1.25)
        out_from_picture = out_from_picture @ np.linalg.inv(small_from_picture)
    return cv2.warpPerspective(picture, out_from_picture, out_wh, borderMode=border)


def paste(canvas: Array, cutout: Array, canvas_from_cutout: Array) -> None:
    """Blends a BGRA cut-out onto a BGR canvas, in place."""
    corners = transform_points(canvas_from_cutout, box_corners(0, 0, *size_wh(cutout)))
    low = np.maximum(np.floor(corners.min(0)), 0).astype(int)
    high = np.minimum(np.ceil(corners.max(0)) + 1, size_wh(canvas)).astype(int)
    if (high <= low).any():
        return
    # Premultiplied, or the colours hidden under transparent pixels would bleed into the outline.
    premultiplied = cv2.cvtColor(cutout, cv2.COLOR_RGBA2mRGBA)
    patch = warped(premultiplied, similarity(shift=-low) @ canvas_from_cutout, tuple((high - low).tolist()))
    region = canvas[low[1] : high[1], low[0] : high[0]]
    showing_through = cv2.cvtColor(255 - patch[..., 3], cv2.COLOR_GRAY2BGR)
    region[:] = cv2.add(cv2.multiply(region, showing_through, scale=1 / 255), cv2.cvtColor(patch, cv2.COLOR_BGRA2BGR))
