"""Finds the stored descriptors nearest to a feature's, so that no model is visited in turn.

It is an inverted file over a fixed vocabulary of two levels. Each descriptor is filed once, when its view is made, so
laying out an index takes only a counting sort.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ...core.arrays import Array
from ...core.kernels import inlined, kernel
from ..model.features import DESCRIPTOR_SIZE, Filed
from ..networks.dense import shipped_network

BRANCHES = 64  # and as many leaves on each

_LEAVES = BRANCHES**2
_CODE_SCALE, _QUERY_SCALE = 240.0, 4096.0
_COMPARED = 750  # codes, for each query: about so many, unless the fewest leaves hold more
_MIN_BRANCHES, _MIN_LEAVES = 5, 6
_EXACT_UP_TO = _BLOCK = 2000


@cache
def _vocabulary() -> tuple[Array, Array]:
    """The branches' unit vectors as columns, and the leaves' as codes."""
    ((centres, _),) = shipped_network("vocabulary").layers
    return np.ascontiguousarray(centres[:, :BRANCHES]), _coded(centres[:, BRANCHES:].T)


def _coded(descriptors: Array) -> Array:
    return np.ascontiguousarray(np.rint(_CODE_SCALE * descriptors).clip(-127, 127), np.int8)


def filed(descriptors: Array) -> Filed:
    (branches, leaves), descriptors = _vocabulary(), descriptors.astype(np.float32)
    branch = (descriptors @ branches).argmax(1)
    leaf = (leaves.reshape(BRANCHES, BRANCHES, -1)[branch] @ descriptors[..., None])[..., 0].argmax(1)
    return Filed(_coded(descriptors), (BRANCHES * branch + leaf).astype(np.uint16))


class DescriptorIndex:
    """Rows count through all the groups in order."""

    def __init__(self, groups: Sequence[Filed], is_extra: Array | None = None) -> None:
        """The rows that `is_extra` marks are searched only on request."""
        shelves = np.concatenate([np.empty(0, np.uint16), *(group.leaves for group in groups)])
        if is_extra is not None:
            shelves += is_extra * np.uint16(_LEAVES)
        self._starts = np.concatenate([[0], np.cumsum(np.bincount(shelves, minlength=2 * _LEAVES))])
        self._codes, self._rows = np.empty((len(shelves), DESCRIPTOR_SIZE), np.int8), np.empty(len(shelves), np.int32)
        ends, row = self._starts.copy(), 0
        for group in groups:
            row = _put_away(group.codes, shelves, row, ends, self._codes, self._rows)
        self._rows = np.append(self._rows, np.int32(-1))  # for place -1

    def nearest(self, descriptors: Array, count: int, *, with_extra: bool = False) -> tuple[Array, Array]:
        """(n, count) likenesses, best first, and their rows; row -1 where there are too few that are at all alike."""
        stored = int(self._starts[-1 if with_extra else _LEAVES])
        share = _COMPARED / stored if stored > _EXACT_UP_TO else 1
        branch_count = min(max(round(share * BRANCHES), _MIN_BRANCHES), BRANCHES)
        leaf_count = max(round(share * _LEAVES), _MIN_LEAVES, count // 2)
        (branches, leaves), descriptors = _vocabulary(), descriptors.astype(np.float32, copy=False)
        asked = (_QUERY_SCALE * descriptors).astype(np.int16), descriptors @ branches
        index = leaves.reshape(-1), self._starts, self._codes.reshape(-1)
        likeness, places = _nearest(*asked, *index, branch_count, leaf_count, count, 1 + with_extra)
        return likeness, self._rows[places].astype(np.int64)


def nearest_exactly(stored: Array, descriptors: Array, count: int, min_likeness: float = 0.4) -> tuple[Array, Array]:
    """As `DescriptorIndex.nearest`, with no index to lay out."""
    likeness = np.full((len(descriptors), count), min_likeness, np.float32)
    rows = np.full((len(descriptors), count), -1)
    for start in range(0, len(stored), _BLOCK):
        _keep_best(descriptors @ stored[start : start + _BLOCK].T, start, likeness, rows)
    return likeness, rows


@inlined
def _insert(likeness: Array, rows: Array, new: np.float32, row: int) -> None:
    """Into a ranking, whose last it must beat."""
    rank = len(likeness) - 1
    while rank and likeness[rank - 1] < new:
        likeness[rank], rows[rank] = likeness[rank - 1], rows[rank - 1]
        rank -= 1
    likeness[rank], rows[rank] = new, row


@kernel
def _keep_best(candidates: Array, first_row: int, likeness: Array, rows: Array) -> None:
    for n in range(len(candidates)):
        _rank(candidates[n], first_row, likeness[n], rows[n])


@inlined
def _rank(candidates: Array, first_row: int, likeness: Array, rows: Array) -> None:
    bar = likeness[-1]
    for column in range(len(candidates)):
        if candidates[column] > bar:
            _insert(likeness, rows, candidates[column], first_row + column)
            bar = likeness[-1]


@kernel
def _put_away(codes: Array, shelves: Array, row: int, ends: Array, all_codes: Array, all_rows: Array) -> int:
    for n in range(len(codes)):
        place = ends[shelves[row + n]]
        ends[shelves[row + n]], all_rows[place] = place + 1, row + n
        own, out = codes[n], all_codes[place]
        for k in range(DESCRIPTOR_SIZE):
            out[k] = own[k]
    return row + len(codes)


@inlined
def _likeness(query: Array, codes: Array, place: int) -> np.float32:
    """`codes` are end to end."""
    total = np.int32(0)
    for k in range(DESCRIPTOR_SIZE):  # every step is cast, or numba would widen it to 64 bits
        total = np.int32(total + np.int32(np.int32(query[k]) * np.int32(codes[np.uint64(DESCRIPTOR_SIZE * place + k)])))
    return np.float32(total) * np.float32(1 / _CODE_SCALE / _QUERY_SCALE)


@kernel
def _scan(query: Array, codes: Array, ranges: Array, likeness: Array, places: Array) -> None:
    """Ranks the codes within (n, 2) ranges."""
    bar = likeness[-1]
    for n in range(len(ranges)):
        for place in range(ranges[n, 0], ranges[n, 1]):
            new = _likeness(query, codes, place)
            if new > bar:
                _insert(likeness, places, new, place)
                bar = likeness[-1]


@kernel
def _near_leaves(query: Array, leaves: Array, branches: Array, count: int, near: Array) -> int:
    """Writes the nearest on those branches, about `count` and no fewer. Returns how many."""
    likeness = np.empty(BRANCHES * len(branches), np.float32)
    for n in range(len(likeness)):
        likeness[n] = _likeness(query, leaves, BRANCHES * branches[n // BRANCHES] + n % BRANCHES)
    low, high = np.float32(-1.1), np.float32(1.1)
    for _ in range(9):
        middle, above = (low + high) * np.float32(0.5), np.int32(0)
        for n in range(len(likeness)):
            above = np.int32(above + np.int32(likeness[n] > middle))
        low, high = (middle, high) if above >= count else (low, middle)
    kept = 0
    for n in range(len(likeness)):
        near[kept] = BRANCHES * branches[n // BRANCHES] + n % BRANCHES
        kept += likeness[n] > low
    return kept


@kernel
def _nearest(
    queries: Array,
    by_branch: Array,
    leaves: Array,
    starts: Array,
    codes: Array,
    branch_count: int,
    leaf_count: int,
    count: int,
    halves: int,
) -> tuple[Array, Array]:
    """Likenesses, and places among the codes."""
    likeness, places = np.full((len(queries), count), 0.3, np.float32), np.full((len(queries), count), -1)
    branch_likeness, branches = np.empty(branch_count, np.float32), np.zeros(branch_count, np.int64)
    near, ranges = np.empty(_LEAVES + 1, np.int64), np.empty((_LEAVES, 2), np.int64)
    for n in range(len(queries)):
        branch_likeness[:] = -2
        _rank(by_branch[n], 0, branch_likeness, branches)
        if 2 * leaf_count > branch_count * BRANCHES:  # it is quicker to take whole branches
            kept, span = branch_count, BRANCHES
            for rank in range(branch_count):
                near[rank] = BRANCHES * branches[rank]
        else:
            kept, span = _near_leaves(queries[n], leaves, branches, leaf_count, near), 1
        for half in range(halves):
            for rank in range(kept):
                first = half * _LEAVES + near[rank]
                ranges[rank, 0], ranges[rank, 1] = starts[first], starts[first + span]
            _scan(queries[n], codes, ranges[:kept], likeness[n], places[n])
    return likeness, places
