"""Keeps one camera's account of where each copy is, and says when one has appeared, moved or gone.

A copy is known from its first firm sighting, but nothing is told until it has come to rest.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import groupby

import numpy as np

from ...core.arrays import Array
from ...core.boxes import bounds, overlaps
from ...core.poses import Bearing
from ..records import EventKind, Recognition, State, WorldEvent
from .anchors import Anchor, Outlook, Place, Verdict, verdict_of
from .sightings import WITHIN_SHARE, Instant, Sighting, without_strays
from .spells import Rest, Vacancy
from .whereabouts import Copy, Location, Update

_LOOKS_TO_TRUST = 6  # at a track that is still on trial
_SAME_PLACE_OVERLAP = 0.5
_REFRESH_S = 2.0
_SAVE_STATE_S, _SAVE_TIME_S = 1.0, 5.0
_STATES: dict[Verdict, State] = {"there": "present", "covered": "hidden", "empty": "hidden", "unseen": "unknown"}
_CLAIMS: tuple[Verdict, ...] = ("empty", "covered", "unseen")  # in the order in which a newcomer is taken for them


@dataclass(eq=False, slots=True)
class _Watched:
    copy: Copy
    track: int | None = None
    report: Recognition | None = None  # at the last step
    rest: Rest | None = None
    verdict: tuple[int, Verdict] = (-1, "unseen")  # on its anchors, after so many stirs
    vacancy: Vacancy | None = None


class Watch:
    def __init__(self, source: str | None, copies: Iterable[Copy], names: Mapping[int, tuple[int, str]]) -> None:
        self._source = source
        self._watched = {copy.number: _Watched(copy) for copy in copies}
        self._saved = {number: one.copy for number, one in self._watched.items()}
        self._saved_s, self._next_number = -math.inf, max(self._watched, default=0) + 1
        self._trial_looks: Counter[int | None] = Counter()
        self._unsaved_events: list[WorldEvent] = []
        self.reassign(names)
        self.lose_sight()

    def bearings(self) -> dict[int, list[Bearing]]:
        """For each object, where its copies were last seen, the likeliest first. Any thread may ask."""
        bearings, copies = defaultdict[int, list[Bearing]](list), [one.copy for one in self._watched.copy().values()]
        for copy in sorted(copies, key=lambda copy: (copy.state == "gone", -copy.time)):
            bearings[copy.object_id] += filter(None, [copy.location.bearing])
        return {key: own for key, own in bearings.items() if own}

    def lose_sight(self) -> None:
        """Nothing is known of what happens from now on, until the next step."""
        for one in self._watched.values():
            one.rest = one.vacancy = None
            self._set_state(one, "unknown")

    def reassign(self, names: Mapping[int, tuple[int, str]]) -> None:
        """Takes each id's present id and label. A forgotten object's copies go, and a merged one's are handed on."""
        self._names = names
        self._watched = {key: one for key, one in self._watched.items() if one.copy.object_id in names}
        for one in self._watched.values():
            if (present_id := names[one.copy.object_id][0]) != one.copy.object_id:
                one.copy = replace(one.copy, object_id=present_id)

    def glimpse(self, sightings: Sequence[Sighting], now: Instant) -> None:
        """Takes a frame from a turning head, which shows where a followed thing is but not that it rests."""
        by_track = {one.track: one for one in self._watched.values()}
        for sighting in sightings:
            if one := by_track.get(sighting.report.track):
                self._note_seen(one, sighting, now)

    def step(
        self, sightings: Sequence[Sighting], outlook: Outlook, now: Instant, sought_ids: Collection[int] | None
    ) -> list[WorldEvent]:
        """With `sought_ids`, other objects would not have been reported."""
        told, by_object = len(self._unsaved_events), defaultdict[int, list[_Watched]](list)
        for one in self._watched.values():
            by_object[one.copy.object_id].append(one)
        seen: dict[_Watched, Sighting] = {}
        for object_id, own in groupby(sorted(without_strays(sightings), key=_object_id), _object_id):
            seen |= self._pair(list(own), by_object[object_id], outlook, now)
        taken = {sighting.report.track for sighting in seen.values()}
        for one in self._watched.values():
            one.track = None if one.track in taken else one.track  # no two copies may have one track
        for one, sighting in seen.items():
            self._see(one, sighting, outlook, now)
        for object_id, copies in by_object.items():
            for one in copies:
                if sought_ids is not None and object_id not in sought_ids:
                    self._set_state(one, "unknown")
                elif one not in seen and one.copy.state != "gone":
                    self._miss(one, [other for other in copies if other in seen], outlook, now)
        return self._unsaved_events[told:]

    def take_update(self, now_s: float = math.inf) -> Update | None:
        """What is due to be saved: an event at once, and the rest now and then. Without a time, all is due."""
        waited_s = now_s - self._saved_s
        if waited_s < _SAVE_STATE_S and not self._unsaved_events:
            return None
        copies, saved = {number: one.copy for number, one in self._watched.items()}, self._saved
        changed = {key: copies.get(key) for key in saved | copies if copies.get(key) is not saved.get(key)}
        is_news = any(not (one and key in saved and one.state == saved[key].state) for key, one in changed.items())
        if not (self._unsaved_events or is_news or (changed and waited_s >= _SAVE_TIME_S)):
            return None
        update, self._unsaved_events = Update(self._source, changed, self._unsaved_events), []
        self._saved, self._saved_s = copies, now_s if now_s < math.inf else self._saved_s
        return update

    def _pair(
        self, sightings: list[Sighting], copies: list[_Watched], outlook: Outlook, now: Instant
    ) -> dict[_Watched, Sighting]:
        """For one object: by place and by track, and then with whichever copy is likeliest to have come."""
        by_track = {one.track: one for one in copies if one.copy.state != "gone"}
        if by_track.keys() == {one.report.track for one in sightings}:
            return {by_track[one.report.track]: one for one in sightings}
        boxes = np.array([bounds(one.hull) for one in sightings])
        fits = np.array([_overlaps(one, boxes, outlook) for one in copies]).reshape(len(copies), len(sightings))
        fits = np.where(fits > _SAME_PLACE_OVERLAP, 1 + fits, 0)
        fits += np.equal.outer([one.track or -1 for one in copies], [one.report.track or 0 for one in sightings])
        pairs: dict[_Watched, Sighting] = {}
        left = dict(enumerate(sightings))
        for row, column in sorted(np.argwhere(fits).tolist(), key=lambda pair: -fits[*pair]):
            if copies[row] not in pairs and column in left:
                pairs[copies[row]] = left.pop(column)
        for sighting in left.values():
            if self._is_trusted(sighting, has_twin=bool(pairs)):
                free = [one for one in copies if one not in pairs]
                pairs[self._likeliest(free, outlook, now) or self._new(sighting, now)] = sighting
        return pairs

    def _is_trusted(self, sighting: Sighting, *, has_twin: bool) -> bool:
        """A doubtful twin of what is surely elsewhere is far more often a stranger."""
        if sighting.is_firm or has_twin:
            return sighting.is_firm
        track = sighting.report.track
        self._trial_looks = Counter(dict(list(self._trial_looks.items())[-256:]))
        self._trial_looks[track] += 1
        return self._trial_looks[track] >= _LOOKS_TO_TRUST

    def _likeliest(self, free: list[_Watched], outlook: Outlook, now: Instant) -> _Watched | None:
        def rank(one: _Watched) -> tuple[int, float]:
            claim = _CLAIMS.index(self._verdict(one, outlook, now)) if one.copy.anchors else len(_CLAIMS)
            return claim + (one.copy.state == "gone"), -one.copy.time

        missing = [one for one in free if self._verdict(one, outlook, now) != "there"]
        return min(missing, key=rank, default=None)

    def _new(self, sighting: Sighting, now: Instant) -> _Watched:
        number, self._next_number = self._next_number, self._next_number + 1
        copy = Copy(self._source, number, sighting.report.id, "present", now.time, _location(sighting.report))
        return self._watched.setdefault(number, _Watched(copy))

    def _note_seen(self, one: _Watched, sighting: Sighting, now: Instant) -> None:
        copy, report = one.copy, sighting.report
        one.copy = Copy(copy.source, copy.number, copy.object_id, "present", now.time, _location(report), copy.anchors)
        one.track = report.track

    def _see(self, one: _Watched, sighting: Sighting, outlook: Outlook, now: Instant) -> None:
        is_as_it_was = one.report is sighting.report  # as for a track that sleeps
        self._note_seen(one, sighting, now)
        one.vacancy, one.report = None, sighting.report
        if not (one.rest and (is_as_it_was or one.rest.is_kept_by(sighting.hull, outlook))):
            one.rest = Rest(Place.round(sighting.hull, outlook), outlook.pixel_from_stable, now)
        rest = one.rest
        rest.add_look(sighting, outlook, now.elapsed_s)
        if rest.is_due(now.elapsed_s, is_seen=True):
            self._settle(one, rest, outlook, now)
        elif rest.is_settled and now.elapsed_s - rest.since.elapsed_s >= _REFRESH_S and now.stirs != rest.since.stirs:
            rest.since = now  # its neighbours and the light change
            if sighting.is_sure or self._verdict(one, outlook, now) == "there":
                self._anchor(one, *one.copy.anchors[:1], Anchor.cut(sighting.hull, outlook))

    def _settle(self, one: _Watched, rest: Rest, outlook: Outlook, now: Instant) -> None:
        new = rest.anchor
        assert new is not None
        rest.is_settled, rest.since = True, now
        if not one.copy.anchors:
            self._anchor(one, new)
            self._tell(one, "appeared", now)
            return
        first = one.copy.anchors[0]
        # Where no view fits, a box may be round only a piece of the thing.
        if first.place.overlap(new.place) > _SAME_PLACE_OVERLAP or (
            not rest.is_sure and first.place.share_of(new.place) > WITHIN_SHARE
        ):
            self._anchor(one, first, new)
        elif (verdict := self._verdict(one, outlook, now)) != "there":
            self._anchor(one, new)
            if verdict == "empty" or not first.has_surroundings_of(new):
                self._tell(one, "moved", now)
        elif not first.place.overlap(new.place):  # it has a twin, which will be taken for a newcomer
            one.track = one.rest = None

    def _miss(self, one: _Watched, seen_twins: list[_Watched], outlook: Outlook, now: Instant) -> None:
        if one.rest and not one.rest.outlasts_miss(outlook, now.elapsed_s):
            one.rest = None
        if one.rest and one.rest.is_due(now.elapsed_s, is_seen=False):
            self._settle(one, one.rest, outlook, now)
        if not one.rest and any(_is_same_copy(one.copy, twin.copy) for twin in seen_twins):
            del self._watched[one.copy.number]
            return
        verdict = self._verdict(one, outlook, now)
        self._set_state(one, _STATES[verdict])
        if verdict == "empty":
            one.vacancy = one.vacancy or Vacancy(now.elapsed_s)
            is_elsewhere = one.rest and not one.rest.is_settled
            if one.vacancy.has_lasted(now.elapsed_s) and not is_elsewhere:
                one.copy, one.track, one.rest = replace(one.copy, state="gone", anchors=()), None, None
                self._tell(one, "gone", now)
        elif verdict == "unseen" and one.vacancy:
            one.vacancy.in_view_since_s = math.inf
        else:
            one.vacancy = None

    def _verdict(self, one: _Watched, outlook: Outlook, now: Instant) -> Verdict:
        if not one.copy.anchors:
            return "unseen"
        if one.verdict[0] != now.stirs or one.verdict[1] == "empty":  # one noisy frame must not count as many
            one.verdict = now.stirs, verdict_of(one.copy.anchors, outlook)
        return one.verdict[1]

    def _anchor(self, one: _Watched, *anchors: Anchor | None) -> None:
        if all(anchors):
            one.copy, one.verdict = replace(one.copy, anchors=tuple(filter(None, anchors))), (-1, "unseen")

    def _set_state(self, one: _Watched, state: State) -> None:
        if one.copy.state not in (state, "gone"):
            one.copy = replace(one.copy, state=state)

    def _tell(self, one: _Watched, event: EventKind, now: Instant) -> None:
        copy = replace(one.copy, time=now.time).report(*self._names[one.copy.object_id])
        self._unsaved_events.append(
            WorldEvent(event=event, **{key.name: getattr(copy, key.name) for key in fields(copy)})
        )


def _object_id(sighting: Sighting) -> int:
    return sighting.report.id


def _location(report: Recognition) -> Location:
    return Location(report.center, report.box, report.bearing, report.position_m)


def _overlaps(one: _Watched, boxes_xyxy: Array, outlook: Outlook) -> Array:
    box = one.copy.anchors[-1].place.box_in(outlook) if one.copy.anchors else None
    return np.zeros(len(boxes_xyxy)) if box is None else overlaps(boxes_xyxy, box)


def _is_same_copy(missed: Copy, seen: Copy) -> bool:
    """As when two objects have been merged, or a stranger was briefly taken for a twin."""
    if not missed.anchors:
        return True
    return bool(seen.anchors) and missed.anchors[-1].place.overlap(seen.anchors[-1].place) > _SAME_PLACE_OVERLAP
