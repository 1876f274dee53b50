"""What a user has narrowed a search to."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from numbers import Integral, Real
from typing import Any, TypedDict, Unpack

import cv2
import numpy as np

from ..core.arrays import Array
from ..core.errors import FovealError
from ..core.geometry import size_wh, whole_box

type _Box = tuple[int, int, int, int]

_BLANK = 128


class Narrow(TypedDict, total=False):
    """As a caller gives it. Each of the first three is one, or several."""

    only: int | str | Iterable[int | str] | None
    region: Sequence[float] | Iterable[Sequence[float]] | None
    ignore: Sequence[float] | Iterable[Sequence[float]] | None
    scale: Sequence[float] | None


@dataclass(frozen=True, slots=True)
class Narrowing:
    """Boxes are x, y, width and height in the picture as given. What is left empty does not narrow."""

    only: tuple[int | str, ...] = ()
    region: tuple[_Box, ...] = ()
    ignore: tuple[_Box, ...] = ()
    scale: tuple[float, float] | None = None

    @staticmethod
    def of(**given: Unpack[Narrow]) -> Narrowing:
        names = [field.name for field in fields(Narrowing)]
        if unknown := sorted(given.keys() - names):
            raise FovealError(f"There is no option `{unknown[0]}`; a search is narrowed by {', '.join(names)}")
        boxes = _boxes("region", given.get("region")), _boxes("ignore", given.get("ignore"))
        return Narrowing(_objects(given.get("only")), *boxes, _scales(given.get("scale")))

    def allows_scale(self, scale: float) -> bool:
        return self.scale is None or self.scale[0] <= scale <= self.scale[1]

    def seen(self, size: tuple[int, int], given_wh: tuple[int, int] | None = None) -> Array | None:
        """A mask of 255 where a picture may be looked at, or None if that is all of it. It may have been shrunk."""
        return _seen(self.region, self.ignore, size, given_wh or size) if self.region or self.ignore else None


def blanked(picture: Array, seen: Array | None) -> Array:
    """A copy that is grey where it must not be seen."""
    return picture if seen is None else cv2.copyTo(picture, seen, np.full_like(picture, _BLANK))


def is_seen(seen: Array | None, pixel: Sequence[float]) -> bool:
    if seen is None:
        return True
    x, y = (min(max(round(along), 0), side - 1) for along, side in zip(pixel, size_wh(seen), strict=True))
    return bool(seen[y, x])


@lru_cache(4)
def _seen(
    regions: tuple[_Box, ...], ignored: tuple[_Box, ...], size: tuple[int, int], given_wh: tuple[int, int]
) -> Array:
    seen, scale = np.full(size[::-1], 0 if regions else 255, np.uint8), np.divide(size, given_wh)
    for boxes, level, (low, high) in ((regions, 255, (np.ceil, np.floor)), (ignored, 0, (np.floor, np.ceil))):
        for x, y, width, height in boxes:  # rounded so that nothing of what is ignored is left
            (left, top), (right, bottom) = low(scale * (x, y)), high(scale * (x + width, y + height))
            seen[max(int(top), 0) : max(int(bottom), 0), max(int(left), 0) : max(int(right), 0)] = level
    if not seen.any():
        told = [
            f"{name} {x},{y},{w},{h}" for name, own in (("region", regions), ("ignore", ignored)) for x, y, w, h in own
        ]
        raise FovealError(f"Nothing is left of a picture of {given_wh[0]}x{given_wh[1]} with {' and '.join(told)}")
    return seen


def _listed(given: Any) -> list[Any]:
    """From nothing, one or several."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _objects(given: Any) -> tuple[int | str, ...]:
    own = _listed(given)
    if not all(isinstance(one, str | Integral) for one in own):
        raise FovealError(f"`only` takes labels or ids, not {given!r:.60}")
    return tuple(one if isinstance(one, str) else int(one) for one in own)


def _boxes(name: str, given: Any) -> tuple[_Box, ...]:
    own = _listed(given)
    try:
        boxes = tuple(map(whole_box, [own] if own and isinstance(own[0], Real) else own))
    except FovealError as error:
        raise FovealError(f"In `{name}`, {error}") from None
    if empty := next((box for box in boxes if min(box[2:]) <= 0), None):
        raise FovealError(f"In `{name}`, the box {','.join(map(str, empty))} needs a width and a height above zero")
    return boxes


def _scales(given: Any) -> tuple[float, float] | None:
    if given is None:
        return None
    own = _listed(given)
    if len(own) != 2 or not all(isinstance(one, Real) for one in own) or not (0 <= own[0] < own[1] < math.inf):
        raise FovealError(f"`scale` is a least and a greater scale, such as 0.5,2, not {given!r:.60}")
    return float(own[0]), float(own[1])
