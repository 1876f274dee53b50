"""Learns scene by scene: explain what is known, cut out what is not, and keep what is worth its cost."""

from collections import defaultdict
from collections.abc import Generator, Iterator

import numpy as np

from ...core.arrays import Array
from ..memory.memory import Memory
from ..model.views import StoredView
from ..recognition.detections import ACCEPTED_LOG_ODDS, detection_at
from ..recognition.recogniser import Recogniser
from ..recognition.solids.looks import can_look, look_at
from ..recognition.tracking.tracks import NewSides
from ..recognition.view_building import build_view
from ..world.scenes import UNKNOWN, Footage, Scene, new_scene
from .cutting import can_segment, exemplar_of, outline_of, widened
from .following import followed_into, is_blurred
from .hypotheses import Hypothesis
from .merging import MAX_VIEWS, are_two, note_strangers
from .objective import is_explained
from .observations import Observation, separate_placements
from .proposals.changes import arrivals, is_like_its_place, islands, made_out, region_round
from .proposals.recurrences import borne_out, recurrences, recurring_looks
from .refusals import Refusals
from .roster import Roster
from .scenery import Scenery
from .settling import settle, weigh
from .sides import known_as, view_of_side

_GIVEN_LOG_ODDS = 20.0  # of a view in its own picture
_DUPLICATES_SOUGHT, _MIN_LIKENESS = 2, 0.6
_RECUT_GROWTH, _SETTLED_PLACEMENTS = 1.6, 12

type _Steps = Iterator[None]


class Learner:
    """Its work comes in short steps. Between any two, a user may name, merge or forget objects."""

    def __init__(self, memory: Memory) -> None:
        self._memory, self._roster, self._refusals = memory, Roster(memory), Refusals()
        self.scenes = Scenery()
        self.scenes_learned = 0

    def learn(
        self,
        picture: Array,
        pixel_from_base: Array | None = None,
        scale: float = 1.0,
        source: str | None = None,
        camera: int = 0,
        footage: Footage | None = None,
        seen: Array | None = None,
    ) -> _Steps:
        """`pixel_from_base` says where a head was pointing, and `scale` how far the picture has been shrunk."""
        last = self.scenes.last_of(camera)
        scene = new_scene(self.scenes_learned, picture, pixel_from_base, scale, source, camera, footage, last, seen)
        try:
            is_news = self.scenes.admit(scene)
            self.scenes_learned += is_news
            for _ in self._learn_from(scene, last) if is_news else self._look_again(last, scene):
                yield
                self._roster.sync()
            self._roster.sync()
            for hypothesis in self._roster:  # a spot may now have been seen empty, or a thing to stay
                if hypothesis.is_provisional and any(one.scene.place == scene.place for one in hypothesis.observations):
                    weigh(hypothesis, self._roster, self.scenes)
        finally:
            gone = self.scenes.tidy()
        self._roster.tidy(gone)

    def learn_sides(self, new: NewSides, source: str | None) -> _Steps:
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
    def _observations(self) -> list[Observation]:
        return [one for hypothesis in self._roster for one in hypothesis.observations]

    def _learn_from(self, scene: Scene, last: Scene | None) -> _Steps:
        yield
        self.scenes.survey(scene, scene.region(UNKNOWN))
        yield
        moved = self._explain(scene, last)
        for hypothesis in self._roster:
            for before in [one for one in hypothesis.observations if one.scene is last and one.is_convincing]:
                yield from self._follow(hypothesis, before, scene)
        moved += yield from self._try_changes(scene)
        if scene.take == scene.number and not scene.has_head:
            yield from self._try_recurrences(scene, is_new_place=not last or last.place != scene.place)
        for hypothesis in dict.fromkeys(moved):
            yield from self._recut(hypothesis)
            yield from self._seek_duplicates(hypothesis, scene)
            settle(hypothesis, self._roster, self.scenes)

    def _look_again(self, last: Scene | None, scene: Scene) -> _Steps:
        """If the last scene has lasted, then nothing in it was on the move, whatever led up to it."""
        if last and last.lead_in and last.take == scene.take:
            last.lead_in = ()
            yield
            yield from self._try_changes(last)

    def _try_changes(self, scene: Scene) -> Generator[None, None, list[Hypothesis]]:
        """Returns the hypotheses that prove to have stood where something has gone."""
        moved = []
        for proposal in arrivals(scene, self.scenes):
            if self._is_wanted(proposal):
                yield from self._try_arrival(proposal)
        for proposal in islands(scene, self.scenes):
            if proposal.scene is not scene and not self._stood_there(proposal):  # it was ground there, so unsearched
                self.scenes.survey(proposal.scene, region_round(proposal))
                moved += self._explain(proposal.scene, None)
            is_wanted = self._is_wanted(proposal) and not self._stood_there(proposal)
            if is_wanted and (thing := made_out(proposal, self.scenes)):
                yield from self._try([thing])
        return moved

    def _try_recurrences(self, scene: Scene, *, is_new_place: bool) -> _Steps:
        for new, old in recurrences(scene, self.scenes.cluster(scene), self.scenes) if is_new_place else ():
            yield
            pair = borne_out(new, old, self.scenes) if self._is_wanted(new) and self._is_wanted(old) else []
            if pair and self._is_wanted(pair[0]):
                yield from self._try(pair)
        for proposal in recurring_looks(scene, self.scenes):
            if self._is_wanted(proposal):
                yield from self._try([proposal])

    def _explain(self, scene: Scene, last: Scene | None) -> list[Hypothesis]:
        """Records what the known views find. Returns the hypotheses that are at a new placement."""
        recognisers, owners = self._roster.recognisers()
        moves: dict[Hypothesis, list[Observation]] = defaultdict(list)
        for recogniser in recognisers:
            for seen in self.scenes.search(recogniser, scene):
                hypothesis = owners[seen.view]
                if not any(seen.is_same_placement(earlier) for earlier in hypothesis.observations):
                    assert seen.detection is not None
                    is_own = owners[recogniser.told_apart(scene.pyramid, seen.detection).view] is hypothesis
                    moves[hypothesis] += [seen] * (is_own and seen.is_convincing)
                if not any(seen.coincides_with(earlier) for earlier in hypothesis.observations):
                    seen.is_passing = bool(scene.lead_in and last and not seen.spot.is_occupied_in(last))
                    hypothesis.observations.append(seen)
        for hypothesis, placements in moves.items():
            self._roster.count(hypothesis, placements)
        note_strangers(self._roster, scene)
        return list(moves)

    def _follow(
        self, hypothesis: Hypothesis, before: Observation, scene: Scene
    ) -> Generator[None, None, Observation | None]:
        """Into the next scene or the one before. If no view fits it there, it has shown a new side."""
        if hypothesis not in self._roster or not (seen := followed_into(scene, before, hypothesis, self.scenes)):
            return None
        if any(one.is_convincing and one.coincides_with(seen) for one in self._observations):
            return None  # it has slid onto a neighbour
        hypothesis.observations.append(seen)
        if self._is_wanted(seen):
            yield from self._try([Observation.in_box(scene, seen.box_xyxy, seen.look)], is_followed=True)
        return seen

    def _is_wanted(self, proposal: Observation) -> bool:
        if self._refusals.cover(proposal) or is_blurred(proposal) or proposal.scene.is_blanked_in(proposal.box_xyxy):
            return False
        known = [one for one in self._observations if one is not proposal]
        full = (hypothesis for hypothesis in self._roster if len(hypothesis.views) >= MAX_VIEWS)
        is_spare = any(proposal.coincides_with(one) for hypothesis in full for one in hypothesis.observations)
        return not (is_spare or is_explained(proposal, known, self.scenes))

    def _stood_there(self, proposal: Observation) -> bool:
        return any(
            one.is_convincing and one.is_same_placement(proposal) and one.spot.is_occupied_in(proposal.scene)
            for hypothesis in self._roster
            for one in hypothesis.observations
        )

    def _try_arrival(self, proposal: Observation) -> _Steps:
        yield
        if not is_like_its_place(proposal, self.scenes) and proposal.spot.vacancies(self.scenes):
            yield from self._try([proposal])
        else:
            self._refusals.note_if_person(proposal)

    def _try(self, proposal: list[Observation], *, is_followed: bool = False) -> _Steps:
        """Makes a hypothesis of one view. It may prove to be another side of one that there is."""
        if not (new := (yield from self._cut(proposal))):
            self._refusals.note(proposal[0])
            return
        self._roster.add(new)
        before: Observation | None = new.observations[0]
        (_, view), survivor = new.own_views[0], settle(new, self._roster, self.scenes)
        if not any(own.template is view.template for own in survivor.views):
            self._refusals.note(proposal[0])  # it has added nothing
        elif survivor is new and not is_followed:
            while before and (earlier := self.scenes.leading_to(before.scene)):
                known = [one for one in new.observations if one.scene is earlier and one.is_convincing]
                before = known[0] if len(known) == 1 else (yield from self._follow(new, before, earlier))
            settle(new, self._roster, self.scenes)

    def _cut(self, proposal: list[Observation]) -> Generator[None, None, Hypothesis | None]:
        """With all that its view finds in the kept scenes, its own picture first."""
        yield
        outline = outline_of(proposal, self.scenes)
        if outline and can_segment() and (wider := widened(outline, self._observations)):
            yield
            outline = outline_of([wider], self.scenes) or outline
        if not (outline and (made := exemplar_of(outline))):
            return None
        yield
        (exemplar, scene_from_object), scene = made, outline.observation.scene
        view = build_view(exemplar)
        pose = scene_from_object @ np.linalg.inv(view.unit_from_object)
        source = Observation.of(scene, detection_at(view, pose, _GIVEN_LOG_ODDS, 1.0))
        hypothesis = Hypothesis([StoredView(exemplar, view)], [source])
        for other in self.scenes.worth_searching_from(scene):
            yield
            found = self.scenes.search(hypothesis.recogniser, other)
            hypothesis.observations += [one for one in found if not one.coincides_with(source)]
        return hypothesis

    def _seek_duplicates(self, hypothesis: Hypothesis, scene: Scene) -> _Steps:
        """A look is credited to the likeliest object alone, so the next likeliest is asked if it is there too."""
        seen = [one for one in hypothesis.observations if one.scene is scene and one.is_sure]
        if not (seen and hypothesis.model and can_look()):
            return
        (look,) = look_at(scene.pyramid, [seen[0].box_xyxy])
        others = [one for one in self._roster if one.model and not (one is hypothesis or one in hypothesis.strangers)]
        for other in sorted(others, key=lambda one: -one.likeness(look))[:_DUPLICATES_SOUGHT]:
            if other.likeness(look) > _MIN_LIKENESS and not are_two(hypothesis, other):
                found = other.recogniser.with_looks(scene.pyramid, [], [look])
                other.observations += [Observation.of(scene, one) for one in found if one.log_odds >= ACCEPTED_LOG_ODDS]
        yield

    def _recut(self, hypothesis: Hypothesis) -> _Steps:
        """Without the segmenter, an outline gets better with each placement that it is drawn from."""
        if can_segment() or hypothesis.is_users or hypothesis not in self._roster:
            return
        placements = separate_placements(one for one in hypothesis.observations if one.is_aligned)
        if _RECUT_GROWTH * hypothesis.placements_cut_from <= min(len(placements), _SETTLED_PLACEMENTS):
            hypothesis.placements_cut_from = len(placements)
            yield from self._try(placements)
