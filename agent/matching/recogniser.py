"""From glances to claims: hypotheses are aligned coarse to fine, and fewer survive each stage."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ...drivers.arrays import Array, kernel
from ...drivers.planar import carry
from ...drivers.retina.pyramid import MAX_BASE_PIXELS, Pyramid
from ..attention.peaks import find_peaks
from .claims import ACCEPTED_LOG_ODDS, Claim, claim_at, compete
from .evidence import CONTEXT_EVIDENCE, IMAGE_EVIDENCE
from .glances import Glances
from .keys import glance_at
from .library import Library
from .networks import shipped_network
from .views import View
from .voting import Hypotheses, expected_at

SCREENS = ("coarse", "medium")
HYPOTHESES = 56  # examined in any picture

_GLANCES_AT_VGA, _GLANCES_PER_THING = 950, 100
_MISSES_PER_THING = 6  # further hypotheses that may come to nothing, for each thing that is found
_FIRST_BATCH = 16
_HOPELESS_LOG_ODDS = -5.0
# Real things change more between views than the drawn ones that the weights are fitted on: another face shows, or a
# new label. Many parts in agreement outweigh that.
_CONTEXT_WEIGHT, _CHANCE_VOTES = 4.0, 3.5
# A few parts do not: any red can shares them with the taught one, and in a small memory nothing else claims them.
_DOUBT_WEIGHT, _FAIR_AGREEMENT, _MANY_VOTES = 14.0, 0.6, 16.0
# Nor do many in a mere scrap of the view, which may be background that a loose box let in.
_SCRAP_WEIGHT, _SCRAP_AGREEMENT = 25.0, 0.28
_AGREEMENT = IMAGE_EVIDENCE.index("agreement")


def peak_count(pyramid: Pyramid, things: int = 0, *, was_halved: bool = False) -> int:
    """How many peaks a whole picture is worth, if it is known to hold so many things. A larger one never gets fewer."""
    base_pixels = MAX_BASE_PIXELS if was_halved else pyramid.level(0)[..., 0].size
    return max(int(_GLANCES_AT_VGA * max(base_pixels / (320 * 240), 0.5) ** 0.6), _GLANCES_PER_THING * things)


def survey(pyramid: Pyramid) -> Glances:
    return glance_at(pyramid, find_peaks(pyramid, peak_count(pyramid)))


def find_things(library: Library, pyramid: Pyramid, *, was_halved: bool) -> list[Claim]:
    """The winning claims in a whole picture. If it proves crowded, weaker peaks between the things get glances too."""
    most = peak_count(pyramid, was_halved=was_halved)
    things = compete(recognise(library, pyramid, glance_at(pyramid, find_peaks(pyramid, most))))
    while peak_count(pyramid, len(things)) > 1.1 * most:
        peaks = find_peaks(pyramid, most := peak_count(pyramid, len(things)))
        covered = np.zeros(pyramid.picture.shape[:2], np.uint8)
        for claim in things:
            if claim.is_sure:
                cv2.fillConvexPoly(covered, claim.hull.astype(np.int32), (1,))
        x, y = peaks[:, :2].astype(int).T
        glances = glance_at(pyramid, peaks[covered[y, x] == 0])
        proposed = library.propose(pyramid, glances)
        unexplained = proposed[~repeats(library, proposed, things)]
        things = compete(things + decide(library, pyramid, glances, unexplained, HYPOTHESES + len(things)))
    return sorted((told_apart(library, pyramid, claim) for claim in things), key=lambda c: (-c.score, -c.log_odds))


def told_apart(library: Library, pyramid: Pyramid, claim: Claim, bias: float = 0.0) -> Claim:
    """The claim, with its lead; or one for a look-alike that the picture favours by more than `bias` in log odds."""
    tried = {claim.view}
    while alikes := library.look_alikes(claim.view, pyramid.is_monochrome):
        leads = alikes.leads(pyramid.picture, claim.scene_from_unit)
        view, own_from_unit = alikes.views[leads.argmin()], alikes.own_from_unit[leads.argmin()]
        if leads.min() >= -bias or view in tried:
            return replace(claim, lead=float(leads.min()))
        (other,) = verify(library, pyramid, [(view, claim.scene_from_unit @ own_from_unit)], len(SCREENS))
        support = carry(np.linalg.inv(own_from_unit), claim.support)
        claim, bias = replace(other, log_odds=claim.log_odds, support=support, lead=-float(leads.min())), 0.0
        tried.add(view)
    return claim


def recognise(
    library: Library,
    pyramid: Pyramid,
    glances: Glances,
    least: int = HYPOTHESES,
    min_log_odds: float = ACCEPTED_LOG_ODDS,
) -> list[Claim]:
    """The claims that hold. They may overlap; see `compete`. Whatever has more votes than chance is examined."""
    proposed = library.propose(pyramid, glances)
    least = max(least, int(np.count_nonzero(proposed.votes > _CHANCE_VOTES)))
    return decide(library, pyramid, glances, proposed, least, min_log_odds)


def decide(
    library: Library,
    pyramid: Pyramid,
    glances: Glances,
    proposed: Hypotheses,
    least: int,
    min_log_odds: float = ACCEPTED_LOG_ODDS,
) -> list[Claim]:
    """Examines the `least` best hypotheses, and goes on for as long as that keeps finding things."""
    claims, end = _examine(library, pyramid, glances, proposed[:least]), least
    while end < len(proposed):
        things = compete([claim for claim in claims if claim.log_odds >= ACCEPTED_LOG_ODDS])
        is_news = ~repeats(library, proposed[: 2 * end], things)
        if np.count_nonzero(is_news[:end]) > least / 2 + _MISSES_PER_THING * len(things):
            break
        claims += _examine(library, pyramid, glances, proposed[end + np.flatnonzero(is_news[end:])])
        end *= 2
    return [claim for claim in claims if claim.log_odds >= min_log_odds]


def repeats(library: Library, hypotheses: Hypotheses, claims: Sequence[Claim]) -> Array:
    """Which hypotheses only say again that an object is where an accepted claim has it."""
    held = [claim for claim in claims if claim.log_odds >= ACCEPTED_LOG_ODDS and claim.view in library.rows]
    poses = np.array([claim.scene_from_unit for claim in held]).reshape(-1, 3, 3)
    owners = library.object_ids[[library.rows[claim.view] for claim in held]]
    return _lie_on(hypotheses.poses, library.object_ids[hypotheses.views], poses, owners)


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


def _examine(library: Library, pyramid: Pyramid, glances: Glances, hypotheses: Hypotheses) -> list[Claim]:
    """The finer stages take the likeliest first, since a claim spares them its object's other views and turns."""
    waiting, claims, batch = _screened(library, pyramid, 0, hypotheses), [], _FIRST_BATCH
    while waiting:
        alive = _screened(library, pyramid, 1, waiting[:batch])
        image = library.image_evidence(pyramid, len(SCREENS), alive)
        new = _claims(library, alive, verdict_inputs(image, alive, library.context_evidence(pyramid, glances, alive)))
        claims += [_with_its_cells(library, pyramid, claim) for claim in new]
        waiting, batch = waiting[batch:], 2 * batch
        waiting = waiting[~repeats(library, waiting, new)]
    return claims


def _with_its_cells(library: Library, pyramid: Pyramid, claim: Claim) -> Claim:
    if claim.log_odds < ACCEPTED_LOG_ODDS:
        return claim
    cells = library.agreeing_cells(pyramid, claim.view, claim.scene_from_unit)
    return replace(claim, support=np.concatenate([claim.support, cells]))


def _screened(library: Library, pyramid: Pyramid, stage: int, alive: Hypotheses) -> Hypotheses:
    """Aligned at that stage, the likeliest first and without the hopeless."""
    log_odds = _judge(SCREENS[stage], screen_inputs(library.image_evidence(pyramid, stage, alive), alive), alive)
    kept = np.argsort(-log_odds)[: np.count_nonzero(log_odds > _HOPELESS_LOG_ODDS)]
    return alive[kept[_is_first_of_its_pose(alive.views[kept], alive.poses[kept])]]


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


@kernel
def _is_first_of_its_pose(views: Array, poses: Array) -> Array:
    """Hypotheses that began apart often settle on one pose."""
    origins = poses[:, 0, 2] + 1j * poses[:, 1, 2]
    axes = poses[:, 0, 0] + 1j * poses[:, 1, 0] - origins * poses[:, 2, 0]
    is_first = np.ones(len(views), np.bool_)
    for one in range(len(views)):
        for earlier in range(one):
            reach_px = 0.15 * (abs(axes[earlier].real) + abs(axes[earlier].imag))
            if views[one] == views[earlier] and abs(origins[one].real - origins[earlier].real) < reach_px:
                apart_px = abs(origins[one] - origins[earlier]) + abs(axes[one] - axes[earlier])
                is_first[one] &= apart_px >= 0.15 * abs(axes[earlier])
    return is_first


@kernel
def _lie_on(poses: Array, owners: Array, other_poses: Array, other_owners: Array) -> Array:
    lies_on = np.zeros(len(poses), np.bool_)
    x, y = other_poses[:, 0, 2].copy(), other_poses[:, 1, 2].copy()
    reaches = 0.25 * (other_poses[:, 0, 0] ** 2 + other_poses[:, 1, 0] ** 2)
    for one in range(len(poses)):
        own_x, own_y, owner, count = poses[one, 0, 2], poses[one, 1, 2], owners[one], 0
        for other in range(len(x)):
            count += (owner == other_owners[other]) & (
                (own_x - x[other]) ** 2 + (own_y - y[other]) ** 2 < reaches[other]
            )
        lies_on[one] = count > 0
    return lies_on
