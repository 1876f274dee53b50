"""Recognition of a picture on its own. It only reads a snapshot, so any number of threads may do it at once."""

from functools import partial

from ..drivers.pictures import Reduced
from ..drivers.planar import carry, size_wh
from ..drivers.retina.pyramid import build_pyramid
from .matching.recogniser import find_things
from .memory.knowledge import Knowledge
from .records import Recognition


def find(knowledge: Knowledge, reduced: Reduced) -> list[Recognition]:
    """Surest first, in the pixels of the picture as it was given."""
    pyramid, to_given = build_pyramid(reduced.picture), partial(carry, reduced.given_from_reduced)
    claims = find_things(knowledge.library, pyramid, was_halved=size_wh(reduced.picture) != reduced.given_wh)
    return [knowledge.describe(claim, to_given) for claim in claims]
