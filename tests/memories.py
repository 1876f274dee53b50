"""Reaches into a memory's file."""

import sqlite3
from contextlib import closing
from pathlib import Path

DATA = Path(__file__).parent / "data"


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


def on_every_connection(monkeypatch, prepare):
    connect = sqlite3.connect

    def prepared(*arguments, **options):
        prepare(db := connect(*arguments, **options))
        return db

    monkeypatch.setattr(sqlite3, "connect", prepared)
