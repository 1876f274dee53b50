"""What a proposer is, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Protocol

import numpy as np

from ....core.arrays import Array
from ....core.pyramid import Pyramid
from ...model.features import Features

MAX_ANCHORS = 32


@dataclass(frozen=True, slots=True)
class Proposals:
    """Poses at which views may lie in a picture, the likeliest first."""

    views: Array  # (n,) rows of the library
    poses: Array  # (n, 3, 3) scene_from_unit
    votes: Array  # (n,)
    rival_votes: Array  # (n,) of the best other view in the same part of the scene
    anchors: Array  # (n, MAX_ANCHORS, 5) its matches: u, v in the unit frame, x, y in the scene, and belief or zero

    @staticmethod
    def at(views: Array, poses: Array) -> Proposals:
        """Those that rest on no matched parts."""
        no_votes, no_anchors = np.zeros(len(views), np.float32), np.zeros((len(views), MAX_ANCHORS, 5), np.float32)
        return Proposals(views, poses / poses[:, 2:, 2:], no_votes, no_votes, no_anchors)

    def __len__(self) -> int:
        return len(self.views)

    def __getitem__(self, rows: Array | slice) -> Proposals:
        return Proposals(*(getattr(self, column.name)[rows] for column in fields(self)))


class Proposer(Protocol):
    """Made for one library, and shared between threads. It may well be wrong: alignment and the judge decide."""

    def propose(self, pyramid: Pyramid, features: Features) -> Proposals:
        """`features` are those of the part of the picture that is to be searched."""


def pooled(groups: Sequence[Proposals]) -> Proposals:
    """The groups take turns, since the scores of different proposers cannot be compared."""
    if len(groups) == 1:
        return groups[0]
    every = Proposals(*(np.concatenate([getattr(one, column.name) for one in groups]) for column in fields(Proposals)))
    return every[np.argsort(np.concatenate([np.arange(len(one)) for one in groups]), kind="stable")]
