"""Turns evidence into log odds: two quick screens, and then the verdict.

One network gives every verdict. Evidence that was not gathered is zero, and a column says so.
"""

import numpy as np

from ...core.arrays import Array
from ..networks.dense import shipped_network
from .alignment.evidence import CONTEXT_EVIDENCE
from .proposers.proposals import Proposals
from .solids.gallery import LOOK_EVIDENCE

SCREENS = ("coarse", "medium")


def screen(stage: int, image: Array, proposals: Proposals) -> Array:
    return _log_odds(SCREENS[stage], screen_inputs(image, proposals))


def verdict(of_alignment: Array, of_looks: Array | None = None) -> Array:
    """That the object is there. Takes rows of `alignment_evidence`, and of LOOK_EVIDENCE."""
    return _log_odds("verdict", verdict_inputs(of_alignment, of_looks))


def screen_inputs(image: Array, proposals: Proposals) -> Array:
    return np.column_stack([image, np.log1p(proposals.votes), np.log1p(proposals.rival_votes)])


def alignment_evidence(image: Array, sameness: Array, proposals: Proposals, context: Array | None) -> Array:
    """Without context the votes are left out too, as for a track."""
    if context is None:
        return np.column_stack([image, np.zeros((len(image), len(CONTEXT_EVIDENCE) + 3)), sameness])
    return np.column_stack([screen_inputs(image, proposals), context, np.ones(len(image)), sameness])


def verdict_inputs(of_alignment: Array, of_looks: Array | None) -> Array:
    count = len(of_alignment)
    looks = np.zeros((count, len(LOOK_EVIDENCE))) if of_looks is None else of_looks
    return np.column_stack([of_alignment, looks, np.full(count, of_looks is not None)]).astype(np.float32)


def _log_odds(network: str, inputs: Array) -> Array:
    log_odds: Array = np.fmax(shipped_network(network)(inputs)[:, 0], -99)
    return log_odds
