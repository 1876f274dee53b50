"""Recognition of a picture on its own. It only reads a snapshot, so any number of threads may do it at once."""

from functools import partial

from ..core.geometry import size_wh, transform_points
from ..core.pyramid import build_pyramid
from ..drivers.pictures import Reduced
from .memory.knowledge import Knowledge
from .recognition.recogniser import find_things
from .records import Recognition


def find(knowledge: Knowledge, reduced: Reduced) -> list[Recognition]:
    """Surest first, in the pixels of the picture as it was given."""
    pyramid, to_given = build_pyramid(reduced.picture), partial(transform_points, reduced.given_from_reduced)
    detections = find_things(knowledge.library, pyramid, was_halved=size_wh(reduced.picture) != reduced.given_wh)
    return [knowledge.describe(detection, to_given) for detection in detections]
