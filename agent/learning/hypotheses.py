"""What the kept scenes show of each object, and how two of them stand to each other."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import transform_points
from ..model.views import View
from ..world.scenes import Scene
from .observations import Observation, separate_placements

_CLEARLY_BETTER, _OTHER_THING = 0.15, 0.33  # gaps in agreement
_FRAGMENT_RATIO = 1.3  # of areas
_PROVISIONAL_AGREEMENT = 0.65
_MAX_GROWTHS = 3
_MAX_VIEWS = 3
_SAME_VIEW_AGREEMENT = 0.8


@dataclass(eq=False, slots=True)
class ObjectHypothesis:
    object_id: int | None  # None while provisional
    views: tuple[View, ...]  # none if the learner may not remake them
    observations: list[Observation] = field(default_factory=list)
    placements_used: int = 0  # when its view was last remade
    growths: int = 0
    emptied: set[int] = field(default_factory=set)  # scenes in which it stood on a spot that it has since left
    first_scene: int = 0  # earlier ones show it still joined to what it was split from

    @property
    def support(self) -> float:
        return sum(observation.clarity**2 for observation in separate_placements(self.observations))

    def explained_in(self, scene: Scene) -> list[Observation]:
        """A poor observation may be of a look-alike, or of a provisional thing that holds some background."""
        own = [one for one in self.observations if one.scene is scene]
        if not own:
            return []
        usual = np.quantile([observation.agreement for observation in self.observations], 0.75)
        least = usual - _OTHER_THING if self.object_id else _PROVISIONAL_AGREEMENT
        return [one for one in own if one.agreement > least]

    def has_left_a_spot(self, scene: Scene) -> bool:
        """Whether the scene is the first to show one of its spots empty, which is what proves that it moved."""
        present = [one for one in self.observations if one.scene is scene]
        left = {
            observation.scene.number
            for observation in self.observations
            if scene.shows(observation.scene, observation.hull).all()
            and not any(map(observation.is_same_placement, present))
        }
        is_news, self.emptied = not left <= self.emptied, self.emptied | left
        return is_news

    def views_wanted(self, placements: int) -> int:
        """More than one if it looks different from place to place, as a solid thing does."""
        agreements = [observation.agreement for observation in self.observations]
        varies = len(self.views) > 1 or np.quantile(agreements, 0.3) < _SAME_VIEW_AGREEMENT
        return min(max(placements - 1, 1), _MAX_VIEWS) if varies else 1


def pairs_on_one_spot(ones: list[Observation], others: list[Observation]) -> list[tuple[Observation, Observation]]:
    return [(one, other) for one in ones for other in others if one.overlaps(other)]


def without_look_alikes(observations: list[Observation], others: list[Observation]) -> list[Observation]:
    """Drops those that another thing explains clearly better."""
    beaten = {
        one
        for one, other in pairs_on_one_spot(observations, others)
        if other.agreement > one.agreement + _CLEARLY_BETTER
    }
    return [one for one in observations if one not in beaten]


def coincidences(ones: list[Observation], others: list[Observation]) -> list[tuple[Observation, Observation]]:
    """The most pairs that lie alike: a small thing in front of a large one lies somewhere else each time."""
    pairs = pairs_on_one_spot(ones, others)
    return _lying_alike([pair for pair in pairs if abs(pair[0].agreement - pair[1].agreement) < _OTHER_THING])


def is_fragment(ones: list[Observation], others: list[Observation]) -> bool:
    """Whether the ones are mostly found by one piece of the others, as that piece with some bare wall would be."""
    pairs = [
        (one, other)
        for one in ones
        for other in others
        if one.scene is other.scene and one.detection and one.detection.rests_on(other.hull)
    ]
    shared = len(separate_placements(one for one, _ in _lying_alike(pairs)))
    return shared >= max(2, 0.4 * len(separate_placements(ones)))


def _lying_alike(pairs: list[tuple[Observation, Observation]]) -> list[tuple[Observation, Observation]]:
    if not pairs:
        return []
    # Symmetric things are found in several poses, so only the centres are compared, and only by their distance.
    offsets = np.array([np.linalg.norm(one.centre - other.centre) / one.size_px for one, other in pairs])
    sizes = np.log([other.area_px / one.area_px for one, other in pairs]) / 2
    are_alike = np.hypot(offsets[:, None] - offsets, sizes[:, None] - sizes) < 0.15
    return [pair for pair, is_alike in zip(pairs, are_alike[are_alike.sum(1).argmax()], strict=True) if is_alike]


def is_duplicate(ones: list[Observation], others: list[Observation]) -> bool:
    """Whether the others are seen, alike, in much of what the ones show; or the other way round."""
    shared = len(separate_placements(one for one, _ in coincidences(ones, others)))
    return shared > 0 and shared >= 0.4 * min(len(separate_placements(ones)), len(separate_placements(others)))


def merge_into(survivor: ObjectHypothesis, observations: list[Observation]) -> None:
    """Gives it a duplicate's observations, in its own frame. If it is a fragment of that, it is due to be remade."""
    own, theirs = max(
        coincidences(observations, survivor.observations), key=lambda pair: pair[0].agreement + pair[1].agreement
    )
    own_from_survivor: Array = np.linalg.solve(own.scene_from_object, theirs.scene_from_object)
    is_smaller = own.area_px > _FRAGMENT_RATIO * theirs.area_px
    outline = transform_points(np.linalg.inv(theirs.scene_from_object), (own if is_smaller else theirs).hull)
    # A fragment's poses are poor beyond itself.
    pairs = pairs_on_one_spot(observations, survivor.observations)
    replaced = {pair[is_smaller] for pair in pairs}
    poses = {one: one.scene_from_object @ own_from_survivor for one in observations if one not in replaced}
    gained = [
        replace(one, scene_from_object=pose, hull=transform_points(pose, outline).astype(np.float32), detection=None)
        for one, pose in poses.items()
        if (outline @ pose[2, :2] / pose[2, 2] > -0.5).all()  # a perspective carried this far can fold over
    ]
    survivor.observations = [one for one in survivor.observations if one not in replaced] + gained
    if is_smaller and survivor.growths < _MAX_GROWTHS:
        survivor.placements_used, survivor.growths = 1, survivor.growths + 1


def covered_in(scene: Scene, hypotheses: Iterable[ObjectHypothesis]) -> Array:
    """The mask of what the things explain, with a margin for the parts on their outlines."""
    covered = np.zeros(scene.picture.shape[:2], np.uint8)
    for observation in (observation for hypothesis in hypotheses for observation in hypothesis.explained_in(scene)):
        hull = observation.hull.round().astype(np.int32)
        cv2.polylines(
            cv2.fillConvexPoly(covered, hull, (1,)), [hull], True, (1,), round(6 + 0.08 * observation.size_px)
        )
    return covered
