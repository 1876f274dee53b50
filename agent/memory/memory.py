"""Changes to what is known. Each is saved first, and only then shows in a new snapshot."""

from dataclasses import replace
from pathlib import Path

from ..matching.views import Source, View
from ..records import Change, Origin
from .knowledge import Knowledge, Model
from .store import Store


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

    def create(self, label: str | None, origin: Origin, sightings: int, source: Source, view: View) -> Model:
        model = self._adopt(self._store.add_object(label, origin, sightings, source, view))
        self._changes.append(Change("created", model.summary()))
        return model

    def add_view(self, object_id: int, source: Source, view: View, *, replacing: bool = False) -> Model:
        self._store.add_view(object_id, source, view, replacing=replacing)
        model = self.knowledge.models[object_id]
        model = self._adopt(replace(model, views=(view,) if replacing else (*model.views, view)))
        self._changes.append(Change("updated", model.summary()))
        return model

    def count_sighting(self, object_id: int) -> None:
        model = self.knowledge.models[object_id]
        self._store.set_sightings(object_id, model.sightings + 1)
        self._adopt(replace(model, sightings=model.sightings + 1))

    def take_changes(self) -> list[Change]:
        changes, self._changes = self._changes, []
        return changes

    def close(self) -> None:
        self._store.close()

    def _adopt(self, model: Model) -> Model:
        self.knowledge = self.knowledge.with_model(model)
        return model
