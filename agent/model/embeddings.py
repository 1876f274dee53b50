"""What the `look` network makes of a view. Unlike a template, it still holds from well to one side."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array

TURNS_RAD = np.arange(8) * np.pi / 4


@dataclass(frozen=True, slots=True)
class Embedding:
    """One row for each of `TURNS_RAD`, at half precision."""

    fingerprint: Array  # of the network that made it
    gists: Array  # unit vectors for the whole thing
    keys: Array  # the same, as the `cells` network would give them
    shares: Array  # (turns, patches) how surely each patch is on the thing
    patches: Array  # (turns, patches, size) unit vectors
