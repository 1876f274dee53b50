"""When two tracks, or a track and a new detection, lie on one thing, and which of them stands."""

from collections.abc import Callable, Set

from ...model.views import View
from ..detections import Detection, are_rivals, overlap
from .boxes import Box
from .tracks import Track

SAME_BOX_SHARE = 0.55

_ONE_THING_SHARE, _STRAYED_SHARE = 0.4, 0.1


def outranks(object_id: int, other_id: int, named_ids: Set[int]) -> bool:
    """What the learner has made of a named thing, or of the hand that holds it, must not take its place."""
    return object_id in named_ids and other_id not in named_ids


def displaces(new: Detection, object_id: int, track: Track, old: Detection, named_ids: Set[int]) -> bool:
    if track.follower and outranks(track.object_id, object_id, named_ids):
        return False
    if old.is_aligned:
        return new.is_aligned and new.log_odds > old.log_odds + 1
    if object_id == track.object_id:
        return new.is_sure or (track.is_in_doubt and Box.of(new).shared_with(Box.of(old)) < SAME_BOX_SHARE)
    return new.is_sure or new.log_odds > old.log_odds + 1


def clash(weaker: Detection, stronger: Detection, object_of: Callable[[View], int]) -> bool:
    return are_rivals(weaker, stronger, object_of) or are_one_thing(weaker, stronger, object_of)


def are_one_thing(one: Detection, other: Detection, object_of: Callable[[View], int]) -> bool:
    """Two sides of a turning thing may both fit, each a little off the other. A follower strays further."""
    is_same_side = one.view is other.view and one.is_aligned and other.is_aligned
    is_same_object = object_of(one.view) == object_of(other.view)
    share = _ONE_THING_SHARE if one.is_aligned and other.is_aligned else _STRAYED_SHARE
    return is_same_object and not is_same_side and max(overlap(one.hull, other.hull)) > share
