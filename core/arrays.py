"""The array type that all numeric code shares."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
"""Docstrings give the shape. Pictures are uint8 BGR or BGRA; points are (x right, y down)."""


def stacked(tables: Sequence[Array], columns: int) -> Array:
    """(rows, columns) float32, from any number of tables at single or half precision."""
    rows, start = np.empty((sum(map(len, tables)), columns), np.float32), 0
    for table in tables:
        own, start = rows[start : start + len(table)], start + len(table)
        if table.dtype == np.float16:  # numpy's own cast takes ten times as long
            _every_half().take(table.view(np.uint16), out=own, mode="wrap")
        else:
            own[:] = table
    return rows


@cache
def _every_half() -> Array:
    return np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)
