"""Recognition of a picture on its own. It only reads a snapshot, so any number of threads may do it at once."""

from dataclasses import replace

from ..drivers.pictures import Reduced
from ..drivers.retina.pyramid import build_pyramid
from .matching.recogniser import find_things
from .memory.knowledge import Knowledge
from .records import Recognition


def find(knowledge: Knowledge, reduced: Reduced) -> list[Recognition]:
    """Surest first, in the pixels of the picture as it was given."""
    pyramid, given_from_reduced = build_pyramid(reduced.picture), reduced.given_from_reduced
    return [
        knowledge.describe(replace(claim, scene_from_unit=given_from_reduced @ claim.scene_from_unit))
        for claim in find_things(knowledge.library, pyramid)
    ]
