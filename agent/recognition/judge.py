"""Turns evidence into log odds: two quick screens, the verdict on an alignment, and that on a look as well.

Each is a fitted network, and the last that has spoken gives the score. Nothing is added to it by hand.
"""

import numpy as np

from ...core.arrays import Array
from ..networks.dense import shipped_network
from .alignment.evidence import CONTEXT_EVIDENCE
from .proposers.proposals import Proposals

SCREENS = ("coarse", "medium")


def screen(stage: int, image: Array, proposals: Proposals) -> Array:
    return _log_odds(SCREENS[stage], screen_inputs(image, proposals))


def verdict(of_alignment: Array) -> Array:
    """That the view lies there. Takes rows of `alignment_evidence`."""
    return _log_odds("verdict", of_alignment)


def verdict_with_look(evidence: Array) -> Array:
    """That the object is there, from whatever side. Takes rows of `Candidate.evidence`."""
    return _log_odds("with_look", evidence)


def screen_inputs(image: Array, proposals: Proposals) -> Array:
    return np.column_stack([image, np.log1p(proposals.votes), np.log1p(proposals.rival_votes)])


def alignment_evidence(image: Array, sameness: Array, proposals: Proposals, context: Array | None) -> Array:
    """Without context the votes are left out too, as for a track. A column says which it is."""
    if context is None:
        return np.column_stack([image, np.zeros((len(image), len(CONTEXT_EVIDENCE) + 3)), sameness])
    return np.column_stack([screen_inputs(image, proposals), context, np.ones(len(image)), sameness])


def _log_odds(network: str, inputs: Array) -> Array:
    log_odds: Array = np.fmax(shipped_network(network)(inputs)[:, 0], -99)
    return log_odds
