"""When two hypotheses are one thing, and which of their views are then worth keeping."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import Array
from ...core.boxes import overlaps
from ...core.geometry import local_turn, similarity, transform_points
from ..model.views import StoredView, View
from ..recognition.detections import overlap
from .hypotheses import Hypothesis
from .objective import PIECE_SHARE
from .observations import FIRM_LOG_ODDS, Observation, by_placement

MAX_VIEWS = 12  # an object with this many gains more only from a user

_SHARED_SHARE = 0.4  # of the placements of the one that has fewer
_ROUGH_OVERLAP, _FOLLOWED_OVERLAP = 0.35, 0.55  # a view that holds some shadow is found a little to one side
_WITHIN_SHARE = 0.8
_CHANCE_AGREEMENT = 0.4

type Tie = tuple[Observation, Observation]
"""Two hypotheses' observations of the very same thing."""


def tie_between(one: Hypothesis, other: Hypothesis) -> Tie | None:
    """The clearest, if the first is mostly found where the second is, or either was followed until it was the other.

    A merge cannot be undone, so it takes firm evidence. But a double of a user's object would take its recognitions,
    so for that any recognition will do.
    """
    ours = [seen for seen in one.observations if seen.is_convincing]
    theirs = [seen for seen in other.observations if seen.is_convincing or other.is_users]
    pairs = [(a, b) for a in ours for b in theirs if a.coincides_with(b, _ROUGH_OVERLAP)]
    turns = [(a, b) for a, b in pairs if _was_followed_into(a, b) or _was_followed_into(b, a)]
    ties = [(a, b) for a, b in pairs if not (a.scenes_followed or b.scenes_followed or _is_piece(a, b))]
    shared = by_placement(a for a, _ in ties)
    log_odds = sum(max(min(_log_odds(a), _log_odds(b)) for a, b in ties if a in own) for own in shared)
    is_mostly = (
        len(shared) >= _SHARED_SHARE * min(len(by_placement(ours)), len(by_placement(theirs))) if ties else False
    )
    ties = turns or ties * (is_mostly and (log_odds >= FIRM_LOG_ODDS or other.is_users))
    return max(ties, key=lambda tie: min(seen.agreement for seen in tie)) if ties and not are_two(one, other) else None


def _was_followed_into(own: Observation, other: Observation) -> bool:
    return bool(own.scenes_followed and other.is_sure and overlaps(own.box_xyxy, other.box_xyxy) > _FOLLOWED_OVERLAP)


def _is_piece(own: Observation, other: Observation) -> bool:
    """It would add nothing as a view, and may be one of two things that have parted."""
    return own.is_sure and other.is_sure and own.area_px < PIECE_SHARE * other.area_px


def _log_odds(observation: Observation) -> float:
    return max(observation.log_odds, FIRM_LOG_ODDS * observation.is_sure)


def are_two(one: Hypothesis, other: Hypothesis) -> bool:
    """Whether they have stood side by side, each looking like itself and not like the other."""
    ours, theirs = (_its_own_only(*ends) for ends in ((one, other), (other, one)))
    if other not in one.strangers and any(
        (a.spot.is_occupied_in(b.scene) or b.spot.is_occupied_in(a.scene)) and _lie_apart(a, b)
        for a in ours
        for b in theirs
    ):
        one.strangers.add(other)
        other.strangers.add(one)
    return other in one.strangers


def _its_own_only(own: Hypothesis, rival: Hypothesis) -> list[Observation]:
    rivals = [one for one in rival.observations if one.is_sure]
    placements = by_placement(one for one in own.observations if one.is_sure)
    return [
        seen[0]
        for seen in placements
        if not any(seen[0].is_same_placement(one) and _shows(one, seen) for one in rivals)
    ]


def _shows(rival: Observation, placement: list[Observation]) -> bool:
    return any(rival.coincides_with(one) and rival.agreement > one.agreement - 0.2 for one in placement)


def _lie_apart(one: Observation, other: Observation) -> bool:
    hull = transform_points(one.scene.from_scene(other.scene), other.hull).astype(np.float32)
    return max(overlap(one.hull, hull)) < 0.3


def in_frame_of(tie: Tie, stored: Sequence[StoredView], seen: Sequence[Observation]) -> list[StoredView]:
    """The views of the tie's first, and in place their observations, with poses that refer to the second's box."""
    own, theirs = tie
    at = transform_points(np.linalg.inv(own.scene_from_object), own.centre)
    exact = np.linalg.solve(theirs.scene_from_object, own.scene_from_object)
    turn = complex(local_turn(exact, at))
    new_from_old: Array = similarity(
        scale=abs(turn), angle_rad=float(np.angle(turn)), shift=transform_points(exact, at)
    )
    new_from_old = new_from_old @ similarity(shift=-at)
    old_from_new, box_wh, moved = np.linalg.inv(new_from_old), theirs.view.box_wh, {}
    for exemplar, view in stored:
        moved[view] = StoredView(
            replace(exemplar, box_wh=box_wh, object_from_cutout=new_from_old @ exemplar.object_from_cutout),
            replace(view, box_wh=box_wh, unit_from_object=view.unit_from_object @ old_from_new),
        )
    for one in seen:
        if one.detection and one.detection.view in moved:
            one.detection = replace(one.detection, view=moved[one.detection.view].view)
            one.scene_from_object = one.detection.scene_from_object
    return list(moved.values())


def spare_views(hypothesis: Hypothesis, views: Sequence[View]) -> list[View]:
    """Of these, those that explain nothing that a better one does not; and the last, if there are too many."""
    seen = {view: [one for one in hypothesis.seen_by(view) if one.is_sure] for view in hypothesis.views}
    spare = []
    for view in reversed(views):
        own = seen.pop(view)
        if own and any(_does_as_well(others, own) for others in seen.values()):
            spare.append(view)
        else:
            seen[view] = own
    kept = [view for view in views if view not in spare]
    return spare + kept[::-1][: max(len(seen) - MAX_VIEWS, 0)]


def _does_as_well(others: list[Observation], own: list[Observation]) -> bool:
    """Whether the other view is found wherever this one is, and explains as much there."""
    gain = 0.0
    for one in own:
        covers = [
            other for other in others if other.scene is one.scene and overlap(one.hull, other.hull)[0] > _WITHIN_SHARE
        ]
        if not covers:
            return False
        gain += max(map(_explained_px, covers)) / _explained_px(one) - 1
    return gain > -0.1 * len(own)


def _explained_px(observation: Observation) -> float:
    """A view agrees fully with its own picture, which says nothing for it."""
    return observation.area_px * (min(observation.agreement, 0.8) - _CHANCE_AGREEMENT)
