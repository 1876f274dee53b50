"""Changes to what is known. Each is saved first, and only then shows in a new snapshot."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from ...drivers.errors import FovealError
from ..matching.views import Pictures, View
from ..records import Change, Origin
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
        if self._store.become_writer():
            self.knowledge = Knowledge(self._store.load())

    def create(self, label: str | None, origin: Origin, sightings: int, pictures: Pictures) -> Model:
        """Without a label it is called object-<id>."""
        if len(self.knowledge.models) >= MAX_OBJECTS:
            raise FovealError(f"{self._store.path}: a memory holds at most {MAX_OBJECTS:,} objects; forget some first")
        with self._store.writing():
            object_id, name = self._store.add_object(label, origin, sightings)
            self._store.add_views(object_id, pictures)
        views, is_named = _views(pictures), label is not None
        model = Model(id=object_id, label=name, origin=origin, is_named=is_named, sightings=sightings, views=views)
        return self._adopt(model, "created")

    def add_views(self, object_id: int, pictures: Pictures, *, by_user: bool) -> Model:
        model = self.knowledge.models[object_id]
        model = replace(model, views=model.views + _views(pictures), is_named=model.is_named or by_user)
        with self._store.writing():
            self._store.add_views(object_id, pictures)
            self._store.update(model)
        return self._adopt(model, "updated")

    def replace_views(self, object_id: int, pictures: Pictures) -> Model:
        with self._store.writing():
            self._store.delete_views(object_id)
            self._store.add_views(object_id, pictures)
        return self._adopt(replace(self.knowledge.models[object_id], views=_views(pictures)), "updated")

    def count_sightings(self, counts: Mapping[int, int]) -> None:
        known = self.knowledge.models
        models = [replace(known[key], sightings=known[key].sightings + count) for key, count in counts.items()]
        if models:
            with self._store.writing():
                for model in models:
                    self._store.update(model)
            self.knowledge = self.knowledge.changed(*models)

    def rename(self, which: int | str, label: str) -> Model:
        model, holder = self.knowledge.resolve(which), self.knowledge.labelled(label)
        if holder and holder is not model:
            raise FovealError(f"Object {holder.id} is already called {label!r}; merge the two if they are one thing")
        model = replace(model, label=label, is_named=True)
        with self._store.writing():
            self._store.update(model)
        return self._adopt(model, "updated")

    def merge(self, which: int | str, into: int | str, *, by_user: bool = True) -> Model:
        """The learner merges only duplicates, whose views would add nothing, so it drops them."""
        model, survivor = self.knowledge.resolve(which), self.knowledge.resolve(into)
        if model is survivor:
            raise FovealError(f"{which!r} and {into!r} are already the same object")
        pictures = self.pictures_of(model.id) if by_user else []
        survivor = replace(
            survivor,
            is_named=survivor.is_named or by_user,
            sightings=survivor.sightings + model.sightings * by_user,
            aliases=(*survivor.aliases, model.id, *model.aliases),
            views=survivor.views + _views(pictures),
        )
        with self._store.writing():
            self._store.delete(model.id)
            self._store.add_views(survivor.id, pictures)
            self._store.update(survivor)
        self._changes.append(Change("merged", model.summary(), survivor.id))
        self.knowledge = self.knowledge.changed(without=model.id)
        return self._adopt(survivor, "updated")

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
        return list(zip(self._store.sources(model.id), model.views, strict=True))

    def copy_in(self, foreign: Model, pictures: Pictures) -> Model:
        known = self.knowledge.labelled(foreign.label) if foreign.is_named else None
        if not foreign.is_named and (holder := self._store.holder_of(pictures[0][0])):
            known = self.knowledge.models[holder]
        if known is None:
            return self.create(foreign.label if foreign.is_named else None, foreign.origin, foreign.sightings, pictures)
        own = self._store.sources(known.id)
        new = [pair for pair in pictures if not any(np.array_equal(pair[0].cutout, source.cutout) for source in own)]
        return self.add_views(known.id, new, by_user=foreign.is_named) if new else known

    def save_copy(self, path: Path) -> None:
        self._store.save_copy(path)

    def take_changes(self) -> list[Change]:
        changes, self._changes = self._changes, []
        return changes

    def close(self) -> None:
        self._store.close()

    def _adopt(self, model: Model, change: Literal["created", "updated"]) -> Model:
        self.knowledge = self.knowledge.changed(model)
        self._changes.append(Change(change, model.summary()))
        return model


def _views(pictures: Pictures) -> tuple[View, ...]:
    return tuple(view for _, view in pictures)
