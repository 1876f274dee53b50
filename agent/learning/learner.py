"""Learns scene by scene: explain what is known, group what is not, and confirm what keeps coming back."""

from collections import defaultdict
from collections.abc import Generator, Iterator
from dataclasses import replace

from ...drivers.arrays import Array
from ..attention.peaks import find_peaks
from ..matching.claims import ACCEPTED_LOG_ODDS, Claim, compete
from ..matching.glances import join_glances
from ..matching.keys import glance_at
from ..matching.library import Library
from ..matching.recogniser import recognise, told_apart
from ..matching.views import Pictures, Provenance, View, build_view
from ..memory.memory import Memory
from . import candidates, places, things
from .masks import Outline, Segmentation
from .parts import PartClusters, Vertices, likeliest
from .placements import mark_of, unseen_marks
from .scenes import HEAD_PLACE, Scene, new_scene
from .sightings import MIN_AGREEMENT, Sighting, separate_placements
from .splitting import PARTIAL_LOG_ODDS, may_be_parted, parted_pieces
from .structure import find_cliques
from .things import Thing
from .turning import Face

MAX_SCENES = 64
MAX_PROVISIONAL = 24
MAX_UNNAMED = 200
MAX_VIEWS = 12  # an object with this many gains more only from a user
PLACEMENTS_TO_CONFIRM = 3

_GLANCES = 800
_FEW_GLANCES = 150
_CLIQUES_PER_SCENE = 10
_GROWTH = 1.6  # in placements, before a thing is worth remaking
_SETTLED_PLACEMENTS = 8  # a mask gains little from more


class Learner:
    """Its work comes in short steps. Between any two, a user may name, merge or forget objects."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._kept: dict[int, Scene] = {}
        self._clusters = PartClusters()
        self._confirmed: dict[int, Thing] = {}
        self._provisional: list[Thing] = []
        self._provisional_library = Library([])
        self.scenes_learned = 0

    def learn(
        self, picture: Array, pixel_from_base: Array | None = None, scale: float = 1.0, source: str | None = None
    ) -> Iterator[None]:
        """`pixel_from_base` says where a head was pointing, and `scale` how far the picture has been shrunk."""
        scene = new_scene(self.scenes_learned, picture, pixel_from_base, scale, source)
        if self._kept and scene.place != HEAD_PLACE:
            places.join_still_camera(scene, next(reversed(self._kept.values())))
        if not places.is_news(scene, self._kept):
            return
        everywhere = glance_at(scene.pyramid, find_peaks(scene.pyramid, _GLANCES))
        vertices = self._clusters.add_scene(scene.number, everywhere)
        if scene.place != HEAD_PLACE:
            places.join_moved_camera(scene, vertices, self._kept)
        novelty = places.novelty_of(scene, self._kept)
        at_figure = places.glance_at_figure(scene, novelty)
        vertices += self._clusters.add_scene(scene.number, at_figure)
        scene.glances = join_glances([everywhere, at_figure])
        self._kept[scene.number] = scene
        self.scenes_learned += 1
        try:
            yield
            self._follow_the_memory()
            moved, parted = self._explain(scene)
            for thing in parted:
                thing.sightings = yield from self._search_kept_scenes(thing.views)
            for thing in self._provisional:
                if thing.placements_used >= PLACEMENTS_TO_CONFIRM and thing.has_left_a_spot(scene):
                    thing.placements_used -= 1
                    moved.append(thing)
            for thing in moved:
                yield from self._reconsider(thing)
            yield from self._pause()
            self._merge_duplicates(moved)
            yield from self._pause()
            for piece in places.without_the_place(scene, novelty, vertices, self._kept):
                yield from self._discover(scene, piece)
        finally:
            self._forget_old_scenes()
        if len(self._confirmed) > MAX_UNNAMED:
            for object_id in self._memory.stalest_unnamed()[:-MAX_UNNAMED]:
                self._memory.forget(object_id)

    def learn_face(self, face: Face, source: str | None) -> Iterator[None]:
        picture = replace(face.source, provenance=Provenance.now("turned", source)), build_view(face.source)
        yield
        model = self._memory.knowledge.models.get(face.object_id)
        if model and len(model.views) < MAX_VIEWS:
            self._memory.add_views(model.id, [picture], by_user=False)

    @property
    def _things(self) -> list[Thing]:
        return [*self._confirmed.values(), *self._provisional]

    def _pause(self) -> Iterator[None]:
        before = self._memory.knowledge
        yield
        if self._memory.knowledge is not before:
            self._follow_the_memory()

    def _follow_the_memory(self) -> None:
        """An earlier run has made objects, and a user may have named, merged or forgotten some."""
        models = self._memory.knowledge.models
        self._confirmed = {
            key: self._confirmed.get(key) or Thing(key, (), placements_used=model.sightings)
            for key, model in models.items()
        }
        for key, model in models.items():
            # Faces gained by turning have no outline, and the kept scenes could not make them again.
            is_open = not model.is_named and all(view.is_outlined for view in model.views)
            self._confirmed[key].views = model.views if is_open else ()

    def _explain(self, scene: Scene) -> tuple[list[Thing], list[Thing]]:
        """Records sightings. Returns the things seen at a new placement, and the pieces of those that came apart."""
        knowledge = self._memory.knowledge
        provisional = {view: thing for thing in self._provisional for view in thing.views}
        if tuple(provisional) != self._provisional_library.views:
            self._provisional_library = Library(list(provisional), list(map(id, provisional.values())))
        claims: dict[Thing, list[Claim]] = defaultdict(list)
        for claim in recognise(knowledge.library, scene.pyramid, scene.glances, min_log_odds=PARTIAL_LOG_ODDS):
            claims[self._confirmed[knowledge.owner(claim.view).id]].append(claim)
        for claim in recognise(self._provisional_library, scene.pyramid, scene.glances):
            claims[provisional[claim.view]].append(claim)

        pieces = {thing: self._split(thing, own, scene) for thing, own in claims.items()}
        seen = {
            thing: [
                Sighting.of(scene, claim)
                for claim in compete(own)
                if claim.log_odds >= ACCEPTED_LOG_ODDS and claim.agreement >= MIN_AGREEMENT
            ]
            for thing, own in claims.items()
            if not pieces[thing]
        }
        moves: dict[Thing, list[Sighting]] = defaultdict(list)
        for thing, own in seen.items():
            rivals = [sighting for other in seen if other is not thing and other.object_id for sighting in seen[other]]
            for sighting in things.without_look_alikes(own, rivals):
                if not any(sighting.is_same_placement(earlier) for earlier in thing.sightings):
                    moves[thing].append(sighting)
                thing.sightings.append(sighting)
        self._count(moves, scene)
        return list(moves), [piece for own in pieces.values() for piece in own]

    def _count(self, moves: dict[Thing, list[Sighting]], scene: Scene) -> None:
        """Not the placements of its look-alikes, nor those that an earlier run has counted."""
        library, unseen = self._memory.knowledge.library, {}
        for thing, sightings in moves.items():
            own = [
                one
                for one in sightings
                if one.claim and one.claim.view in library.rows
                if library.object_of(told_apart(library, scene.pyramid, one.claim).view) == thing.object_id
            ]
            if thing.object_id and own and (marks := unseen_marks(own, self._memory.placements_of(thing.object_id))):
                unseen[thing.object_id] = marks
        self._memory.count_sightings(unseen)

    def _split(self, thing: Thing, claims: list[Claim], scene: Scene) -> list[Thing]:
        """Its pieces, if it has come apart. The larger one keeps its id."""
        if not (thing.object_id and thing.views and may_be_parted(claims)):
            return []
        source = self._memory.pictures_of(thing.object_id)[0][0]
        pieces = [(piece, build_view(piece)) for piece in parted_pieces(source, claims, scene)]
        models = self._memory.split(thing.object_id, pieces[:1], pieces[1:]) if pieces else []
        parted = {model.id: Thing(model.id, model.views, [], 2, first_scene=scene.number) for model in models}
        self._confirmed |= parted
        return list(parted.values())

    def _discover(self, scene: Scene, vertices: Vertices) -> Iterator[None]:
        """Learns only from what is unexplained (thesis 5.5)."""
        vertices = likeliest(vertices[~self._is_explained(scene, vertices.new)])
        # Among few glances, few agree by chance.
        is_sparse = len(set(vertices.glances.tolist())) < _FEW_GLANCES
        for clique in find_cliques(vertices, *((3, 3) if is_sparse else (_CLIQUES_PER_SCENE, 4))):
            yield from self._pause()
            ends = (scene, clique.vertices.new), (self._kept[clique.scene], clique.vertices.old)
            if any(self._is_explained(*end).mean() >= 0.5 for end in ends):
                continue
            found = candidates.segment_clique(clique, scene, self._kept)
            if found and self._is_new(found.outlines[0]):
                _, views, sightings = yield from self._made_from(found, None)
                thing = Thing(None, views, sightings)
                self._provisional.append(thing)
                if not (yield from self._absorbed(thing)):
                    yield from self._reconsider(thing)

    def _reconsider(self, thing: Thing) -> Iterator[None]:
        """Remakes a thing from its placements for as long as that finds more, and confirms it when they suffice."""
        best = None
        while self._is_open(thing) and thing.placements_used < _SETTLED_PLACEMENTS:
            usable = [sighting for sighting in thing.sightings if sighting.scene.number >= thing.first_scene]
            placements = len(separate_placements(usable))
            due = _GROWTH * thing.placements_used if thing.object_id or best else thing.placements_used + 1
            if placements < max(due, PLACEMENTS_TO_CONFIRM):
                break
            thing.placements_used = placements
            wanted = thing.views_wanted(placements)
            yield from self._pause()
            found = candidates.segment_sightings(usable, self._kept, wanted)
            if not found or found.placements < PLACEMENTS_TO_CONFIRM:
                break
            if (thing.object_id or best) and candidates.is_unchanged(found):
                break
            pictures, views, sightings = yield from self._made_from(found, thing)
            if not self._is_open(thing) or len(separate_placements(sightings)) < 0.7 * placements:
                break
            best, thing.views, thing.sightings = pictures, views, sightings
        if not (best and self._is_open(thing)):
            return
        if thing.object_id:
            thing.views = self._memory.replace_views(thing.object_id, best).views
        elif not (yield from self._absorbed(thing)) and not self._is_offcut(thing):
            marks = [mark_of(sighting) for sighting in separate_placements(thing.sightings)]
            thing.object_id = self._memory.create(None, "learned", len(marks), best, marks).id
            self._provisional.remove(thing)
            self._confirmed[thing.object_id] = thing

    def _is_open(self, thing: Thing) -> bool:
        """Whether it is still there, and the learner's to remake."""
        return bool(thing.views) and thing in self._things

    def _made_from(
        self, found: Segmentation, thing: Thing | None
    ) -> Generator[None, None, tuple[Pictures, tuple[View, ...], list[Sighting]]]:
        """Its views, and what they find in the kept scenes that no other object explains better."""
        pictures = []
        for source in candidates.sources_of(found):
            yield from self._pause()
            pictures.append((source, build_view(source)))
        views = tuple(view for _, view in pictures)
        sightings = yield from self._search_kept_scenes(views)
        rivals = [sighting for other in self._confirmed.values() if other is not thing for sighting in other.sightings]
        return pictures, views, things.without_look_alikes(sightings, rivals)

    def _search_kept_scenes(self, views: tuple[View, ...]) -> Generator[None, None, list[Sighting]]:
        sightings = []
        for in_scene in candidates.search(views, self._kept.values()):
            sightings += in_scene
            yield from self._pause()
        return sightings

    def _absorbed(self, thing: Thing) -> Generator[None, None, bool]:
        """Joins a provisional thing with the one that it duplicates, if any. The confirmed or better one is kept."""
        for other in self._things:
            if other is not thing and things.is_duplicate(thing.sightings, other.sightings):
                heir, gone = (other, thing) if other.object_id or other.support > thing.support else (thing, other)
                self._provisional.remove(gone)
                things.absorb(heir, gone.sightings)
                heir.placements_used *= bool(heir.object_id)
                yield from self._reconsider(heir)
                return True
        return False

    def _merge_duplicates(self, moved: list[Thing]) -> None:
        """The survivor is the named one, else the larger: a scrap of a thing is often learned before the whole."""
        for thing in moved:
            for other in list(self._confirmed.values()):
                if other is thing or thing not in self._confirmed.values() or not (thing.views or other.views):
                    continue
                pairs = things.coincidences(thing.sightings, other.sightings)
                if len(separate_placements(one for one, _ in pairs)) < PLACEMENTS_TO_CONFIRM:
                    continue
                if things.is_duplicate(thing.sightings, other.sightings):
                    is_larger = pairs[0][0].area_px > pairs[0][1].area_px
                    kept, gone = (thing, other) if other.views and (is_larger or not thing.views) else (other, thing)
                    assert gone.object_id and kept.object_id
                    self._memory.merge(gone.object_id, kept.object_id, by_user=False)
                    del self._confirmed[gone.object_id]

    def _is_offcut(self, thing: Thing) -> bool:
        return any(things.is_offcut(thing.sightings, other.sightings) for other in self._confirmed.values())

    def _is_new(self, outline: Outline) -> bool:
        return bool(things.covered_in(outline.sighting.scene, self._things)[outline.mask > 0].mean() < 0.7)

    def _is_explained(self, scene: Scene, fixations: Array) -> Array:
        return places.lie_in(things.covered_in(scene, self._things), fixations)

    def _forget_old_scenes(self) -> None:
        del self._provisional[:-MAX_PROVISIONAL]
        if len(self._kept) > MAX_SCENES:
            oldest = self._kept.pop(next(iter(self._kept)))
            self._clusters.forget_scene(oldest.number)
            for thing in self._things:
                thing.sightings = [sighting for sighting in thing.sightings if sighting.scene is not oldest]
