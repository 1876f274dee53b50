"""The spot at which a thing rests, with a thumbnail by which to tell later whether it is there, covered or gone.

Whatever hides a thing is larger than it, and so changes the ring round it. Taking the thing away does not.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.boxes import areas_of, bounds, intersections, overlaps
from ...core.change import difference
from ...core.geometry import inverse, similarity, size_wh, transform_points
from ...core.patches import Patch, cut_patch
from ...core.photometry import light_gains
from ...core.pyramid import Pyramid
from ...core.regions import filled
from .scenes import seen_at

type Verdict = Literal["there", "covered", "empty", "unseen"]

_THING_PX, _RING_PX, _SHAKE_PX = 32, 12, 4  # in the thumbnail
_SIDE_PX = _THING_PX + 2 * _RING_PX
_RIM_PX, _FAR_PX = (1.5, 4.5), 6  # from the outline: what the tightest cover changes, and what no shadow reaches
_IN_SIGHT_SHARE = 0.7
_THERE, _TRACE, _SAME_PATTERN = 0.8, 0.3, 0.6  # correlations
_SAME_RIM_SHARE, _SAME_RING_SHARE = 0.5, 0.6  # the thing's shadow goes with it
_PATTERNED_SHARE, _REMAINING_SHARE = 0.1, 0.4
_MOST_LOG_GAIN = 0.2  # of a plain ring; any more might be a plain cover
_FAINT_DETAIL, _SHADOW_DETAIL = 0.01, 0.04  # in natural logarithms of ratios
_DARK_LEVEL = 30
_CROSS = np.array([(-0.5, 0), (0.5, 0), (0, -0.5), (0, 0.5)])
_THUMBNAIL_FROM_BOX = similarity(scale=_THING_PX, shift=((_SIDE_PX - 1) / 2,) * 2)
_BOX = bounds(_CROSS)


@dataclass(frozen=True)
class Outlook:
    """One frame, and how it lies in the stable frame: a head's base, or else the picture at a width of one."""

    pyramid: Pyramid
    pixel_from_base: Array | None
    is_up_to_date_at: Callable[[Array], bool]

    @cached_property
    def pixel_from_stable(self) -> Array:
        width_px = size_wh(self.pyramid.picture)[0]
        return similarity(scale=width_px) if self.pixel_from_base is None else self.pixel_from_base

    @property
    def has_head(self) -> bool:
        return self.pixel_from_base is not None

    @cached_property
    def is_dark(self) -> bool:
        coarse = self.pyramid.octave(self.pyramid.base_step_px.bit_length() + 1)
        if (seen := self.pyramid.seen) is not None:
            coarse = coarse[seen_at(cv2.erode(seen, np.ones((9, 9))), size_wh(coarse)) > 0]
        return bool(coarse.max(initial=0) < _DARK_LEVEL)


@dataclass(frozen=True, slots=True)
class Place:
    """A thing's upright box, in the stable frame."""

    stable_from_box: Array  # the box is a square of side one, round the origin
    has_head: bool

    @staticmethod
    def round(hull: Array, outlook: Outlook) -> Place:
        left, top, right, bottom = bounds(hull).tolist()
        width, height = max(right - left, 1), max(bottom - top, 1)
        pixel_from_box = np.array([[width, 0, (left + right) / 2], [0, height, (top + bottom) / 2], [0, 0, 1]])
        return Place(inverse(outlook.pixel_from_stable) @ pixel_from_box, outlook.has_head)

    def box_in(self, outlook: Outlook) -> Array | None:
        """Left, top, right and bottom, unless its middle is out of the picture."""
        pixel_from_box, (width, height) = (
            outlook.pixel_from_stable @ self.stable_from_box,
            size_wh(outlook.pyramid.picture),
        )
        x, y, depth = pixel_from_box[:, 2].tolist()
        if self.has_head != outlook.has_head or not (0 <= x < depth * width and 0 <= y < depth * height):
            return None
        return bounds(transform_points(pixel_from_box, _CROSS))

    def overlap(self, other: Place) -> float:
        """Intersection over union."""
        return float(overlaps(_BOX, self._box_of(other)))

    def share_of(self, other: Place) -> float:
        """How much of the smaller lies within the larger."""
        box = self._box_of(other)
        return float(areas_of(intersections(_BOX, box)) / min(areas_of(box) + 1e-9, 1))

    def _box_of(self, other: Place) -> Array:
        own_from_other = inverse(self.stable_from_box) @ other.stable_from_box
        is_near = self.has_head == other.has_head and own_from_other[2, 2] > 0
        return bounds(transform_points(own_from_other, _CROSS)) if is_near else np.zeros(4)


@dataclass(frozen=True, eq=False)
class Anchor:
    place: Place
    thumbnail: Patch
    thing: Array  # the boolean mask of the thing in that

    @staticmethod
    def cut(hull: Array, outlook: Outlook) -> Anchor | None:
        """None if too much of the thing is out of sight."""
        place = Place.round(hull, outlook)
        thumbnail_from_pixel = _thumbnail_from_pixel(place, outlook)
        thing = filled(transform_points(thumbnail_from_pixel, hull), (_SIDE_PX,) * 2)
        thumbnail = cut_patch(outlook.pyramid, thumbnail_from_pixel, (_SIDE_PX,) * 2)
        return Anchor(place, thumbnail, thing) if _share(thumbnail.valid, thing) > _IN_SIGHT_SHARE else None

    def verdict(self, outlook: Outlook) -> Verdict:
        box = self.place.box_in(outlook)
        if box is None or not outlook.is_up_to_date_at((box[:2] + box[2:]) / 2) or outlook.is_dark:
            return "unseen"
        wide_from_pixel = similarity(shift=(_SHAKE_PX,) * 2) @ _thumbnail_from_pixel(self.place, outlook)
        wide = cut_patch(outlook.pyramid, wide_from_pixel, (_SIDE_PX + 2 * _SHAKE_PX,) * 2)
        if _share(_shifted(wide, (_SHAKE_PX,) * 2).valid, self.thing) <= _IN_SIGHT_SHARE:
            return "unseen"
        detail = _detail(wide)
        trace, corner = self._best_match(detail, self._outside_px < _RIM_PX[0])
        if trace > _THERE:
            return "there"
        if trace > _TRACE and self._shows_in_part(_shifted(wide, corner)):
            return "covered"
        pattern, corner = self._best_match(detail, self._outside_px > _RIM_PX[1])
        has_same_pattern = pattern > _SAME_PATTERN
        now = _shifted(wide, corner if has_same_pattern else (_SHAKE_PX,) * 2)
        is_empty = self._has_same_edges(now) and self._has_same_ring(now, allows_light=has_same_pattern)
        return "empty" if is_empty else "covered"

    def has_surroundings_of(self, other: Anchor) -> bool:
        """If a thing has taken its surroundings along, it is the camera that has moved."""
        detail = np.pad(other._own_detail, [(_SHAKE_PX,) * 2, (_SHAKE_PX,) * 2, (0, 0)])
        return self._best_match(detail, self._outside_px > _FAR_PX)[0] > _THERE

    @cached_property
    def _own_detail(self) -> Array:
        return _detail(self.thumbnail)

    @cached_property
    def _outside_px(self) -> Array:
        return cv2.distanceTransform((~self.thing).view(np.uint8), cv2.DIST_L2, 3)

    def _best_match(self, detail: Array, region: Array) -> tuple[float, Sequence[int]]:
        """The correlation of that part of its thumbnail with a wider one, and where it is greatest."""
        weights = (region & self.thumbnail.valid).astype(np.float32)
        own, floor = self._own_detail * weights[..., None], 3 * _FAINT_DETAIL**2 * (weights.sum() + 1)
        others = cv2.matchTemplate(np.square(detail).sum(2), weights, cv2.TM_CCORR)
        shared = cv2.matchTemplate(detail, own, cv2.TM_CCORR)
        _, best, _, corner = cv2.minMaxLoc(shared / np.sqrt((others + floor) * (np.square(own).sum() + floor)))
        return best, corner

    def _shows_in_part(self, now: Patch) -> bool:
        """An edge of the ground may line up with one of the thing's, but not in the same colours."""
        is_same = difference(self.thumbnail, now, ~self.thing) < 0.5
        shared = (self._own_detail * _detail(now)).sum(2).clip(0) * self.thing
        return bool(shared[is_same].sum() > _REMAINING_SHARE * shared.sum())

    def _has_same_edges(self, now: Patch) -> bool:
        """A cover of the ground's own colour still has edges, and hides those of the ground."""
        ring = (self._outside_px > _RIM_PX[1]) & self.thumbnail.valid & now.valid
        old, new = self._own_detail[ring], _detail(now)[ring]
        floor = old.size * _SHADOW_DETAIL**2
        return bool(2 * np.vdot(old, new) + floor > _SAME_PATTERN * (np.vdot(old, old) + np.vdot(new, new) + floor))

    def _has_same_ring(self, now: Patch, *, allows_light: bool) -> bool:
        before = self.thumbnail
        ring = (self._outside_px > _RIM_PX[0]) & (self._outside_px <= _RING_PX) & before.valid & now.valid
        if not ring.any():
            return False
        lit_alike = ring
        if allows_light:  # only where the pattern is the same is it surely the same surface
            shared = (self._own_detail * _detail(now)).sum(2)
            lit_alike = ring & (shared >= np.quantile(shared[ring], 1 - _PATTERNED_SHARE))
        elif abs(np.log(light_gains(before.colours[ring], now.colours[ring]))).max() > _MOST_LOG_GAIN:
            return False
        is_same, rim = difference(before, now, lit_alike) < 0.5, ring & (self._outside_px < _RIM_PX[1])
        return _share(is_same, ring) > _SAME_RING_SHARE and _share(is_same, rim) > _SAME_RIM_SHARE


def verdict_of(anchors: Sequence[Anchor], outlook: Outlook) -> Verdict:
    """By the latest thumbnail, unless that had the hand in it that has since taken the thing."""
    *earlier, latest = anchors
    verdict = latest.verdict(outlook)
    return "empty" if verdict == "covered" and any(one.verdict(outlook) == "empty" for one in earlier) else verdict


def _thumbnail_from_pixel(place: Place, outlook: Outlook) -> Array:
    return np.asarray(_THUMBNAIL_FROM_BOX @ inverse(outlook.pixel_from_stable @ place.stable_from_box))


def _detail(patch: Patch) -> Array:
    logs = patch.logs
    return np.asarray((logs - cv2.blur(logs, (7, 7))) * patch.valid[..., None])


def _shifted(wide: Patch, corner: Sequence[int]) -> Patch:
    window = np.s_[corner[1] : corner[1] + _SIDE_PX, corner[0] : corner[0] + _SIDE_PX]
    return Patch(np.ascontiguousarray(wide.colours[window]), wide.valid[window])


def _share(marks: Array, region: Array) -> float:
    return float(marks[region].mean()) if region.any() else 0.0
