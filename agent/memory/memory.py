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
from ..records import Change, ChangeKind, KnownView, Origin, Whereabouts, WorldEvent
from .history import History, history_file
from .knowledge import Knowledge
from .store import Store, Unconfirmed, Writer

MAX_OBJECTS = 10_000


class Memory:
    """Belongs to one thread at a time; other threads get its snapshots."""

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self._store = Store(path, read_only=read_only)
        self._changes: list[Change] = []
        self._read_only, self._is_writer = read_only, False
        try:
            self.knowledge = Knowledge(self._store.load())
            self.history = self._open_history()
        except BaseException:
            self.close()
            raise

    def become_writer(self) -> None:
        """Comes before each change, so that it builds on the file as it is, even if a backup has taken its place."""
        if has_changed := self._store.database.become_writer():
            self._load_again(is_as_reader=False)
        if has_changed or not self._is_writer:
            self.history.keep_only(self.knowledge.present_ids)
        self._is_writer = True

    def take_outside_change(self) -> bool:
        """Whether `refresh` has become due. Any thread may ask."""
        return self._store.database.take_outside_change()

    def refresh(self) -> None:
        """For a reader: takes in what another program has changed."""
        self._store.database.reopen()
        self._load_again(is_as_reader=True)

    def teach(self, label: str, stored: StoredView, width_m: float | None = None) -> ObjectModel:
        """A label that is already known gains a view. The width that it has already says nothing of another side."""
        known = self.knowledge.labelled(label)
        with self._store.writing() as writer:
            model = replace(known, is_named=True) if known else self._new(writer, label, "taught", 0)
            (view_id,) = added = writer.add_views(model.id, [stored])
            if width_m not in model.widths_m.values():
                writer.set_width(view_id, width_m)
            model = writer.save(model, added)
        return self._publish(model)

    def set_width(self, which: int | str, width_m: float | None, view_id: int | None = None) -> ObjectModel:
        """Of one view, by default the first, in place of all that were given before."""
        model = self.knowledge.resolve(which)
        (measured,) = _known_views(model, [model.view_ids[0] if view_id is None else view_id])
        with self._store.writing() as writer:
            for key in {*model.widths_m, measured}:
                writer.set_width(key, width_m if key == measured else None)
            model = writer.save(replace(model, is_named=True, widths_m={}))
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
            other = writer.save(other, model.views_by_id)
            model = writer.save(replace(model, is_named=True, widths_m={}))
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
        )
        with self._store.writing() as writer:
            if by_user:
                writer.move_views(model.view_ids, survivor.id)
                writer.move_placements(model.id, survivor.id)
            writer.delete(model.id)
            survivor = writer.save(survivor, model.views_by_id)
        self._tell("merged", model, survivor.id)
        self.knowledge = self.knowledge.changed(without=model.id)
        return self._publish(survivor)

    def forget(self, which: int | str) -> ObjectModel:
        model = self.knowledge.resolve(which)
        with self._store.writing() as writer:
            writer.delete(model.id)
        return self._withdraw(model)

    def reject(self, which: int | str) -> ObjectModel:
        """Forgets the object but keeps its views, by which the learner knows to leave the thing alone."""
        model, stored = self.knowledge.resolve(which), self.pictures_of(which)
        with self._store.writing() as writer:
            writer.delete(model.id)
            key = writer.add_hypothesis("rejected", model.label, stored, [])
        self.unconfirmed[key] = Unconfirmed(tuple(stored), (), is_rejected=True)
        return self._withdraw(model)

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
            for old_id, new_id in zip(new, added, strict=True):
                writer.set_width(new_id, foreign.widths_m.get(old_id))
            model = writer.save(replace(model, is_named=model.is_named or foreign.is_named), added)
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

    def where(self, which: int | str | None) -> list[Whereabouts]:
        """By object, and then the last seen first."""
        ids = self.knowledge.present_ids if which is None else self._ids_of(which)
        copies = [
            one.report(*self.knowledge.names[one.object_id]) for one in self.history.copies() if one.object_id in ids
        ]
        return sorted(copies, key=lambda one: (one.id, -one.time))

    def events(self, which: int | str | None, since: float | None, after: int) -> tuple[list[WorldEvent], int | None]:
        """As `History.events`."""
        events, last = self.history.events(None if which is None else self._ids_of(which), since, after)
        names = self.knowledge.names
        return [_named(one, *names[one.id]) for one in events if one.id in names], last

    def placements_of(self, object_id: int) -> list[bytes]:
        return self._store.placements(object_id)

    def save_copy(self, path: Path) -> None:
        """With where things are, but not what has happened to them."""
        self._store.database.save_copy(path)
        self.history.save_copies(history_file(path.resolve()))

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

    def _ids_of(self, which: int | str) -> set[int]:
        model = self.knowledge.resolve(which)
        return {model.id, *model.aliases}

    def _check_free(self, label: str | None) -> None:
        if label and (holder := self.knowledge.labelled(label)):
            raise FovealError(f"Object {holder.id} is already called {label!r}; merge the two if they are one thing")

    def _publish(self, model: ObjectModel) -> ObjectModel:
        self._tell("updated" if model.id in self.knowledge.models else "created", model)
        self.knowledge = self.knowledge.changed(model)
        return model

    def _withdraw(self, model: ObjectModel) -> ObjectModel:
        self._tell("removed", model)
        self.knowledge = self.knowledge.changed(without=model.id)
        self.history.forget({model.id, *model.aliases})
        return model

    def _open_history(self) -> History:
        return History(history_file(self._store.database.file), self._store.identity, read_only=self._read_only)

    def _load_again(self, *, is_as_reader: bool) -> None:
        old, identity = self.knowledge, self._store.identity
        models = self._store.load(is_again=is_as_reader)
        self.knowledge = new = old.reloaded(models, may_carry_on=is_as_reader and self._store.identity == identity)
        vars(self).pop("unconfirmed", None)
        if self._store.identity != identity:
            self.history = self._open_history()
        else:
            self.history.forget(old.present_ids.keys() - new.present_ids.keys())
        for key in sorted(old.models.keys() - new.models.keys()):
            into = new.present_ids.get(key)
            self._tell("merged" if into else "removed", old.models[key], into)
        for key, model in new.models.items():
            if key not in old.models or old.models[key].summary() != model.summary():
                self._tell("updated" if key in old.models else "created", model)

    def _tell(self, change: ChangeKind, model: ObjectModel, into: int | None = None) -> None:
        self._changes.append(Change(**asdict(model.summary()), change=change, into=into))


def _named(event: WorldEvent, present_id: int, label: str) -> WorldEvent:
    return event if (event.id, event.label) == (present_id, label) else replace(event, id=present_id, label=label)


def _known_views(model: ObjectModel, view_ids: Sequence[int]) -> list[int]:
    """In the object's own order. There must be some."""
    own = ", ".join(map(str, model.view_ids))
    if not view_ids:
        raise FovealError(f"No view of {model.label!r} was given; its views are {own}")
    if unknown := [key for key in view_ids if not isinstance(key, Integral) or key not in model.view_ids]:
        raise FovealError(f"{model.label!r} has no view {unknown[0]!r}; its views are {own}")
    return [key for key in model.view_ids if key in view_ids]


def _chosen_views(model: ObjectModel, view_ids: Sequence[int]) -> list[int]:
    """To take from it. Some must be left."""
    if len(chosen := _known_views(model, view_ids)) == len(model.view_ids):
        raise FovealError(f"That would leave {model.label!r} with no view; forget or rename the object instead")
    return chosen
