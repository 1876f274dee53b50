"""From features to detections: proposals are aligned coarse to fine, and fewer survive each stage."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import transform_points
from ...core.kernels import kernel
from ...core.pyramid import MAX_BASE_PIXELS, Pyramid
from ..model.views import View
from ..networks.dense import shipped_network
from .alignment.evidence import CONTEXT_EVIDENCE, IMAGE_EVIDENCE
from .descriptors import describe
from .detections import ACCEPTED_LOG_ODDS, Detection, compete, detection_at
from .keypoints import Features
from .library import Library
from .peaks import find_peaks
from .proposers.part_votes import Proposals, expected_at

SCREENS = ("coarse", "medium")
PROPOSALS = 56  # examined in any picture

_FEATURES_AT_VGA, _FEATURES_PER_THING = 950, 100
_MISSES_PER_THING = 6  # further proposals that may come to nothing, for each thing that is found
_FIRST_BATCH = 16
_HOPELESS_LOG_ODDS = -5.0
# Real things change more between views than the drawn ones that the weights are fitted on: another face shows, or a
# new label. Many parts in agreement outweigh that.
_CONTEXT_WEIGHT, _CHANCE_VOTES = 4.0, 3.5
# A few parts do not: any red can shares them with the taught one, and in a small memory nothing else detections them.
_DOUBT_WEIGHT, _FAIR_AGREEMENT, _MANY_VOTES = 14.0, 0.6, 16.0
# Nor do many in a mere fragment of the view, which may be background that a loose box let in.
_FRAGMENT_WEIGHT, _FRAGMENT_AGREEMENT = 25.0, 0.28
_AGREEMENT = IMAGE_EVIDENCE.index("agreement")


def peak_count(pyramid: Pyramid, things: int = 0, *, was_halved: bool = False) -> int:
    """How many peaks a whole picture is worth, if it is known to hold so many things. A larger one never gets fewer."""
    base_pixels = MAX_BASE_PIXELS if was_halved else pyramid.level(0)[..., 0].size
    return max(int(_FEATURES_AT_VGA * max(base_pixels / (320 * 240), 0.5) ** 0.6), _FEATURES_PER_THING * things)


def detect_features(pyramid: Pyramid) -> Features:
    return describe(pyramid, find_peaks(pyramid, peak_count(pyramid)))


def find_things(library: Library, pyramid: Pyramid, *, was_halved: bool) -> list[Detection]:
    """The winning detections in a whole picture. If it proves crowded, weaker peaks between the things get features too."""
    most = peak_count(pyramid, was_halved=was_halved)
    things = compete(recognise(library, pyramid, describe(pyramid, find_peaks(pyramid, most))))
    while peak_count(pyramid, len(things)) > 1.1 * most:
        peaks = find_peaks(pyramid, most := peak_count(pyramid, len(things)))
        covered = np.zeros(pyramid.picture.shape[:2], np.uint8)
        for detection in things:
            if detection.is_sure:
                cv2.fillConvexPoly(covered, detection.hull.astype(np.int32), (1,))
        x, y = peaks[:, :2].astype(int).T
        features = describe(pyramid, peaks[covered[y, x] == 0])
        proposed = library.propose(pyramid, features)
        unexplained = proposed[~repeats(library, proposed, things)]
        things = compete(things + decide(library, pyramid, features, unexplained, PROPOSALS + len(things)))
    return sorted(
        (told_apart(library, pyramid, detection) for detection in things), key=lambda c: (-c.score, -c.log_odds)
    )


def told_apart(library: Library, pyramid: Pyramid, detection: Detection, bias: float = 0.0) -> Detection:
    """The detection, with its lead; or one for a look-alike that the picture favours by more than `bias` in log odds."""
    tried = {detection.view}
    while alikes := library.look_alikes(detection.view, pyramid.is_monochrome):
        leads = alikes.leads(pyramid.picture, detection.scene_from_unit)
        view, own_from_unit = alikes.views[leads.argmin()], alikes.own_from_unit[leads.argmin()]
        if leads.min() >= -bias or view in tried:
            return replace(detection, lead=float(leads.min()))
        (other,) = verify(library, pyramid, [(view, detection.scene_from_unit @ own_from_unit)], len(SCREENS))
        support = transform_points(np.linalg.inv(own_from_unit), detection.support)
        detection, bias = replace(other, log_odds=detection.log_odds, support=support, lead=-float(leads.min())), 0.0
        tried.add(view)
    return detection


def recognise(
    library: Library,
    pyramid: Pyramid,
    features: Features,
    least: int = PROPOSALS,
    min_log_odds: float = ACCEPTED_LOG_ODDS,
) -> list[Detection]:
    """The detections that hold. They may overlap; see `compete`. Whatever has more votes than chance is examined."""
    proposed = library.propose(pyramid, features)
    least = max(least, int(np.count_nonzero(proposed.votes > _CHANCE_VOTES)))
    return decide(library, pyramid, features, proposed, least, min_log_odds)


def decide(
    library: Library,
    pyramid: Pyramid,
    features: Features,
    proposed: Proposals,
    least: int,
    min_log_odds: float = ACCEPTED_LOG_ODDS,
) -> list[Detection]:
    """Examines the `least` best proposals, and goes on for as long as that keeps finding things."""
    detections, end = _examine(library, pyramid, features, proposed[:least]), least
    while end < len(proposed):
        things = compete([detection for detection in detections if detection.log_odds >= ACCEPTED_LOG_ODDS])
        is_news = ~repeats(library, proposed[: 2 * end], things)
        if np.count_nonzero(is_news[:end]) > least / 2 + _MISSES_PER_THING * len(things):
            break
        detections += _examine(library, pyramid, features, proposed[end + np.flatnonzero(is_news[end:])])
        end *= 2
    return [detection for detection in detections if detection.log_odds >= min_log_odds]


def repeats(library: Library, proposals: Proposals, detections: Sequence[Detection]) -> Array:
    """Which proposals only say again that an object is where an accepted detection has it."""
    held = [
        detection
        for detection in detections
        if detection.log_odds >= ACCEPTED_LOG_ODDS and detection.view in library.rows
    ]
    poses = np.array([detection.scene_from_unit for detection in held]).reshape(-1, 3, 3)
    owners = library.object_ids[[library.rows[detection.view] for detection in held]]
    return _lie_on(proposals.poses, library.object_ids[proposals.views], poses, owners)


def verify(library: Library, pyramid: Pyramid, poses: list[tuple[View, Array]], first_stage: int) -> list[Detection]:
    """A detection for each view at its expected `scene_from_unit`, in order, on image evidence alone."""
    rows = np.array([library.rows[view] for view, _ in poses], np.int64)
    expected = expected_at(rows, np.array([pose for _, pose in poses]).reshape(-1, 3, 3))
    for stage in range(first_stage, len(SCREENS) + 1):
        image = library.image_evidence(pyramid, stage, expected)
    return _detections(library, expected, image_only_inputs(image))


def screen_inputs(image: Array, proposals: Proposals) -> Array:
    return np.column_stack([image, np.log1p(proposals.votes), np.log1p(proposals.rival_votes)])


def verdict_inputs(image: Array, proposals: Proposals, context: Array) -> Array:
    """The last column says that there is context; one network judges with it and without."""
    return np.column_stack([screen_inputs(image, proposals), context, np.ones(len(image), np.float32)])


def image_only_inputs(image: Array) -> Array:
    return np.column_stack([image, np.zeros((len(image), len(CONTEXT_EVIDENCE) + 3), np.float32)])


def _examine(library: Library, pyramid: Pyramid, features: Features, proposals: Proposals) -> list[Detection]:
    """The finer stages take the likeliest first, since a detection spares them its object's other views and turns."""
    waiting, detections, batch = _screened(library, pyramid, 0, proposals), [], _FIRST_BATCH
    while waiting:
        alive = _screened(library, pyramid, 1, waiting[:batch])
        image = library.image_evidence(pyramid, len(SCREENS), alive)
        new = _detections(
            library, alive, verdict_inputs(image, alive, library.context_evidence(pyramid, features, alive))
        )
        detections += [_with_its_cells(library, pyramid, detection) for detection in new]
        waiting, batch = waiting[batch:], 2 * batch
        waiting = waiting[~repeats(library, waiting, new)]
    return detections


def _with_its_cells(library: Library, pyramid: Pyramid, detection: Detection) -> Detection:
    if detection.log_odds < ACCEPTED_LOG_ODDS:
        return detection
    cells = library.agreeing_cells(pyramid, detection.view, detection.scene_from_unit)
    return replace(detection, support=np.concatenate([detection.support, cells]))


def _screened(library: Library, pyramid: Pyramid, stage: int, alive: Proposals) -> Proposals:
    """Aligned at that stage, the likeliest first and without the hopeless."""
    log_odds = _judge(SCREENS[stage], screen_inputs(library.image_evidence(pyramid, stage, alive), alive), alive)
    kept = np.argsort(-log_odds)[: np.count_nonzero(log_odds > _HOPELESS_LOG_ODDS)]
    return alive[kept[_is_first_of_its_pose(alive.views[kept], alive.poses[kept])]]


def _judge(network: str, inputs: Array, proposals: Proposals) -> Array:
    """Log odds. As in the paper's 0.7 + 0.3 rule, context also has a fixed say, and it only ever adds."""
    context = _CONTEXT_WEIGHT * np.log(np.maximum(proposals.votes / _CHANCE_VOTES, 1))
    log_odds: Array = np.fmax(shipped_network(network)(inputs)[:, 0] + context, -99)
    return log_odds


def _detections(library: Library, proposals: Proposals, inputs: Array) -> list[Detection]:
    agreements = np.nan_to_num(inputs[:, _AGREEMENT])
    doubt = _DOUBT_WEIGHT * np.maximum(_FAIR_AGREEMENT - agreements, 0) / (1 + (proposals.votes / _MANY_VOTES) ** 2)
    doubt += _FRAGMENT_WEIGHT * np.maximum(_FRAGMENT_AGREEMENT - agreements, 0)
    log_odds = _judge("verdict", inputs, proposals) - doubt
    views = [library.views[row] for row in proposals.views]
    return [
        detection_at(view, pose, odds, agreement, anchors[anchors[:, 4] > 0, :2])
        for view, pose, odds, agreement, anchors in zip(
            views, proposals.poses, log_odds.tolist(), agreements.tolist(), proposals.anchors, strict=True
        )
    ]


@kernel
def _is_first_of_its_pose(views: Array, poses: Array) -> Array:
    """Proposals that began apart often settle on one pose."""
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
