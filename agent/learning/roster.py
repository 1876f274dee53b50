"""All the hypotheses, kept in step with the memory, which users change too."""

from collections.abc import Iterator

from ..memory.memory import Memory
from ..model.objects import LinkKind
from ..model.views import View
from ..recognition.recogniser import Recogniser
from ..world.scenes import Scene
from .hypotheses import Hypothesis
from .merging import Tie, in_frame_of, spare_views
from .observations import Observation, separate_placements
from .placements import unseen_marks
from .structure import tallied

MAX_PROVISIONAL = 32
MAX_UNNAMED = 200


class Roster:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._objects: dict[int, Hypothesis] = {}
        self._others: list[Hypothesis] = []
        self._own_recogniser = Recogniser([])
        self._saved: dict[Hypothesis, tuple[tuple[View, ...], int]] = {}

    def __iter__(self) -> Iterator[Hypothesis]:
        return iter([*self._objects.values(), *self._others])

    def sync(self) -> None:
        """An earlier run has made hypotheses, and a user may have named, merged, rejected or forgotten objects."""
        models = self._memory.knowledge.models
        self._objects = {key: self._objects.get(key) or Hypothesis() for key in models}
        for key, hypothesis in self._objects.items():
            hypothesis.model = models[key]
        known = {one.stored_id for one in self._others}
        for key, stored in self._memory.unconfirmed.items():
            if key not in known:
                hypothesis = Hypothesis([*stored.views], [], dict.fromkeys(stored.marks), None, stored.is_rejected, key)
                self._others.append(hypothesis)
                self._saved[hypothesis] = _state_of(hypothesis)

    def recognisers(self) -> tuple[list[Recogniser], dict[View, Hypothesis]]:
        """For the objects' views and for all others, and whose each view is."""
        own = {view: number for number, one in enumerate(self) for _, view in one.own_views}
        if tuple(own) != self._own_recogniser.library.views:
            self._own_recogniser = Recogniser(list(own), list(own.values()))
        both = self._memory.knowledge.recogniser, self._own_recogniser
        return [one for one in both if one.library.views], {view: one for one in self for view in one.views}

    def add(self, hypothesis: Hypothesis) -> None:
        self._others.append(hypothesis)

    def confirm(self, hypothesis: Hypothesis) -> None:
        hypothesis.model = self._memory.create_learned(
            hypothesis.own_views, list(hypothesis.marks), hypothesis.stored_id
        )
        hypothesis.own_views, hypothesis.stored_id = [], None
        self._others.remove(hypothesis)
        self._objects[hypothesis.model.id] = hypothesis
        self._weigh_parts(hypothesis, separate_placements(hypothesis.observations))

    def merge(self, gone: Hypothesis, survivor: Hypothesis, tie: Tie) -> None:
        """The survivor takes the views that it needs; a user's object only those that it was seen to turn into."""
        kind: LinkKind = "turned" if any(one.scenes_followed for one in tie) else "aligned"
        stored = self._memory.pictures_of(gone.model.id) if gone.model else []
        added = in_frame_of(tie, stored + gone.own_views, gone.observations)
        survivor.own_views += added
        survivor.observations += gone.observations
        for stranger in gone.strangers:
            stranger.strangers.add(survivor)
            survivor.strangers.add(stranger)
        survivor.marks |= gone.marks
        survivor.placements_cut_from = max(survivor.placements_cut_from, gone.placements_cut_from)
        spare = spare_views(survivor, [view for _, view in added] if survivor.is_users else survivor.views)
        survivor.own_views = [one for one in survivor.own_views if one.view not in spare]
        self.drop(gone, survivor)
        if survivor.model and (kind == "turned" or not survivor.is_users):
            needed = [one for one in added if one.view not in spare]
            if needed or set(spare) & set(survivor.model.views):
                model = self._memory.revise_views(survivor.model.id, spare, needed, tie[1].view, kind)
                survivor.model, views = model, set(model.views)
                survivor.own_views = [one for one in survivor.own_views if one.view not in views]

    def drop(self, hypothesis: Hypothesis, survivor: Hypothesis | None = None) -> None:
        """An object's id goes on to stand for the survivor."""
        if hypothesis.model:
            del self._objects[hypothesis.model.id]
            if survivor and survivor.model:
                survivor.model = self._memory.merge(hypothesis.model.id, survivor.model.id, by_user=False)
            else:
                self._memory.forget(hypothesis.model.id)
        else:
            self._others.remove(hypothesis)
            if hypothesis.stored_id:
                self._memory.forget_unconfirmed(hypothesis.stored_id)

    def count(self, hypothesis: Hypothesis, placements: list[Observation]) -> None:
        """Those of an object that no earlier run has counted."""
        if model := hypothesis.model:
            unseen = unseen_marks(placements, self._memory.placements_of(model.id))
            self._memory.count_sightings({model.id: list(unseen.values())} if unseen else {})
            hypothesis.model = self._memory.knowledge.models[model.id]
            self._weigh_parts(hypothesis, list(unseen))

    def tidy(self, gone: Scene | None) -> None:
        """Keeps within the limits, and saves what was nearly learned."""
        for hypothesis in self:
            hypothesis.observations = [one for one in hypothesis.observations if one.scene is not gone]
        provisional = [one for one in self._others if one.is_provisional]
        for hypothesis in sorted(provisional, key=lambda one: len(one.marks))[:-MAX_PROVISIONAL]:
            self.drop(hypothesis)
        self._saved = {one: self._saved[one] for one in self._others if one in self._saved}
        for one in self._others:
            if one.is_provisional and one.marks and self._saved.get(one) != _state_of(one):
                one.stored_id = self._memory.keep_provisional(one.stored_id, one.own_views, list(one.marks))
                self._saved[one] = _state_of(one)
        if len(self._objects) > MAX_UNNAMED:
            for object_id in self._memory.stalest_unnamed()[:-MAX_UNNAMED]:
                self.drop(self._objects[object_id])

    def _weigh_parts(self, hypothesis: Hypothesis, placements: list[Observation]) -> None:
        """What a user has named is left as it is."""
        if (model := hypothesis.model) and not model.is_named and (weighed := tallied(model, placements)) is not model:
            hypothesis.model = self._memory.save_structure(weighed)


def _state_of(hypothesis: Hypothesis) -> tuple[tuple[View, ...], int]:
    return tuple(hypothesis.views), len(hypothesis.marks)
