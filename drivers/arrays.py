"""The array type and the compiler settings that all numeric code shares."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
"""Docstrings give the shape. Pictures are uint8 BGR or BGRA; points are (x right, y down)."""

_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"}, "error_model": "numpy"}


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


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiles an inner loop so that it releases the GIL.

    The cache does not notice an edit to a callee in another file: delete __pycache__ after one.
    """
    import numba  # here, so that clients can use the array type without it

    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # neither the install nor the home folder is writable
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiles a helper into the kernels that call it, so that passing it arrays costs nothing."""
    import numba

    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))
