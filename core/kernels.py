"""Compiles inner loops with numba, and keeps them on disk for as long as all that went into them is unchanged."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from numbers import Number
from types import CodeType, ModuleType
from typing import Any, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache

_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"}, "error_model": "numpy"}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiles an inner loop so that it releases the GIL."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the install nor the home folder is writable
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiles a helper into the kernels that call it, so that passing it arrays costs nothing."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's own watches only a kernel's file, though it compiles in callees and constants from others."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        options = [(name, sorted(value) if isinstance(value, set) else value) for name, value in _OPTIONS.items()]
        ingredients = repr([options, *_ingredients(self._py_func, set())])
        return *super()._index_key(signature, codegen), hashlib.sha256(ingredients.encode()).hexdigest()


def _ingredients(function: Any, visited: set[Any]) -> Iterator[object]:
    """A function's code, and the compiled functions and constants that it names."""
    visited.add(function)
    yield function.__defaults__
    for code in _with_inner_code(function.__code__):
        yield code.co_code, code.co_names, [one for one in code.co_consts if not isinstance(one, CodeType)]
        named = [function.__globals__.get(name) for name in code.co_names]
        named += [vars(one).get(name) for one in named if isinstance(one, ModuleType) for name in code.co_names]
        for value in named:
            if isinstance(value, np.ndarray):
                yield value.dtype.str, value.shape, value.tobytes()
            elif isinstance(value, Number | str | tuple):
                yield value
            elif isinstance(value, numba.core.dispatcher.Dispatcher) and value.py_func not in visited:
                yield from _ingredients(value.py_func, visited)


def _with_inner_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner_code(constant)
