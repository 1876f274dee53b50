"""The tracker: verifies each thing at its predicted pose, and holds it while it turns a side that no view shows."""

import math
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import compress

import cv2
import numpy as np

from ....core.arrays import Array
from ....core.geometry import size_wh
from ....core.pyramid import Pyramid
from ....core.regions import lie_in
from ...model.views import Exemplar
from ..cascade import FINEST_STAGE
from ..detections import ACCEPTED_LOG_ODDS, SURE_AGREEMENT, Detection, are_near, are_rivals, compete, is_explained_by
from ..library import Library
from ..recogniser import Recogniser
from .tracks import NewSides, Track
from .turning import FRAMES_NEEDED, Turn

_MAX_MISSES = 15  # frames in plain sight
_MAX_CREDIT = 7.0
_PRIVATE_CREDIT = 3.0  # log odds: being tracked to the spot is evidence too
_RENAMING_LOG_ODDS = 3.0  # for a look-alike to take the place of a tracked thing
_STILL_PX = 0.4


class Tracker:
    """Each frame takes `update`, and then `add` for whatever a search has found."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self._tracks: list[Track] = []
        self._numbers = numbers
        self._pixel_from_stable = np.eye(3)
        self._greys: deque[Array] = deque(maxlen=FRAMES_NEEDED)  # at the pyramid's base

    @property
    def seen(self) -> list[tuple[Track, Detection]]:
        return [(track, track.detection) for track in self._tracks if track.detection]

    def update(
        self, recogniser: Recogniser, present_ids: Mapping[int, int], pyramid: Pyramid, pixel_from_stable: Array
    ) -> list[NewSides]:
        """Moves the tracks on to a new frame. Returns the sides that have now proved to be their objects' own."""
        has_head_turned = not np.array_equal(pixel_from_stable, self._pixel_from_stable)
        self._pixel_from_stable = pixel_from_stable
        self._reassign(recogniser.library, present_ids)
        self._match(recogniser, pyramid, self._in_sight(size_wh(pyramid.picture), has_head_turned=has_head_turned))
        self._tracks = [track for track in self._tracks if track.misses <= _MAX_MISSES]
        if self._tracks:
            self._greys.append(cv2.extractChannel(pyramid.level(0), 0))
        proven = [(track, self._hold(track, pyramid, has_head_turned=has_head_turned)) for track in self._tracks]
        return [NewSides(track.object_id, track.turned_from, sides) for track, sides in proven if sides]

    def add(self, recogniser: Recogniser, pyramid: Pyramid, detection: Detection) -> None:
        """Tracks a new detection, unless a better track already explains it."""
        seen, object_id = self.seen, recogniser.library.object_of(detection.view)
        near = list(compress(seen, are_near([detection], [other for _, other in seen])[0]))
        rivals = [(t, other) for t, other in near if are_rivals(detection, other) or are_rivals(other, detection)]
        if not rivals and is_explained_by(detection, (other for _, other in near)):
            return
        # Tracks are judged without context, so their challenger is too.
        (plain,) = recogniser.verify(pyramid, [(detection.view, detection.scene_from_unit)], FINEST_STAGE)
        if plain.agreement > SURE_AGREEMENT and all(t.is_private and t.object_id == object_id for t, _ in rivals):
            pass  # a stored view takes over from a private one
        elif any(other.log_odds + 1 >= plain.log_odds for _, other in rivals):
            return
        for track, _ in rivals:
            track.detection = None
        credit = min(max(1.5 - plain.log_odds, 0), max(detection.log_odds - plain.log_odds, 0), _MAX_CREDIT)
        detection = recogniser.told_apart(pyramid, detection)
        self._resume_or_start(detection, recogniser.library.object_of(detection.view), credit)

    def moves_over(self, points: Array, size: tuple[int, int]) -> Array:
        """Which of (n, 2) pixels lie on or next to a tracked object that is moving."""
        shrink = 8
        covered = np.zeros((size[1] // shrink + 1, size[0] // shrink + 1), np.uint8)
        for track, detection in self.seen:
            if track.moved_px > _STILL_PX:
                hull, margin_px = (detection.hull / shrink).astype(np.int32), track.moved_px + max(size) / 40
                cv2.fillConvexPoly(covered, hull, (1,))
                cv2.polylines(covered, [hull], True, (1,), int(2 * margin_px / shrink) + 1)
        return lie_in(covered, points / shrink)

    def _reassign(self, library: Library, present_ids: Mapping[int, int]) -> None:
        """Drops the tracks of forgotten objects, and hands those of merged ones to the survivor."""
        self._tracks = [track for track in self._tracks if track.object_id in present_ids]
        for track in self._tracks:
            track.object_id = present_ids[track.object_id]
            if track.stored_view not in library.rows or library.object_of(track.stored_view) != track.object_id:
                track.private, track.turn = None, Turn()  # the view that it turned from is no longer its object's

    def _in_sight(self, size: tuple[int, int], *, has_head_turned: bool) -> list[Track]:
        """One that the head has turned away from is remembered; one that has left by itself is soon dropped."""
        in_sight = []
        for track in self._tracks:
            x, y, depth = track.expected(self._pixel_from_stable)[:, 2]
            is_inside = 0 <= x < depth * size[0] and 0 <= y < depth * size[1]
            if is_inside or (not has_head_turned and (track.detection or track.misses)):
                in_sight.append(track)
            else:
                track.velocity_px, track.misses = np.zeros(2), 0
            track.detection = None
        return in_sight

    def _match(self, recogniser: Recogniser, pyramid: Pyramid, tracks: list[Track]) -> None:
        # The learner may have replaced a view; its track then waits for a search to find the new one.
        for each in (recogniser, *(track.private for track in tracks if track.private)):
            self._verify(each, pyramid, [track for track in tracks if track.view in each.library.rows])
        winners = set(compete([detection for _, detection in self.seen]))
        for track in tracks:
            if track.detection not in winners:
                track.detection, track.misses = None, track.misses + 1
        for track, detection in self.seen:
            owner = track.object_id
            if not track.is_private:
                detection = recogniser.told_apart(pyramid, detection, _RENAMING_LOG_ODDS)
                owner = recogniser.library.object_of(detection.view)
            if owner == track.object_id:
                track.move_to(detection, self._pixel_from_stable)
            else:
                self._tracks.remove(track)
                self._resume_or_start(detection, owner, track.credit)

    def _verify(self, recogniser: Recogniser, pyramid: Pyramid, doubtful: list[Track]) -> None:
        for stage in range(FINEST_STAGE, -1, -1):  # coarser ones reach further, but are only needed after a surprise
            due = [track for track in doubtful if stage < FINEST_STAGE or track.steady_agreement]
            poses = [(track.view, track.expected(self._pixel_from_stable)) for track in due]
            for track, found in zip(due, recogniser.verify(pyramid, poses, stage) if due else [], strict=True):
                log_odds = found.log_odds + track.credit
                is_as_before = stage < FINEST_STAGE or found.agreement > track.steady_agreement - 0.03
                if log_odds >= ACCEPTED_LOG_ODDS and is_as_before:
                    track.detection = replace(found, log_odds=log_odds, support=track.support)
            doubtful = [track for track in doubtful if not track.detection]

    def _hold(self, track: Track, pyramid: Pyramid, *, has_head_turned: bool) -> list[Exemplar]:
        """Through a turn. Returns the sides that are now proven."""
        turn, sides_unproven, proven = track.turn, track.turn.sides_unproven, []
        # A saccade, or the picture's edge, also changes a thing's shape and then hides it.
        if has_head_turned or turn.is_cut_off(size_wh(pyramid.picture)):
            turn.interrupt()
        if track.detection:
            proven = turn.add(track.detection, pyramid, is_private=track.is_private)
        elif not turn.may_cross_gap(is_private=track.is_private):
            turn.interrupt()
        elif detection := turn.cross_gap(pyramid, self._greys, self._pixel_from_stable):
            if turn.sides_unproven > sides_unproven:
                track.turned_from = track.turned_from if sides_unproven else track.stored_view
                track.private, track.credit = Recogniser([detection.view]), _PRIVATE_CREDIT
            track.move_to(detection, self._pixel_from_stable)
        else:
            track.private = None
        if turn.is_overdue():
            track.detection, track.private, track.turn = None, None, Turn()
        return proven

    def _resume_or_start(self, detection: Detection, object_id: int, credit: float) -> None:
        def distance_px(track: Track) -> float:
            x, y, depth = track.expected(self._pixel_from_stable)[:, 2]
            return math.dist((x / depth, y / depth), detection.hull.mean(0)) if depth > 0 else math.inf

        lost = (track for track in self._tracks if track.object_id == object_id and not track.detection)
        track = min(lost, key=distance_px, default=None)
        if track is None or distance_px(track) > np.ptp(detection.hull, axis=0).max():
            track = Track(next(self._numbers), object_id, detection.view, detection.view, np.eye(3))
            self._tracks.append(track)
        track.credit, track.misses = credit, 1  # a jump is no measure of its speed
        track.move_to(detection, self._pixel_from_stable)
