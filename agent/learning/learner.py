"""Learns scene by scene: explain what is known, group what is not, and confirm what keeps coming back."""

from collections import Counter
from dataclasses import dataclass

import cv2
import numpy as np

from ...drivers.arrays import Array
from ...drivers.retina.pyramid import Pyramid
from ..matching.library import Library
from ..matching.recogniser import compete, recognise
from ..matching.views import View, build_view
from ..memory.memory import Memory
from . import candidates, scenes
from .candidates import Candidate
from .parts import PartClusters, Vertices, likeliest
from .scenes import HEAD_PLACE, Scene
from .sightings import Sighting, separate_placements
from .structure import find_cliques
from .turning import Face

MAX_SCENES = 64
MAX_PROVISIONAL = 24
MAX_VIEWS = 12  # an object with this many gains more only from a user
PLACEMENTS_TO_CONFIRM = 3

_CLIQUES_PER_SCENE = 10
_SETTLED_PLACEMENTS = 10  # a mask gains little from more


@dataclass(eq=False, slots=True)
class _Thing:
    """What the kept scenes show of one object."""

    object_id: int | None  # None while provisional
    view: View | None  # the learner's own, which it may replace; None if a user or an earlier run made the object
    sightings: list[Sighting]
    placements_used: int = 0


class Learner:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._kept: dict[int, Scene] = {}
        self._clusters = PartClusters()
        self._things: list[_Thing] = []
        self._provisional_library = Library([])
        self.scenes_learned = 0

    def learn(self, picture: Array, pixel_from_base: Array | None = None) -> None:
        """`pixel_from_base` says where a head was pointing."""
        known = self._memory.knowledge.models  # a user may have merged or forgotten some
        self._things = [thing for thing in self._things if thing.object_id is None or thing.object_id in known]
        scene = scenes.new_scene(self.scenes_learned, picture, pixel_from_base)
        if self._kept and scene.place != HEAD_PLACE:
            scenes.join_still_camera(scene, next(reversed(self._kept.values())))
        if not scenes.is_news(scene, self._kept):
            return
        pyramid = scene.pyramid()
        scene.glances = scenes.glance_over(pyramid)
        vertices = self._clusters.add_scene(scene.number, scene.glances)
        if scene.place == scene.number:
            scenes.join_moved_camera(scene, vertices, self._kept)
        self._kept[scene.number] = scene
        self.scenes_learned += 1

        for thing in self._explain(scene, pyramid):
            self._reconsider(thing)
        self._discover(scene, scenes.without_the_place(scene, vertices, self._kept))
        self._forget_the_excess()

    def learn_face(self, face: Face) -> None:
        model = self._memory.knowledge.models.get(face.object_id)
        if model and len(model.views) < MAX_VIEWS:
            self._memory.add_views(model.id, [(face.source, build_view(face.source))], by_user=False)

    def _explain(self, scene: Scene, pyramid: Pyramid) -> list[_Thing]:
        """Records sightings of known and provisional objects. Returns those seen at a new placement."""
        knowledge = self._memory.knowledge
        provisional = {thing.view: thing for thing in self._things if thing.object_id is None and thing.view}
        if tuple(provisional) != self._provisional_library.views:
            self._provisional_library = Library(list(provisional))
        seen = [
            (self._thing_with_id(knowledge.owner(c.view).id), c)
            for c in compete(recognise(knowledge.library, pyramid, scene.glances))
        ]
        seen += [
            (provisional[c.view], c) for c in compete(recognise(self._provisional_library, pyramid, scene.glances))
        ]
        moved: dict[_Thing, None] = {}
        counts: Counter[int] = Counter()
        for thing, claim in seen:
            sighting = Sighting.of(scene, claim)
            if not any(sighting.is_same_placement(earlier) for earlier in thing.sightings):
                moved[thing] = None
                if thing.object_id is not None:
                    counts[thing.object_id] += 1
            thing.sightings.append(sighting)
        self._memory.count_sightings(counts)
        return list(moved)

    def _discover(self, scene: Scene, vertices: Vertices) -> None:
        """Learns only from what is unexplained (thesis 5.5)."""
        for clique in find_cliques(likeliest(vertices[~self._is_explained(scene, vertices.new)]), _CLIQUES_PER_SCENE):
            ends = (scene, clique.vertices.new), (self._kept[clique.scene], clique.vertices.old)
            if all(self._is_explained(*end).mean() < 0.5 for end in ends) and (
                candidate := candidates.from_clique(clique, scene, self._kept)
            ):
                thing = _Thing(None, candidate.view, candidate.sightings, candidate.placements)
                self._things.append(thing)
                self._reconsider(thing)

    def _reconsider(self, thing: _Thing) -> None:
        """Remakes a thing from its placements for as long as that finds more, and confirms it when they suffice."""
        best = None
        while thing.view and thing.placements_used < _SETTLED_PLACEMENTS:
            placements = len(separate_placements(thing.sightings))
            if placements < (1.4 * thing.placements_used if thing.object_id or best else thing.placements_used + 1):
                break
            thing.placements_used = placements
            candidate = candidates.refined(thing.sightings, self._kept)
            if candidate is None or len(separate_placements(candidate.sightings)) < 0.7 * placements:
                break
            best, thing.view, thing.sightings = candidate, candidate.view, candidate.sightings
        if thing.object_id is None and self._is_duplicate(thing):
            self._things.remove(thing)
        elif best:
            self._save(thing, best)

    def _save(self, thing: _Thing, candidate: Candidate) -> None:
        if thing.object_id is not None:
            model = self._memory.knowledge.models[thing.object_id]
            if len(model.views) == 1 and not model.is_named:
                self._memory.replace_views(thing.object_id, [(candidate.source, candidate.view)])
        elif candidate.placements >= PLACEMENTS_TO_CONFIRM:
            sightings = len(separate_placements(thing.sightings))
            thing.object_id = self._memory.create(None, "learned", sightings, [(candidate.source, candidate.view)]).id

    def _is_duplicate(self, thing: _Thing) -> bool:
        """Whether confirmed objects already account for much of what it finds."""
        taken = [sighting for other in self._things if other.object_id is not None for sighting in other.sightings]
        repeats = sum(any(sighting.overlaps(other) for other in taken) for sighting in thing.sightings)
        return repeats >= 0.4 * len(thing.sightings)

    def _is_explained(self, scene: Scene, fixations: Array) -> Array:
        covered = np.zeros(scene.picture.shape[:2], np.uint8)
        for thing in self._things:
            for sighting in thing.sightings:
                if sighting.scene is scene:
                    cv2.fillConvexPoly(covered, sighting.hull.round().astype(np.int32), (1,))
        x, y = fixations[:, :2].astype(int).T
        explained: Array = covered[y, x] > 0
        return explained

    def _thing_with_id(self, object_id: int) -> _Thing:
        thing = next((thing for thing in self._things if thing.object_id == object_id), None)
        if thing is None:
            self._things.append(thing := _Thing(object_id, None, []))
        return thing

    def _forget_the_excess(self) -> None:
        provisional = [thing for thing in self._things if thing.object_id is None]
        for thing in provisional[:-MAX_PROVISIONAL]:
            self._things.remove(thing)
        if len(self._kept) > MAX_SCENES:
            oldest = self._kept.pop(next(iter(self._kept)))
            self._clusters.forget_scene(oldest.number)
            for thing in self._things:
                thing.sightings = [sighting for sighting in thing.sightings if sighting.scene is not oldest]
