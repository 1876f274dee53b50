"""Views to rows and back."""

import sqlite3
import zlib
from dataclasses import asdict
from typing import Any

import numpy as np

from ...drivers.pictures import check_png, decode_picture, encode_picture
from ..model.views import Exemplar, Provenance, StoredView, View
from ..recognition.view_building import feature_version
from .features import decode_view, encode_view
from .migrations import format_of, origin_in_format_1
from .tables import ViewRow


def view_row(stored: StoredView, object_id: int | None, hypothesis_id: int | None, position: int) -> ViewRow:
    exemplar, view = stored
    return ViewRow(
        object_id=object_id,
        hypothesis_id=hypothesis_id,
        position=position,
        **asdict(exemplar.provenance),
        outlined=exemplar.outlined,
        box_width=exemplar.box_wh[0],
        box_height=exemplar.box_wh[1],
        object_from_cutout=exemplar.object_from_cutout.tolist(),
        **feature_columns(view),
        cutout=encode_picture(exemplar.cutout, ".png"),
    )


def cached_view(row: ViewRow) -> View | None:
    check_png(row.cutout)
    # Compiled code trusts these arrays, so they are used only if they are current and undamaged.
    is_sound = row.feature_version == feature_version() and zlib.crc32(row.features) == row.feature_crc32
    return decode_view(row.features, (row.box_width, row.box_height)) if is_sound else None


def exemplar_of(db: sqlite3.Connection, row: ViewRow) -> Exemplar:
    geometry = row.outlined, (row.box_width, row.box_height), np.array(row.object_from_cutout)
    return Exemplar(decode_picture(row.cutout), *geometry, provenance_of(db, row))


def provenance_of(db: sqlite3.Connection, row: ViewRow) -> Provenance:
    return Provenance(origin_in_format_1(row) if format_of(db) == 1 else row.origin, row.source, row.time)


def feature_columns(view: View) -> dict[str, Any]:
    features = encode_view(view)
    return {"feature_version": feature_version(), "feature_crc32": zlib.crc32(features), "features": features}
