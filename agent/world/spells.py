"""Stretches of time in which a thing keeps its place, or its spot stays empty."""

import math
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array
from ...core.boxes import bounds
from .anchors import Anchor, Outlook, Place
from .sightings import Instant, Sighting

_REST_S, _EMPTY_S = 1.0, 2.0
_EMPTY_BETWEEN_TURNS_S = 8.0  # in which a head that explores would have found the thing elsewhere
_MIN_LOOKS = 3
_MISSED_S = 0.5  # in plain view, that end a rest
_RESTING_SHARE, _RESTING_SHARE_AFTER_TURN = 0.08, 0.3  # of a thing's size
_STILL_OVERLAP = 0.97


@dataclass(slots=True)
class Rest:
    """A stretch in which a thing keeps one place."""

    place: Place
    pixel_from_stable: Array
    since: Instant
    looks: int = 0
    missed_since_s: float = math.inf
    anchor: Anchor | None = None
    is_sure: bool = False  # in any of its looks
    is_settled: bool = False

    def is_kept_by(self, hull: Array, outlook: Outlook) -> bool:
        if (box := self.place.box_in(outlook)) is None:
            return False
        has_turned = outlook.has_head and not np.array_equal(self.pixel_from_stable, outlook.pixel_from_stable)
        left, top, right, bottom = (bounds(hull) - box).tolist()
        share = math.hypot(left + right, top + bottom) / 2 / math.sqrt(math.prod((box[2:] - box[:2]).tolist()))
        return share < (_RESTING_SHARE_AFTER_TURN if has_turned else _RESTING_SHARE)

    def add_look(self, sighting: Sighting, outlook: Outlook, now_s: float) -> None:
        self.looks, self.missed_since_s, self.is_sure = self.looks + 1, math.inf, self.is_sure or sighting.is_sure
        may_be_last = outlook.has_head or now_s - self.since.elapsed_s >= _REST_S
        if may_be_last and self.looks >= _MIN_LOOKS and not self.is_settled:
            self.anchor = Anchor.cut(sighting.hull, outlook)

    def outlasts_miss(self, outlook: Outlook, now_s: float) -> bool:
        """It does for a moment, and for as long as a head is turned away."""
        if self.place.box_in(outlook) is None:
            self.missed_since_s = math.inf
            return self.anchor is not None and outlook.has_head
        self.missed_since_s = min(self.missed_since_s, now_s)
        return now_s - self.missed_since_s < _MISSED_S

    def is_due(self, now_s: float, *, is_seen: bool) -> bool:
        """To be settled. Out of view, a thing is taken to have stayed if it was quite still while it was seen."""
        if self.is_settled or not self.anchor or now_s - self.since.elapsed_s < _REST_S:
            return False
        return is_seen or (self.missed_since_s == math.inf and self.place.overlap(self.anchor.place) > _STILL_OVERLAP)


@dataclass(slots=True)
class Vacancy:
    """A stretch in which a spot has been empty whenever it was seen."""

    since_s: float
    in_view_since_s: float = math.inf
    looks: int = 0

    def has_lasted(self, now_s: float) -> bool:
        """Counts one more look."""
        self.looks, self.in_view_since_s = self.looks + 1, min(self.in_view_since_s, now_s)
        is_long = now_s - self.in_view_since_s >= _EMPTY_S or now_s - self.since_s >= _EMPTY_BETWEEN_TURNS_S
        return is_long and self.looks >= _MIN_LOOKS
