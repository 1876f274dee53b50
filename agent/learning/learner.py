"""Learns scene by scene: explain what is known, group what is not, and confirm what keeps coming back."""

from collections import defaultdict
from collections.abc import Generator, Iterator

from ...core.arrays import Array
from ...core.regions import lie_in
from ..memory.memory import Memory
from ..model.features import join_features
from ..model.views import StoredView, View
from ..recognition.descriptors import describe
from ..recognition.detections import ACCEPTED_LOG_ODDS, Detection, compete
from ..recognition.peaks import find_peaks
from ..recognition.recogniser import Recogniser
from ..recognition.tracking.tracks import NewSides
from ..recognition.view_building import build_view
from ..world import places
from ..world.scenes import Scene, new_scene
from . import hypotheses
from .hypotheses import ObjectHypothesis
from .masks import Outline, Segmentation
from .observations import MIN_AGREEMENT, Observation, separate_placements
from .placements import mark_of, unseen_marks
from .proposals import candidates
from .proposals.cliques import find_cliques
from .proposals.clusters import PartClusters, Vertices, likeliest
from .proposals.figure import describe_figure, matches_by_scene, without_the_place
from .proposals.splitting import PARTIAL_LOG_ODDS, may_be_parted, parted_pieces
from .sides import known_as, view_of_side

MAX_SCENES = 64
MAX_PROVISIONAL = 24
MAX_UNNAMED = 200
MAX_VIEWS = 12  # an object with this many gains more only from a user
PLACEMENTS_TO_CONFIRM = 3

_FEATURES = 800
_FEW_FEATURES = 150
_CLIQUES_PER_SCENE = 10
_GROWTH = 1.6  # in placements, before a thing is worth remaking
_SETTLED_PLACEMENTS = 8  # a mask gains little from more


class Learner:
    """Its work comes in short steps. Between any two, a user may name, merge or forget objects."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self.scenes: dict[int, Scene] = {}  # those that are kept, by number
        self._clusters = PartClusters()
        self._confirmed: dict[int, ObjectHypothesis] = {}
        self._provisional: list[ObjectHypothesis] = []
        self._provisional_recogniser = Recogniser([])
        self.scenes_learned = 0

    def learn(
        self,
        picture: Array,
        pixel_from_base: Array | None = None,
        scale: float = 1.0,
        source: str | None = None,
        camera: int = 0,
    ) -> Iterator[None]:
        """`pixel_from_base` says where a head was pointing, and `scale` how far the picture has been shrunk."""
        scene = new_scene(self.scenes_learned, picture, pixel_from_base, scale, source, camera)
        last = next((one for one in reversed(self.scenes.values()) if one.camera == camera), None)
        if last and not scene.has_head:
            places.join_still_camera(scene, last)
        if not places.is_news(scene, self.scenes):
            return
        everywhere = describe(scene.pyramid, find_peaks(scene.pyramid, _FEATURES))
        vertices = self._clusters.add_scene(scene.number, everywhere)
        if not scene.has_head:
            places.join_moved_camera(scene, matches_by_scene(vertices, self.scenes))
        novelty = places.novelty_of(scene, self.scenes)
        at_figure = describe_figure(scene, novelty)
        vertices += self._clusters.add_scene(scene.number, at_figure)
        scene.features = join_features([everywhere, at_figure])
        self.scenes[scene.number] = scene
        self.scenes_learned += 1
        try:
            yield
            self._sync_with_memory()
            moved, parted = self._explain(scene)
            for hypothesis in parted:
                hypothesis.observations = yield from self._search_kept_scenes(hypothesis.views)
            for hypothesis in self._provisional:
                if hypothesis.placements_used >= PLACEMENTS_TO_CONFIRM and hypothesis.has_left_a_spot(scene):
                    hypothesis.placements_used -= 1
                    moved.append(hypothesis)
            for hypothesis in moved:
                yield from self._reconsider(hypothesis)
            yield from self._pause()
            self._merge_duplicates(moved)
            yield from self._pause()
            for piece in without_the_place(scene, novelty, vertices, self.scenes):
                yield from self._discover(scene, piece)
        finally:
            self._forget_old_scenes()
        if len(self._confirmed) > MAX_UNNAMED:
            for object_id in self._memory.stalest_unnamed()[:-MAX_UNNAMED]:
                self._memory.forget(object_id)

    def learn_sides(self, new: NewSides, source: str | None) -> Iterator[None]:
        """Those that the object needs and has room for, each linked to the one before."""
        last = None
        for side in new.sides:
            model = self._memory.knowledge.models.get(new.object_id)
            if not model or len(model.views) >= MAX_VIEWS or side.turned_from not in model.views:
                return
            if not known_as(side, Recogniser(model.views)) and (stored := view_of_side(side, source)):
                self._memory.add_turned_views(model.id, [stored], last or side.turned_from)
                last = stored.view
            yield

    @property
    def _hypotheses(self) -> list[ObjectHypothesis]:
        return [*self._confirmed.values(), *self._provisional]

    def _pause(self) -> Iterator[None]:
        before = self._memory.knowledge
        yield
        if self._memory.knowledge is not before:
            self._sync_with_memory()

    def _sync_with_memory(self) -> None:
        """An earlier run has made objects, and a user may have named, merged or forgotten some."""
        models = self._memory.knowledge.models
        self._confirmed = {
            key: self._confirmed.get(key) or ObjectHypothesis(key, (), placements_used=model.sightings)
            for key, model in models.items()
        }
        for key, model in models.items():
            # The kept scenes could not make again a side that was gained by turning.
            has_turned = any(link.kind == "turned" for link in model.links)
            is_open = not (model.is_named or has_turned) and all(view.is_outlined for view in model.views)
            self._confirmed[key].views = model.views if is_open else ()

    def _explain(self, scene: Scene) -> tuple[list[ObjectHypothesis], list[ObjectHypothesis]]:
        """Records observations. Returns the things seen at a new placement, and the pieces of those that came apart."""
        knowledge = self._memory.knowledge
        provisional = {view: hypothesis for hypothesis in self._provisional for view in hypothesis.views}
        if tuple(provisional) != self._provisional_recogniser.library.views:
            self._provisional_recogniser = Recogniser(list(provisional), list(map(id, provisional.values())))
        detections: dict[ObjectHypothesis, list[Detection]] = defaultdict(list)
        for detection in knowledge.recogniser.recognise(scene.pyramid, scene.features, min_log_odds=PARTIAL_LOG_ODDS):
            detections[self._confirmed[knowledge.owner(detection.view).id]].append(detection)
        for detection in self._provisional_recogniser.recognise(scene.pyramid, scene.features):
            detections[provisional[detection.view]].append(detection)

        pieces = {hypothesis: self._split(hypothesis, own, scene) for hypothesis, own in detections.items()}
        seen = {
            hypothesis: [
                Observation.of(scene, detection)
                for detection in compete(own)
                if detection.log_odds >= ACCEPTED_LOG_ODDS and detection.agreement >= MIN_AGREEMENT
            ]
            for hypothesis, own in detections.items()
            if not pieces[hypothesis]
        }
        moves: dict[ObjectHypothesis, list[Observation]] = defaultdict(list)
        for hypothesis, own in seen.items():
            rivals = [one for other in seen if other is not hypothesis and other.object_id for one in seen[other]]
            for observation in hypotheses.without_look_alikes(own, rivals):
                if not any(observation.is_same_placement(earlier) for earlier in hypothesis.observations):
                    moves[hypothesis].append(observation)
                hypothesis.observations.append(observation)
        self._count(moves, scene)
        return list(moves), [piece for own in pieces.values() for piece in own]

    def _count(self, moves: dict[ObjectHypothesis, list[Observation]], scene: Scene) -> None:
        """Not the placements of its look-alikes, nor those that an earlier run has counted."""
        recogniser, unseen = self._memory.knowledge.recogniser, {}
        library = recogniser.library
        for hypothesis, observations in moves.items():
            own = [
                one
                for one in observations
                if one.detection and one.detection.view in library.rows
                if library.object_of(recogniser.told_apart(scene.pyramid, one.detection).view) == hypothesis.object_id
            ]
            if (
                hypothesis.object_id
                and own
                and (marks := unseen_marks(own, self._memory.placements_of(hypothesis.object_id)))
            ):
                unseen[hypothesis.object_id] = marks
        self._memory.count_sightings(unseen)

    def _split(self, hypothesis: ObjectHypothesis, detections: list[Detection], scene: Scene) -> list[ObjectHypothesis]:
        """Its pieces, if it has come apart. The larger one keeps its id."""
        if not (hypothesis.object_id and hypothesis.views and may_be_parted(detections)):
            return []
        whole = self._memory.pictures_of(hypothesis.object_id)[0].exemplar
        pieces = [StoredView(piece, build_view(piece)) for piece in parted_pieces(whole, detections, scene)]
        models = self._memory.replace_with_pieces(hypothesis.object_id, pieces[:1], pieces[1:]) if pieces else []
        parted = {
            model.id: ObjectHypothesis(model.id, model.views, [], 2, first_scene=scene.number) for model in models
        }
        self._confirmed |= parted
        return list(parted.values())

    def _discover(self, scene: Scene, vertices: Vertices) -> Iterator[None]:
        """Learns only from what is unexplained (thesis 5.5)."""
        vertices = likeliest(vertices[~self._is_explained(scene, vertices.new)])
        # Among few features, few agree by chance.
        is_sparse = len(set(vertices.features.tolist())) < _FEW_FEATURES
        for clique in find_cliques(vertices, *((3, 3) if is_sparse else (_CLIQUES_PER_SCENE, 4))):
            yield from self._pause()
            ends = (scene, clique.vertices.new), (self.scenes[clique.scene], clique.vertices.old)
            if any(self._is_explained(*end).mean() >= 0.5 for end in ends):
                continue
            found = candidates.segment_clique(clique, scene, self.scenes)
            if found and self._is_new(found.outlines[0]):
                _, views, observations = yield from self._made_from(found, None)
                hypothesis = ObjectHypothesis(None, views, observations)
                self._provisional.append(hypothesis)
                if not (yield from self._merged(hypothesis)):
                    yield from self._reconsider(hypothesis)

    def _reconsider(self, hypothesis: ObjectHypothesis) -> Iterator[None]:
        """Remakes a thing from its placements for as long as that finds more, and confirms it when they suffice."""
        best = None
        while self._is_open(hypothesis) and hypothesis.placements_used < _SETTLED_PLACEMENTS:
            usable = [one for one in hypothesis.observations if one.scene.number >= hypothesis.first_scene]
            placements = len(separate_placements(usable))
            due = (
                _GROWTH * hypothesis.placements_used if hypothesis.object_id or best else hypothesis.placements_used + 1
            )
            if placements < max(due, PLACEMENTS_TO_CONFIRM):
                break
            hypothesis.placements_used = placements
            wanted = hypothesis.views_wanted(placements)
            yield from self._pause()
            found = candidates.segment_observations(usable, self.scenes, wanted)
            if not found or found.placements < PLACEMENTS_TO_CONFIRM:
                break
            if (hypothesis.object_id or best) and candidates.is_unchanged(found):
                break
            stored, views, observations = yield from self._made_from(found, hypothesis)
            if not self._is_open(hypothesis) or len(separate_placements(observations)) < 0.7 * placements:
                break
            best, hypothesis.views, hypothesis.observations = stored, views, observations
        if not (best and self._is_open(hypothesis)):
            return
        if hypothesis.object_id:
            hypothesis.views = self._memory.replace_views(hypothesis.object_id, best).views
        elif not (yield from self._merged(hypothesis)) and not self._is_fragment(hypothesis):
            marks = [mark_of(observation) for observation in separate_placements(hypothesis.observations)]
            hypothesis.object_id = self._memory.create_learned(best, marks).id
            self._provisional.remove(hypothesis)
            self._confirmed[hypothesis.object_id] = hypothesis

    def _is_open(self, hypothesis: ObjectHypothesis) -> bool:
        """Whether it is still there, and the learner's to remake."""
        return bool(hypothesis.views) and hypothesis in self._hypotheses

    def _made_from(
        self, found: Segmentation, hypothesis: ObjectHypothesis | None
    ) -> Generator[None, None, tuple[list[StoredView], tuple[View, ...], list[Observation]]]:
        """Its views, and what they find in the kept scenes that no other object explains better."""
        stored = []
        for exemplar in candidates.exemplars_of(found):
            yield from self._pause()
            stored.append(StoredView(exemplar, build_view(exemplar)))
        views = tuple(view for _, view in stored)
        observations = yield from self._search_kept_scenes(views)
        rivals = [one for other in self._confirmed.values() if other is not hypothesis for one in other.observations]
        return stored, views, hypotheses.without_look_alikes(observations, rivals)

    def _search_kept_scenes(self, views: tuple[View, ...]) -> Generator[None, None, list[Observation]]:
        observations = []
        for in_scene in candidates.search(views, self.scenes.values()):
            observations += in_scene
            yield from self._pause()
        return observations

    def _merged(self, hypothesis: ObjectHypothesis) -> Generator[None, None, bool]:
        """Joins a provisional thing with the one that it duplicates, if any. The confirmed or better one is kept."""
        for other in self._hypotheses:
            if other is not hypothesis and hypotheses.is_duplicate(hypothesis.observations, other.observations):
                survivor, gone = (
                    (other, hypothesis)
                    if other.object_id or other.support > hypothesis.support
                    else (hypothesis, other)
                )
                self._provisional.remove(gone)
                hypotheses.merge_into(survivor, gone.observations)
                survivor.placements_used *= bool(survivor.object_id)
                yield from self._reconsider(survivor)
                return True
        return False

    def _merge_duplicates(self, moved: list[ObjectHypothesis]) -> None:
        """The survivor is the named one, else the larger: a fragment of a thing is often learned before the whole."""
        for hypothesis in moved:
            for other in list(self._confirmed.values()):
                if (
                    other is hypothesis
                    or hypothesis not in self._confirmed.values()
                    or not (hypothesis.views or other.views)
                ):
                    continue
                pairs = hypotheses.coincidences(hypothesis.observations, other.observations)
                if len(separate_placements(one for one, _ in pairs)) < PLACEMENTS_TO_CONFIRM:
                    continue
                if hypotheses.is_duplicate(hypothesis.observations, other.observations):
                    is_larger = pairs[0][0].area_px > pairs[0][1].area_px
                    kept, gone = (
                        (hypothesis, other)
                        if other.views and (is_larger or not hypothesis.views)
                        else (other, hypothesis)
                    )
                    assert gone.object_id and kept.object_id
                    self._memory.merge(gone.object_id, kept.object_id, by_user=False)
                    del self._confirmed[gone.object_id]

    def _is_fragment(self, hypothesis: ObjectHypothesis) -> bool:
        return any(
            hypotheses.is_fragment(hypothesis.observations, other.observations) for other in self._confirmed.values()
        )

    def _is_new(self, outline: Outline) -> bool:
        return bool(hypotheses.covered_in(outline.observation.scene, self._hypotheses)[outline.mask > 0].mean() < 0.7)

    def _is_explained(self, scene: Scene, keypoints: Array) -> Array:
        return lie_in(hypotheses.covered_in(scene, self._hypotheses), keypoints)

    def _forget_old_scenes(self) -> None:
        del self._provisional[:-MAX_PROVISIONAL]
        if len(self.scenes) > MAX_SCENES:
            oldest = self.scenes.pop(next(iter(self.scenes)))
            self._clusters.forget_scene(oldest.number)
            for hypothesis in self._hypotheses:
                hypothesis.observations = [one for one in hypothesis.observations if one.scene is not oldest]
