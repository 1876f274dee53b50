"""Turns the evidence for a pose into log odds: two quick screens, and then the verdict."""

import numpy as np

from ...core.arrays import Array
from ..networks.dense import shipped_network
from .alignment.evidence import CONTEXT_EVIDENCE, IMAGE_EVIDENCE
from .proposers.proposals import Proposals

SCREENS = ("coarse", "medium")
CHANCE_VOTES = 3.5
# Real things change more between views than the drawn ones that the weights are fitted on: another face shows, or a
# new label. Many parts in agreement outweigh that.
CONTEXT_WEIGHT = 4.0

# A few parts do not: any red can shares them with the taught one, and in a small memory they have no rival.
_DOUBT_WEIGHT, _FAIR_AGREEMENT, _MANY_VOTES = 14.0, 0.6, 16.0
# Nor do many in a mere fragment of the view, which may be background that a loose box let in.
_FRAGMENT_WEIGHT, _FRAGMENT_AGREEMENT = 25.0, 0.28
_AGREEMENT = IMAGE_EVIDENCE.index("agreement")


def screen(stage: int, image: Array, proposals: Proposals) -> Array:
    return _log_odds(SCREENS[stage], screen_inputs(image, proposals), proposals)


def verdict(image: Array, proposals: Proposals, context: Array | None) -> tuple[Array, Array]:
    """The log odds and the agreement of each proposal."""
    inputs = image_only_inputs(image) if context is None else verdict_inputs(image, proposals, context)
    agreements = np.nan_to_num(inputs[:, _AGREEMENT])
    doubt = _DOUBT_WEIGHT * np.maximum(_FAIR_AGREEMENT - agreements, 0) / (1 + (proposals.votes / _MANY_VOTES) ** 2)
    doubt += _FRAGMENT_WEIGHT * np.maximum(_FRAGMENT_AGREEMENT - agreements, 0)
    return _log_odds("verdict", inputs, proposals) - doubt, agreements


def screen_inputs(image: Array, proposals: Proposals) -> Array:
    return np.column_stack([image, np.log1p(proposals.votes), np.log1p(proposals.rival_votes)])


def verdict_inputs(image: Array, proposals: Proposals, context: Array) -> Array:
    """The last column says that there is context; one network judges with it and without."""
    return np.column_stack([screen_inputs(image, proposals), context, np.ones(len(image), np.float32)])


def image_only_inputs(image: Array) -> Array:
    return np.column_stack([image, np.zeros((len(image), len(CONTEXT_EVIDENCE) + 3), np.float32)])


def _log_odds(network: str, inputs: Array, proposals: Proposals) -> Array:
    """As in the paper's 0.7 + 0.3 rule, context also has a fixed say, and it only ever adds."""
    context = CONTEXT_WEIGHT * np.log(np.maximum(proposals.votes / CHANCE_VOTES, 1))
    log_odds: Array = np.fmax(shipped_network(network)(inputs)[:, 0] + context, -99)
    return log_odds
