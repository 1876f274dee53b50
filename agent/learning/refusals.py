"""Remembers what has lately proved to be no thing. Most of what moves is the same few hands and leaves."""

from collections import deque

from ...core.arrays import Array
from ...core.boxes import overlaps
from ..recognition.solids.looks import Look
from .observations import SAME_BOX_OVERLAP, Observation
from .people import known_share

_KEPT = 64
_PERSON_SHARE = 0.7
_SAME_KIND = 0.6
_TRIES = 2  # on one spot


class Refusals:
    def __init__(self) -> None:
        self._people: deque[Array] = deque(maxlen=_KEPT)  # their kinds
        self._others: deque[Look] = deque(maxlen=_KEPT)

    def cover(self, proposal: Observation) -> bool:
        """Whether it looks like a person, or like what could not be cut out there before."""
        if not (look := proposal.look):
            return False
        tries = [
            other
            for other in self._others
            if look.kind @ other.kind > _SAME_KIND and overlaps(other.box_xyxy, look.box_xyxy) > SAME_BOX_OVERLAP
        ]
        return (
            len(tries) >= _TRIES
            or any(other is look for other in tries)
            or any(look.kind @ kind > _SAME_KIND for kind in self._people)
        )

    def note(self, proposal: Observation) -> None:
        if proposal.look and not self.note_if_person(proposal):
            self._others.append(proposal.look)

    def note_if_person(self, proposal: Observation) -> bool:
        if not (proposal.look and known_share(proposal.scene, proposal.box_xyxy) > _PERSON_SHARE):
            return False
        self._people.append(proposal.look.kind)
        return True
