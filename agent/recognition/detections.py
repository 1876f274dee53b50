"""A view seen at a pose, and which detections win where several lie on the same pixels."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import compress

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.boxes import areas_of, bounds, intersections
from ...core.geometry import box_corners, transform_points
from ...core.kernels import kernel
from ..model.views import View
from .alignment.residuals import shear
from .alignment.simpler_fits import simplest_fit

ACCEPTED_LOG_ODDS = 0.0
SURE_AGREEMENT = 0.6  # below it, part of the thing is hidden or different
NO_SUPPORT = np.empty((0, 2), np.float32)

_WHOLE_AGREEMENT, _FAR_WORSE_AGREEMENT, _MOST_PARTS = 0.85, 0.3, 0.7
_SAME_BOX_SHARE, _ONE_COPY_SHARE = 0.6, 0.45
_WHOLE_PER_PIECE = 1.5  # in area
_OWN_SHARE = 0.25  # of a hollow thing, that must be seen where no stronger one lies
_DISTORTION_COST = 0.5
_OUTLINE_MARGIN = 0.15  # of a thing's narrower side; its outline makes parts just outside it


@dataclass(frozen=True, slots=True, eq=False)
class Detection:
    """A view, seen at a pose."""

    view: View
    scene_from_unit: Array
    log_odds: float
    agreement: float  # up to 1: how like the view the picture is, cell by cell
    hull: Array  # (n, 2) float32, round the mask in the scene
    support: Array  # (n, 2) in the unit frame: the parts that proposed it, and the cells whose pattern is seen
    lead: float = math.inf  # log odds that it is this object, and not the likeliest of its look-alikes
    is_aligned: bool = True  # otherwise the pose only stretches the view over the box in which the thing lies
    same_share: float = 0.0  # of the view: what is visibly the same, by a stricter count than `agreement`

    @property
    def scene_from_object(self) -> Array:
        pose: Array = self.scene_from_unit @ self.view.unit_from_object
        return pose

    @property
    def centre(self) -> Array:
        return transform_points(self.scene_from_object, self.view.box_centre)

    @property
    def score(self) -> float:
        return 1 / (1 + math.exp(-min(self.log_odds, max(self.lead, 0) / 2)))

    @property
    def is_sure(self) -> bool:
        return self.log_odds >= ACCEPTED_LOG_ODDS and self.agreement > SURE_AGREEMENT

    @property
    def fit(self) -> float:
        """Ranks poses of one view. A tapered bar also fits end for end, but only by way of a perspective."""
        return self.same_share - _DISTORTION_COST * _distortion(self.scene_from_unit / self.scene_from_unit[2, 2])

    def moved(self, new_from_scene: Array) -> Detection:
        pose = new_from_scene @ self.scene_from_unit
        return replace(self, scene_from_unit=pose, hull=transform_points(new_from_scene, self.hull).astype(np.float32))

    def simplified(self) -> Detection:
        """With no more perspective and shear than its support holds. One that agrees nearly all over holds any."""
        if self.agreement > _WHOLE_AGREEMENT:
            return self
        corners = transform_points(self.view.unit_from_object, box_corners(0, 0, *self.view.box_wh))
        pose = simplest_fit(self.scene_from_unit, self.support, self.agreement, corners)
        return replace(self, scene_from_unit=pose, hull=_hull_at(self.view, pose))

    def rests_on(self, *hulls: Array, share: float = _MOST_PARTS) -> bool:
        """Whether more than that share of its support lies within these hulls in the scene."""
        points = transform_points(self.scene_from_unit, self.support)
        is_within = np.any(
            [_depths_px(points, hull) > -_OUTLINE_MARGIN * min(cv2.minAreaRect(hull)[1]) for hull in hulls], 0
        )
        return bool(np.count_nonzero(is_within) > share * len(points))


def detection_at(
    view: View,
    scene_from_unit: Array,
    log_odds: float = ACCEPTED_LOG_ODDS,
    agreement: float = 0.0,
    support: Array = NO_SUPPORT,
    same_share: float | None = None,
) -> Detection:
    hull, same_share = _hull_at(view, scene_from_unit), max(agreement, 0) if same_share is None else same_share
    return Detection(view, scene_from_unit, log_odds, agreement, hull, support, same_share=same_share)


def _hull_at(view: View, scene_from_unit: Array) -> Array:
    return transform_points(scene_from_unit, view.template.hull).astype(np.float32)


def detection_in_box(view: View, box_xyxy: Array, log_odds: float) -> Detection:
    """For a thing that shows a side that no view fits."""
    low, span = view.template.hull.min(0), np.ptp(view.template.hull, axis=0)
    scene_from_unit = np.diag([*(box_xyxy[2:] - box_xyxy[:2]) / span, 1.0])
    scene_from_unit[:2, 2] = box_xyxy[:2] - low * scene_from_unit.diagonal()[:2]
    return replace(detection_at(view, scene_from_unit, log_odds), is_aligned=False)


def overlap(one: Array, other: Array) -> tuple[float, float]:
    """The share of each convex hull that the other covers."""
    shared = cv2.intersectConvexConvex(one, other)[0]
    return shared / (cv2.contourArea(one) + 1e-6), shared / (cv2.contourArea(other) + 1e-6)


def are_rivals(weaker: Detection, stronger: Detection, object_of: Callable[[View], int] = id) -> bool:
    """Whether both lie on the same pixels. A small thing may still stand in front of a large one, if it is sure."""
    is_one_object = object_of(weaker.view) == object_of(stronger.view)
    is_another_side = is_one_object and weaker.view != stronger.view and not weaker.is_sure
    if is_another_side or not (weaker.is_aligned and stronger.is_aligned):
        # A box says little about what is in it: another thing may be, but hardly a second copy.
        boxes = np.array([bounds(weaker.hull), bounds(stronger.hull)])
        covered = areas_of(intersections(boxes[0], boxes[1])) / (areas_of(boxes) + 1e-6)
        return bool(covered.max() > _ONE_COPY_SHARE if is_one_object else covered.min() > _SAME_BOX_SHARE)
    if _share_a_hull(weaker, stronger, overlap(weaker.hull, stronger.hull)):
        return not _is_hooked_into(weaker, [stronger])
    return is_explained_by(weaker, [stronger])


def _share_a_hull(weaker: Detection, stronger: Detection, shares: tuple[float, float]) -> bool:
    if min(shares) > 0.45:
        return True
    if weaker.view != stronger.view:
        return max(shares) > 0.6 and weaker.log_odds < 6
    # Were it a copy behind the other, less of it would be seen to agree.
    agrees_where_hidden = weaker.same_share + shares[0] > 1.2 and weaker.same_share < stronger.same_share - 0.1
    return max(shares) > 0.6 or (shares[0] > 0.4 and agrees_where_hidden)


def _is_hooked_into(weaker: Detection, stronger: list[Detection]) -> bool:
    """Hollow things share a hull with what lies in their gaps. Enough of it must then be seen beside the others."""
    if not any(one.view.template.is_hollow for one in (weaker, *stronger)):
        return False
    body = transform_points(weaker.scene_from_unit, weaker.view.template.body)
    is_covered = [
        one.view.template.covers(transform_points(np.linalg.pinv(one.scene_from_unit), body)) for one in stronger
    ]
    return bool(weaker.same_share - np.any(is_covered, 0).mean() > _OWN_SHARE)


def is_explained_by(weaker: Detection, stronger: Iterable[Detection]) -> bool:
    """As when a label looks much the same upside down, or a pattern repeats along a thing or from one copy to the next.

    A thing that is truly hidden behind the others has its support elsewhere.
    """

    def explains(other: Detection) -> bool:
        if weaker.same_share < other.same_share - _FAR_WORSE_AGREEMENT:
            return True
        if weaker.view != other.view:
            return False
        # A copy that lies over the other leaves that with little support there.
        is_under = _depths_px(transform_points(other.scene_from_unit, other.support), weaker.hull) > 0
        return bool(is_under.sum() + 2 >= 0.5 * overlap(other.hull, weaker.hull)[0] * len(is_under))

    others = [other for other in stronger if other.is_aligned]
    if not (weaker.is_aligned and others) or _is_hooked_into(weaker, others):
        return False
    if any(_share_a_hull(weaker, other, overlap(weaker.hull, other.hull)) for other in others):
        return True
    hulls = [other.hull for other in others if explains(other)]
    return bool(hulls) and weaker.rests_on(*hulls, share=0.5)


def compete(detections: list[Detection], object_of: Callable[[View], int] = id) -> list[Detection]:
    """The winners, surest first. By default each view is an object of its own."""
    ranked = sorted(detections, key=lambda detection: -detection.log_odds)
    has_won = np.zeros(len(ranked), bool)
    for row, is_near in enumerate(are_near(ranked, ranked)):
        detection, near = ranked[row], [ranked[other] for other in np.flatnonzero(is_near & has_won)]
        rival = next((other for other in near if are_rivals(detection, other, object_of)), None)
        if rival and (_is_better_pose(detection, rival) or _is_whole_of(detection, rival, object_of)):
            near.remove(rival)
            if not any(are_rivals(detection, other, object_of) for other in near):
                ranked[ranked.index(rival)] = detection
        has_won[row] = not (rival or is_explained_by(detection, near))
    return list(compress(ranked, has_won))


def _is_better_pose(weaker: Detection, stronger: Detection) -> bool:
    """The odds say that a thing is there, and say it as loudly of a pose that is a little wrong."""
    is_alternative = weaker.view == stronger.view and weaker.is_aligned and stronger.is_aligned
    return is_alternative and weaker.log_odds >= ACCEPTED_LOG_ODDS and weaker.fit > stronger.fit


def _is_whole_of(weaker: Detection, stronger: Detection, object_of: Callable[[View], int]) -> bool:
    """A look at a piece of a thing is often as sure as one at all of it."""
    if stronger.is_aligned or weaker.log_odds < ACCEPTED_LOG_ODDS or object_of(weaker.view) != object_of(stronger.view):
        return False
    return bool(areas_of(bounds(weaker.hull)) > _WHOLE_PER_PIECE * areas_of(bounds(stronger.hull)))


def are_near(ones: list[Detection], others: list[Detection]) -> Array:
    """(ones, others) whether their upright boxes meet, with their margins. Only then can they be rivals."""
    one, other = (np.array([cv2.boundingRect(c.hull) for c in own], np.int64).reshape(-1, 4) for own in (ones, others))
    return _meet(one, other)


@kernel
def _meet(boxes_xywh: Array, others_xywh: Array) -> Array:
    meets = np.ones((len(boxes_xywh), len(others_xywh)), np.bool_)
    for one in range(len(boxes_xywh)):
        for other in range(len(others_xywh)):
            for axis in range(2):
                side, other_side = boxes_xywh[one, axis + 2], others_xywh[other, axis + 2]
                apart = abs(boxes_xywh[one, axis] + side / 2 - others_xywh[other, axis] - other_side / 2)
                meets[one, other] &= apart < (0.5 + _OUTLINE_MARGIN) * (side + other_side)
    return meets


@kernel
def _distortion(pose: Array) -> float:
    return abs(shear(pose)) + math.hypot(pose[2, 0], pose[2, 1])


@kernel
def _depths_px(points: Array, hull: Array) -> Array:
    """How far inside a convex hull each of (n, 2) points lies."""
    depths_px, middle_x, middle_y = np.full(len(points), 1e9), hull[:, 0].mean(), hull[:, 1].mean()
    for side in range(len(hull)):
        x, y = hull[side, 0], hull[side, 1]
        inwards_x, inwards_y = hull[side - 1, 1] - y, x - hull[side - 1, 0]
        length = math.copysign(
            math.hypot(inwards_x, inwards_y) + 1e-9, (middle_x - x) * inwards_x + (middle_y - y) * inwards_y
        )
        for n in range(len(points)):
            depths_px[n] = min(depths_px[n], ((points[n, 0] - x) * inwards_x + (points[n, 1] - y) * inwards_y) / length)
    return depths_px
