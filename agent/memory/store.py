"""The memory file: one SQLite database with a rollback journal, so that a copy of it is a whole backup."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import astuple
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from ...core.errors import FovealError
from ...drivers.files import PRIVATE_FILE, open_private
from ...drivers.pictures import check_png, decode_picture, encode_picture
from ..model.views import Exemplar, Pictures, Provenance, View, build_view, feature_version
from ..records import Origin
from .features import decode_view, encode_view
from .formats import APPLICATION_ID, FORMAT_VERSION, SCHEMA, UPGRADE_FROM_1
from .knowledge import Model

_BUSY_TIMEOUT_S = 60.0  # a reader may be copying or checking a large memory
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
        self._file = path.resolve()
        self._lock = FileLock(f"{self._file}.lock", timeout=0, thread_local=False)
        self._rebuilt: dict[int, View] = {}  # by row: features that are out of date in the file
        self._stamp: tuple[int, ...] = ()  # of the file, as it was last loaded or written
        if path.is_dir():
            raise FovealError(f"{path}: a folder, not a Foveal memory")
        if read_only and not path.exists():
            raise FovealError(f"{path}: no such memory; `foveal teach` or `foveal learn` makes one")
        if not read_only:
            with suppress(OSError):  # it is there already, or else SQLite names the cause
                open(self._file, "xb", opener=open_private).close()
        self._connect(may_create=not read_only)

    def load(self) -> list[Model]:
        """Checks the whole file, so that a damaged one is never written to."""
        with self._transaction("BEGIN"):
            application, stamp = self._pragma("application_id"), self._present_stamp()
            if not application:
                self._stamp = stamp
                return []
            if self._db.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
                raise ValueError("SQLite's check fails")
            objects = self._db.execute("SELECT id, label, origin, is_named, sightings, aliases FROM objects").fetchall()
            rows = self._db.execute("SELECT id, object_id FROM views ORDER BY id").fetchall()
            stored = {row: self._cached_view(row) or self._source(row) for row, _ in rows}
        with self._errors_named():  # rebuilding is slow, and would keep a writer waiting inside the transaction
            self._rebuilt = {row: build_view(one) for row, one in stored.items() if isinstance(one, Exemplar)}
            views: dict[int, dict[int, View]] = {object_id: {} for object_id, *_ in objects}
            for row, object_id in rows:
                views[object_id][row] = one if isinstance(one := stored[row], View) else self._rebuilt[row]
            models = [
                Model(
                    id=object_id,
                    label=label,
                    origin=origin,
                    is_named=bool(is_named),
                    sightings=sightings,
                    aliases=tuple(json.loads(aliases)),
                    views=tuple(views[object_id].values()),
                    view_ids=tuple(views[object_id]),
                )
                for object_id, label, origin, is_named, sightings, aliases in sorted(objects)
            ]
        self._stamp = stamp
        return models

    def sources(self, model: Model) -> list[Exemplar]:
        with self._transaction("BEGIN"):
            return [self._source(row) for row in self._rows_of(model)]

    def provenances(self, model: Model) -> list[Provenance]:
        with self._transaction("BEGIN"):
            return [self._provenance(row) for row in self._rows_of(model)]

    def placements(self, object_id: int) -> list[bytes]:
        with self._transaction("BEGIN"):
            query = "SELECT mark FROM placements WHERE object_id = ?"
            return [] if self._is_format_1 else [mark for (mark,) in self._db.execute(query, (object_id,))]

    def holder_of(self, source: Exemplar) -> int | None:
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
        """To a new, private file, as it is at one moment, whoever is writing."""
        open(path, "xb", opener=open_private).close()
        with self._errors_named(path), closing(sqlite3.connect(path)) as copy:
            self._db.backup(copy)

    def become_writer(self) -> bool:
        """Returns whether the file has been changed or replaced from outside. `load` must then be called again."""
        if self._read_only:
            raise FovealError(f"{self.path}: opened read-only")
        with self._errors_named():
            try:
                if not self._lock.is_locked:
                    self._lock.acquire()
            except Timeout:
                raise FovealError(
                    f"{self.path}: another Foveal program is writing to this memory. Stop it first; or, if it is"
                    " `foveal run`, teach, rename, merge and forget on its page or with `foveal send`"
                ) from None
            if not (self._file.exists() and self._file.stat().st_size):
                raise FovealError(f"{self.path}: removed or emptied while it was open; put it back, or start again")
            with suppress(sqlite3.Error):  # what has taken its place may be anything, and is judged below
                if self._present_stamp() == self._stamp:
                    return False
        self._db.close()  # it would go on with the pages that it has cached, or with a file that has lost its name
        self._stamp = ()
        self._connect(may_create=False)
        return True

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction. Every method from here to `close` needs it. The first upgrades an older format."""
        assert self._lock.is_locked, "become_writer comes first"
        is_current = False
        try:
            with self._transaction("BEGIN IMMEDIATE"):
                if not (is_current := self._present_stamp() == self._stamp):
                    raise FovealError(f"{self.path}: replaced from outside just now; try again")
                if self._is_format_1:
                    self._upgrade()
                for row, view in self._rebuilt.items():
                    update = "UPDATE views SET feature_version = ?, feature_crc32 = ?, features = ? WHERE id = ?"
                    self._db.execute(update, (*_feature_columns(view), row))
                yield
            self._rebuilt.clear()
        finally:
            with suppress(OSError):
                if is_current:  # rolling back writes to the file too
                    self._stamp = (*self._file_stamp(), *self._stamp[-1:])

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

    def add_views(self, object_id: int, pictures: Pictures) -> tuple[int, ...]:
        """Their ids."""
        insert, ids = "INSERT INTO views VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", []
        for source, view in pictures:
            geometry = source.outlined, *source.box_wh, json.dumps(source.object_from_cutout.tolist())
            pixels = *_feature_columns(view), encode_picture(source.cutout, ".png")
            ids.append(self._db.execute(insert, (object_id, *astuple(source.provenance), *geometry, *pixels)).lastrowid)
        return tuple(filter(None, ids))

    def add_placements(self, object_id: int, marks: Iterable[bytes]) -> None:
        self._db.executemany("INSERT INTO placements VALUES (?, ?)", ((object_id, mark) for mark in marks))

    def delete_views(self, view_ids: Iterable[int]) -> None:
        self._db.executemany("DELETE FROM views WHERE id = ?", zip(view_ids))

    def delete(self, object_id: int) -> None:
        for table, column in (("placements", "object_id"), ("views", "object_id"), ("objects", "id")):
            self._db.execute(f"DELETE FROM {table} WHERE {column} = ?", (object_id,))

    def close(self) -> None:
        self._db.close()
        self._lock.release()

    def _connect(self, *, may_create: bool) -> None:
        with self._errors_named():
            # Even a reader opens it read-write if it may: a crash can leave a journal that has to be rolled back.
            uri = f"{self._file.as_uri()}?mode=rw"
            self._db = sqlite3.connect(
                uri, timeout=_BUSY_TIMEOUT_S, uri=True, isolation_level=None, check_same_thread=False
            )
            self._db.text_factory = bytes.decode  # so that garbled text is a ValueError
            try:
                self._check_format(may_create=may_create)
                self._db.execute("PRAGMA secure_delete = ON")  # a forgotten picture must not linger in the file
                self._db.execute("PRAGMA foreign_keys = ON")
            except BaseException:
                self._db.close()
                raise

    def _check_format(self, *, may_create: bool) -> None:
        with self._transaction("BEGIN IMMEDIATE" if may_create and not self._pragma("page_count") else "BEGIN"):
            application, version = self._pragma("application_id"), self._pragma("user_version")
            # SQLite takes a file of one byte for an empty database, so ask the file system.
            if self._file.stat().st_size == 0:
                if may_create:
                    self._make_private()
                    for statement in SCHEMA:
                        self._db.execute(statement)
            elif application != APPLICATION_ID:
                raise FovealError(f"{self.path}: not a Foveal memory")
            elif not 1 <= version <= FORMAT_VERSION:
                raise FovealError(
                    f"{self.path}: memory format {version}, but this Foveal reads 1 to {FORMAT_VERSION}; upgrade it"
                )

    def _upgrade(self) -> None:
        self._make_private()
        origins = [
            (self._provenance(row).origin, row) for (row,) in self._db.execute("SELECT id FROM views").fetchall()
        ]
        for statement in UPGRADE_FROM_1:
            self._db.execute(statement)
        self._db.executemany("UPDATE views SET origin = ? WHERE id = ?", origins)

    def _make_private(self) -> None:
        with suppress(OSError):  # it is another user's, or on a disk that has no permissions
            self._file.chmod(PRIVATE_FILE)

    @property
    def _is_format_1(self) -> bool:
        return self._pragma("user_version") == 1

    def _file_stamp(self) -> tuple[int, ...]:
        status = self._file.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def _present_stamp(self) -> tuple[int, ...]:
        """SQLite's count misses a copy with as many changes, and the file's time one that comes at once."""
        return *self._file_stamp(), self._pragma("data_version")

    def _rows_of(self, model: Model) -> tuple[int, ...]:
        rows = {row for (row,) in self._db.execute("SELECT id FROM views WHERE object_id = ?", (model.id,))}
        if not rows.issuperset(model.view_ids):
            raise FovealError(f"{self.path}: another program has changed {model.label!r} meanwhile; open it again")
        return model.view_ids

    def _cached_view(self, row: int) -> View | None:
        query = "SELECT box_width, box_height, feature_version, feature_crc32, features, cutout FROM views WHERE id = ?"
        width, height, version, crc32, features, cutout = self._db.execute(query, (row,)).fetchone()
        check_png(cutout)
        # Compiled code trusts these arrays, so they are used only if they are current and undamaged.
        is_sound = version == feature_version() and zlib.crc32(features) == crc32
        return decode_view(features, (width, height)) if is_sound else None

    def _source(self, row: int) -> Exemplar:
        query = "SELECT cutout, outlined, box_width, box_height, object_from_cutout FROM views WHERE id = ?"
        cutout, outlined, width, height, matrix = self._db.execute(query, (row,)).fetchone()
        geometry = bool(outlined), (width, height), np.array(json.loads(matrix))
        return Exemplar(decode_picture(cutout), *geometry, self._provenance(row))

    def _provenance(self, row: int) -> Provenance:
        if not self._is_format_1:
            return Provenance(
                *self._db.execute("SELECT origin, source, time FROM views WHERE id = ?", (row,)).fetchone()
            )
        # A view without an outline is either a whole taught box, stretched to fill it, or a face gained by turning.
        query = "SELECT outlined, object_from_cutout FROM views WHERE id = ?"
        outlined, matrix = self._db.execute(query, (row,)).fetchone()
        is_stretched = np.allclose(np.array(json.loads(matrix)) @ (-0.5, -0.5, 1), (-0.5, -0.5, 1))
        return Provenance(None if outlined else "taught" if is_stretched else "turned")

    def _pragma(self, name: str) -> int:
        return int(self._db.execute(f"PRAGMA {name}").fetchone()[0])

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._errors_named(), self._db:
            self._db.execute(begin)
            yield

    @contextmanager
    def _errors_named(self, copy: Path | None = None) -> Iterator[None]:
        name = f"{self.path}, copying to {copy.parent}" if copy else self.path
        try:
            yield
        except OSError as error:
            raise FovealError(f"{name}: {error.strerror or error}") from None
        except sqlite3.Error as error:
            raise FovealError(f"{name}: {_CAUSES.get(getattr(error, 'sqlite_errorname', ''), error)}") from None
        except ValueError, TypeError, LookupError:  # a value is not what was written
            raise FovealError(f"{name}: {_DAMAGED}") from None


def _feature_columns(view: View) -> tuple[str, int, bytes]:
    features = encode_view(view)
    return feature_version(), zlib.crc32(features), features
