"""A view's parts: the glances that keep turning up when it is shown at many sizes against many backdrops."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ...drivers.arrays import Array, inlined, kernel
from ...drivers.planar import box_corners, carry, carry_fixations, paste, resized, similarity, size_wh
from ...drivers.retina.pyramid import build_pyramid
from ..attention.peaks import find_peaks
from .glances import Glances, join_glances
from .keys import glance_at, unit_rows

type _Colour = tuple[int, int, int]

MAX_PARTS = 300
_SHOWINGS = 20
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


def find_parts(cutout: Array, unit_from_picture: Array) -> Glances:
    """In the unit frame, the most dependable first."""
    own_radius_px = 1 / unit_from_picture[0, 0]
    largest_px = float(np.clip(2.3 * own_radius_px, 2 * _SMALLEST_RADIUS_PX, _LARGEST_RADIUS_PX))
    radii_px = np.geomspace(_SMALLEST_RADIUS_PX, largest_px, _SHOWINGS)
    return _parts_at(cutout, unit_from_picture, radii_px, _BACKDROPS_BGR)


def find_grey_parts(cutout: Array, unit_from_picture: Array) -> Glances:
    """What a camera without colour sees instead. Fine print looks alike either way, so a few coarse showings do."""
    grey = cv2.cvtColor(cv2.cvtColor(cutout, cv2.COLOR_BGRA2GRAY), cv2.COLOR_GRAY2BGRA)
    grey[..., 3] = cutout[..., 3]
    return _parts_at(grey, unit_from_picture, _GREY_RADII_PX, _GREY_BACKDROPS_BGR)


def _parts_at(cutout: Array, unit_from_picture: Array, radii_px: Array, backdrops: Sequence[_Colour]) -> Glances:
    showings = [
        _show(cutout, unit_from_picture, radius_px, turn, backdrops[turn % len(backdrops)])
        for turn, radius_px in enumerate(radii_px)
    ]
    glances = join_glances(showings)
    # Every showing gets a like say, and within one the strong peaks count most: scenes rank them so too.
    worth = np.concatenate([1 / (np.arange(len(showing)) + 12.0) ** 0.5 for showing in showings])
    order = np.argsort(-worth, kind="stable")
    fixations, keys, totals = _merge_repeats(glances.fixations[order], glances.keys[order], worth[order])
    return Glances(fixations, unit_rows(keys))[np.argsort(-totals, kind="stable")[:MAX_PARTS]]


def _show(cutout: Array, unit_from_picture: Array, radius_px: float, turn: int, backdrop: _Colour) -> Glances:
    cutout, small_from_picture = resized(cutout, min(1.0, 1.25 * radius_px * unit_from_picture[0, 0]))
    unit_from_cutout = unit_from_picture @ np.linalg.inv(small_from_picture)
    axis = similarity(angle_rad=2.4 * turn)  # the golden angle spreads the directions of stretch
    shown_from_unit = similarity(scale=radius_px) @ axis @ np.diag([_STRETCH**0.5, _STRETCH**-0.5, 1]) @ axis.T
    corners = carry(shown_from_unit @ unit_from_cutout, box_corners(0, 0, *size_wh(cutout)))
    margin_px = 8 + 0.15 * radius_px
    shown_from_unit = similarity(shift=margin_px - corners.min(0)) @ shown_from_unit
    width, height = (np.ptp(corners, axis=0) + 2 * margin_px).astype(int)

    canvas = np.tile(np.array(backdrop, np.uint8), (height, width, 1))
    paste(canvas, cutout, shown_from_unit @ unit_from_cutout)
    pyramid = build_pyramid(canvas, base_step_px=2)
    peaks = find_peaks(pyramid, 400, crowding=0)
    x, y = carry(np.linalg.inv(shown_from_unit @ unit_from_cutout), peaks[:, :2]).round().astype(int).T
    alpha = np.pad(cutout[..., 3], 1)
    on_object = alpha[np.clip(y + 1, 0, alpha.shape[0] - 1), np.clip(x + 1, 0, alpha.shape[1] - 1)] > 127
    glances = glance_at(pyramid, peaks[on_object][: int(1.25 * radius_px)])
    return Glances(carry_fixations(np.linalg.inv(shown_from_unit), glances.fixations), glances.keys)


@inlined
def coincide(known: Array, row: int, other: tuple[float, float, float, float], slack: float) -> bool:
    """Whether a row of `known` is the same fixation as the other, give or take `slack` in position."""
    reach = 0.5 * known[row, 2] + slack
    return bool(
        (known[row, 0] - other[0]) ** 2 + (known[row, 1] - other[1]) ** 2 < reach * reach
        and known[row, 2] < 1.45 * other[2]
        and other[2] < 1.45 * known[row, 2]
        and math.cos(known[row, 3] - other[3]) > 0.85
    )


@inlined
def dot(keys: Array, row: int, other_keys: Array, other_row: int) -> float:
    total = np.float32(0)
    for k in range(keys.shape[1]):
        total += keys[row, k] * other_keys[other_row, k]
    return float(total)


@kernel
def _merge_repeats(fixations: Array, keys: Array, worth: Array) -> tuple[Array, Array, Array]:
    """Clusters online around prototypes, each the running mean of its instances (after Algorithm 5.1)."""
    means, key_sums, totals = np.zeros_like(fixations), np.zeros_like(keys), np.zeros_like(worth)
    count = 0
    for n in range(len(fixations)):
        fixation, home = (fixations[n, 0], fixations[n, 1], fixations[n, 2], fixations[n, 3]), count
        for known in range(count):
            if not coincide(means, known, fixation, 0.02):
                continue
            if dot(key_sums, known, keys, n) > _SAME_LIKENESS * math.sqrt(dot(key_sums, known, key_sums, known)):
                home = known
                break
        count += home == count
        totals[home] += worth[n]
        for k in range(keys.shape[1]):
            key_sums[home, k] += keys[n, k]
        for column in range(4):
            offset = fixations[n, column] - means[home, column]
            offset = (offset + math.pi) % (2 * math.pi) - math.pi if column == 3 else offset
            means[home, column] += offset * worth[n] / totals[home]
    return means[:count], key_sums[:count], totals[:count]
