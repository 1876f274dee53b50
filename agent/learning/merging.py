"""When two hypotheses are one thing, and which of their views are then worth keeping."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations, starmap

import numpy as np

from ...core.arrays import Array
from ...core.boxes import overlaps
from ...core.geometry import local_turn, similarity, transform_points
from ..model.views import StoredView, View
from ..recognition.detections import overlap
from ..world.scenes import Scene
from .hypotheses import Hypothesis
from .objective import PIECE_SHARE
from .observations import CONVINCING_LOG_ODDS, FIRM_LOG_ODDS, Observation, by_placement, separate_placements

MAX_VIEWS = 12  # an object with this many gains more only from a user

_MERGING_LOG_ODDS, _APART_SHARE, _AGREEMENT_GAP = 2.5, 0.3, 0.2
_SHARED_SHARE = 0.25  # of the placements of the one that has fewer
_ROUGH_OVERLAP, _FOLLOWED_OVERLAP = 0.35, 0.55  # a view that holds some shadow is found a little to one side
_WITHIN_SHARE = 0.8
_CHANCE_AGREEMENT = 0.4

type Tie = tuple[Observation, Observation]
"""Two hypotheses' observations of the very same thing."""


def tie_between(one: Hypothesis, other: Hypothesis) -> Tie | None:
    """The clearest, if the first is mostly found where the second is, or either was followed until it was the other.

    A merge cannot be undone, so it takes more than one look that is just convincing. But a double of a user's object
    would take its recognitions, so any recognition keeps that from becoming an object.
    """
    is_double = one.is_provisional and other.is_users
    # With no look, a partial alignment may add a side to an object, but not make one of a shape that deforms.
    ours = [
        seen
        for seen in one.observations
        if seen.is_convincing or (other.model and seen.log_odds >= CONVINCING_LOG_ODDS)
    ]
    theirs = [seen for seen in other.observations if seen.is_convincing or is_double]
    pairs = [(a, b) for a in ours for b in theirs if a.coincides_with(b, _ROUGH_OVERLAP)]
    turns = [(a, b) for a, b in pairs if _was_followed_into(a, b) or _was_followed_into(b, a)]
    ties = [(a, b) for a, b in pairs if not (a.scenes_followed or b.scenes_followed or _is_piece(a, b))]
    shared = by_placement(a for a, _ in ties)
    log_odds = sum(max(min(_log_odds(a), _log_odds(b)) for a, b in ties if a in own) for own in shared)
    is_mostly = (
        len(shared) >= _SHARED_SHARE * min(len(by_placement(ours)), len(by_placement(theirs))) if ties else False
    )
    ties = turns or ties * (
        is_mostly and (is_double or log_odds >= (FIRM_LOG_ODDS if one.model else _MERGING_LOG_ODDS))
    )
    return max(ties, key=lambda tie: min(seen.agreement for seen in tie)) if ties and not are_two(one, other) else None


def _was_followed_into(own: Observation, other: Observation) -> bool:
    return bool(own.scenes_followed and other.is_sure and overlaps(own.box_xyxy, other.box_xyxy) > _FOLLOWED_OVERLAP)


def _is_piece(own: Observation, other: Observation) -> bool:
    """It would add nothing as a view, and may be one of two things that have parted."""
    return own.is_sure and other.is_sure and own.area_px < PIECE_SHARE * other.area_px


def _log_odds(observation: Observation) -> float:
    return max(observation.log_odds, FIRM_LOG_ODDS * observation.is_sure)


def note_strangers(hypotheses: Iterable[Hypothesis], scene: Scene) -> None:
    """Those that stand side by side in the scene, each looking like itself and not like the other, are two for good."""
    seen = {one: own for one in hypotheses if (own := [seen for seen in one.observations if seen.scene is scene])}
    for one, other in combinations(seen, 2):
        ours, theirs = _its_own_only(seen[one], seen[other]), _its_own_only(seen[other], seen[one])
        if any(max(overlap(a.hull, b.hull)) < _APART_SHARE for a in ours for b in theirs):
            one.strangers.add(other)
            other.strangers.add(one)


def _its_own_only(own: list[Observation], rivals: list[Observation]) -> list[Observation]:
    return [one for one in own if one.is_sure and not any(_shows(rival, one) for rival in rivals)]


def _shows(rival: Observation, own: Observation) -> bool:
    return rival.is_sure and rival.coincides_with(own) and rival.agreement > own.agreement - _AGREEMENT_GAP


def are_two(one: Hypothesis, other: Hypothesis) -> bool:
    """Whether they have stood side by side. One that keeps its spot is not looked for again, so its spot is asked."""
    for scene in dict.fromkeys(seen.scene for seen in one.observations if seen.is_sure):
        note_strangers([one, other], scene)
    ours, theirs = (
        separate_placements(_its_own_only(a.observations, b.observations)) for a, b in ((one, other), (other, one))
    )
    pairs = ((a, b) for a in ours for b in theirs if a.spot.is_occupied_in(b.scene) or b.spot.is_occupied_in(a.scene))
    return other in one.strangers or any(starmap(_lie_apart, pairs))


def _lie_apart(one: Observation, other: Observation) -> bool:
    hull = transform_points(one.scene.from_scene(other.scene), other.hull).astype(np.float32)
    return max(overlap(one.hull, hull)) < _APART_SHARE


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
