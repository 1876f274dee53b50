"""The views of a large memory keep their bodies in the file, and only those in use are held."""

import sqlite3
import zlib
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from ...core.geometry import box_corners
from ..model.embeddings import PATCH_SHAPE, Embedding
from ..model.features import join_features
from ..model.portraits import Portrait
from ..model.templates import CELL_COLUMNS, OUTLINE_POINTS, Template
from ..model.views import Body, Entry
from ..recognition.view_building import build_view
from .database import BUSY_TIMEOUT_S, errors_named
from .features import decode_body
from .rows import exemplar_of
from .tables import ViewRow, select

_HELD = 600  # of about 110 kB each


@dataclass(frozen=True, slots=True, eq=False)
class BodyInFile:
    """Any thread or forked process may call it, since it opens the file anew."""

    file: Path
    view_id: int
    feature_crc32: int
    entry: Entry

    def __call__(self) -> Body:
        return _read(self)


@lru_cache(_HELD)
def _read(wanted: BodyInFile) -> Body:
    uri = f"{wanted.file.as_uri()}?mode=rw"
    with errors_named(wanted.file), closing(sqlite3.connect(uri, timeout=BUSY_TIMEOUT_S, uri=True)) as db:
        query = "SELECT features FROM views WHERE id = ? AND feature_crc32 = ?"
        for (features,) in db.execute(query, (wanted.view_id, wanted.feature_crc32)):
            if zlib.crc32(features) == wanted.feature_crc32:
                return decode_body(features, wanted.entry)
        for row in select(db, ViewRow, "id = ?", wanted.view_id):
            return build_view(exemplar_of(db, row)).body
    return _blank(wanted.entry)


def _blank(entry: Entry) -> Body:
    """Of a view that has been forgotten since the snapshot was taken. Nothing matches it."""
    hull, outline = box_corners(-0.5, -0.5, 2, 2).astype(np.float32), np.zeros((OUTLINE_POINTS, 7), np.float32)
    template = Template(np.zeros((0, CELL_COLUMNS), np.float16), np.zeros(3, np.int64), outline, hull)
    patches = np.zeros((len(entry.gists), *PATCH_SHAPE), np.int8)
    embedding = Embedding(entry.fingerprint, entry.gists, entry.kinds, entry.keys.codes, patches[..., 0], patches)
    portrait = Portrait.of(np.zeros((1, 1, 4), np.uint8), np.eye(3))
    return Body(join_features([]), join_features([]), template, portrait, embedding)
