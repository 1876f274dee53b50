"""A view seen at a pose, and which claims win where several lie on the same pixels."""

import math
from dataclasses import dataclass
from itertools import compress

import cv2
import numpy as np

from ...drivers.arrays import Array
from ...drivers.planar import carry
from .views import View

ACCEPTED_LOG_ODDS = 0.0
SURE_AGREEMENT = 0.6  # below it, part of the thing is hidden or different
NO_SUPPORT = np.empty((0, 2), np.float32)

_FAR_WORSE_AGREEMENT, _MOST_PARTS = 0.3, 0.7
_OUTLINE_MARGIN = 0.15  # of a thing's narrower side


@dataclass(frozen=True, slots=True, eq=False)
class Claim:
    """A view, seen at a pose."""

    view: View
    scene_from_unit: Array
    log_odds: float
    agreement: float  # up to 1: how like the view the picture is, cell by cell
    hull: Array  # (n, 2) float32, round the mask in the scene
    support: Array  # (n, 2) in the unit frame: the parts that proposed it, and the cells whose pattern is seen
    lead: float = math.inf  # log odds that it is this object, and not the likeliest of its look-alikes

    @property
    def scene_from_object(self) -> Array:
        pose: Array = self.scene_from_unit @ self.view.unit_from_object
        return pose

    @property
    def centre(self) -> Array:
        return carry(self.scene_from_object, self.view.box_centre)

    @property
    def score(self) -> float:
        return 1 / (1 + math.exp(-min(self.log_odds, max(self.lead, 0)) / 2))

    @property
    def is_sure(self) -> bool:
        return self.log_odds >= ACCEPTED_LOG_ODDS and self.agreement > SURE_AGREEMENT

    def rests_on(self, hull: Array, margin_px: float = 0.0) -> bool:
        """Whether most of its support lies within a hull in the scene, or that near to it."""
        sides = np.roll(hull, -1, axis=0) - hull
        inwards = sides[:, ::-1] * (-1, 1) * np.sign(cv2.contourArea(hull, True)) / (np.hypot(*sides.T)[:, None] + 1e-9)
        depths_px = (carry(self.scene_from_unit, self.support) @ inwards.T - (hull * inwards).sum(1)).min(1)
        return bool(np.count_nonzero(depths_px > -margin_px) > _MOST_PARTS * len(depths_px))


def claim_at(
    view: View,
    scene_from_unit: Array,
    log_odds: float = ACCEPTED_LOG_ODDS,
    agreement: float = 0.0,
    support: Array = NO_SUPPORT,
) -> Claim:
    hull = carry(scene_from_unit, view.template.hull).astype(np.float32)
    return Claim(view, scene_from_unit, log_odds, agreement, hull, support)


def overlap(one: Array, other: Array) -> tuple[float, float]:
    """The share of each convex hull that the other covers."""
    shared = cv2.intersectConvexConvex(one, other)[0]
    return shared / (cv2.contourArea(one) + 1e-6), shared / (cv2.contourArea(other) + 1e-6)


def are_rivals(weaker: Claim, stronger: Claim) -> bool:
    """Whether both claim the same pixels. A small thing may still stand in front of a large one, if it is sure."""
    shares = overlap(weaker.hull, stronger.hull)
    if min(shares) > 0.45 or (max(shares) > 0.6 and (weaker.view == stronger.view or weaker.log_odds < 6)):
        return True
    # A thing that is truly hidden behind the other has its parts elsewhere.
    if weaker.view == stronger.view:  # slid along a plain or repeating thing, whose outline makes parts just outside it
        return weaker.rests_on(stronger.hull, _OUTLINE_MARGIN * min(cv2.minAreaRect(stronger.hull)[1]))
    return weaker.agreement < stronger.agreement - _FAR_WORSE_AGREEMENT and weaker.rests_on(stronger.hull)


def compete(claims: list[Claim]) -> list[Claim]:
    """The winners, surest first."""
    ranked = sorted(claims, key=lambda claim: -claim.log_odds)
    has_won = np.zeros(len(ranked), bool)
    for row, is_near in enumerate(are_near(ranked, ranked)):
        has_won[row] = not any(are_rivals(ranked[row], ranked[other]) for other in np.flatnonzero(is_near & has_won))
    return list(compress(ranked, has_won))


def are_near(ones: list[Claim], others: list[Claim]) -> Array:
    """(ones, others) whether their upright boxes meet. Only then can they be rivals."""
    one, other = (np.array([cv2.boundingRect(c.hull) for c in claims]).reshape(-1, 4).T for claims in (ones, others))
    (x, y, width, height), (other_x, other_y, other_width, other_height) = one[..., None], other
    meets: Array = (x < other_x + other_width) & (other_x < x + width)
    meets &= (y < other_y + other_height) & (other_y < y + height)
    return meets
