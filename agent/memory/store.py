"""Objects to rows and back."""

import sqlite3
import time
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ...core.errors import FovealError
from ...drivers.pictures import encode_picture
from ..model.objects import ObjectModel, Part, PartLink, ViewLink
from ..model.views import Exemplar, Provenance, StoredView, View
from ..recognition.view_building import build_view, feature_version, with_embedding
from ..records import Origin
from .bodies import BodyInFile
from .database import Database
from .features import HEADER, decode_entry
from .migrations import check_tables, format_of, identity_of, is_up_to_date
from .rows import cached_view, exemplar_of, feature_columns, provenance_of, view_row
from .tables import HypothesisRow, ObjectRow, PlacementRow, Standing, ViewRow, insert, select, update

type _Loaded = tuple[int, int | None, int, View | Exemplar]
"""A view's id, its object's and its position there; and itself, or the pixels that it must be rebuilt from."""

_OWN_VIEWS = "view_id IN (SELECT id FROM views WHERE object_id = ?)"


@dataclass(frozen=True, slots=True)
class Unconfirmed:
    """A thing that is no object."""

    views: tuple[StoredView, ...]
    marks: tuple[bytes, ...]  # of its placements
    is_rejected: bool


class Store:
    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.database = Database(path, read_only=read_only)
        self._rebuilt: dict[int, View] = {}  # by id: features that are out of date in the file
        self._loaded: dict[tuple[int, int], View] = {}  # by id and the checksum of their features
        self.identity = 0

    def load(self, *, is_again: bool = False) -> list[ObjectModel]:
        """A large memory leaves the bodies of its views in the file. Loaded again, only new views are read."""
        with self.database.loading(is_checked_later=is_again) as db:
            check_tables(db)
            identity, widths_m, known = identity_of(db), _widths_m(db), self._loaded if is_again else {}
            objects = list(select(db, ObjectRow))
            owned: dict[int | None, list[tuple[int, int]]] = {row.id: [] for row in objects}
            stored: dict[int, View | Exemplar] = {}
            checksums: dict[int, int] = {}
            for key, object_id, position, one in self._views(db, known, checksums):
                owned[object_id].append((position, key))
                stored[key] = one
            relations = [_by_owner(select(db, kind), owned) for kind in (ViewLink, Part, PartLink)]
        with self.database.errors_named():  # rebuilding is slow, and would keep a writer waiting inside the transaction
            views = {
                key: with_embedding(one) if isinstance(one, View) else build_view(one) for key, one in stored.items()
            }
        self._rebuilt = {
            key: view for key, view in views.items() if view is not stored[key] or view is self._rebuilt.get(key)
        }
        self.identity, self._loaded = identity, {(key, checksums[key]): view for key, view in views.items()}
        return [
            _model(
                row,
                {key: views[key] for _, key in sorted(owned[row.id])},
                widths_m,
                *(one[row.id] for one in relations),
            )
            for row in objects
        ]

    def unconfirmed(self) -> dict[int, Unconfirmed]:
        with self.database.reading() as db:
            rows = [
                (
                    row,
                    [
                        (exemplar_of(db, one), cached_view(one))
                        for one in select(db, ViewRow, "hypothesis_id = ?", row.id)
                    ],
                    tuple(one.mark for one in select(db, PlacementRow, "hypothesis_id = ?", row.id)),
                )
                for row in select(db, HypothesisRow)
            ]
        return {
            row.id or 0: Unconfirmed(
                tuple(StoredView(own, with_embedding(view) if view else build_view(own)) for own, view in views),
                marks,
                is_rejected=row.standing == "rejected",
            )
            for row, views, marks in rows
        }

    def exemplars(self, model: ObjectModel) -> list[Exemplar]:
        with self.database.reading() as db:
            return [exemplar_of(db, row) for row in self._rows_of(db, model)]

    def provenances(self, model: ObjectModel) -> list[Provenance]:
        with self.database.reading() as db:
            return [provenance_of(db, row) for row in self._rows_of(db, model)]

    def placements(self, object_id: int) -> list[bytes]:
        with self.database.reading() as db:
            return [row.mark for row in select(db, PlacementRow, "object_id = ?", object_id)]

    def holder_of(self, exemplar: Exemplar) -> int | None:
        """The object that has a view of these very pixels."""
        with self.database.reading() as db:
            # A length is known without reading the picture.
            query = "SELECT min(object_id) FROM views WHERE length(cutout) = length(:png) AND cutout = :png"
            holder: int | None = db.execute(query, {"png": encode_picture(exemplar.cutout, ".png")}).fetchone()[0]
            return holder

    def stalest_unnamed(self) -> list[int]:
        with self.database.reading() as db:
            return [key for (key,) in db.execute("SELECT id FROM objects WHERE NOT is_named ORDER BY touched")]

    @contextmanager
    def writing(self) -> Iterator[Writer]:
        """One transaction. The first also saves the features that had to be rebuilt."""
        with self.database.writing() as db:
            for key, view in self._rebuilt.items():
                update(db, ViewRow, key, **feature_columns(view))
            yield Writer(db)
        self._rebuilt.clear()
        self._loaded.clear()  # a writer is never told of changes, and must not hold on to what it forgets

    def _views(
        self, db: sqlite3.Connection, known: Mapping[tuple[int, int], View], checksums: dict[int, int]
    ) -> Iterator[_Loaded]:
        """It notes the checksum of each."""
        leaves_bodies, position = self.database.is_large and format_of(db) > 1, "position" if format_of(db) > 1 else "0"
        columns = f"id, object_id, {position}, box_width, box_height, feature_version, feature_crc32"
        query = f"SELECT {columns} FROM views WHERE object_id IS NOT NULL ORDER BY id"
        for key, object_id, position, *box_wh, version, crc32 in db.execute(query) if format_of(db) else ():
            checksums[key] = crc32
            if view := known.get((key, crc32)):
                yield key, object_id, position, view
            elif leaves_bodies and version == feature_version() and (head := _sound_head(db, key)):
                body_for = partial(BodyInFile, self.database.file, key, crc32)
                yield key, object_id, position, decode_entry(head, tuple(box_wh), body_for)
            else:
                (row,) = select(db, ViewRow, "id = ?", key)
                yield key, object_id, position, cached_view(row) or exemplar_of(db, row)

    def _rows_of(self, db: sqlite3.Connection, model: ObjectModel) -> list[ViewRow]:
        rows = {row.id: row for row in select(db, ViewRow, "object_id = ?", model.id)}
        if not rows.keys() >= set(model.view_ids):
            raise FovealError(
                f"{self.database.path}: another program has changed {model.label!r} meanwhile; open it again"
            )
        return [rows[key] for key in model.view_ids]


class Writer:
    """Changes within one transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add_object(self, label: str | None, origin: Origin, sightings: int) -> ObjectModel:
        """It has no views yet. Without a label it is called object-<id>."""
        row = ObjectRow(label="", origin=origin, is_named=False, sightings=sightings, aliases=(), touched=0)
        object_id, name = insert(self._db, row), label
        if name is None:
            name = f"object-{object_id}"
            while any(select(self._db, ObjectRow, "label = ?", name)):
                name += "'"  # a user taught something under that very name
        return ObjectModel(id=object_id, label=name, origin=origin, is_named=label is not None, sightings=sightings)

    def save(self, model: ObjectModel, more_views: Mapping[int, View] | None = None) -> ObjectModel:
        """Writes the object's own fields. Returns it with the views and relations that it now has in the file."""
        db, views = self._db, model.views_by_id | dict(more_views or {})
        (touched,) = db.execute("SELECT max(touched) + 1 FROM objects").fetchone()
        own = {name: getattr(model, name) for name in ("label", "is_named", "sightings", "aliases")}
        update(db, ObjectRow, model.id, touched=touched, **own)
        (row,) = select(db, ObjectRow, "id = ?", model.id)
        keys = db.execute("SELECT id FROM views WHERE object_id = ? ORDER BY position, id", (model.id,)).fetchall()
        relations = (list(select(db, kind, _OWN_VIEWS, model.id)) for kind in (ViewLink, Part, PartLink))
        if model.widths_m and keys and not _widths_m(db, model.id):  # the view that was measured has gone
            every = replace(model, views=tuple(views.values()), view_ids=tuple(views))
            self.set_width(keys[0][0], round(every.gauge.width_m(keys[0][0]), 6))
        return _model(row, {key: views[key] for (key,) in keys}, _widths_m(db, model.id), *relations)

    def set_width(self, view_id: int, width_m: float | None) -> None:
        update(self._db, ViewRow, view_id, width_m=width_m)

    def add_views(self, object_id: int, stored: Iterable[StoredView]) -> dict[int, View]:
        """By their new ids."""
        position = self._last_position(object_id)
        return {insert(self._db, view_row(one, object_id, None, position)): one.view for one in stored}

    def add_hypothesis(
        self, standing: Standing, label: str | None, stored: Iterable[StoredView], marks: Iterable[bytes]
    ) -> int:
        key = insert(self._db, HypothesisRow(standing=standing, label=label, time=round(time.time(), 3)))
        for one in stored:
            insert(self._db, view_row(one, None, key, 0))
        for mark in marks:
            insert(self._db, PlacementRow(object_id=None, hypothesis_id=key, mark=mark))
        return key

    def delete_hypothesis(self, key: int | None) -> None:
        self._db.execute("DELETE FROM hypotheses WHERE id = ?", (key,))

    def delete_parts(self, object_id: int) -> None:
        """With their links."""
        self._db.execute(f"DELETE FROM parts WHERE {_OWN_VIEWS}", (object_id,))

    def add(self, rows: Iterable[ViewLink | Part | PartLink]) -> None:
        for row in rows:
            insert(self._db, row)

    def add_placements(self, object_id: int, marks: Iterable[bytes]) -> None:
        for mark in marks:
            insert(self._db, PlacementRow(object_id=object_id, mark=mark))

    def move_views(self, view_ids: Sequence[int], object_id: int) -> None:
        """They keep their ids and their parts, and the links that stay within one object."""
        for position, key in enumerate(view_ids, self._last_position(object_id) + 1):
            update(self._db, ViewRow, key, object_id=object_id, position=position)
        owner = "(SELECT object_id FROM views WHERE id = {})"
        for table in ("view_links", "part_links"):
            self._db.execute(f"DELETE FROM {table} WHERE {owner.format('view_id')} != {owner.format('other_view_id')}")

    def move_placements(self, object_id: int, to_id: int) -> None:
        self._db.execute("UPDATE placements SET object_id = ? WHERE object_id = ?", (to_id, object_id))

    def delete_views(self, view_ids: Iterable[int]) -> None:
        self._db.executemany("DELETE FROM views WHERE id = ?", zip(view_ids))

    def delete(self, object_id: int) -> None:
        """With all that refers to it."""
        self._db.execute("DELETE FROM objects WHERE id = ?", (object_id,))

    def _last_position(self, object_id: int) -> int:
        query = "SELECT coalesce(max(position), 0) FROM views WHERE object_id = ?"
        return int(self._db.execute(query, (object_id,)).fetchone()[0])


def _widths_m(db: sqlite3.Connection, object_id: int | None = None) -> dict[int, float]:
    """By view id: of one object, or of all."""
    if not is_up_to_date(db):
        return {}
    condition, values = ("1", ()) if object_id is None else ("object_id = ?", (object_id,))
    return dict(db.execute(f"SELECT id, width_m FROM views WHERE width_m > 0 AND {condition}", values).fetchall())


def _sound_head(db: sqlite3.Connection, view_id: int) -> bytes | None:
    with db.blobopen("views", "features", view_id, readonly=True) as features:
        length, crc32 = HEADER.unpack(features.read(HEADER.size).ljust(HEADER.size))
        head = features.read(min(length, len(features)))
    return head if zlib.crc32(head) == crc32 else None


def _model(row: ObjectRow, views: dict[int, View], widths_m: Mapping[int, float], *relations: list[Any]) -> ObjectModel:
    assert row.id is not None
    links, parts, part_links = map(tuple, relations)
    return ObjectModel(
        id=row.id,
        label=row.label,
        origin=row.origin,
        is_named=row.is_named,
        sightings=row.sightings,
        aliases=row.aliases,
        widths_m={key: widths_m[key] for key in views if key in widths_m},
        views=tuple(views.values()),
        view_ids=tuple(views),
        links=links,
        parts=parts,
        part_links=part_links,
    )


def _by_owner(rows: Iterable[Any], owned: dict[int | None, list[tuple[int, int]]]) -> dict[int | None, list[Any]]:
    owners, grouped = {key: owner for owner, views in owned.items() for _, key in views}, defaultdict(list)
    for row in rows:
        grouped[owners.get(row.view_id)].append(row)
    return grouped
