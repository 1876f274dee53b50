"""Learns scene by scene: explain what is known, cut out what is not, and keep what is worth its cost."""

from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from functools import partial

import numpy as np

from ...core.arrays import Array
from ...core.boxes import overlaps
from ..memory.memory import Memory
from ..model.views import StoredView
from ..recognition.detections import detection_at
from ..recognition.recogniser import Recogniser
from ..recognition.solids.looks import look_at
from ..recognition.tracking.tracks import NewSides
from ..recognition.view_building import build_view
from ..world.scenes import UNKNOWN, Footage, Scene, new_scene
from .cutting import DBG, can_segment, exemplar_of, outline_of
from .following import followed
from .hypotheses import Hypothesis
from .merging import MAX_VIEWS, are_two, tie_between
from .objective import is_explained, is_worth_keeping
from .observations import Observation, separate_placements
from .proposals.changes import arrivals, islands, region_round
from .proposals.recurrences import borne_out, recurrences
from .roster import Roster
from .scenery import Scenery
from .sides import known_as, view_of_side

_GIVEN_LOG_ODDS = 20.0  # of a view in its own picture
_RECUT_GROWTH, _SETTLED_PLACEMENTS = 1.6, 8
_SCENES_SEARCHED = 10  # of the same footage, on either side
_FOLLOWED_OVERLAP = 0.45


class Learner:
    """Its work comes in short steps. Between any two, a user may name, merge or forget objects."""

    def __init__(self, memory: Memory) -> None:
        self._memory, self._roster = memory, Roster(memory)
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
    ) -> Iterator[None]:
        """`pixel_from_base` says where a head was pointing, and `scale` how far the picture has been shrunk."""
        last = self.scenes.last_of(camera)
        scene = new_scene(self.scenes_learned, picture, pixel_from_base, scale, source, camera, footage, last)
        try:
            is_news = self.scenes.admit(scene)
            self.scenes_learned += is_news
            for _ in self._learn_from(scene, last, footage) if is_news else self._weigh_again(last):
                yield
                self._roster.sync()
        finally:
            self._roster.sync()
            self._roster.tidy(self.scenes.tidy())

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

    def _learn_from(self, scene: Scene, last: Scene | None, footage: Footage | None) -> Iterator[None]:
        yield
        self.scenes.survey(scene, scene.region(UNKNOWN))
        yield
        seen = self._explain(scene)
        yield
        if last and footage and last.take == scene.take and len(footage.lead_in) > 1 and can_segment():
            yield from self._follow(last, scene, footage.lead_in)
        for proposal in arrivals(scene, self.scenes):
            if self._is_wanted(proposal) and proposal.spot.vacancies(self.scenes):
                yield from self._try([proposal])
        for proposal in islands(scene, self.scenes):
            if proposal.scene is not scene and not self._stood_there(proposal):
                self.scenes.survey(proposal.scene, region_round(proposal))
                seen += self._explain(proposal.scene)
            if self._is_wanted(proposal) and not self._stood_there(proposal):
                looks = self.scenes.look_at(proposal.scene, [proposal.box_xyxy]) if can_segment() else []
                if not looks:
                    yield from self._try([proposal])
                elif looks[0].wholeness > 1.5 and overlaps(looks[0].box_xyxy, proposal.box_xyxy) > 0.45:
                    yield from self._try([Observation.in_box(proposal.scene, looks[0].box_xyxy)])
        if not (scene.has_head or (last and (last.take == scene.take or last.place == scene.place))):
            for new, old in recurrences(scene, self.scenes.cluster(scene), self.scenes):
                if self._is_wanted(new) and self._is_wanted(old) and (pair := borne_out(new, old, self.scenes)):
                    yield from self._try(pair)
                yield
        for hypothesis in dict.fromkeys(seen):
            yield from self._recut(hypothesis)
            self._settle(hypothesis)
        yield from self._weigh_again(scene)

    def _weigh_again(self, scene: Scene | None) -> Iterator[None]:
        """A spot may now have been seen empty, or a thing to stay."""
        yield
        for hypothesis in self._roster:
            if (
                hypothesis.is_provisional
                and scene
                and any(one.scene.place == scene.place for one in hypothesis.observations)
            ):
                self._weigh(hypothesis)

    def _explain(self, scene: Scene) -> list[Hypothesis]:
        """Records what the known views find. Returns the hypotheses that are at a new placement."""
        (recognisers, owners), moves = self._roster.recognisers(), defaultdict(list)
        for recogniser in recognisers:
            for seen in self.scenes.search(recogniser, scene):
                assert seen.detection is not None
                hypothesis = owners[seen.detection.view]
                if not any(seen.is_same_placement(earlier) for earlier in hypothesis.observations):
                    is_own = owners[recogniser.told_apart(scene.pyramid, seen.detection).view] is hypothesis
                    moves[hypothesis] += [seen] * (is_own and seen.is_convincing)
                if not any(seen.coincides_with(earlier) for earlier in hypothesis.observations):
                    hypothesis.observations.append(seen)
        for hypothesis, placements in moves.items():
            self._roster.count(hypothesis, placements)
        return list(moves)

    def _follow(self, last: Scene, scene: Scene, greys: Sequence[Array]) -> Iterator[None]:
        """Whatever moved from the last scene into this one and now shows a side that no view fits gains that side."""
        shrink = len(greys[0]) / len(scene.picture)
        for hypothesis in self._roster:
            for before in [one for one in hypothesis.observations if one.scene is last and one.is_convincing]:
                if len(hypothesis.views) >= MAX_VIEWS or before.spot.is_occupied_in(scene):
                    continue
                if (box := followed(before.box_xyxy * shrink, greys)) is None:
                    continue
                if not self._is_wanted(Observation.in_box(scene, box := box / shrink)):
                    continue
                (look,), (old,) = self.scenes.look_at(scene, [box]), look_at(last.pyramid, [before.box_xyxy])
                proposal = Observation.in_box(scene, look.box_xyxy)
                DBG[2] = float(look.kind @ old.kind)
                if overlaps(look.box_xyxy, box) > _FOLLOWED_OVERLAP and look.kind @ old.kind > 0.45:
                    if self._is_wanted(proposal) and proposal.spot.vacancies(self.scenes):
                        yield from self._try([proposal], (hypothesis, before))

    def _is_wanted(self, proposal: Observation) -> bool:
        known = [one for hypothesis in self._roster for one in hypothesis.observations]
        full = [
            one for hypothesis in self._roster if len(hypothesis.views) >= MAX_VIEWS for one in hypothesis.observations
        ]
        return not (is_explained(proposal, known, self.scenes) or any(proposal.coincides_with(one) for one in full))

    def _stood_there(self, proposal: Observation) -> bool:
        return any(
            one.is_convincing and one.is_same_placement(proposal) and one.spot.is_occupied_in(proposal.scene)
            for hypothesis in self._roster
            for one in hypothesis.observations
        )

    def _try(
        self, proposal: list[Observation], turned_from: tuple[Hypothesis, Observation] | None = None
    ) -> Iterator[None]:
        """Makes a hypothesis of one view. It may prove to be another side of one that there is."""
        if not (new := (yield from self._cut(proposal))):
            return
        self._roster.add(new)
        if turned_from and turned_from[0] in self._roster and not are_two(new, turned_from[0]):
            (old, before), source = turned_from, new.observations[0]
            moved = np.array([[1, 0, (shift := source.centre - before.centre)[0]], [0, 1, shift[1]], [0, 0, 1]])
            assert before.detection is not None
            self._roster.merge(
                new, old, (source, Observation.of(source.scene, before.detection.moved(moved))), "turned"
            )
            new = old
        self._settle(new)

    def _cut(self, proposal: list[Observation]) -> Generator[None, None, Hypothesis | None]:
        """With all that its view finds in the kept scenes, its own picture first."""
        yield
        outline = outline_of(proposal, self.scenes)
        if not (outline and (made := exemplar_of(outline))):
            return None
        yield
        (exemplar, scene_from_object), scene = made, outline.observation.scene
        view = build_view(exemplar)
        pose = scene_from_object @ np.linalg.inv(view.unit_from_object)
        source = Observation.of(scene, detection_at(view, pose, _GIVEN_LOG_ODDS, 1.0))
        hypothesis, recogniser = Hypothesis([StoredView(exemplar, view)], [source]), Recogniser([view])
        for other in self.scenes:
            if (
                other.take == scene.take
                and _SCENES_SEARCHED < abs(other.number - scene.number)
                and other.number != other.take
            ):
                continue
            yield
            hypothesis.observations += [
                one for one in self.scenes.search(recogniser, other) if not one.coincides_with(source)
            ]
        return hypothesis

    def _recut(self, hypothesis: Hypothesis) -> Iterator[None]:
        """Without the segmenter, an outline gets better with each placement that it is drawn from."""
        placements = separate_placements(one for one in hypothesis.observations if one.is_aligned)
        is_due = _RECUT_GROWTH * hypothesis.placements_cut_from <= min(
            len(placements), _RECUT_GROWTH * _SETTLED_PLACEMENTS
        )
        if is_due and not (can_segment() or hypothesis.is_users) and hypothesis in self._roster:
            hypothesis.placements_cut_from = len(placements)
            yield from self._try(placements)

    def _settle(self, hypothesis: Hypothesis) -> None:
        """Merges it with whatever is the same thing, and puts it to the test."""
        if hypothesis not in self._roster:
            return
        for other in self._roster:
            gone, survivor = sorted((hypothesis, other), key=_seniority)
            if other is not hypothesis and not gone.is_users and (tie := tie_between(gone, survivor)):
                self._roster.merge(gone, survivor, tie, "aligned")
                self._settle(survivor)
                return
        self._weigh(hypothesis)

    def _weigh(self, hypothesis: Hypothesis) -> None:
        if hypothesis.is_provisional and is_worth_keeping(hypothesis, self._rivals_of(hypothesis), self.scenes):
            self._roster.confirm(hypothesis)
        if hypothesis.model:
            self._drop_what_is_explained_by(hypothesis)

    def _drop_what_is_explained_by(self, rival: Hypothesis) -> None:
        """A fragment is often learned before the whole, and two things that moved together before they part."""
        for one in self._roster:
            if (
                one.model
                and not one.is_users
                and one is not rival
                and any(
                    overlaps(a.box_xyxy, b.box_xyxy) > 0
                    for a in one.observations
                    for b in rival.observations
                    if a.scene is b.scene
                )
            ):
                alone, beside_rivals = (
                    partial(is_worth_keeping, Hypothesis(observations=one.observations), rivals, self.scenes)
                    for rivals in ([], self._rivals_of(one))
                )
                if not beside_rivals() and alone():
                    self._roster.drop(one, rival)

    def _rivals_of(self, hypothesis: Hypothesis) -> list[Observation]:
        others = (one for one in self._roster if one is not hypothesis and not one.is_provisional)
        return [seen for one in others for seen in one.observations]


def _seniority(hypothesis: Hypothesis) -> tuple[bool, bool, int, int]:
    model = hypothesis.model
    return hypothesis.is_users, model is not None, -model.id if model else 0, len(hypothesis.observations)
