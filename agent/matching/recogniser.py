"""From glances to claims: hypotheses are aligned coarse to fine, and fewer survive each stage."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ...drivers.arrays import Array
from ...drivers.planar import carry
from ...drivers.retina.pyramid import Pyramid
from ..attention.peaks import find_peaks
from .evidence import CONTEXT_EVIDENCE, IMAGE_EVIDENCE
from .glances import Glances
from .keys import glance_at
from .library import Library
from .networks import shipped_network
from .views import View
from .voting import Hypotheses, expected_at

SCREENS = ("coarse", "medium")
HYPOTHESES = 56
ACCEPTED_LOG_ODDS = 0.0
NO_SUPPORT = np.empty((0, 2), np.float32)

_GLANCES_AT_VGA = 950
_SURVIVING_SHARES = (0.4, 0.22)
_MIN_SURVIVORS = 8
_HOPELESS_LOG_ODDS = -5.0
# Real things change more between views than the drawn ones that the weights are fitted on: another face shows, or a
# new label. Many parts in agreement outweigh that.
_CONTEXT_WEIGHT, _CHANCE_VOTES = 4.0, 3.5
# A few parts do not: any red can shares them with the taught one, and in a small memory nothing else claims them.
_DOUBT_WEIGHT, _FAIR_AGREEMENT, _MANY_VOTES = 14.0, 0.6, 16.0
# Nor do many in a mere scrap of the view, which may be background that a loose box let in.
_SCRAP_WEIGHT, _SCRAP_AGREEMENT = 25.0, 0.28
_FAR_WORSE_AGREEMENT, _MOST_PARTS = 0.3, 0.7
_AGREEMENT = IMAGE_EVIDENCE.index("agreement")


@dataclass(frozen=True, slots=True, eq=False)
class Claim:
    """A view, seen at a pose."""

    view: View
    scene_from_unit: Array
    log_odds: float
    agreement: float  # up to 1: how like the view the picture is, cell by cell
    hull: Array  # (n, 2) float32, round the mask in the scene
    support: Array  # (n, 2) in the unit frame: the matched parts that proposed it, if any

    @property
    def scene_from_object(self) -> Array:
        pose: Array = self.scene_from_unit @ self.view.unit_from_object
        return pose

    @property
    def centre(self) -> Array:
        return carry(self.scene_from_object, self.view.box_centre)

    @property
    def score(self) -> float:
        return 1 / (1 + math.exp(-self.log_odds / 2))

    def rests_on(self, hull: Array) -> bool:
        """Whether most of the parts that proposed it lie within a hull in the scene."""
        points = carry(self.scene_from_unit, self.support).tolist()
        return sum(cv2.pointPolygonTest(hull, point, False) > 0 for point in points) > _MOST_PARTS * len(points)


def claim_at(
    view: View,
    scene_from_unit: Array,
    log_odds: float = ACCEPTED_LOG_ODDS,
    agreement: float = 0.0,
    support: Array = NO_SUPPORT,
) -> Claim:
    hull = carry(scene_from_unit, view.template.hull).astype(np.float32)
    return Claim(view, scene_from_unit, log_odds, agreement, hull, support)


def peak_count(pyramid: Pyramid) -> int:
    """How many peaks a whole picture is worth."""
    return int(_GLANCES_AT_VGA * max(pyramid.level(0)[..., 0].size / (320 * 240), 0.5) ** 0.6)


def survey(pyramid: Pyramid) -> Glances:
    return glance_at(pyramid, find_peaks(pyramid, peak_count(pyramid)))


def recognise(
    library: Library,
    pyramid: Pyramid,
    glances: Glances,
    hypotheses: int = HYPOTHESES,
    min_log_odds: float = ACCEPTED_LOG_ODDS,
) -> list[Claim]:
    """The claims that hold. They may overlap; see `compete`."""
    return decide(library, pyramid, glances, library.propose(pyramid, glances, hypotheses), min_log_odds)


def decide(
    library: Library, pyramid: Pyramid, glances: Glances, alive: Hypotheses, min_log_odds: float = ACCEPTED_LOG_ODDS
) -> list[Claim]:
    quotas = [max(math.ceil(share * len(alive.views)), _MIN_SURVIVORS) for share in _SURVIVING_SHARES]
    for stage, (screen, quota) in enumerate(zip(SCREENS, quotas, strict=True)):
        log_odds = _judge(screen, screen_inputs(library.image_evidence(pyramid, stage, alive), alive), alive)
        kept = np.argsort(-log_odds)[: np.count_nonzero(log_odds > _HOPELESS_LOG_ODDS)]
        alive = alive[kept[_is_first_of_its_pose(alive.views[kept], alive.poses[kept])][:quota]]
        if not len(alive.views):
            return []
    image = library.image_evidence(pyramid, len(SCREENS), alive)
    claims = _claims(library, alive, verdict_inputs(image, alive, library.context_evidence(pyramid, glances, alive)))
    return [claim for claim in claims if claim.log_odds >= min_log_odds]


def verify(library: Library, pyramid: Pyramid, poses: list[tuple[View, Array]], first_stage: int) -> list[Claim]:
    """A claim for each view at its expected `scene_from_unit`, in order, on image evidence alone."""
    rows = np.array([library.rows[view] for view, _ in poses], np.int64)
    expected = expected_at(rows, np.array([pose for _, pose in poses]).reshape(-1, 3, 3))
    for stage in range(first_stage, len(SCREENS) + 1):
        image = library.image_evidence(pyramid, stage, expected)
    return _claims(library, expected, image_only_inputs(image))


def screen_inputs(image: Array, hypotheses: Hypotheses) -> Array:
    return np.column_stack([image, np.log1p(hypotheses.votes), np.log1p(hypotheses.rival_votes)])


def verdict_inputs(image: Array, hypotheses: Hypotheses, context: Array) -> Array:
    """The last column says that there is context; one network judges with it and without."""
    return np.column_stack([screen_inputs(image, hypotheses), context, np.ones(len(image), np.float32)])


def image_only_inputs(image: Array) -> Array:
    return np.column_stack([image, np.zeros((len(image), len(CONTEXT_EVIDENCE) + 3), np.float32)])


def overlap(one: Array, other: Array) -> tuple[float, float]:
    """The share of each convex hull that the other covers."""
    shared = cv2.intersectConvexConvex(one, other)[0]
    return shared / (cv2.contourArea(one) + 1e-6), shared / (cv2.contourArea(other) + 1e-6)


def are_rivals(weaker: Claim, stronger: Claim) -> bool:
    """Whether both claim the same pixels. A small thing may still stand in front of a large one, if it is sure."""
    shares = overlap(weaker.hull, stronger.hull)
    if min(shares) > 0.45 or (max(shares) > 0.6 and (weaker.view == stronger.view or weaker.log_odds < 6)):
        return True
    # A label may look much the same upside down. A thing that is truly hidden behind the other has its parts elsewhere.
    return weaker.agreement < stronger.agreement - _FAR_WORSE_AGREEMENT and weaker.rests_on(stronger.hull)


def compete(claims: list[Claim]) -> list[Claim]:
    winners: list[Claim] = []
    for claim in sorted(claims, key=lambda claim: -claim.log_odds):
        if not any(are_rivals(claim, winner) for winner in winners):
            winners.append(claim)
    return winners


def _judge(network: str, inputs: Array, hypotheses: Hypotheses) -> Array:
    """Log odds. As in the paper's 0.7 + 0.3 rule, context also has a fixed say, and it only ever adds."""
    context = _CONTEXT_WEIGHT * np.log(np.maximum(hypotheses.votes / _CHANCE_VOTES, 1))
    log_odds: Array = np.fmax(shipped_network(network)(inputs)[:, 0] + context, -99)
    return log_odds


def _claims(library: Library, hypotheses: Hypotheses, inputs: Array) -> list[Claim]:
    agreements = np.nan_to_num(inputs[:, _AGREEMENT])
    doubt = _DOUBT_WEIGHT * np.maximum(_FAIR_AGREEMENT - agreements, 0) / (1 + (hypotheses.votes / _MANY_VOTES) ** 2)
    doubt += _SCRAP_WEIGHT * np.maximum(_SCRAP_AGREEMENT - agreements, 0)
    log_odds = _judge("verdict", inputs, hypotheses) - doubt
    views = [library.views[row] for row in hypotheses.views]
    return [
        claim_at(view, pose, odds, agreement, anchors[anchors[:, 4] > 0, :2])
        for view, pose, odds, agreement, anchors in zip(
            views, hypotheses.poses, log_odds.tolist(), agreements.tolist(), hypotheses.anchors, strict=True
        )
    ]


def _is_first_of_its_pose(views: Array, poses: Array) -> Array:
    """Hypotheses that began apart often settle on one pose."""
    origin, axis = poses[:, 0, 2] + 1j * poses[:, 1, 2], poses[:, 0, 0] + 1j * poses[:, 1, 0]
    axis = axis - origin * poses[:, 2, 0]
    apart = abs(origin[:, None] - origin) + abs(axis[:, None] - axis)
    repeats: Array = np.tril((views[:, None] == views) & (apart < 0.15 * abs(axis)), -1).any(1)
    return ~repeats
