"""The embeddings of a library's views, laid out so that a look is compared with them all at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....core.arrays import Array, stacked
from ....core.kernels import kernel
from ...model.embeddings import PATCH_LENGTH, TURNS_RAD
from ...model.views import View
from ..index import DescriptorIndex
from .looks import Look

MATCH_EVIDENCE = (
    "gist",  # likeness to the object's nearest view
    "gist_of_three",  # to its three nearest
    "patches",  # each patch's likeness to the nearest in any of its near views
    "worst_patches",
    "patches_of_view",  # the other way, from the nearest view
    "lead",  # over the likeliest other object
    "views",
    "wholeness",
    "cover",
    "kind",  # likeness to the object's nearest view
    "kind_lead",  # over the nearest of any other object's
)

_NEAR_VIEWS, _RIVALS = 8, 3
_MOST_COMPARED, _SHORTLIST_KEYS = 400, 24  # views; with more, only those with the nearest keys are
_ON_THE_THING = 0.27
_STRANGER_LIKENESS, _STRANGER_KIND = 0.5, 0.25  # they stand in for a rival in a memory that has none


@dataclass(frozen=True, slots=True)
class Match:
    """Of a look with one object."""

    row: int  # of its nearest view in the library
    angle_rad: float  # at which that view is nearest
    likeness: float
    evidence: Array  # MATCH_EVIDENCE


class Gallery:
    def __init__(self, views: Sequence[View], object_ids: Array) -> None:
        self._rows = np.array([row for row, view in enumerate(views) if len(view.entry.gists)], np.int64)
        self._views, self._object_ids = [views[row] for row in self._rows.tolist()], object_ids[self._rows]
        self.keys = DescriptorIndex([view.entry.keys for view in self._views])
        self._all = self._compared(np.arange(len(self))) if 0 < len(self) <= _MOST_COMPARED else None

    def __len__(self) -> int:
        return len(self._rows)

    def match(self, look: Look, object_id: int | None = None) -> Match:
        """With that object, or else with the likeliest."""
        places, gists, all_kinds = self._all or self._compared(self._shortlist(look, object_id))
        by_turn, object_ids = _by_turn(gists, look.gist), self._object_ids[places]
        order = np.argsort(-by_turn.max(1))
        ranked_ids = object_ids[order]
        wanted = [*list(dict.fromkeys(ranked_ids[: _RIVALS * _NEAR_VIEWS * 4].tolist()))[:_RIVALS], object_id]
        views = {key: order[ranked_ids == key] for key in dict.fromkeys(wanted) if key is not None}
        measures = {
            key: self._measures(look, by_turn[ranked[:_NEAR_VIEWS]], places[ranked[:_NEAR_VIEWS]])
            for key, ranked in views.items()
        }
        likenesses = {key: float(one[0] + one[2]) / 2 for key, one in measures.items()}
        if object_id is None:
            object_id = max(likenesses, key=likenesses.__getitem__)
        likeness, nearest = likenesses.pop(object_id), views[object_id][0]
        kinds, is_own = _by_turn(all_kinds, look.kind).max(1), object_ids == object_id
        kind = kinds[is_own].max()
        evidence = np.array(  # at about the judge's unit scale
            [
                *4 * (measures[object_id] - 0.7),
                4 * (likeness - max([_STRANGER_LIKENESS, *likenesses.values()])),
                math.log(min(len(views[object_id]), 12)) / 2,
                look.wholeness / 2,
                2 * look.shares.mean(),
                4 * (kind - 0.5),
                4 * (kind - kinds[~is_own].max(initial=_STRANGER_KIND)),
            ]
        )
        return Match(int(self._rows[places[nearest]]), float(TURNS_RAD[by_turn[nearest].argmax()]), likeness, evidence)

    def _compared(self, places: Array) -> tuple[Array, Array, Array]:
        """Those places, with their gists and kinds."""
        entries = [self._views[place].entry for place in places.tolist()]
        return places, _by_view([one.gists for one in entries]), _by_view([one.kinds for one in entries])

    def _shortlist(self, look: Look, object_id: int | None) -> Array:
        # A look that is like nothing gets row -1, and so the last view to be compared with.
        near = self.keys.nearest(look.key[None], _SHORTLIST_KEYS)[1][0] // len(TURNS_RAD) % len(self)
        return np.union1d(near, np.flatnonzero(self._object_ids == object_id))

    def _measures(self, look: Look, by_turn: Array, places: Array) -> Array:
        """The first five of MATCH_EVIDENCE, for one object's near views, the nearest first."""
        embeddings = [self._views[place].embedding for place in places.tolist()]
        near = [(one, turn) for one, turn in zip(embeddings, by_turn.argmax(1).tolist(), strict=True) if one]
        shares = np.concatenate([one.shares[turn] for one, turn in near], dtype=np.float32)
        patches = np.concatenate([one.patches[turn] for one, turn in near], dtype=np.float32)
        gists = by_turn[:3].max(1)
        of_patches = _patch_likenesses(patches @ (look.patches.T / PATCH_LENGTH), shares, look.shares)
        return np.array([gists[0], gists.sum() / len(gists), *of_patches])


def _by_view(tables: list[Array]) -> Array:
    return stacked(tables, tables[0].shape[1]).reshape(len(tables), len(TURNS_RAD), -1)


def _by_turn(stored: Array, seen: Array) -> Array:
    likeness: Array = (stored.reshape(-1, len(seen)) @ seen).reshape(len(stored), -1)
    return likeness


@kernel
def _patch_likenesses(likeness: Array, view_shares: Array, look_shares: Array) -> tuple[float, float, float]:
    """`patches`, `worst_patches` and `patches_of_view`, from the likeness of the views' patches to the look's."""
    count = len(look_shares)
    nearest, back, back_weight = np.zeros(count, np.float32), 0.0, 0.0
    for row in range(len(likeness)):
        if view_shares[row] > _ON_THE_THING:
            for patch in range(count):
                nearest[patch] = max(nearest[patch], likeness[row, patch])
        if row < count:
            best = 0.0
            for patch in range(count):
                best = max(best, likeness[row, patch] * (look_shares[patch] > _ON_THE_THING))
            back += best * (view_shares[row] + 0.01)
            back_weight += view_shares[row] + 0.01
    mean = below = weight = 0.0
    for patch in range(count):
        weight += look_shares[patch] + 0.01
    for patch in range(count):
        mean += nearest[patch] * (look_shares[patch] + 0.01) / weight
    for patch in range(count):
        below += max(mean - nearest[patch], 0) * (look_shares[patch] + 0.01) / weight
    return mean, mean - 2 * below, back / back_weight
