"""Creating, merging and dropping objects, each by the one test."""

from ...core.boxes import overlaps
from .hypotheses import Hypothesis
from .merging import tie_between
from .objective import MODEL_COST, is_explained, is_worth_keeping
from .observations import Observation, separate_placements
from .roster import Roster
from .scenery import Scenery


def settle(hypothesis: Hypothesis, roster: Roster, scenery: Scenery) -> Hypothesis:
    """Merges it with whatever is the same thing, and weighs the survivor, which it returns."""
    others = [other for other in roster if other is not hypothesis and hypothesis in roster]
    pairs = [sorted((hypothesis, other), key=_seniority) for other in others]
    merges = [(gone, kept, tie) for gone, kept in pairs if not gone.is_users and (tie := tie_between(gone, kept))]
    if merges:
        gone, survivor, tie = max(merges, key=lambda merge: min(one.log_odds for one in merge[2]))
        roster.merge(gone, survivor, tie)
        return settle(survivor, roster, scenery)
    weigh(hypothesis, roster, scenery)
    return hypothesis


def weigh(hypothesis: Hypothesis, roster: Roster, scenery: Scenery) -> None:
    """An object may make others needless: a fragment learned before the whole, or two things that have now parted."""
    if hypothesis not in roster:
        return
    if hypothesis.is_provisional and is_worth_keeping(hypothesis, _rivals_of(hypothesis, roster), scenery):
        roster.confirm(hypothesis)
    for other in roster if hypothesis.model else ():
        if other.model and not other.is_users and other is not hypothesis and _meet(other, hypothesis):
            placements = separate_placements(one for one in other.observations if one.is_convincing)
            rivals = _rivals_of(other, roster)
            if len(placements) > MODEL_COST and all(is_explained(one, rivals, scenery) for one in placements):
                roster.drop(other, hypothesis)


def _rivals_of(hypothesis: Hypothesis, roster: Roster) -> list[Observation]:
    return [seen for one in roster if one is not hypothesis and not one.is_provisional for seen in one.observations]


def _meet(one: Hypothesis, other: Hypothesis) -> bool:
    pairs = ((a, b) for a in one.observations for b in other.observations if a.scene is b.scene)
    return any(overlaps(a.box_xyxy, b.box_xyxy) > 0 for a, b in pairs)


def _seniority(hypothesis: Hypothesis) -> tuple[bool, bool, int, int]:
    model = hypothesis.model
    return hypothesis.is_users, model is not None, -model.id if model else 0, len(hypothesis.observations)
