"""Fits the vocabulary by which descriptors are filed: k-means on the sphere, and again within each cluster."""

import numpy as np

from ...core.arrays import Array
from ..networks.dense import Network
from ..recognition.descriptors import unit_rows
from ..recognition.index import BRANCHES

_ROUNDS = 25


def fit_vocabulary(key: Network, patterns: Array, *, seed: int) -> Network:
    """One layer, that gives a descriptor's likeness to each branch and then to each leaf."""
    rng, descriptors = np.random.default_rng(seed), unit_rows(key(patterns.astype(np.float32)))
    branches = _centres(descriptors, rng)
    homes = (descriptors @ branches.T).argmax(1)
    # A branch counts among its own descriptors, so that none is without any.
    leaves = [_centres(np.vstack([branch, descriptors[homes == n]]), rng) for n, branch in enumerate(branches)]
    centres = np.vstack([branches, *leaves])
    return Network(((centres.T, np.zeros(len(centres), np.float32)),))


def _centres(descriptors: Array, rng: np.random.Generator) -> Array:
    centres = rng.choice(descriptors, BRANCHES, replace=len(descriptors) < BRANCHES)
    for _ in range(_ROUNDS):
        is_member = (descriptors @ centres.T).argmax(1) == np.arange(BRANCHES)[:, None]
        centres = unit_rows(is_member @ descriptors + 1e-3 * centres)
    return centres
