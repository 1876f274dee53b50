"""Changes to what is known. Each is saved first, and only then shows in a new snapshot."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Literal

import numpy as np

from ...core.errors import FovealError
from ..model.views import Pictures
from ..records import Change, KnownView, Origin
from .knowledge import Knowledge, Model
from .store import Store

MAX_OBJECTS = 10_000


class Memory:
    """Belongs to one thread at a time; other threads get its snapshots."""

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self._store = Store(path, read_only=read_only)
        self._changes: list[Change] = []
        try:
            self.knowledge = Knowledge(self._store.load())
        except BaseException:
            self._store.close()
            raise

    def become_writer(self) -> None:
        """Comes before each change, so that it builds on the file as it is, even if a backup has taken its place."""
        if self._store.become_writer():
            old, self.knowledge = self.knowledge.models, Knowledge(self._store.load(), self.knowledge.reloads + 1)
            new = self.knowledge.models
            self._changes += [Change("removed", model.summary()) for key, model in old.items() if key not in new]
            for key, model in new.items():
                if key not in old or old[key].summary() != model.summary():
                    self._changes.append(Change("updated" if key in old else "created", model.summary()))

    def create(
        self, label: str | None, origin: Origin, sightings: int, pictures: Pictures, placements: Sequence[bytes] = ()
    ) -> Model:
        """Without a label it is called object-<id>."""
        with self._store.writing():
            model = self._write_new(label, origin, sightings, pictures, placements)
        return self._publish(model, "created")

    def add_views(self, object_id: int, pictures: Pictures, *, by_user: bool) -> Model:
        model = self.knowledge.models[object_id]
        with self._store.writing():
            model = self._write_views(replace(model, is_named=model.is_named or by_user), pictures)
        return self._publish(model, "updated")

    def replace_views(self, object_id: int, pictures: Pictures) -> Model:
        model = self.knowledge.models[object_id]
        with self._store.writing():
            model = self._write_views(model, pictures, without=model.view_ids)
        return self._publish(model, "updated")

    def split(self, object_id: int, kept: Pictures, parted: Pictures) -> tuple[Model, Model]:
        """The object with other views, and a new one."""
        model = self.knowledge.models[object_id]
        with self._store.writing():
            other = self._write_new(None, "learned", model.sightings, parted, ())
            model = self._write_views(model, kept, without=model.view_ids)
        other = self._publish(other, "created")
        return self._publish(model, "updated"), other

    def forget_views(self, which: int | str, view_ids: Sequence[int]) -> Model:
        model = self.knowledge.resolve(which)
        if unknown := [view_id for view_id in view_ids if view_id not in model.view_ids]:
            own = ", ".join(map(str, model.view_ids))
            raise FovealError(f"{model.label!r} has no view {unknown[0]!r}; its views are {own}")
        if set(view_ids) == set(model.view_ids):
            raise FovealError(f"That would leave {model.label!r} with no view; forget the object instead")
        with self._store.writing():
            model = self._write_views(model, [], without=view_ids)
        return self._publish(model, "updated")

    def count_sightings(self, placements: Mapping[int, Sequence[bytes]]) -> None:
        """Takes the marks of each object's new placements."""
        known = self.knowledge.models
        models = [replace(known[key], sightings=known[key].sightings + len(own)) for key, own in placements.items()]
        if models:
            with self._store.writing():
                for model in models:
                    self._store.update(model)
                    self._store.add_placements(model.id, placements[model.id])
            self.knowledge = self.knowledge.changed(*models)

    def rename(self, which: int | str, label: str) -> Model:
        model, holder = self.knowledge.resolve(which), self.knowledge.labelled(label)
        if holder and holder is not model:
            raise FovealError(f"Object {holder.id} is already called {label!r}; merge the two if they are one thing")
        model = replace(model, label=label, is_named=True)
        with self._store.writing():
            self._store.update(model)
        return self._publish(model, "updated")

    def merge(self, which: int | str, into: int | str, *, by_user: bool = True) -> Model:
        """The learner merges only duplicates, whose views would add nothing, so it drops them."""
        model, survivor = self.knowledge.resolve(which), self.knowledge.resolve(into)
        if model is survivor:
            raise FovealError(f"{which!r} and {into!r} are already the same object")
        pictures, placements = (self.pictures_of(model.id), self.placements_of(model.id)) if by_user else ([], [])
        survivor = replace(
            survivor,
            is_named=survivor.is_named or by_user,
            sightings=survivor.sightings + model.sightings * by_user,
            aliases=(*survivor.aliases, model.id, *model.aliases),
        )
        with self._store.writing():
            self._store.delete(model.id)
            self._store.add_placements(survivor.id, placements)
            survivor = self._write_views(survivor, pictures)
        self._changes.append(Change("merged", model.summary(), survivor.id))
        self.knowledge = self.knowledge.changed(without=model.id)
        return self._publish(survivor, "updated")

    def forget(self, which: int | str) -> Model:
        model = self.knowledge.resolve(which)
        with self._store.writing():
            self._store.delete(model.id)
        self._changes.append(Change("removed", model.summary()))
        self.knowledge = self.knowledge.changed(without=model.id)
        return model

    def stalest_unnamed(self) -> list[int]:
        """The ids of the objects that no user has named, the longest unseen first."""
        return self._store.stalest_unnamed()

    def pictures_of(self, which: int | str) -> Pictures:
        model = self.knowledge.resolve(which)
        return list(zip(self._store.sources(model), model.views, strict=True))

    def views_of(self, which: int | str) -> list[KnownView]:
        model = self.knowledge.resolve(which)
        provenances = zip(model.view_ids, self._store.provenances(model), strict=True)
        return [KnownView(id=view_id, **asdict(provenance)) for view_id, provenance in provenances]

    def placements_of(self, object_id: int) -> list[bytes]:
        return self._store.placements(object_id)

    def copy_in(self, foreign: Model, pictures: Pictures, placements: Sequence[bytes]) -> Model:
        known = self.knowledge.labelled(foreign.label) if foreign.is_named else None
        if not foreign.is_named and (holder := self._store.holder_of(pictures[0][0])):
            known = self.knowledge.models[holder]
        if known is None:
            label = foreign.label if foreign.is_named else None
            return self.create(label, foreign.origin, foreign.sightings, pictures, placements)
        own = self._store.sources(known)
        new = [pair for pair in pictures if not any(np.array_equal(pair[0].cutout, source.cutout) for source in own)]
        return self.add_views(known.id, new, by_user=foreign.is_named) if new else known

    def save_copy(self, path: Path) -> None:
        self._store.save_copy(path)

    def take_changes(self) -> list[Change]:
        changes, self._changes = self._changes, []
        return changes

    def close(self) -> None:
        self._store.close()

    def _write_new(
        self, label: str | None, origin: Origin, sightings: int, pictures: Pictures, placements: Sequence[bytes]
    ) -> Model:
        if len(self.knowledge.models) >= MAX_OBJECTS:
            raise FovealError(f"{self._store.path}: a memory holds at most {MAX_OBJECTS:,} objects; forget some first")
        object_id, name = self._store.add_object(label, origin, sightings)
        self._store.add_placements(object_id, placements)
        bare = Model(
            id=object_id,
            label=name,
            origin=origin,
            is_named=label is not None,
            sightings=sightings,
            views=(),
            view_ids=(),
        )
        return self._write_views(bare, pictures)

    def _write_views(self, model: Model, pictures: Pictures, without: Sequence[int] = ()) -> Model:
        self._store.delete_views(without)
        self._store.update(model)
        views = {key: view for key, view in zip(model.view_ids, model.views, strict=True) if key not in without}
        views |= zip(self._store.add_views(model.id, pictures), (view for _, view in pictures), strict=True)
        return replace(model, views=tuple(views.values()), view_ids=tuple(views))

    def _publish(self, model: Model, change: Literal["created", "updated"]) -> Model:
        self.knowledge = self.knowledge.changed(model)
        self._changes.append(Change(change, model.summary()))
        return model
