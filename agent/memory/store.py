"""The memory file: one SQLite database with a rollback journal, so that a copy of it is a whole backup."""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from ...drivers.errors import FovealError
from ...drivers.pictures import check_png, decode_picture, encode_picture
from ..matching.views import Pictures, Source, View, build_view, feature_version
from ..records import Origin
from .features import decode_view, encode_view
from .knowledge import Model

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"Fovl")

_SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
    """CREATE TABLE objects (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        label TEXT NOT NULL UNIQUE,
        origin TEXT NOT NULL CHECK (origin IN ('taught', 'learned')),
        is_named INTEGER NOT NULL,
        sightings INTEGER NOT NULL,
        aliases TEXT NOT NULL, -- a list of ids, in JSON
        touched INTEGER NOT NULL -- highest for the object that was last seen or changed
    )""",
    """CREATE TABLE views (
        id INTEGER PRIMARY KEY,
        object_id INTEGER NOT NULL REFERENCES objects (id),
        outlined INTEGER NOT NULL,
        box_width INTEGER NOT NULL,
        box_height INTEGER NOT NULL,
        object_from_cutout TEXT NOT NULL, -- a 3x3 matrix, in JSON
        feature_version TEXT NOT NULL,
        feature_crc32 INTEGER NOT NULL,
        features BLOB NOT NULL,
        cutout BLOB NOT NULL -- a PNG whose alpha is the mask
    )""",
    "CREATE INDEX views_by_object ON views (object_id)",
)
_DAMAGED = "the memory is damaged; restore a copy"
_CAUSES = {
    "SQLITE_NOTADB": "not a Foveal memory",
    "SQLITE_CORRUPT": _DAMAGED,
    "SQLITE_ERROR": _DAMAGED,  # the schema is not what was written
    "SQLITE_CANTOPEN": "cannot open the memory; check that its folder exists and may be written to",
    "SQLITE_IOERR_WRITE": "cannot write; the disk may be full",
}
_NOW = "(SELECT coalesce(max(touched), 0) + 1 FROM objects)"


class Store:
    """Any number of programs may read the file. The first to write keeps that right until it closes."""

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.path, self._read_only = path, read_only
        self._lock = FileLock(f"{path.resolve()}.lock", timeout=0, thread_local=False)
        self._rebuilt: dict[int, View] = {}  # by row: features that are out of date in the file
        self._loaded_data_version: int | None = None
        if path.is_dir():
            raise FovealError(f"{path}: a folder, not a Foveal memory")
        if read_only and not path.exists():
            raise FovealError(f"{path}: no such memory; `foveal teach` or `foveal learn` makes one")
        with self._errors_named():
            # Even a reader opens it read-write if it may: a crash can leave a journal that has to be rolled back.
            uri = f"{path.resolve().as_uri()}?mode={'rw' if read_only else 'rwc'}"
            self._db = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
            self._db.text_factory = bytes.decode  # so that garbled text is a ValueError
            try:
                self._check_format()
                self._db.execute("PRAGMA secure_delete = ON")  # a forgotten picture must not linger in the file
            except BaseException:
                self._db.close()
                raise

    def load(self) -> list[Model]:
        """Checks the whole file, so that a damaged one is never written to."""
        with self._transaction("BEGIN"):
            self._loaded_data_version = self._pragma("data_version")
            if not self._pragma("application_id"):
                return []
            if self._db.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
                raise ValueError("SQLite's check fails")
            objects = self._db.execute("SELECT id, label, origin, is_named, sightings, aliases FROM objects").fetchall()
            rows = self._db.execute("SELECT id, object_id FROM views ORDER BY id").fetchall()
            stored = {row: self._cached_view(row) or self._source(row) for row, _ in rows}
        with self._errors_named():  # rebuilding is slow, and would keep a writer waiting inside the transaction
            self._rebuilt = {row: build_view(one) for row, one in stored.items() if isinstance(one, Source)}
            views: dict[int, list[View]] = {object_id: [] for object_id, *_ in objects}
            for row, object_id in rows:
                views[object_id].append(one if isinstance(one := stored[row], View) else self._rebuilt[row])
            return [
                Model(
                    id=object_id,
                    label=label,
                    origin=origin,
                    is_named=bool(is_named),
                    sightings=sightings,
                    aliases=tuple(json.loads(aliases)),
                    views=tuple(views[object_id]),
                )
                for object_id, label, origin, is_named, sightings, aliases in sorted(objects)
            ]

    def sources(self, object_id: int) -> list[Source]:
        with self._transaction("BEGIN"):
            if self._pragma("data_version") != self._loaded_data_version:
                raise FovealError(f"{self.path}: another program has changed the memory meanwhile; try again")
            rows = self._db.execute("SELECT id FROM views WHERE object_id = ? ORDER BY id", (object_id,)).fetchall()
            return [self._source(row) for (row,) in rows]

    def holder_of(self, source: Source) -> int | None:
        """The object that has a view of these very pixels."""
        with self._transaction("BEGIN"):
            # A length is known without reading the picture.
            query = "SELECT min(object_id) FROM views WHERE length(cutout) = length(:png) AND cutout = :png"
            holder: int | None = self._db.execute(query, {"png": encode_picture(source.cutout, ".png")}).fetchone()[0]
            return holder

    def stalest_unnamed(self) -> list[int]:
        with self._transaction("BEGIN"):
            return [row for (row,) in self._db.execute("SELECT id FROM objects WHERE NOT is_named ORDER BY touched")]

    def save_copy(self, path: Path) -> None:
        with self._errors_named(), closing(sqlite3.connect(path)) as copy:
            self._db.backup(copy)

    def become_writer(self) -> bool:
        """Returns whether another program wrote since `load`, which must then be called again."""
        if self._read_only:
            raise FovealError(f"{self.path}: opened read-only")
        if self._lock.is_locked:
            return False
        with self._errors_named():
            try:
                self._lock.acquire()
            except Timeout:
                raise FovealError(
                    f"{self.path}: another Foveal program is writing to this memory. Stop it first; or, if it is"
                    " `foveal run`, teach, rename, merge and forget on its page or with `foveal send`"
                ) from None
            return self._pragma("data_version") != self._loaded_data_version

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction. Every method from here to `close` needs it."""
        assert self._lock.is_locked, "become_writer comes first"
        with self._transaction("BEGIN IMMEDIATE"):
            for row, view in self._rebuilt.items():
                update = "UPDATE views SET feature_version = ?, feature_crc32 = ?, features = ? WHERE id = ?"
                self._db.execute(update, (*_feature_columns(view), row))
            yield
        self._rebuilt.clear()

    def add_object(self, label: str | None, origin: Origin, sightings: int) -> tuple[int, str]:
        """Its id and label."""
        insert = f"INSERT INTO objects VALUES (NULL, '', ?, ?, ?, '[]', {_NOW})"
        object_id = self._db.execute(insert, (origin, label is not None, sightings)).lastrowid
        assert object_id is not None
        if label is None:
            label = f"object-{object_id}"
            while self._db.execute("SELECT 1 FROM objects WHERE label = ?", (label,)).fetchone():
                label += "'"  # a user taught something under that very name
        self._db.execute("UPDATE objects SET label = ? WHERE id = ?", (label, object_id))
        return object_id, label

    def update(self, model: Model) -> None:
        """All but its views."""
        self._db.execute(
            f"UPDATE objects SET label = ?, is_named = ?, sightings = ?, aliases = ?, touched = {_NOW} WHERE id = ?",
            (model.label, model.is_named, model.sightings, json.dumps(model.aliases), model.id),
        )

    def add_views(self, object_id: int, pictures: Pictures) -> None:
        for source, view in pictures:
            geometry = source.outlined, *source.box_wh, json.dumps(source.object_from_cutout.tolist())
            values = object_id, *geometry, *_feature_columns(view), encode_picture(source.cutout, ".png")
            self._db.execute("INSERT INTO views VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)

    def delete_views(self, object_id: int) -> None:
        self._db.execute("DELETE FROM views WHERE object_id = ?", (object_id,))

    def delete(self, object_id: int) -> None:
        self.delete_views(object_id)
        self._db.execute("DELETE FROM objects WHERE id = ?", (object_id,))

    def close(self) -> None:
        self._db.close()
        self._lock.release()

    def _check_format(self) -> None:
        with self._transaction("BEGIN" if self._read_only or self._pragma("page_count") else "BEGIN IMMEDIATE"):
            application, version = self._pragma("application_id"), self._pragma("user_version")
            # SQLite takes a file of one byte for an empty database, so ask the file system.
            if self.path.stat().st_size == 0:
                for statement in () if self._read_only else _SCHEMA:
                    self._db.execute(statement)
            elif application != APPLICATION_ID:
                raise FovealError(f"{self.path}: not a Foveal memory")
            elif version != FORMAT_VERSION:
                raise FovealError(
                    f"{self.path}: memory format {version}, but this Foveal reads {FORMAT_VERSION}; upgrade Foveal"
                )

    def _cached_view(self, row: int) -> View | None:
        query = "SELECT box_width, box_height, feature_version, feature_crc32, features, cutout FROM views WHERE id = ?"
        width, height, version, crc32, features, cutout = self._db.execute(query, (row,)).fetchone()
        check_png(cutout)
        # Compiled code trusts these arrays, so they are used only if they are current and undamaged.
        is_sound = version == feature_version() and zlib.crc32(features) == crc32
        return decode_view(features, (width, height)) if is_sound else None

    def _source(self, row: int) -> Source:
        query = "SELECT cutout, outlined, box_width, box_height, object_from_cutout FROM views WHERE id = ?"
        cutout, outlined, width, height, matrix = self._db.execute(query, (row,)).fetchone()
        return Source(decode_picture(cutout), bool(outlined), (width, height), np.array(json.loads(matrix)))

    def _pragma(self, name: str) -> int:
        return int(self._db.execute(f"PRAGMA {name}").fetchone()[0])

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._errors_named(), self._db:
            self._db.execute(begin)
            yield

    @contextmanager
    def _errors_named(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise FovealError(f"{self.path}: {error.strerror or error}") from None
        except sqlite3.Error as error:
            raise FovealError(f"{self.path}: {_CAUSES.get(getattr(error, 'sqlite_errorname', ''), error)}") from None
        except (ValueError, TypeError, KeyError):  # a value is not what was written
            raise FovealError(f"{self.path}: {_DAMAGED}") from None


def _feature_columns(view: View) -> tuple[str, int, bytes]:
    features = encode_view(view)
    return feature_version(), zlib.crc32(features), features
