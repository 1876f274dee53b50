"""Recognition of a picture on its own. It only reads a snapshot, so any number of threads may do it at once."""

from ..drivers.pictures import Reduced
from ..drivers.retina.pyramid import build_pyramid
from .matching.recogniser import claim_at, compete, recognise, survey
from .memory.knowledge import Knowledge
from .records import Recognition


def find(knowledge: Knowledge, reduced: Reduced) -> list[Recognition]:
    """Surest first, in the pixels of the picture as it was given."""
    pyramid, given_from_reduced = build_pyramid(reduced.picture), reduced.given_from_reduced
    return [
        knowledge.describe(claim_at(claim.view, given_from_reduced @ claim.scene_from_unit, claim.log_odds))
        for claim in compete(recognise(knowledge.library, pyramid, survey(pyramid)))
    ]
