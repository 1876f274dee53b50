"""From proposals to detections: they are aligned coarse to fine, and fewer survive each stage."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import Array
from ...core.kernels import kernel
from ...core.pyramid import Pyramid
from ..model.features import Features
from .alignment.evidence import IMAGE_EVIDENCE
from .detections import ACCEPTED_LOG_ODDS, Detection, detection_at
from .judge import SCREENS, alignment_evidence, screen, verdict
from .library import Library
from .proposers.proposals import Proposals

FINEST_STAGE = len(SCREENS)

_FIRST_BATCH = 16
_HOPELESS_LOG_ODDS = -5.0
_AGREEMENT = IMAGE_EVIDENCE.index("agreement")


def examine(library: Library, pyramid: Pyramid, features: Features, proposals: Proposals) -> list[Detection]:
    """The finer stages take the likeliest first, since a detection spares them its object's other views and turns."""
    waiting, detections, batch = _screened(library, pyramid, 0, proposals), [], _FIRST_BATCH
    while waiting:
        alive = _screened(library, pyramid, 1, waiting[:batch])
        image = library.image_evidence(pyramid, FINEST_STAGE, alive)
        new = _judged(library, pyramid, alive, image, library.context_evidence(pyramid, features, alive))
        detections += [_with_its_cells(library, pyramid, detection) for detection in new]
        waiting, batch = waiting[batch:], 2 * batch
        waiting = waiting[~repeats(library, waiting, new)]
    return detections


def examine_all(library: Library, pyramid: Pyramid, proposals: Proposals, first_stage: int) -> list[Detection]:
    """A detection for every proposal, in order, on image evidence alone."""
    for stage in range(first_stage, FINEST_STAGE + 1):
        image = library.image_evidence(pyramid, stage, proposals)
    return _judged(library, pyramid, proposals, image, None)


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


def _with_its_cells(library: Library, pyramid: Pyramid, detection: Detection) -> Detection:
    if detection.log_odds < ACCEPTED_LOG_ODDS:
        return detection
    cells = library.agreeing_cells(pyramid, detection.view, detection.scene_from_unit)
    return replace(detection, support=np.concatenate([detection.support, cells]))


def _screened(library: Library, pyramid: Pyramid, stage: int, alive: Proposals) -> Proposals:
    """Aligned at that stage, the likeliest first and without the hopeless."""
    log_odds = screen(stage, library.image_evidence(pyramid, stage, alive), alive)
    kept = np.argsort(-log_odds)[: np.count_nonzero(log_odds > _HOPELESS_LOG_ODDS)]
    return alive[kept[_is_first_of_its_pose(alive.views[kept], alive.poses[kept])]]


def _judged(
    library: Library, pyramid: Pyramid, proposals: Proposals, image: Array, context: Array | None
) -> list[Detection]:
    sameness = library.sameness_evidence(pyramid, proposals)
    log_odds = verdict(alignment_evidence(image, sameness, proposals, context))
    figures = np.column_stack([log_odds, np.nan_to_num(image[:, _AGREEMENT]), sameness[:, 0]]).tolist()
    return [
        detection_at(library.views[row], pose, odds, agreement, anchors[anchors[:, 4] > 0, :2], same_share)
        for row, pose, (odds, agreement, same_share), anchors in zip(
            proposals.views, proposals.poses, figures, proposals.anchors, strict=True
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
