"""A view's parts: the features that keep turning up when it is shown at many sizes against many backdrops."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import box_corners, paste, resized, similarity, size_wh, transform_keypoints, transform_points
from ...core.kernels import inlined, kernel
from ...core.pyramid import Pyramid
from ..model.features import Features, join_features
from .descriptors import describe, unit_rows
from .peaks import find_peaks

type _Colour = tuple[int, int, int]

MAX_PARTS = 300
_RENDERINGS = 20
_SMALLEST_RADIUS_PX, _LARGEST_RADIUS_PX = 18.0, 150.0
_BACKDROPS_BGR = (
    (30, 30, 30),
    (205, 205, 205),
    (110, 110, 110),
    (70, 110, 150),
    (245, 245, 245),
    (150, 120, 90),
    (65, 65, 65),
)
_GREY_BACKDROPS_BGR = [colour for colour in _BACKDROPS_BGR if len(set(colour)) == 1]
_GREY_RADII_PX = np.geomspace(22, 60, 4)
_STRETCH = 1.13
_SAME_LIKENESS = 0.65


def find_parts(cutout: Array, unit_from_picture: Array) -> Features:
    """In the unit frame, the most dependable first."""
    own_radius_px = 1 / unit_from_picture[0, 0]
    largest_px = float(np.clip(2.3 * own_radius_px, 2 * _SMALLEST_RADIUS_PX, _LARGEST_RADIUS_PX))
    radii_px = np.geomspace(_SMALLEST_RADIUS_PX, largest_px, _RENDERINGS)
    return _parts_at(cutout, unit_from_picture, radii_px, _BACKDROPS_BGR)


def find_grey_parts(cutout: Array, unit_from_picture: Array) -> Features:
    """What a camera without colour sees instead. Fine print looks alike either way, so a few coarse renderings do."""
    grey = cv2.cvtColor(cv2.cvtColor(cutout, cv2.COLOR_BGRA2GRAY), cv2.COLOR_GRAY2BGRA)
    grey[..., 3] = cutout[..., 3]
    return _parts_at(grey, unit_from_picture, _GREY_RADII_PX, _GREY_BACKDROPS_BGR)


def _parts_at(cutout: Array, unit_from_picture: Array, radii_px: Array, backdrops: Sequence[_Colour]) -> Features:
    renderings = [
        _render(cutout, unit_from_picture, radius_px, turn, backdrops[turn % len(backdrops)])
        for turn, radius_px in enumerate(radii_px)
    ]
    features = join_features(renderings)
    # Every rendering gets a like say, and within one the strong peaks count most: scenes rank them so too.
    worth = np.concatenate([1 / (np.arange(len(rendering)) + 12.0) ** 0.5 for rendering in renderings])
    order = np.argsort(-worth, kind="stable")
    keypoints, descriptors, totals = _merge_repeats(
        features.keypoints[order], features.descriptors[order], worth[order]
    )
    return Features(keypoints, unit_rows(descriptors))[np.argsort(-totals, kind="stable")[:MAX_PARTS]]


def _render(cutout: Array, unit_from_picture: Array, radius_px: float, turn: int, backdrop: _Colour) -> Features:
    cutout, small_from_picture = resized(cutout, min(1.0, 1.25 * radius_px * unit_from_picture[0, 0]))
    unit_from_cutout = unit_from_picture @ np.linalg.inv(small_from_picture)
    axis = similarity(angle_rad=2.4 * turn)  # the golden angle spreads the directions of stretch
    shown_from_unit = similarity(scale=radius_px) @ axis @ np.diag([_STRETCH**0.5, _STRETCH**-0.5, 1]) @ axis.T
    corners = transform_points(shown_from_unit @ unit_from_cutout, box_corners(0, 0, *size_wh(cutout)))
    margin_px = 8 + 0.15 * radius_px
    shown_from_unit = similarity(shift=margin_px - corners.min(0)) @ shown_from_unit
    width, height = (np.ptp(corners, axis=0) + 2 * margin_px).astype(int)

    canvas = np.tile(np.array(backdrop, np.uint8), (height, width, 1))
    paste(canvas, cutout, shown_from_unit @ unit_from_cutout)
    pyramid = Pyramid(canvas, base_step_px=2)
    peaks = find_peaks(pyramid, 400, crowding=0)
    x, y = transform_points(np.linalg.inv(shown_from_unit @ unit_from_cutout), peaks[:, :2]).round().astype(int).T
    alpha = np.pad(cutout[..., 3], 1)
    on_object = alpha[np.clip(y + 1, 0, alpha.shape[0] - 1), np.clip(x + 1, 0, alpha.shape[1] - 1)] > 127
    features = describe(pyramid, peaks[on_object][: int(1.25 * radius_px)])
    return Features(transform_keypoints(np.linalg.inv(shown_from_unit), features.keypoints), features.descriptors)


@inlined
def coincide(known: Array, row: int, other: tuple[float, float, float, float], slack: float) -> bool:
    """Whether a row of `known` is the same keypoint as the other, give or take `slack` in position."""
    reach = 0.5 * known[row, 2] + slack
    return bool(
        (known[row, 0] - other[0]) ** 2 + (known[row, 1] - other[1]) ** 2 < reach * reach
        and known[row, 2] < 1.45 * other[2]
        and other[2] < 1.45 * known[row, 2]
        and math.cos(known[row, 3] - other[3]) > 0.85
    )


@inlined
def dot(descriptors: Array, row: int, other_descriptors: Array, other_row: int) -> float:
    total = np.float32(0)
    for k in range(descriptors.shape[1]):
        total += descriptors[row, k] * other_descriptors[other_row, k]
    return float(total)


@kernel
def _merge_repeats(keypoints: Array, descriptors: Array, worth: Array) -> tuple[Array, Array, Array]:
    """Clusters online around prototypes, each the running mean of its instances (after Algorithm 5.1)."""
    means, descriptor_sums, totals = np.zeros_like(keypoints), np.zeros_like(descriptors), np.zeros_like(worth)
    count = 0
    for n in range(len(keypoints)):
        keypoint, home = (keypoints[n, 0], keypoints[n, 1], keypoints[n, 2], keypoints[n, 3]), count
        for known in range(count):
            if not coincide(means, known, keypoint, 0.02):
                continue
            if dot(descriptor_sums, known, descriptors, n) > _SAME_LIKENESS * math.sqrt(
                dot(descriptor_sums, known, descriptor_sums, known)
            ):
                home = known
                break
        count += home == count
        totals[home] += worth[n]
        for k in range(descriptors.shape[1]):
            descriptor_sums[home, k] += descriptors[n, k]
        for column in range(4):
            offset = keypoints[n, column] - means[home, column]
            offset = (offset + math.pi) % (2 * math.pi) - math.pi if column == 3 else offset
            means[home, column] += offset * worth[n] / totals[home]
    return means[:count], descriptor_sums[:count], totals[:count]
