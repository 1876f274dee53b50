"""What the `look` network makes of a view. Unlike a template, it still holds from well to one side."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array

TURNS_RAD = np.arange(8) * np.pi / 4
PATCH_LENGTH, PATCH_SHAPE = 127, (49, 32)


@dataclass(frozen=True, slots=True)
class Embedding:
    """One row for each of `TURNS_RAD`, at half precision or less."""

    fingerprint: int  # of the network that made it
    gists: Array  # unit vectors for the whole thing
    kinds: Array  # the same by the backbone alone, which was trained on photos and knows a duck from a yellow page
    keys: Array  # the same, as the `cells` network would give them
    shares: Array  # (turns, patches) how surely each patch is on the thing
    patches: Array  # (turns, patches, size) int8 vectors of `PATCH_LENGTH`
