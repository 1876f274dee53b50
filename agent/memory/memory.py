"""Changes to what is known. Each is saved first, and only then shows in a new snapshot."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from itertools import pairwise, product
from numbers import Integral
from pathlib import Path

import numpy as np

from ...core.errors import FovealError
from ..model.objects import LinkKind, ObjectModel, ViewLink
from ..model.views import StoredView, View
from ..records import Change, ChangeKind, KnownView, Origin
from .knowledge import Knowledge
from .store import Store, Unconfirmed, Writer

MAX_OBJECTS = 10_000


class Memory:
    """Belongs to one thread at a time; other threads get its snapshots."""

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self._store = Store(path, read_only=read_only)
        self._changes: list[Change] = []
        try:
            self.knowledge = Knowledge(self._store.load())
        except BaseException:
            self.close()
            raise

    def become_writer(self) -> None:
        """Comes before each change, so that it builds on the file as it is, even if a backup has taken its place."""
        if self._store.database.become_writer():
            old, self.knowledge = self.knowledge.models, Knowledge(self._store.load(), self.knowledge.reloads + 1)
            new = self.knowledge.models
            vars(self).pop("unconfirmed", None)
            for key in sorted(old.keys() - new.keys()):
                self._tell("removed", old[key])
            for key, model in new.items():
                if key not in old or old[key].summary() != model.summary():
                    self._tell("updated" if key in old else "created", model)

    def teach(self, label: str, stored: StoredView) -> ObjectModel:
        """A label that is already known gains a view."""
        known = self.knowledge.labelled(label)
        with self._store.writing() as writer:
            model = replace(known, is_named=True) if known else self._new(writer, label, "taught", 0)
            model = writer.save(model, writer.add_views(model.id, [stored]))
        return self._publish(model)

    @cached_property
    def unconfirmed(self) -> dict[int, Unconfirmed]:
        """What was nearly learned and what has been rejected, by id. Only the learner needs them."""
        return self._store.unconfirmed()

    def create_learned(
        self, stored: list[StoredView], placements: Sequence[bytes], provisional_id: int | None = None
    ) -> ObjectModel:
        """The learner has aligned each view on the first."""
        with self._store.writing() as writer:
            writer.delete_hypothesis(provisional_id)
            model = self._new(writer, None, "learned", len(placements))
            writer.add_placements(model.id, placements)
            first, *others = added = writer.add_views(model.id, stored)
            writer.add(ViewLink(first, other, "aligned") for other in others)
            model = writer.save(model, added)
        self.unconfirmed.pop(provisional_id or 0, None)
        return self._publish(model)

    def revise_views(
        self, object_id: int, spare: Collection[View], stored: list[StoredView], linked_to: View, kind: LinkKind
    ) -> ObjectModel:
        model = self.knowledge.models[object_id]
        with self._store.writing() as writer:
            added = writer.add_views(model.id, stored)
            ends = [key for key, view in model.views_by_id.items() if view is linked_to]
            writer.add(ViewLink(*pair, kind) for pair in product(ends, added))
            writer.delete_views(key for key, view in model.views_by_id.items() if view in spare)
            model = writer.save(model, added)
        return self._publish(model)

    def save_structure(self, model: ObjectModel) -> ObjectModel:
        """Its parts and their links, in place of those that it had."""
        with self._store.writing() as writer:
            writer.delete_parts(model.id)
            writer.add([*model.parts, *model.part_links])
        self.knowledge = self.knowledge.changed(model)
        return model

    def keep_provisional(self, old_id: int | None, stored: list[StoredView], placements: Sequence[bytes]) -> int:
        """In place of what was kept of it. Returns its new id."""
        with self._store.writing() as writer:
            writer.delete_hypothesis(old_id)
            key = writer.add_hypothesis("provisional", None, stored, placements)
        self.unconfirmed.pop(old_id or 0, None)
        self.unconfirmed[key] = Unconfirmed(tuple(stored), tuple(placements), is_rejected=False)
        return key

    def forget_unconfirmed(self, key: int) -> None:
        with self._store.writing() as writer:
            writer.delete_hypothesis(key)
        self.unconfirmed.pop(key, None)

    def add_turned_views(self, object_id: int, stored: list[StoredView], turned_from: View | None) -> ObjectModel:
        """Each was seen to turn into the next, beginning from a view that the object may still have."""
        model = self.knowledge.models[object_id]
        with self._store.writing() as writer:
            added = writer.add_views(model.id, stored)
            chain = [key for key, view in model.views_by_id.items() if view is turned_from] + list(added)
            writer.add(ViewLink(*pair, "turned") for pair in pairwise(chain))
            model = writer.save(model, added)
        return self._publish(model)

    def split(self, which: int | str, view_ids: Sequence[int], label: str | None) -> ObjectModel:
        """Returns the new object. It is a user's word that they are two, so the learner may merge neither away."""
        model = self.knowledge.resolve(which)
        chosen = _chosen_views(model, view_ids)
        self._check_free(label)
        with self._store.writing() as writer:
            other = replace(self._new(writer, label, model.origin, 0), is_named=True)
            writer.move_views(chosen, other.id)
            other, model = writer.save(other, model.views_by_id), writer.save(replace(model, is_named=True))
        self._publish(model)
        return self._publish(other)

    def forget_views(self, which: int | str, view_ids: Sequence[int]) -> ObjectModel:
        model = self.knowledge.resolve(which)
        chosen = _chosen_views(model, view_ids)
        with self._store.writing() as writer:
            writer.delete_views(chosen)
            model = writer.save(model)
        return self._publish(model)

    def count_sightings(self, placements: Mapping[int, Sequence[bytes]]) -> None:
        """Takes the marks of each object's new placements."""
        if not placements:
            return
        known, models = self.knowledge.models, []
        with self._store.writing() as writer:
            for key, marks in placements.items():
                writer.add_placements(key, marks)
                models.append(writer.save(replace(known[key], sightings=known[key].sightings + len(marks))))
        self.knowledge = self.knowledge.changed(*models)

    def rename(self, which: int | str, label: str) -> ObjectModel:
        model = self.knowledge.resolve(which)
        self._check_free(label if label != model.label else None)
        with self._store.writing() as writer:
            model = writer.save(replace(model, label=label, is_named=True))
        return self._publish(model)

    def merge(self, which: int | str, into: int | str, *, by_user: bool = True) -> ObjectModel:
        """The learner merges only duplicates, whose views and placements would add nothing, so it drops them."""
        model, survivor = self.knowledge.resolve(which), self.knowledge.resolve(into)
        if model is survivor:
            raise FovealError(f"{which!r} and {into!r} are already the same object")
        survivor = replace(
            survivor,
            is_named=survivor.is_named or by_user,
            sightings=survivor.sightings + model.sightings * by_user,
            aliases=(*survivor.aliases, model.id, *model.aliases),
            width_m=survivor.width_m or model.width_m,
        )
        with self._store.writing() as writer:
            if by_user:
                writer.move_views(model.view_ids, survivor.id)
                writer.hand_over("placements", model.id, survivor.id)
            writer.hand_over("copies", model.id, survivor.id)
            writer.delete(model.id)
            survivor = writer.save(survivor, model.views_by_id)
        self._tell("merged", model, survivor.id)
        self.knowledge = self.knowledge.changed(without=model.id)
        return self._publish(survivor)

    def forget(self, which: int | str) -> ObjectModel:
        model = self.knowledge.resolve(which)
        with self._store.writing() as writer:
            writer.delete(model.id)
        self._tell("removed", model)
        self.knowledge = self.knowledge.changed(without=model.id)
        return model

    def reject(self, which: int | str) -> ObjectModel:
        """Forgets the object but keeps its views, by which the learner knows to leave the thing alone."""
        model, stored = self.knowledge.resolve(which), self.pictures_of(which)
        with self._store.writing() as writer:
            writer.delete(model.id)
            key = writer.add_hypothesis("rejected", model.label, stored, [])
        self.unconfirmed[key] = Unconfirmed(tuple(stored), (), is_rejected=True)
        self._tell("removed", model)
        self.knowledge = self.knowledge.changed(without=model.id)
        return model

    def copy_in(self, foreign: ObjectModel, stored: list[StoredView], placements: Sequence[bytes]) -> ObjectModel:
        """From another memory. An object that is here already, by name or by picture, gains the views that it lacks."""
        # object-7 is only a number in its own memory, even if a user has merged or split it.
        label = foreign.label if foreign.is_named and foreign.label != f"object-{foreign.id}" else None
        holder = None if label else self._store.holder_of(stored[0].exemplar)
        known = self.knowledge.labelled(label) if label else self.knowledge.models.get(holder or 0)
        own = [exemplar.cutout for exemplar in self._store.exemplars(known)] if known else []
        new = {
            key: one
            for key, one in zip(foreign.view_ids, stored, strict=True)
            if not any(np.array_equal(one.exemplar.cutout, cutout) for cutout in own)
        }
        if known and not new:
            return known
        with self._store.writing() as writer:
            model = known or self._new(writer, label, foreign.origin, foreign.sightings)
            writer.add_placements(model.id, [] if known else placements)
            added = writer.add_views(model.id, new.values())
            writer.add(foreign.relations_among(dict(zip(new, added, strict=True))))
            model = replace(
                model, is_named=model.is_named or foreign.is_named, width_m=model.width_m or foreign.width_m
            )
            model = writer.save(model, added)
        return self._publish(model)

    def stalest_unnamed(self) -> list[int]:
        """The ids of the objects that no user has named, the longest unseen first."""
        return self._store.stalest_unnamed()

    def pictures_of(self, which: int | str) -> list[StoredView]:
        model = self.knowledge.resolve(which)
        return list(map(StoredView, self._store.exemplars(model), model.views, strict=True))

    def views_of(self, which: int | str) -> list[KnownView]:
        model = self.knowledge.resolve(which)
        provenances = zip(model.view_ids, self._store.provenances(model), strict=True)
        return [KnownView(id=key, **asdict(origin), linked_to=model.linked_to(key)) for key, origin in provenances]

    def placements_of(self, object_id: int) -> list[bytes]:
        return self._store.placements(object_id)

    def save_copy(self, path: Path) -> None:
        self._store.database.save_copy(path)

    def take_changes(self) -> list[Change]:
        changes, self._changes = self._changes, []
        return changes

    def close(self) -> None:
        self._store.database.close()

    def _new(self, writer: Writer, label: str | None, origin: Origin, sightings: int) -> ObjectModel:
        if len(self.knowledge.models) >= MAX_OBJECTS:
            path = self._store.database.path
            raise FovealError(f"{path}: a memory holds at most {MAX_OBJECTS:,} objects; forget some first")
        return writer.add_object(label, origin, sightings)

    def _check_free(self, label: str | None) -> None:
        if label and (holder := self.knowledge.labelled(label)):
            raise FovealError(f"Object {holder.id} is already called {label!r}; merge the two if they are one thing")

    def _publish(self, model: ObjectModel) -> ObjectModel:
        self._tell("updated" if model.id in self.knowledge.models else "created", model)
        self.knowledge = self.knowledge.changed(model)
        return model

    def _tell(self, change: ChangeKind, model: ObjectModel, into: int | None = None) -> None:
        self._changes.append(Change(**asdict(model.summary()), change=change, into=into))


def _chosen_views(model: ObjectModel, view_ids: Sequence[int]) -> list[int]:
    """In the object's own order. There must be some, and some must be left."""
    own = ", ".join(map(str, model.view_ids))
    if not view_ids:
        raise FovealError(f"No view of {model.label!r} was given; its views are {own}")
    if unknown := [key for key in view_ids if not isinstance(key, Integral) or key not in model.view_ids]:
        raise FovealError(f"{model.label!r} has no view {unknown[0]!r}; its views are {own}")
    if set(view_ids) == set(model.view_ids):
        raise FovealError(f"That would leave {model.label!r} with no view; forget or rename the object instead")
    return [key for key in model.view_ids if key in view_ids]
