"""Invocation keys (thesis 2.6.2, 6.2.2): a glance reduced to a short vector that looks up stored parts."""

import numpy as np

from ...drivers.arrays import Array
from ...drivers.retina.pyramid import Pyramid
from .glances import Glances, glance_values, orient
from .networks import shipped_network


def unit_rows(rows: Array) -> Array:
    units: Array = rows / (np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None] + 1e-9)
    return units


def glance_at(pyramid: Pyramid, peaks: Array) -> Glances:
    fixations = orient(pyramid, peaks)
    return Glances(fixations, unit_rows(shipped_network("key")(glance_values(pyramid, fixations))))
