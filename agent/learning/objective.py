"""The one test. A hypothesis is worth what it explains that neither the place nor its rivals do, less a cost.

The sum is over placements, and its unit is a thing on a spot that has been seen without it.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np

from ...core.geometry import size_wh
from ...core.regions import filled
from ..recognition.index import nearest_exactly
from ..world.scenes import Scene
from .hypotheses import Hypothesis
from .observations import Observation, by_placement
from .placements import known_mark

MODEL_COST = 1.5
ELSEWHERE = 0.6  # for a thing in other surroundings, which may only be one of its kind

_COVERED_SHARE = 0.6
_SAME_PART_LIKENESS = 0.8
_COMPANIONS = 6  # parts of the surroundings that have come along


def worth(hypothesis: Hypothesis, rivals: Sequence[Observation], kept: Iterable[Scene]) -> float:
    """It also marks the placements that count, so that they still do when their scenes are gone."""
    placements, kept = by_placement(one for one in hypothesis.observations if one.is_convincing), list(kept)
    marks_in_sight = {one.mark for one in hypothesis.observations}
    total = ELSEWHERE * len(set(hypothesis.marks) - marks_in_sight)
    unexplained = [own for own in placements if not is_explained(own[0], rivals)]
    for group in _by_surroundings(unexplained):
        evidence = [evidence_of(own, kept) for own in group]
        counted = [own for own, value in zip(group, evidence, strict=True) if value] or group[:1]
        total += max(sum(evidence), ELSEWHERE) - ELSEWHERE * sum(
            _mark(own, hypothesis, marks_in_sight) for own in counted
        )
    return total - MODEL_COST


def evidence_of(placement: list[Observation], kept: list[Scene]) -> float:
    """1 if its spot has been seen without it; 2 if it also came to stay, or was turned in a hand."""
    spot = placement[0].spot
    if not (vacancies := spot.vacancies(kept)):
        return 0.0
    has_rested = placement[0].is_sure and spot.has_kept_the_thing(kept) and spot.is_bare_in(vacancies[0])
    views = {one.detection.view for one in placement if one.detection and one.is_sure}
    was_turned = len(views) > 1 and spot.is_held and spot.is_clear_of_people_in(vacancies[0])
    return 1.0 + (has_rested or was_turned)


def is_explained(observation: Observation, rivals: Iterable[Observation]) -> bool:
    """Whether they cover most of it. What it was put down on does not count: that was there without it."""
    near = [one for one in rivals if one.scene is observation.scene and one.leaves_nothing_to_learn]
    size = size_wh(observation.scene.pyramid.octave(2))
    if not near or not (own := filled(observation.hull / 4, size)).any():
        return False
    covers = [filled(one.hull / 4, size) for one in near if not _lies_on(observation, one, rivals)]
    return bool(covers) and bool(np.any(covers, 0)[own].mean() > _COVERED_SHARE)


def _lies_on(small: Observation, large: Observation, others: Iterable[Observation]) -> bool:
    if not (large.detection and small.area_px < 0.25 * large.area_px):
        return False
    view = large.detection.view
    stays = [one for one in others if one.is_sure and one.detection and one.detection.view is view]
    return bool(small.spot.vacancies(one.scene for one in stays if one.spot.is_occupied_in(large.scene)))


def _mark(placement: list[Observation], hypothesis: Hypothesis, in_sight: set[bytes | None]) -> bool:
    """Returns whether it proves to be one that has just been counted from memory."""
    mark = next((one.mark for one in placement if one.mark), None) or known_mark(placement[0], hypothesis.marks)
    is_counted = mark in hypothesis.marks and mark not in in_sight
    in_sight.add(mark)
    if mark not in hypothesis.marks:
        hypothesis.marks.append(mark)
    for observation in placement:
        observation.mark = mark
    return is_counted


def _by_surroundings(placements: list[list[Observation]]) -> list[list[list[Observation]]]:
    """Those of one place belong together, as do all that a camera may have passed while it walked round the thing."""
    numbers = list(range(len(placements)))
    for one, other in combinations(range(len(placements)), 2):
        if numbers[one] != numbers[other] and not is_elsewhere(placements[one][0], placements[other][0]):
            numbers = [numbers[one] if number == numbers[other] else number for number in numbers]
    return [[own for own, at in zip(placements, numbers, strict=True) if at == number] for number in set(numbers)]


def is_elsewhere(one: Observation, other: Observation) -> bool:
    if one.scene.place == other.scene.place or one.scene.take == other.scene.take:
        return False
    if other not in one.companions:
        one.companions[other] = other.companions[one] = _companions(one, other)
    return one.companions[other] < _COMPANIONS


def _companions(one: Observation, other: Observation) -> int:
    """Parts beside the thing that both scenes show, lying to it in much the same way."""
    new, old = one.scene.landmarks, other.scene.landmarks
    likeness, rows = nearest_exactly(old.descriptors, new.descriptors, 1)
    is_matched = likeness[:, 0] > _SAME_PART_LIKENESS
    new_points, old_points = new.keypoints[is_matched], old.keypoints[rows[is_matched, 0]]
    to_new, to_old = (
        (end.centre - points[:, :2]) @ (1, 1j) for end, points in ((one, new_points), (other, old_points))
    )
    turns = old_points[:, 2] / new_points[:, 2] * np.exp(1j * (old_points[:, 3] - new_points[:, 3]))
    is_beside = (abs(to_new) > 0.7 * one.size_px) & (abs(to_old) > 0.7 * other.size_px)
    return int(np.count_nonzero(is_beside & (abs(turns * to_new - to_old) < 0.3 * abs(to_old))))
