"""Where things are and were. It has a file of its own, so a program that may not change the memory can still keep it.

It is never a reason to stop: what cannot be saved is held, and tried again with the next update.
"""

import sqlite3
import sys
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ...core.errors import FovealError
from ...core.patches import Patch
from ...drivers.files import open_private
from ...drivers.pictures import decode_picture, encode_picture
from ..model.objects import Matrix
from ..records import WorldEvent
from ..world.anchors import Anchor, Place
from ..world.whereabouts import Copy, Location, Update
from .database import BUSY_TIMEOUT_S, errors_named

MAX_EVENTS, MAX_COPIES = 1_000_000, 20_000
PAGE_EVENTS = 10_000

_APPLICATION_ID, _FORMAT_VERSION = int.from_bytes(b"FovH"), 1
_DAMAGED = "the history is damaged; remove this file, and a new one is begun"
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {_FORMAT_VERSION}",
    """CREATE TABLE copies (memory INTEGER NOT NULL, source TEXT NOT NULL, number INTEGER NOT NULL,
        object_id INTEGER NOT NULL, state TEXT NOT NULL, time REAL NOT NULL, location TEXT NOT NULL,
        anchors BLOB NOT NULL, UNIQUE (memory, source, number))""",
    """CREATE TABLE events (number INTEGER PRIMARY KEY AUTOINCREMENT, memory INTEGER NOT NULL,
        object_id INTEGER NOT NULL, time REAL NOT NULL, record TEXT NOT NULL)""",
    "CREATE INDEX events_by_object ON events (object_id)",
    "CREATE INDEX events_by_time ON events (time, memory)",
)


@dataclass(frozen=True, slots=True)
class _StoredAnchor:
    stable_from_box: Matrix
    has_head: bool
    png: bytes  # its alpha is 1 where the picture was seen, plus 2 on the thing


_LOCATIONS, _EVENTS = msgspec.json.Decoder(Location), msgspec.json.Decoder(WorldEvent)
_ANCHORS = msgspec.msgpack.Decoder(list[_StoredAnchor])


def history_file(memory: Path) -> Path:
    return memory.with_name(f"{memory.name}.history")


class History:
    """Of the memory with that identity; another that takes its place does not inherit it."""

    def __init__(self, path: Path, identity: int, *, read_only: bool) -> None:
        self._path, self._identity, self._read_only = path, identity, read_only
        self._copies: dict[tuple[str | None, int], Copy | None] = {}  # these three have yet to be saved
        self._events: deque[WorldEvent] = deque(maxlen=MAX_EVENTS)
        self._forgotten: set[int] = set()
        self.fault: str | None = None

    def add(self, update: Update, known_ids: Collection[int]) -> None:
        """A camera may not have heard yet that an object has been forgotten."""
        for number, copy in update.copies.items():
            self._copies[update.source, number] = copy if copy and copy.object_id in known_ids else None
        self._events += (event for event in update.events if event.id in known_ids)
        self._save()

    def forget(self, object_ids: Collection[int]) -> None:
        self._copies = {key: one for key, one in self._copies.items() if not (one and one.object_id in object_ids)}
        self._events = deque((one for one in self._events if one.id not in object_ids), MAX_EVENTS)
        if object_ids and self._path.exists():
            self._forgotten.update(object_ids)
            self._save()

    def keep_only(self, known_ids: Collection[int]) -> None:
        """A backup that has been put back may lack some objects, and would give their ids to new ones."""
        with self._faults_noted():
            query = "SELECT DISTINCT object_id FROM {} WHERE memory = ?"
            stored = {key for table in ("copies", "events") for (key,) in self._rows(query.format(table))}
            self.forget(stored - set(known_ids))

    def copies(self) -> list[Copy]:
        """Without their anchors."""
        return self._copies_where("NULL", "1")

    def copies_of(self, source: str | None) -> list[Copy]:
        with self._faults_noted():
            return [one for one in self._copies_where("anchors", "source = ?", source or "") if one.source == source]
        return []

    def events(
        self, object_ids: Collection[int] | None, since: float | None, after: int
    ) -> tuple[list[WorldEvent], int | None]:
        """A page, oldest first; and what the next one comes `after`, if there is one."""
        if since is not None and not after:  # or all that is older would be read too
            query = "SELECT min(number) - 1 FROM events INDEXED BY events_by_time WHERE memory = ? AND time >= ?"
            after = next((before for (before,) in self._rows(query, since) if before is not None), sys.maxsize)
        ids = None if object_ids is None else _json(list(object_ids))
        conditions = {"number > ?": after, "+time >= ?": since, "object_id IN (SELECT value FROM json_each(?))": ids}
        conditions = {condition: value for condition, value in conditions.items() if value is not None}
        query = f"SELECT number, record FROM events WHERE memory = ? AND {' AND '.join(conditions)} ORDER BY number"
        rows = self._rows(f"{query} LIMIT {PAGE_EVENTS}", *conditions.values())
        with errors_named(self._path, _DAMAGED):
            events = [_EVENTS.decode(record) for _, record in rows]
        if len(rows) == PAGE_EVENTS:
            return events, rows[-1][0]
        unsaved = (one for one in self._events if object_ids is None or one.id in object_ids)
        return events + [one for one in unsaved if since is None or one.time >= since], None

    def save_copies(self, path: Path) -> None:
        """To a new history, from which a replay can start as this run did."""
        with self._faults_noted():
            other = History(path, self._identity, read_only=False)
            other._copies = {(one.source, one.number): one for one in self._copies_where("anchors", "1")}
            other._save()

    def _copies_where(self, anchors: str, condition: str, *values: object) -> list[Copy]:
        columns = f"source, number, object_id, state, time, location, {anchors}"
        rows = self._rows(f"SELECT {columns} FROM copies WHERE memory = ? AND {condition}", *values)
        with errors_named(self._path, _DAMAGED):
            stored = [
                Copy(source or None, number, key, state, time, _LOCATIONS.decode(at), _anchors(anchors))
                for source, number, key, state, time, at, anchors in rows
            ]
        return list(filter(None, ({(one.source, one.number): one for one in stored} | self._copies).values()))

    def _save(self) -> None:
        if self._read_only or not (self._copies or self._events or self._forgotten):
            return
        with self._faults_noted():
            with suppress(OSError):  # it is there already, or else SQLite names the cause
                open(self._path, "xb", opener=open_private).close()
            with self._opened() as db, db:
                db.execute("BEGIN IMMEDIATE")
                for statement in () if self._has_tables(db) else _SCHEMA:
                    db.execute(statement)
                self._write(db)
            self._copies, self._forgotten, self.fault = {}, set(), None
            self._events.clear()

    def _write(self, db: sqlite3.Connection) -> None:
        memory = self._identity
        for table in ("copies", "events"):
            db.executemany(
                f"DELETE FROM {table} WHERE object_id = ? AND memory = ?", [(key, memory) for key in self._forgotten]
            )
        for (source, number), copy in self._copies.items():
            key = memory, source or "", number
            db.execute("DELETE FROM copies WHERE memory = ? AND source = ? AND number = ?", key)
            if copy:
                own = copy.object_id, copy.state, copy.time, _json(copy.location)
                anchors = msgspec.msgpack.encode(list(map(_stored, copy.anchors)))
                db.execute("INSERT INTO copies VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*key, *own, anchors))
        events = ((memory, one.id, one.time, _json(one)) for one in self._events)
        db.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", events)
        db.execute("DELETE FROM events WHERE number <= (SELECT max(number) FROM events) - ?", (MAX_EVENTS,))
        db.execute(
            "DELETE FROM copies WHERE rowid IN (SELECT rowid FROM copies ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
            (MAX_COPIES,),
        )

    def _rows(self, query: str, *values: object) -> list[Any]:
        """The query's first value is the memory's identity."""
        if not self._path.exists():
            return []
        with self._opened() as db:
            return db.execute(query, (self._identity, *values)).fetchall() if self._has_tables(db) else []

    def _has_tables(self, db: sqlite3.Connection) -> bool:
        application, version = (
            db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
        )
        if not self._path.stat().st_size:
            return False
        if (application, version) != (_APPLICATION_ID, _FORMAT_VERSION):
            raise FovealError(f"{self._path}: not a history that this Foveal can read")
        return True

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        uri = f"{self._path.as_uri()}?mode=rw"
        with (
            errors_named(self._path, _DAMAGED),
            closing(sqlite3.connect(uri, timeout=BUSY_TIMEOUT_S, uri=True, isolation_level=None)) as db,
        ):
            db.execute("PRAGMA secure_delete = ON")
            yield db

    @contextmanager
    def _faults_noted(self) -> Iterator[None]:
        try:
            yield
        except FovealError as error:
            self.fault = str(error)


def _json(record: object) -> str:
    return msgspec.json.encode(record).decode()


def _stored(anchor: Anchor) -> _StoredAnchor:
    marks = (anchor.thumbnail.valid + 2 * anchor.thing).astype(np.uint8)
    png = encode_picture(np.dstack([anchor.thumbnail.colours, marks]), ".png")
    return _StoredAnchor(anchor.place.stable_from_box.tolist(), anchor.place.has_head, png)


def _anchors(packed: bytes | None) -> tuple[Anchor, ...]:
    return tuple(map(_anchor, _ANCHORS.decode(packed))) if packed else ()


def _anchor(stored: _StoredAnchor) -> Anchor:
    picture = decode_picture(stored.png)
    thumbnail = Patch(np.ascontiguousarray(picture[..., :3]), picture[..., 3] % 2 > 0)
    return Anchor(Place(np.array(stored.stable_from_box), stored.has_head), thumbnail, picture[..., 3] > 1)
