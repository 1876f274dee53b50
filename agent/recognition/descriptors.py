"""Invocation descriptors (thesis 2.6.2, 6.2.2): a feature reduced to a short vector that looks up stored parts."""

import numpy as np

from ...core.arrays import Array
from ...core.pyramid import Pyramid
from ..networks.dense import shipped_network
from .keypoints import Features, orient, sample_patterns


def unit_rows(rows: Array) -> Array:
    units: Array = rows / (np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None] + 1e-9)
    return units


def describe(pyramid: Pyramid, peaks: Array) -> Features:
    keypoints = orient(pyramid, peaks)
    return Features(keypoints, unit_rows(shipped_network("key")(sample_patterns(pyramid, keypoints))))
