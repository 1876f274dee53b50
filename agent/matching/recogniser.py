"""From glances to claims: hypotheses are aligned coarse to fine, and fewer survive each stage."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ...drivers.arrays import Array
from ...drivers.planar import carry
from ...drivers.retina.pyramid import Pyramid
from ..attention.peaks import find_peaks
from .evidence import CONTEXT_EVIDENCE
from .glances import Glances
from .keys import glance_at
from .library import Library
from .networks import shipped_network

SCREENS = ("coarse", "medium")
HYPOTHESES = 100
ACCEPTED_LOG_ODDS = 0.0

_GLANCES_AT_VGA = 600
_SURVIVING_SHARES = (0.3, 0.14)
_HOPELESS_LOG_ODDS = -6.5


@dataclass(frozen=True, slots=True, eq=False)
class Claim:
    """A view of the library, seen at a pose."""

    view: int
    scene_from_unit: Array
    log_odds: float
    hull: Array  # (n, 2) float32, round the mask in the scene

    @property
    def score(self) -> float:
        return 1 / (1 + math.exp(-self.log_odds / 2))


def peak_count(pyramid: Pyramid) -> int:
    """How many peaks a whole picture is worth."""
    return int(_GLANCES_AT_VGA * max(pyramid.level(0)[..., 0].size / (320 * 240), 0.5) ** 0.6)


def survey(pyramid: Pyramid) -> Glances:
    return glance_at(pyramid, find_peaks(pyramid, peak_count(pyramid)))


def recognise(
    library: Library, pyramid: Pyramid, glances: Glances, hypotheses: int = HYPOTHESES, min_log_odds: float = ACCEPTED_LOG_ODDS
) -> list[Claim]:
    """The claims that hold, surest first. They may overlap; see `compete`."""
    views, poses, votes = (column[:hypotheses] for column in library.propose(glances))
    for stage, (screen, share) in enumerate(zip(SCREENS, _SURVIVING_SHARES, strict=True)):
        evidence = library.image_evidence(pyramid, stage, views, poses)
        log_odds = shipped_network(screen)(screen_inputs(evidence, votes))[:, 0]
        kept = np.argsort(-log_odds)[: np.count_nonzero(log_odds > _HOPELESS_LOG_ODDS)]
        kept = kept[_is_first_of_its_pose(views[kept], poses[kept])][: math.ceil(share * hypotheses)]
        views, poses, votes = views[kept], poses[kept], votes[kept]
    image = library.image_evidence(pyramid, len(SCREENS), views, poses)
    return _claims(library, views, poses, verdict_inputs(image, library.context_evidence(glances, views, poses)), min_log_odds)


def verify(library: Library, pyramid: Pyramid, views: Array, poses: Array, first_stage: int) -> list[Claim]:
    """A claim for each expected pose, in order, on image evidence alone."""
    poses = poses / poses[:, 2:, 2:]
    for stage in range(first_stage, len(SCREENS) + 1):
        image = library.image_evidence(pyramid, stage, views, poses)
    return _claims(library, views, poses, verdict_inputs(image, None), -math.inf)


def screen_inputs(image: Array, votes: Array) -> Array:
    return np.column_stack([image, np.log(votes) / 2])


def verdict_inputs(image: Array, context: Array | None) -> Array:
    inputs = np.zeros((len(image), image.shape[1] + len(CONTEXT_EVIDENCE) + 1), np.float32)
    inputs[:, : image.shape[1]] = image
    if context is not None:
        inputs[:, image.shape[1] : -1], inputs[:, -1] = context, 1
    return inputs


def overlap(one: Array, other: Array) -> tuple[float, float]:
    """The share of each convex hull that the other covers."""
    shared = cv2.intersectConvexConvex(one, other)[0]
    return shared / (cv2.contourArea(one) + 1e-6), shared / (cv2.contourArea(other) + 1e-6)


def are_rivals(weaker: Claim, stronger: Claim) -> bool:
    """Whether both claim the same pixels. A small thing may still stand in front of a large one, if it is sure."""
    shares = overlap(weaker.hull, stronger.hull)
    return min(shares) > 0.45 or (max(shares) > 0.6 and (weaker.view == stronger.view or weaker.log_odds < 6))


def compete(claims: list[Claim]) -> list[Claim]:
    winners: list[Claim] = []
    for claim in sorted(claims, key=lambda claim: -claim.log_odds):
        if not any(are_rivals(claim, winner) for winner in winners):
            winners.append(claim)
    return winners


def _claims(library: Library, views: Array, poses: Array, inputs: Array, min_log_odds: float) -> list[Claim]:
    log_odds = np.nan_to_num(shipped_network("verdict")(inputs)[:, 0], nan=-99.0).clip(-99, 99)
    return [
        Claim(int(view), pose, float(odds), carry(pose, library.views[view].template.hull).astype(np.float32))
        for view, pose, odds in zip(views, poses, log_odds, strict=True)
        if odds >= min_log_odds
    ]


def _is_first_of_its_pose(views: Array, poses: Array) -> Array:
    """Hypotheses that began apart often settle on one pose."""
    origin, axis = poses[:, 0, 2] + 1j * poses[:, 1, 2], poses[:, 0, 0] + 1j * poses[:, 1, 0]
    axis = axis - origin * poses[:, 2, 0]
    apart = abs(origin[:, None] - origin) + abs(axis[:, None] - axis)
    repeats: Array = np.tril((views[:, None] == views) & (apart < 0.15 * abs(axis)), -1).any(1)
    return ~repeats
