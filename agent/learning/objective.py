"""The one test. A hypothesis is worth what it explains that neither the place nor its rivals do, less a cost.

The sum is over placements, and its unit is a thing on a spot that has been seen without it.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np

from ...core.geometry import size_wh
from ...core.regions import filled
from ..recognition.detections import overlap
from ..world.scenes import Scene
from .hypotheses import Hypothesis
from .observations import Observation, by_placement
from .placements import known_mark
from .scenery import shared_landmarks

MODEL_COST = 1.5
ELSEWHERE = 0.6  # for a thing in other surroundings, which may only be one of its kind

_COVERED_SHARE, _ALL_THE_SAME = 0.7, 0.75
PIECE_SHARE, _WITH_ITS_PIECES = 0.75, 1.9  # of a thing: in area, and in size
_DOUBTFUL = 0.4  # for what is only much like the thing
_TURNED_VIEWS = 3
_RECENT_SCENES = 3
_COMPANIONS = 15  # parts of the surroundings that have come along


def is_worth_keeping(hypothesis: Hypothesis, rivals: Sequence[Observation], kept: Iterable[Scene]) -> bool:
    """It also marks the placements that count, so that they still do when their scenes are gone."""
    placements, kept = by_placement(one for one in hypothesis.observations if one.is_convincing), list(kept)
    in_sight = {one.mark for one in hypothesis.observations}
    remembered, total = {mark: take for mark, take in hypothesis.marks.items() if mark not in in_sight}, 0.0
    for group in _by_surroundings([own for own in placements if not is_explained(own[0], rivals, kept)]):
        has_counted = any(own[0].scene.take in remembered.values() for own in group)
        for own in group:
            has_counted |= bool(evidence := evidence_of(own, hypothesis, kept))
            if evidence or (own is group[-1] and not has_counted):
                if evidence != _DOUBTFUL:
                    remembered.pop(_mark(own, hypothesis), None)
                total += evidence or ELSEWHERE
            if total > MODEL_COST:  # each further placement would take time, and could only add to it
                return True
    return total + ELSEWHERE * len(remembered) > MODEL_COST


def evidence_of(placement: list[Observation], hypothesis: Hypothesis, kept: list[Scene]) -> float:
    """1 if its spot has been seen without it; 2 if it also came to stay, or was turned in a hand."""
    spot = placement[0].spot
    if not (vacancies := spot.vacancies(kept)):
        return 0.0
    sure = [one for one in placement if one.is_sure]
    if len({one.view for one in sure}) >= _TURNED_VIEWS and all(one.spot.is_held for one in sure):
        return 2.0
    empty = [one for one in vacancies if not spot.shows_its_like_in(one)]
    if 2 * len(empty) <= len(vacancies) or spot.is_haunt_of(hypothesis.recogniser, kept):
        return 0.0
    if not any(one.is_firm or one.scenes_followed for one in placement):
        return _DOUBTFUL
    return 1.0 + (
        spot.has_kept_the_thing(kept) and any(spot.is_bare_in(one) and spot.is_ground_in(one) for one in empty)
    )


def is_explained(observation: Observation, rivals: Sequence[Observation], kept: Iterable[Scene]) -> bool:
    """Whether they cover most of it. What is small may be a neck or a cap, unless it came there on its own."""
    size, covers = size_wh(observation.scene.pyramid.octave(2)), []
    for one in rivals:
        if one.scene is observation.scene and one.is_convincing:
            if _is_padded(observation, one):
                return True
            if observation.area_px > PIECE_SHARE * one.area_px:
                covers += [filled(one.hull / 4, size)] * (
                    one.leaves_nothing_to_learn and one.is_sure >= observation.is_sure
                )
            elif math.dist(observation.centre, one.centre) < one.size_px and not _came_alone(observation, one, kept):
                covers.append(filled((one.centre + _WITH_ITS_PIECES * (one.hull - one.centre)) / 4, size))
    if not covers or not (own := filled(observation.hull / 4, size)).any():
        return False
    return bool(np.any(covers, 0)[own].mean() > _COVERED_SHARE)


def _is_padded(large: Observation, rival: Observation) -> bool:
    """A known thing with some of its surroundings is found wherever the thing is, but never all of it the same."""
    if not large.detection or (large.is_aligned and large.detection.same_share > _ALL_THE_SAME):
        return False
    own_share, rivals_share = overlap(large.hull, rival.hull)
    return rival.is_sure and own_share > PIECE_SHARE / 3 and rivals_share > _COVERED_SHARE


def _came_alone(small: Observation, large: Observation, kept: Iterable[Scene]) -> bool:
    """Whether the large thing has been seen just as it is, but without the small one."""
    recent = [one for one in kept if 0 < abs(one.number - small.scene.number) <= _RECENT_SCENES]
    return any(
        small.spot.is_bare_in(one) and small.spot.is_vacant_in(one) and large.spot.is_occupied_in(one)
        for one in recent
        if one.place == small.scene.place
    )


def _mark(placement: list[Observation], hypothesis: Hypothesis) -> bytes:
    of_this_take = {mark for mark, take in hypothesis.marks.items() if take == placement[0].scene.take}
    mark = next((one.mark for one in placement if one.mark), None) or known_mark(
        placement[0], list(hypothesis.marks), of_this_take
    )
    hypothesis.marks[mark] = placement[0].scene.take
    for observation in placement:
        observation.mark = mark
    return mark


def _by_surroundings(placements: list[list[Observation]]) -> list[list[list[Observation]]]:
    """Those belong together that a camera may have passed while it walked round the thing."""
    numbers = list(range(len(placements)))
    for one, other in combinations(range(len(placements)), 2):
        if numbers[one] != numbers[other] and not is_elsewhere(placements[one][0], placements[other][0]):
            numbers = [numbers[one] if number == numbers[other] else number for number in numbers]
    return [[own for own, at in zip(placements, numbers, strict=True) if at == number] for number in set(numbers)]


def is_elsewhere(one: Observation, other: Observation) -> bool:
    """Whether the thing is in other surroundings, and not one of two fixtures that are alike."""
    if one.scene.take == other.scene.take or (one.scene.has_head and one.scene.place == other.scene.place):
        return False
    if one.is_same_placement(other) or one.spot.stays_in(other.scene) or other.spot.stays_in(one.scene):
        return False
    if other not in one.companions:
        one.companions[other] = other.companions[one] = _companions(one, other)
    return one.companions[other] < _COMPANIONS


def _companions(one: Observation, other: Observation) -> int:
    """Parts beside the thing that both scenes show, lying to it in much the same way."""
    new_points, old_points = shared_landmarks(one.scene, other.scene)
    to_new, to_old = (
        (end.centre - points[:, :2]) @ (1, 1j) for end, points in ((one, new_points), (other, old_points))
    )
    turns = old_points[:, 2] / new_points[:, 2] * np.exp(1j * (old_points[:, 3] - new_points[:, 3]))
    is_beside = (abs(to_new) > 0.7 * one.size_px) & (abs(to_old) > 0.7 * other.size_px)
    return int(np.count_nonzero(is_beside & (abs(turns * to_new - to_old) < 0.3 * abs(to_old))))
