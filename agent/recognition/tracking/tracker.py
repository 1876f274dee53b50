"""The tracker: verifies each thing at its predicted pose, and follows it by its appearance while no view fits."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import replace
from itertools import compress

import cv2
import numpy as np

from ....core.arrays import Array
from ....core.boxes import bounds, overlaps
from ....core.pyramid import Pyramid
from ..budget import LOOK_MS, TRACK_MS, Budget
from ..cascade import FINEST_STAGE
from ..detections import (
    ACCEPTED_LOG_ODDS,
    SURE_AGREEMENT,
    Detection,
    are_near,
    are_rivals,
    compete,
    detection_at,
    is_explained_by,
)
from ..library import Library
from ..recogniser import Recogniser
from .boxes import Box
from .follower import Follower, Hold
from .rivalry import SAME_BOX_SHARE, are_one_thing, clash, displaces, outranks
from .sides import Side, SideGatherer
from .sights import Sight
from .tracks import FIRM_LOG_ODDS, NewSides, Track

MAX_FOLLOWED = 4  # things in one frame, since each takes milliseconds

_MAX_MISSES, _MAX_MISSES_IF_FOLLOWED = 15, 90  # frames in plain sight
_SURE_CREDIT, _MAX_CREDIT = 3.0, 7.0  # log odds: the judge does not know that a thing was tracked to the spot
_RENAMING_LOG_ODDS = 3.0  # for a look-alike to take the place of a tracked thing
_FRAMES_PER_LOOK, _LOOK_SHARE, _MAX_CONTINUITY_LOG_ODDS = 3, 0.4, 7.0
_GUIDING_LOG_ODDS = -2.0  # of a look whose box is worth heeding
_SLID_SHARE = 0.3  # of a box's longer half side
_PLAIN_CONFIDENCE = 0.65
_MAX_UNBROKEN_MISSES = 16
_STILL_PX = 0.4
_FRAMES_PER_ALIGNMENT, _FRAMES_PER_CHECK = 2, 6  # while it is followed; and between looks that bear it out


class Tracker:
    """Each frame takes `update`, and then `add` for whatever a search has found."""

    def __init__(self, numbers: Iterator[int], budget: Budget | None = None) -> None:
        self._tracks: list[Track] = []
        self._numbers, self._budget = numbers, budget or Budget()
        self._named_ids: Set[int] = set()
        self._recogniser: Recogniser | None = None
        self.sight = Sight(Pyramid(np.zeros((1, 1, 3), np.uint8)), np.eye(3))  # the frame of the last `update`

    @property
    def seen(self) -> list[tuple[Track, Detection]]:
        return [(track, track.detection) for track in self._tracks if track.detection]

    @property
    def detections(self) -> list[Detection]:
        return [track.detection for track in self._tracks if track.detection]

    @property
    def has_lost(self) -> bool:
        """Whether a thing that it was sure of has slipped away, and so is likely to be about still."""
        return any(not track.is_on_trial and (track.has_slipped or track.is_in_doubt) for track in self._tracks)

    @property
    def lost_boxes(self) -> list[Array]:
        """Where things should be that have been missed for one frame, or two, or four and so on."""
        return [track.sought_box(self.sight) for track in self._tracks if track.misses.bit_count() == 1]

    def update(
        self,
        recogniser: Recogniser,
        present_ids: Mapping[int, int],
        named_ids: Set[int],
        pyramid: Pyramid,
        pixel_from_stable: Array,
        stirred_share: Callable[[Array], float] | None = None,
    ) -> list[NewSides]:
        """Moves the tracks on to a new frame. Returns the sides that have now proved to be their objects' own.

        A track is left as it is while `stirred_share` says that nothing has changed in its box.
        """
        has_head_turned = not np.array_equal(pixel_from_stable, self.sight.pixel_from_stable)
        self.sight, self._named_ids = Sight(pyramid, pixel_from_stable, has_head_turned, stirred_share), named_ids
        if is_new := recogniser is not self._recogniser:
            self._recogniser = recogniser
            self._reassign(recogniser.library, present_ids)
        tracks = self._in_sight([track for track in self._tracks if track.takes_turn(self.sight, must=is_new)])
        self._budget.charge(TRACK_MS * len(tracks))
        if tracks:
            self._align(recogniser, tracks)
            self._check_weak_alignments(recogniser, tracks)
        holds = self._follow(recogniser, tracks)
        for track in tracks:
            track.count_frame()
            if track.detection:
                self._move(recogniser, track, track.detection, holds.get(track))
            else:
                track.misses += 1
                if track.follower:
                    track.follower.miss(self.sight)
        self._tracks = [t for t in self._tracks if t.misses <= (_MAX_MISSES_IF_FOLLOWED if t.follower else _MAX_MISSES)]
        return [NewSides(track.object_id, sides) for track in tracks if (sides := self._gather(pyramid, track))]

    def accounts_for(self, recogniser: Recogniser, detection: Detection) -> bool:
        """Whether it only says again, and no better, what a track does. It then needs no look."""
        object_of = recogniser.library.object_of
        return not detection.is_sure and any(
            not (track.is_on_trial or track.is_in_doubt) and are_one_thing(detection, other, object_of)
            for track, other in self.seen
        )

    def recovers(self, recogniser: Recogniser, detection: Detection) -> bool:
        """Whether a doubtful detection is of a thing that it has lost, by how that looked last."""
        object_id = recogniser.library.object_of(detection.view)
        for track in self._tracks:
            is_sought = track.object_id == object_id and track.misses and not track.is_on_trial
            if is_sought and track.follower and track.follower.is_at(self.sight, detection.hull.mean(0), self._budget):
                track.misses, track.velocity_px = 1, np.zeros(2)
                return True
        return False

    def add(self, recogniser: Recogniser, detection: Detection) -> None:
        """Tracks a new detection, unless a better track already explains it."""
        seen, object_of = self.seen, recogniser.library.object_of
        near = list(compress(seen, are_near([detection], [other for _, other in seen])[0]))
        rivals = [(t, o) for t, o in near if clash(detection, o, object_of) or are_rivals(o, detection, object_of)]
        if not rivals and is_explained_by(detection, (other for _, other in near)):
            return
        plain, pyramid = detection, self.sight.pyramid_for(bounds(detection.hull))
        if detection.is_aligned:  # tracks are judged without context, so their challenger is too
            (plain,) = recogniser.verify(pyramid, [(detection.view, detection.scene_from_unit)], FINEST_STAGE)
        for track, _ in rivals:
            if track.follower and track.object_id == object_of(detection.view):
                track.follower.confirm()
        if not all(displaces(plain, object_of(plain.view), *rival, self._named_ids) for rival in rivals):
            return
        for track, _ in rivals:
            if track.is_in_doubt:
                track.follower = None  # it has learned the hand, or whatever it had slid onto
            track.detection = None
        credit = float(np.clip(min(1.5, detection.log_odds) - plain.log_odds, 0, _MAX_CREDIT))
        if detection.is_aligned:
            detection = recogniser.told_apart(pyramid, detection)
        self._resume_or_start(detection, object_of(detection.view), credit)

    def put(self, track: Track, detection: Detection) -> None:
        """Takes the caller's word for where a tracked thing is in this frame."""
        track.misses = 1
        track.move_to(detection, self.sight.pixel_from_stable)
        self._anchor(track, detection)

    def moves_over(self, shape: tuple[int, int], cell_wh: Array) -> Array:
        """(rows, columns) the cells of the picture on or next to a tracked thing that moves, and is not in doubt."""
        covered = np.zeros(shape, np.uint8)
        for track, detection in self.seen:
            if track.moved_px > _STILL_PX and not (track.quiet_frames or track.is_in_doubt):
                hull = (detection.hull / cell_wh).astype(np.int32)
                cv2.fillConvexPoly(covered, hull, (1,))
                cv2.polylines(covered, [hull], True, (1,), int(min(2 * track.moved_px / cell_wh[0] + 2, 99)))
        return covered > 0

    def _reassign(self, library: Library, present_ids: Mapping[int, int]) -> None:
        """Drops the tracks of forgotten objects, and hands those of merged ones to the survivor."""
        self._tracks = [track for track in self._tracks if track.object_id in present_ids]
        for track in self._tracks:
            track.object_id = present_ids[track.object_id]
            if track.view not in library.rows or library.object_of(track.view) != track.object_id:
                track.follower = track.gatherer = None  # the view that it began from is no longer its object's

    def _in_sight(self, tracks: list[Track]) -> list[Track]:
        """One that the head has turned away from is remembered; one that has left by itself is soon dropped."""
        in_sight, (width, height) = [], self.sight.size
        for track in tracks:
            x, y, depth = track.expected(self.sight.pixel_from_stable)[:, 2].tolist()
            is_inside = 0 <= x < depth * width and 0 <= y < depth * height
            if is_inside or (not self.sight.has_head_turned and (track.detection or track.misses)):
                in_sight.append(track)
            else:
                track.velocity_px, track.misses = np.zeros(2), 0
                track.has_slipped, track.unaligned_frames = False, 0
            track.detection = track.box_in_plain_sight = None
        return in_sight

    def _align(self, recogniser: Recogniser, tracks: list[Track]) -> None:
        # The learner may have replaced a view; its track then waits for a search to find the new one.
        by_pyramid = defaultdict(list)
        for track in tracks:
            if track.view in recogniser.library.rows and track.unaligned_frames % _FRAMES_PER_ALIGNMENT == 0:
                by_pyramid[self._pyramid_for(track)].append(track)
        for pyramid, own in by_pyramid.items():
            self._verify(recogniser, pyramid, own)
        object_of = recogniser.library.object_of
        unbroken = [detection for track, detection in self.seen if not track.misses]
        for track, detection in self.seen:  # one that was lost behind its twin must not take the twin's place
            if track.misses and any(one.view is detection.view and are_rivals(detection, one) for one in unbroken):
                track.detection = None
        detections = self.detections
        if np.count_nonzero(are_near(detections, detections)) <= len(detections):  # each is near only itself
            return
        ranked = compete(detections)
        seconds = {
            ranked[weaker]
            for weaker, stronger in np.argwhere(np.tril(are_near(ranked, ranked), -1))
            if are_one_thing(ranked[weaker], ranked[stronger], object_of)
        }
        winners = set(ranked) - seconds
        for track, detection in self.seen:
            if detection not in winners:
                track.detection = None

    def _pyramid_for(self, track: Track) -> Pyramid:
        sight = self.sight
        return sight.pyramid_for(track.expected_box(sight.pixel_from_stable)) if sight.is_coarse else sight.pyramid

    def _verify(self, recogniser: Recogniser, pyramid: Pyramid, doubtful: list[Track]) -> None:
        for stage in range(FINEST_STAGE, -1, -1):  # coarser ones reach further, but are only needed after a surprise
            due = [track for track in doubtful if stage < FINEST_STAGE or track.steady_agreement]
            poses = [(track.view, track.expected(self.sight.pixel_from_stable)) for track in due]
            for track, found in zip(due, recogniser.verify(pyramid, poses, stage) if due else [], strict=True):
                log_odds = found.log_odds + max(track.credit, _SURE_CREDIT * (found.agreement > SURE_AGREEMENT))
                is_as_before = stage < FINEST_STAGE or found.agreement > track.steady_agreement - 0.03
                if log_odds >= ACCEPTED_LOG_ODDS and is_as_before:
                    track.detection = replace(found, log_odds=log_odds, support=track.support)
            doubtful = [track for track in doubtful if not track.detection]

    def _check_weak_alignments(self, recogniser: Recogniser, tracks: list[Track]) -> None:
        """Searches go on for ever, so a stranger passes one sooner or later. It does not pass look after look."""
        for track in tracks if recogniser.can_look else []:
            if (detection := track.detection) and track.is_on_trial and not detection.is_sure:
                self._look_if_due(recogniser, track, bounds(detection.hull))
                if track.look_log_odds < ACCEPTED_LOG_ODDS:
                    self._tracks.remove(track)
                    track.detection = track.follower = None

    def _follow(self, recogniser: Recogniser, tracks: list[Track]) -> dict[Track, Hold]:
        """Those that no view fits well. A poor alignment stands if the thing is still, or is followed to that spot."""
        doubtful = [
            (track, track.follower)
            for track in sorted(tracks, key=lambda track: (track.misses, track.object_id not in self._named_ids))
            if track.follower and not (track.detection and (track.detection.is_sure or self._is_at_rest(track)))
        ]
        holds, library = {}, recogniser.library
        for track, follower in doubtful[:MAX_FOLLOWED]:
            hold = follower.find(self.sight, track.velocity_px, track.misses, self._budget)
            if not (hold and hold.box.is_in(self.sight.size)):
                continue
            if not (track.detection and Box.of(track.detection).shared_with(hold.box) > SAME_BOX_SHARE):
                hold, log_odds = self._vouched(recogniser, track, hold)
                if log_odds < ACCEPTED_LOG_ODDS:
                    continue
                held = detection_at(track.view, hold.box.pose_of(track.view), log_odds)
                held = replace(held, is_aligned=False, lead=track.lead)
                rivals = [(t, o) for t, o in self.seen if t is not track and clash(held, o, library.object_of)]
                if not all(outranks(track.object_id, rival.object_id, self._named_ids) for rival, _ in rivals):
                    continue
                for rival, _ in rivals:
                    rival.detection = None
                track.detection = held
            holds[track] = hold
        return holds

    def _vouched(self, recogniser: Recogniser, track: Track, hold: Hold) -> tuple[Hold, float]:
        """The hold as a look corrects it, and log odds that are neither above the track's best nor far above looks."""
        if track.is_on_trial and any(t.object_id == track.object_id and not t.is_on_trial for t, _ in self.seen):
            return hold, -math.inf  # a doubtful twin of what is surely elsewhere is far more often a stranger
        if not recogniser.can_look:
            return hold, min(hold.log_odds, track.best_log_odds)
        seen = self._look_if_due(recogniser, track, held := bounds(hold.box.corners))
        if seen is not None and overlaps(seen, held) < SAME_BOX_SHARE:  # it has slid, most often onto the hand
            shift_px = (seen[:2] + seen[2:]) / 2 - hold.box.centre
            if np.hypot(*shift_px) > _SLID_SHARE * hold.box.half_wh.max():
                hold = replace(hold, box=hold.box.moved(shift_px), is_afresh=True)
        # Unbroken sight counts for as much as the track was once sure, since it may show a side that no view does.
        continuity = min(2 * track.best_log_odds, _MAX_CONTINUITY_LOG_ODDS)
        return hold, min(hold.log_odds, track.best_log_odds, track.look_log_odds + continuity)

    def _look_if_due(self, recogniser: Recogniser, track: Track, box_xyxy: Array) -> Array | None:
        """Counts it among the track's recent looks. Returns the box of the thing, if a look has just made it out."""
        track.frames_to_look -= 1
        if track.frames_to_look > 0:
            return None
        besides = [detection for other, detection in self.seen if other is not track]
        log_odds, box_xyxy = recogniser.judge_box(self.sight.pyramid_for(box_xyxy), track.object_id, box_xyxy, besides)
        track.look_log_odds += _LOOK_SHARE * (log_odds - track.look_log_odds)
        track.best_log_odds = max(track.best_log_odds, track.look_log_odds)
        is_borne_out = not track.is_on_trial and log_odds >= ACCEPTED_LOG_ODDS
        track.frames_to_look = round((_FRAMES_PER_CHECK if is_borne_out else _FRAMES_PER_LOOK) * self._budget.strain)
        self._budget.charge(LOOK_MS)
        if track.follower and log_odds >= ACCEPTED_LOG_ODDS:
            track.follower.confirm()
        return box_xyxy if log_odds > _GUIDING_LOG_ODDS else None

    def _is_at_rest(self, track: Track) -> bool:
        """Whether it is aligned where it was, and as well."""
        return (
            track.detection is not None
            and track.moved_px <= _STILL_PX
            and abs(track.detection.agreement - track.steady_agreement) < 0.03
        )

    def _move(self, recogniser: Recogniser, track: Track, detection: Detection, hold: Hold | None) -> None:
        if detection.is_aligned:
            detection = recogniser.told_apart(self.sight.pyramid, detection, _RENAMING_LOG_ODDS)
        if (owner := recogniser.library.object_of(detection.view)) != track.object_id:
            self._tracks.remove(track)
            self._resume_or_start(detection, owner, track.credit)
            return
        track.move_to(detection, self.sight.pixel_from_stable)
        if hold and track.follower:
            track.follower.follow(self.sight, hold)
            if detection.is_aligned:
                track.follower.confirm()
            if hold.confidence > _PLAIN_CONFIDENCE and not track.follower.is_covered:
                track.box_in_plain_sight = hold.box
        else:
            self._anchor(track, detection)

    def _anchor(self, track: Track, detection: Detection) -> None:
        if track.is_on_trial and detection.is_sure and detection.log_odds >= FIRM_LOG_ODDS:
            for other, seen in self.seen:  # likelier than a second copy is that the other track has strayed
                if other.object_id == track.object_id and not seen.is_sure:
                    other.best_log_odds = ACCEPTED_LOG_ODDS
        track.best_log_odds = max(track.best_log_odds, detection.log_odds)
        if not (track.is_on_trial and track.follower):
            track.look_log_odds = min(detection.log_odds, FIRM_LOG_ODDS)
        if not track.follower:
            if detection.log_odds >= FIRM_LOG_ODDS or (self._recogniser and self._recogniser.can_look):
                track.follower = Follower(self.sight, Box.of(detection))
        elif detection.is_sure or (not detection.is_aligned and detection.log_odds >= FIRM_LOG_ODDS):
            face_on, is_still = Box.round(track.view.template.hull, 0.0), track.moved_px <= _STILL_PX
            track.box_in_plain_sight = box = Box.of(detection)
            track.follower.anchor(self.sight, box, face_on.log_aspect, is_still=is_still)
        else:
            track.follower.move_to(self.sight, Box.of(detection))

    def _gather(self, pyramid: Pyramid, track: Track) -> list[Side]:
        if track.misses > _MAX_UNBROKEN_MISSES:
            track.gatherer = None
        if not (track.detection and track.follower and track.box_in_plain_sight):
            return []
        if track.detection.is_sure:
            track.gatherer = track.gatherer or SideGatherer()
            return track.gatherer.see_known()
        sides = track.gatherer.see_unknown(pyramid, track.box_in_plain_sight, track.view) if track.gatherer else []
        if sides:
            track.follower.confirm()
        return sides

    def _resume_or_start(self, detection: Detection, object_id: int, credit: float) -> None:
        def distance_px(track: Track) -> float:
            x, y, depth = track.expected(self.sight.pixel_from_stable)[:, 2]
            return math.dist((x / depth, y / depth), detection.hull.mean(0)) if depth > 0 else math.inf

        own = [track for track in self._tracks if track.object_id == object_id]
        track = min((track for track in own if not track.detection), key=distance_px, default=None)
        if track is None or distance_px(track) > np.ptp(detection.hull, axis=0).max():
            track = Track(next(self._numbers), object_id, detection.view, np.eye(3))
            self._tracks.append(track)
        track.quiet_frames = 0
        if track.misses:
            track.look_log_odds = max(track.look_log_odds, min(detection.log_odds, FIRM_LOG_ODDS))
        track.credit = credit
        track.jump_to(detection, self.sight.pixel_from_stable, was_tracked=track in own)
        self._anchor(track, detection)
