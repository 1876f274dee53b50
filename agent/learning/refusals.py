"""Remembers what has lately proved to be no thing. Most of what moves is the same few hands and leaves."""

from collections import deque

from ...core.arrays import Array
from ...core.boxes import overlaps
from .observations import SAME_BOX_OVERLAP, Observation
from .people import known_share

_KEPT = 64
_PERSON_SHARE = 0.7
_SAME_KIND = 0.6
_TRIES = 2  # on one spot


class Refusals:
    def __init__(self) -> None:
        self._people: deque[Array] = deque(maxlen=_KEPT)  # their kinds
        self._others: deque[tuple[Array, Array]] = deque(maxlen=_KEPT)  # kinds and boxes

    def cover(self, proposal: Observation) -> bool:
        """Whether it looks like a person, or like what could not be cut out there before."""
        if not (look := proposal.look):
            return False
        tries = sum(
            look.kind @ kind > _SAME_KIND and overlaps(box, proposal.box_xyxy) > SAME_BOX_OVERLAP
            for kind, box in self._others
        )
        return tries >= _TRIES or any(look.kind @ kind > _SAME_KIND for kind in self._people)

    def note(self, proposal: Observation) -> None:
        if proposal.look and not self.note_if_person(proposal):
            self._others.append((proposal.look.kind, proposal.box_xyxy))

    def note_if_person(self, proposal: Observation) -> bool:
        if not (proposal.look and known_share(proposal.scene, proposal.box_xyxy) > _PERSON_SHARE):
            return False
        self._people.append(proposal.look.kind)
        return True
