"""The embeddings of a library's views, laid out so that a look is compared with them all at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....core.arrays import Array
from ...model.embeddings import TURNS_RAD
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
)

_NEAR_VIEWS, _RIVALS = 8, 3
_ON_THE_THING = 0.27
_STRANGER_LIKENESS = 0.5  # stands in for a rival in a memory that has none


@dataclass(frozen=True, slots=True)
class Match:
    """Of a look with one object."""

    row: int  # of its nearest view in the library
    angle_rad: float  # at which that view is nearest
    likeness: float
    evidence: Array  # MATCH_EVIDENCE


class Gallery:
    def __init__(self, views: Sequence[View], object_ids: Array) -> None:
        self._rows = np.array([row for row, view in enumerate(views) if view.embedding], np.int64)
        self._embeddings = [view.embedding for view in views if view.embedding]
        self._object_ids = object_ids[self._rows]
        self._gists = np.array([one.gists for one in self._embeddings], np.float32)

    def __len__(self) -> int:
        return len(self._rows)

    @cached_property
    def keys(self) -> DescriptorIndex:
        return DescriptorIndex(np.concatenate([one.keys for one in self._embeddings], dtype=np.float32))

    def match(self, look: Look, object_id: int | None = None) -> Match:
        """With that object, or else with the likeliest."""
        by_turn = (self._gists.reshape(-1, len(look.gist)) @ look.gist).reshape(len(self), -1)
        order = np.argsort(-by_turn.max(1))
        ranked_ids = self._object_ids[order]
        wanted = [*list(dict.fromkeys(ranked_ids[: _RIVALS * _NEAR_VIEWS * 4].tolist()))[:_RIVALS], object_id]
        matches = {key: self._match(look, by_turn, order[ranked_ids == key]) for key in set(wanted) if key is not None}
        own = matches.pop(max(matches, key=lambda key: matches[key].likeness) if object_id is None else object_id)
        rival = max([_STRANGER_LIKENESS, *(other.likeness for other in matches.values())])
        own.evidence[MATCH_EVIDENCE.index("lead")] = 4 * (own.likeness - rival)
        return own

    def _match(self, look: Look, by_turn: Array, ranked: Array) -> Match:
        """`ranked` is one object's views, the nearest first."""
        near = [(self._embeddings[index], int(by_turn[index].argmax())) for index in ranked[:_NEAR_VIEWS]]
        shares = np.array([one.shares[turn] for one, turn in near], np.float32)
        likeness = look.patches @ np.concatenate([one.patches[turn] for one, turn in near], dtype=np.float32).T
        nearest = likeness.max(1, where=shares.ravel() > _ON_THE_THING, initial=0)
        weights = look.shares + 0.01
        patches, gists = float(np.average(nearest, weights=weights)), by_turn[ranked[:3]].max(1)
        worst = patches - 2 * np.average(np.maximum(patches - nearest, 0), weights=weights)
        back = likeness[:, : shares.shape[1]].max(0, where=look.shares[:, None] > _ON_THE_THING, initial=0)
        likenesses = np.array([gists[0], gists.mean(), patches, worst, np.average(back, weights=shares[0] + 0.01)])
        others = [0, math.log(min(len(ranked), 12)) / 2, look.wholeness / 2, 2 * look.shares.mean()]
        evidence = np.concatenate([4 * (likenesses - 0.7), others])  # at about the judge's unit scale
        return Match(int(self._rows[ranked[0]]), float(TURNS_RAD[near[0][1]]), float(gists[0] + patches) / 2, evidence)
