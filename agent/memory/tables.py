"""The tables of a memory, and their rows as records. docs/memory.md explains the columns."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from ..model.objects import Matrix, Part, PartLink, ViewLink
from ..records import Origin, ViewOrigin

type Standing = Literal["provisional", "rejected"]

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"Fovl")

_OWNER = """object_id INTEGER REFERENCES objects (id) ON DELETE CASCADE,
    hypothesis_id INTEGER REFERENCES hypotheses (id) ON DELETE CASCADE
        CHECK ((object_id IS NULL) != (hypothesis_id IS NULL))"""
_VIEW = "INTEGER NOT NULL REFERENCES views (id) ON DELETE CASCADE"
TABLES = {  # each comes after those that it refers to
    "objects": """id INTEGER PRIMARY KEY AUTOINCREMENT,
        label TEXT NOT NULL UNIQUE,
        origin TEXT NOT NULL CHECK (origin IN ('taught', 'learned')),
        is_named INTEGER NOT NULL,
        sightings INTEGER NOT NULL,
        aliases TEXT NOT NULL,
        touched INTEGER NOT NULL""",
    "hypotheses": """id INTEGER PRIMARY KEY AUTOINCREMENT,
        standing TEXT NOT NULL CHECK (standing IN ('provisional', 'rejected')),
        label TEXT,
        time REAL NOT NULL""",
    "views": f"""id INTEGER PRIMARY KEY AUTOINCREMENT,
        {_OWNER},
        position INTEGER NOT NULL DEFAULT 0,
        origin TEXT,
        source TEXT,
        time REAL,
        width_m REAL CHECK (width_m > 0),
        outlined INTEGER NOT NULL,
        box_width INTEGER NOT NULL,
        box_height INTEGER NOT NULL,
        object_from_cutout TEXT NOT NULL,
        feature_version TEXT NOT NULL,
        feature_crc32 INTEGER NOT NULL,
        features BLOB NOT NULL,
        cutout BLOB NOT NULL""",
    "view_links": f"""view_id {_VIEW},
        other_view_id {_VIEW},
        kind TEXT NOT NULL,
        other_from_view TEXT NOT NULL,
        PRIMARY KEY (view_id, other_view_id)""",
    "parts": f"""view_id {_VIEW},
        number INTEGER NOT NULL,
        keypoint TEXT NOT NULL,
        times_expected INTEGER NOT NULL,
        times_found INTEGER NOT NULL,
        PRIMARY KEY (view_id, number)""",
    "part_links": """view_id INTEGER NOT NULL,
        number INTEGER NOT NULL,
        other_view_id INTEGER NOT NULL,
        other_number INTEGER NOT NULL,
        rank REAL NOT NULL,
        PRIMARY KEY (view_id, number, other_view_id, other_number),
        FOREIGN KEY (view_id, number) REFERENCES parts ON DELETE CASCADE,
        FOREIGN KEY (other_view_id, other_number) REFERENCES parts ON DELETE CASCADE""",
    "placements": f"{_OWNER}, mark BLOB NOT NULL",
    "identity": "identity INTEGER NOT NULL",
}
_INDEXED = (
    ("views", "object_id"),
    ("views", "hypothesis_id"),
    ("view_links", "other_view_id"),
    ("part_links", "other_view_id, other_number"),
    ("placements", "object_id"),
)
_JSON_COLUMNS = {"aliases", "object_from_cutout", "other_from_view", "keypoint"}


@dataclass(frozen=True, slots=True, kw_only=True)
class ObjectRow:
    """In every row, a default also stands for a column that an older format lacks."""

    id: int | None = None
    label: str
    origin: Origin
    is_named: bool
    sightings: int
    aliases: tuple[int, ...]
    touched: int  # highest for the object that was last seen or changed


@dataclass(frozen=True, slots=True, kw_only=True)
class HypothesisRow:
    """What owns views and placements without being an object: not confirmed yet, or refused by a user."""

    id: int | None = None
    standing: Standing
    label: str | None = None  # that it had as an object
    time: float


@dataclass(frozen=True, slots=True, kw_only=True)
class ViewRow:
    id: int | None = None
    object_id: int | None
    hypothesis_id: int | None = None
    position: int = 0  # among its owner's views; ids break ties
    origin: ViewOrigin | None = None
    source: str | None = None
    time: float | None = None
    outlined: bool
    box_width: int
    box_height: int
    object_from_cutout: Matrix
    feature_version: str
    feature_crc32: int
    features: bytes
    cutout: bytes  # a PNG whose alpha is the mask


@dataclass(frozen=True, slots=True, kw_only=True)
class PlacementRow:
    object_id: int | None
    hypothesis_id: int | None = None
    mark: bytes


@dataclass(frozen=True, slots=True)
class IdentityRow:
    """Tells this memory and its backups from any other."""

    identity: int


_TABLE_OF: dict[type, str] = dict(
    zip((ObjectRow, HypothesisRow, ViewRow, ViewLink, Part, PartLink, PlacementRow, IdentityRow), TABLES, strict=True)
)


def create_tables(db: sqlite3.Connection) -> None:
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    for table, columns in TABLES.items():
        db.execute(f"CREATE TABLE {table} ({columns})")
    for table, columns in _INDEXED:
        db.execute(f"CREATE INDEX {table}_by_{columns.partition('_')[0]} ON {table} ({columns})")


def tables_in(db: sqlite3.Connection) -> list[str]:
    present = {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    return [table for table in TABLES if table in present]


def select[Row](db: sqlite3.Connection, kind: type[Row], where: str = "1", *values: object) -> Iterator[Row]:
    """In the order in which they were written. A table that an older format lacks has none."""
    if _TABLE_OF[kind] in tables_in(db):
        rows = db.execute(f"SELECT * FROM {_TABLE_OF[kind]} WHERE {where} ORDER BY rowid", values)
        for row in rows:
            cells = {column[0]: cell for column, cell in zip(rows.description, row, strict=True)}
            cells |= {name: msgspec.json.decode(cells[name]) for name in _JSON_COLUMNS & cells.keys()}
            yield msgspec.convert(cells, kind, strict=False, builtin_types=[bytes])


def insert(db: sqlite3.Connection, row: object) -> int:
    """Returns its id, which a row without one is given."""
    cells = _cells(row)
    query = f"INSERT INTO {_TABLE_OF[type(row)]} ({', '.join(cells)}) VALUES ({', '.join('?' * len(cells))})"
    row_id = db.execute(query, list(cells.values())).lastrowid
    assert row_id is not None
    return row_id


def update(db: sqlite3.Connection, kind: type, row_id: int, **columns: object) -> None:
    cells = _cells(columns)
    settings = ", ".join(f"{name} = ?" for name in cells)
    db.execute(f"UPDATE {_TABLE_OF[kind]} SET {settings} WHERE id = ?", [*cells.values(), row_id])


def _cells(row: object) -> dict[str, Any]:
    cells: dict[str, Any] = msgspec.to_builtins(row, builtin_types=[bytes])
    return cells | {name: msgspec.json.encode(cells[name]).decode() for name in _JSON_COLUMNS & cells.keys()}
