"""Tells objects apart that share most of their artwork, such as the volumes of a series.

A judge that weighs the whole view cannot: one digit is a hundredth of it. So look-alikes are laid over each other once,
and are then compared with a scene only in the windows where they differ.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import size_wh, warped
from ...core.kernels import kernel
from ...core.pyramid import OPPONENT_FROM_BGR
from ..model.features import Features
from ..model.views import View
from .alignment.residuals import radius_px
from .index import DescriptorIndex

_PARTS_ASKED, _SAME_PART_LIKENESS, _MIN_SHARED_PARTS = 96, 0.8, 12
_SERIES_SHARE = 0.5
_FIT_TOLERANCE, _ROUGH_TOLERANCE = 0.03, 0.12  # units
_SIDE_PX, _SLACK_PX = 16, 2  # of a window in a portrait, and how far it may be out of place
_WINDOWS = 10  # the most telling of each pair
_MAX_MISFIT = 0.4  # of the middle window, between look-alikes
_TELLING_MISFIT = 0.08
_NOISE_MISFIT = 0.03
_NOISE_ENERGY = 150.0  # squared levels
_LOG_ODDS_PER_WINDOW = 5.0  # where one misfit is e times the other
_LEVELS = 100 * np.log(np.arange(256, dtype=np.float32) + 40)  # so that a change of light is nearly an offset


@dataclass(frozen=True, slots=True)
class LookAlikes:
    """Those of one view, and where each differs from it."""

    views: tuple[View, ...]
    own_from_unit: Array  # (views, 3, 3) from each one's unit frame into the view's
    portrait_from_unit: Array
    own: Array  # the view's portrait, in levels
    corners: Array  # (windows, 2) in the portrait
    theirs: Array  # (windows, side, side, 3) each with a margin of slack
    owners: Array  # (windows,) rows of `views`

    def leads(self, picture: Array, scene_from_unit: Array) -> Array:
        """(views,) the log odds that the picture shows the view itself, and not that look-alike."""
        portrait_from_scene = self.portrait_from_unit @ np.linalg.inv(scene_from_unit)
        seen = _in_levels(warped(picture, portrait_from_scene, size_wh(self.own)))
        seen_windows, own, theirs = _windows(seen, self.corners), _windows(self.own, self.corners), self.theirs
        if (zoom := self.portrait_from_unit[0, 0] / max(radius_px(scene_from_unit), 1)) > 1.2:
            own, theirs = (_blurred(windows, 0.5 * (zoom**2 - 1) ** 0.5) for windows in (own, theirs))
        # Pooled, since a hand or a sticker over the difference fits either one in a window here and there.
        own_misfit, their_misfit = (
            np.bincount(self.owners, _misfits(windows, seen_windows) + _NOISE_MISFIT) for windows in (own, theirs)
        )
        # Windows that fit neither say nothing, whichever fits a little less badly.
        telling = np.maximum(np.bincount(self.owners) - np.minimum(own_misfit, their_misfit), 1)
        leads: Array = _LOG_ODDS_PER_WINDOW * telling * np.log(their_misfit / own_misfit)
        return leads


def sharing_parts(
    own: Features, index: DescriptorIndex, keypoints: Array, owners: Array, is_rival: Array
) -> Iterator[tuple[int, Array]]:
    """The rival views that have many of one's own parts in the same layout, each with `own_from_unit`."""
    own, count = own[:_PARTS_ASKED], 8
    while True:
        likeness, rows = index.nearest(own.descriptors, count)
        is_same = (likeness > _SAME_PART_LIKENESS) & (rows >= 0)
        # In a large memory a few plain parts are like thousands. Only in a series is most of a view.
        if np.count_nonzero(is_same[:, -1]) < max(_MIN_SHARED_PARTS, _SERIES_SHARE * len(own)):
            break
        count *= 4
    asked, rows = np.nonzero(is_same)[0], rows[is_same]
    views, counts = np.unique(owners[rows], return_counts=True)
    for view in views[(counts >= _MIN_SHARED_PARTS) & is_rival[views]].tolist():
        is_shared = owners[rows] == view
        theirs, ours = keypoints[rows[is_shared], :2], own.keypoints[asked[is_shared], :2]
        # Most share only stray parts, which a rough similarity shows in a thirtieth of the time.
        _, fits = cv2.estimateAffinePartial2D(theirs, ours, None, cv2.RANSAC, _ROUGH_TOLERANCE, 60, refineIters=0)
        if np.count_nonzero(fits) < _MIN_SHARED_PARTS:
            continue
        own_from_unit, fits = cv2.findHomography(theirs, ours, cv2.RANSAC, _FIT_TOLERANCE, maxIters=200)
        if own_from_unit is not None and fits.sum() >= _MIN_SHARED_PARTS and np.linalg.det(own_from_unit) > 0.1:
            yield view, own_from_unit


def look_alikes_among(view: View, candidates: Iterable[tuple[View, Array]], *, in_grey: bool) -> LookAlikes | None:
    """Each candidate comes with its `own_from_unit`. One that differs nowhere is a duplicate, and is left out."""
    colours, mask = view.portrait.unpacked(in_grey=in_grey)
    own, found = _in_levels(colours), []
    for other, own_from_unit in candidates:
        own_from_other = view.portrait.from_unit @ own_from_unit @ np.linalg.inv(other.portrait.from_unit)
        other_colours, other_mask = (
            warped(plane, own_from_other, size_wh(mask)) for plane in other.portrait.unpacked(in_grey=in_grey)
        )
        theirs = _in_levels(other_colours)
        if len(corners := _telling_corners(own, theirs, mask & other_mask)):
            found.append((other, own_from_unit, corners, _windows(theirs, corners)))
    if not found:
        return None
    views, poses, every_corner, windows = zip(*found, strict=True)
    owners = np.repeat(np.arange(len(views)), [len(corners) for corners in every_corner])
    return LookAlikes(
        views, np.array(poses), view.portrait.from_unit, own, np.vstack(every_corner), np.vstack(windows), owners
    )


def _telling_corners(own: Array, theirs: Array, shared: Array) -> Array:
    """(n, 2) of the windows in which two portraits differ most. None do if the two differ nearly everywhere."""
    side, step = _SIDE_PX + 2 * _SLACK_PX, _SIDE_PX // 4
    fits = cv2.erode(shared, np.ones((side + 2, side + 2)), anchor=(1, 1), borderValue=(0,))[::step, ::step]
    corners = step * np.argwhere(fits)[:, ::-1]
    if not len(corners):
        return corners

    def energy(levels: Array) -> Array:
        x, y = (corners + side // 2).T
        box = (_SIDE_PX, _SIDE_PX)
        variance: Array = cv2.blur(levels * levels, box)[y, x] - cv2.blur(levels, box)[y, x] ** 2
        return np.asarray(variance.sum(1))

    unshared = energy(own - theirs)
    rough = unshared / (energy(own) + energy(theirs) + _NOISE_ENERGY)
    if (usual := np.median(rough)) > _MAX_MISFIT:
        return corners[:0]
    chosen: list[Array] = []
    promise = unshared * rough * (rough > _TELLING_MISFIT)
    while len(chosen) < 2 * _WINDOWS and promise.max() > 0:
        chosen.append(corners[promise.argmax()])
        promise[(abs(corners - chosen[-1]) < _SIDE_PX * 0.75).all(1)] = 0
    corners = np.array(chosen, np.int64).reshape(-1, 2)
    misfits = _misfits(_windows(own, corners), _windows(theirs, corners))
    # Two photos of one print differ a little everywhere.
    telling = np.argsort(-misfits)[: np.count_nonzero(misfits > _TELLING_MISFIT + min(2 * usual, 0.3))]
    kept: Array = corners[telling[:_WINDOWS]]
    return kept


def _in_levels(colours: Array) -> Array:
    return cv2.transform(cv2.LUT(cv2.GaussianBlur(colours, (0, 0), 0.8), _LEVELS), OPPONENT_FROM_BGR)


def _windows(levels: Array, corners: Array) -> Array:
    side = _SIDE_PX + 2 * _SLACK_PX
    windows = [levels[y : y + side, x : x + side] for x, y in corners.tolist()]
    return np.array(windows, np.float32).reshape(-1, side, side, 3)


def _blurred(windows: Array, sigma_px: float) -> Array:
    """All at once. What bleeds from one into the next stays mostly within the margins."""
    return cv2.GaussianBlur(windows.reshape(-1, *windows.shape[2:]), (0, 0), sigma_px).reshape(windows.shape)


@kernel
def _misfits(ones: Array, others: Array) -> Array:
    """Of each pair of windows at its best shift: 0 for the same pattern, and about 1 for unrelated ones."""
    side, count = _SIDE_PX + 2 * _SLACK_PX, _SIDE_PX * _SIDE_PX
    # Each plane is laid out flat, so that a shift is an offset and the sums vectorise.
    span, first = side * (_SIDE_PX - 1) + _SIDE_PX, _SLACK_PX * (side + 1)
    inner = (np.arange(span) % side < _SIDE_PX).astype(np.float32)
    misfits, one, other = (
        np.full(len(ones), 2.0),
        np.empty((3, span), np.float32),
        np.empty((3, side * side), np.float32),
    )
    for n in range(len(ones)):
        own, theirs, own_energy = ones[n].ravel(), others[n].ravel(), 0.0
        for channel in range(3):
            mean = 0.0
            for i in range(span):
                mean += inner[i] * own[3 * (first + i) + channel] / count
            for i in range(span):
                one[channel, i] = inner[i] * (own[3 * (first + i) + channel] - mean)
                own_energy += one[channel, i] ** 2
            for i in range(side * side):
                other[channel, i] = theirs[3 * i + channel] - theirs[channel]
        for down in range(2 * _SLACK_PX + 1):
            for across in range(2 * _SLACK_PX + 1):
                energy, product = own_energy, np.float32(0)
                for channel in range(3):
                    centred, shifted = one[channel], other[channel, down * side + across :]
                    total = squares = np.float32(0)
                    for i in range(span):
                        total, squares = total + inner[i] * shifted[i], squares + inner[i] * shifted[i] * shifted[i]
                        product += centred[i] * shifted[i]
                    energy += float(squares - total**2 / count)
                misfits[n] = min(misfits[n], max(energy - 2 * float(product), 0.0) / (energy + count * _NOISE_ENERGY))
    return misfits
