"""How a memory of an older format becomes today's."""

import sqlite3
import zlib

import numpy as np

from ..records import ViewOrigin
from .tables import FORMAT_VERSION, TABLES, IdentityRow, ViewRow, create_tables, insert, select, tables_in


def check_tables(db: sqlite3.Connection) -> None:
    """Every format has these two, so a file that lacks one is damaged, unless it is still empty."""
    if format_of(db) and not {"objects", "views"} <= set(tables_in(db)):
        raise ValueError("a table is missing")


def is_up_to_date(db: sqlite3.Connection) -> bool:
    return format_of(db) == FORMAT_VERSION and tables_in(db) == list(TABLES)


def format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def identity_of(db: sqlite3.Connection) -> int:
    """Format 1 has none, so there its first picture stands for it."""
    if row := next(select(db, IdentityRow), None):
        return row.identity
    first = db.execute("SELECT cutout FROM views ORDER BY id").fetchone() if "views" in tables_in(db) else None
    return zlib.crc32(first[0]) if first else 0


def upgrade(db: sqlite3.Connection) -> None:
    """Within the caller's transaction: the tables are made anew, and every old row is copied into them."""
    old_tables, is_format_1 = tables_in(db), format_of(db) == 1
    identity = identity_of(db)
    for (index,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL").fetchall():
        db.execute(f'DROP INDEX "{index}"')
    for table in old_tables:
        db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    create_tables(db)
    for table in old_tables:
        db.execute("UPDATE sqlite_sequence SET name = ? WHERE name = ?", (table, f"old_{table}"))  # no id is reused
        columns = ", ".join(_columns_of(db, f"old_{table}") & _columns_of(db, table))
        db.execute(f"INSERT INTO {table} ({columns}) SELECT {columns} FROM old_{table}")
    for table in reversed(old_tables):
        db.execute(f"DROP TABLE old_{table}")
    if "identity" not in old_tables:
        insert(db, IdentityRow(identity))
    if is_format_1:
        origins = [(origin_in_format_1(row), row.id) for row in select(db, ViewRow)]
        db.executemany("UPDATE views SET origin = ? WHERE id = ?", origins)


def _columns_of(db: sqlite3.Connection, table: str) -> set[str]:
    return {name for _, name, *_ in db.execute(f"PRAGMA table_info({table})")}


def origin_in_format_1(row: ViewRow) -> ViewOrigin | None:
    """A view without an outline is either a whole taught box, stretched to fill it, or a side gained by turning."""
    is_stretched = np.allclose(np.array(row.object_from_cutout) @ (-0.5, -0.5, 1), (-0.5, -0.5, 1))
    return None if row.outlined else "taught" if is_stretched else "turned"
