"""Follows recognised objects from frame to frame. Tracks live in the stable frame, so they outlast a saccade."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import compress

import cv2
import numpy as np

from ....core.arrays import Array
from ....core.geometry import similarity, size_wh, transform_points
from ....core.pyramid import Pyramid
from ...model.views import View
from ..detections import (
    ACCEPTED_LOG_ODDS,
    NO_SUPPORT,
    SURE_AGREEMENT,
    Detection,
    are_near,
    are_rivals,
    compete,
    is_explained_by,
)
from ..library import Library
from ..recogniser import told_apart, verify

_PROBES = np.array([(0.0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])  # in the unit frame
_MAX_MISSES = 15  # frames in plain sight
_MAX_CREDIT = 7.0
_RENAMING_LOG_ODDS = 3.0  # for a look-alike to take the place of a tracked thing
_STILL_PX = 0.4
_STEADY_SHARE = 0.07  # of a thing's radius: within the reach of the finest alignment


@dataclass(eq=False, slots=True)
class Track:
    number: int
    object_id: int
    view: View
    stable_from_unit: Array
    detection: Detection | None  # in the current frame
    velocity_px: Array = field(default_factory=lambda: np.zeros(2))  # per frame, apart from the head's own turning
    moved_px: float = 0.0  # by its outline, in the last frame
    steady_agreement: float = 0.0  # in the last frame, if it was where expected; else zero
    misses: int = 0
    credit: float = 0.0  # log odds owed to context, for a thing that its image alone would not confirm
    support: Array = field(default_factory=lambda: NO_SUPPORT)  # of the detection that last found it
    lead: float = 0.0  # over its look-alikes: the best since it was last out of sight
    private_library: Library | None = None  # holds a view that only this track knows

    @property
    def is_private(self) -> bool:
        return self.private_library is not None and self.view in self.private_library.rows


class Tracker:
    """Each frame takes `follow`, then `adopt` for whatever the features found."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self.tracks: list[Track] = []
        self._numbers = numbers
        self._pixel_from_stable = np.eye(3)

    @property
    def seen(self) -> list[tuple[Track, Detection]]:
        return [(track, track.detection) for track in self.tracks if track.detection]

    def missing_px(self) -> Array:
        """(n, 2) where the objects that are not seen now should be. They may lie outside the picture."""
        poses = [self._expected(track) for track in self.tracks if not track.detection]
        return np.array([pose[:2, 2] / pose[2, 2] for pose in poses if pose[2, 2] > 0]).reshape(-1, 2)

    def reassign(self, present_ids: Mapping[int, int]) -> None:
        """Drops the tracks of forgotten objects, and hands those of merged ones to the survivor."""
        self.tracks = [track for track in self.tracks if track.object_id in present_ids]
        for track in self.tracks:
            track.object_id = present_ids[track.object_id]

    def follow(self, library: Library, pyramid: Pyramid, pixel_from_stable: Array) -> None:
        """Verifies every track that should be in sight, from its predicted pose."""
        has_turned = not np.array_equal(pixel_from_stable, self._pixel_from_stable)
        self._pixel_from_stable = pixel_from_stable
        in_sight = []
        for track in self.tracks:
            # One that the head has turned away from is remembered; one that has left by itself is soon dropped.
            if self._is_inside(track, size_wh(pyramid.picture)) or (
                not has_turned and (track.detection or track.misses)
            ):
                in_sight.append(track)
            else:
                track.velocity_px, track.misses = np.zeros(2), 0
            track.detection = None
        # The learner may have replaced a view; its track then waits for the features to find the new one.
        for each in (library, *(track.private_library for track in in_sight if track.private_library)):
            self._verify(each, pyramid, [track for track in in_sight if track.view in each.rows])
        winners = set(compete([detection for _, detection in self.seen]))
        for track in in_sight:
            if track.detection not in winners:
                track.detection, track.misses = None, track.misses + 1
        for track, detection in self.seen:
            detection = detection if track.is_private else told_apart(library, pyramid, detection, _RENAMING_LOG_ODDS)
            if track.is_private or library.object_of(detection.view) == track.object_id:
                self._update(track, detection)
            else:
                self.tracks.remove(track)
                self._track_for(detection, library.object_of(detection.view), track.credit)
        self.tracks = [track for track in self.tracks if track.misses <= _MAX_MISSES]

    def adopt(self, library: Library, pyramid: Pyramid, detection: Detection) -> None:
        """Tracks a new detection, unless a better track already explains it."""
        seen, object_id = self.seen, library.object_of(detection.view)
        near = list(compress(seen, are_near([detection], [other for _, other in seen])[0]))
        rivals = [
            (track, other) for track, other in near if are_rivals(detection, other) or are_rivals(other, detection)
        ]
        if not rivals and is_explained_by(detection, (other for _, other in near)):
            return
        # Tracks are judged without context, so their challenger is too.
        (plain,) = verify(library, pyramid, [(detection.view, detection.scene_from_unit)], 2)
        if plain.agreement > SURE_AGREEMENT and all(t.is_private and t.object_id == object_id for t, _ in rivals):
            pass  # a known view takes over from a private one
        elif any(other.log_odds + 1 >= plain.log_odds for _, other in rivals):
            return
        for track, _ in rivals:
            track.detection = None
        credit = min(max(1.5 - plain.log_odds, 0), max(detection.log_odds - plain.log_odds, 0), _MAX_CREDIT)
        detection = told_apart(library, pyramid, detection)
        self._track_for(detection, library.object_of(detection.view), credit)

    def carry_on(self, track: Track, detection: Detection | None) -> None:
        """Puts a track where other evidence than its view says it is. With None, it also loses its private view."""
        if detection:
            self._update(track, detection)
        else:
            track.detection = track.private_library = None

    def sweeps(self, points: Array, size: tuple[int, int]) -> Array:
        """Which of (n, 2) pixels lie on or next to a tracked object that is moving."""
        shrink = 8
        covered = np.zeros((size[1] // shrink + 1, size[0] // shrink + 1), np.uint8)
        for track, detection in self.seen:
            if track.moved_px > _STILL_PX:
                hull, margin_px = (detection.hull / shrink).astype(np.int32), track.moved_px + max(size) / 40
                cv2.polylines(
                    cv2.fillConvexPoly(covered, hull, (1,)), [hull], True, (1,), int(2 * margin_px / shrink) + 1
                )
        x, y = (points / shrink).astype(int).T
        is_covered: Array = covered[y, x] > 0
        return is_covered

    def _track_for(self, detection: Detection, object_id: int, credit: float) -> None:
        """Resumes a lost track nearby, or starts one."""

        def distance_px(track: Track) -> float:
            expected = self._expected(track)
            return (
                float(np.linalg.norm(transform_points(expected, np.zeros(2)) - detection.hull.mean(0)))
                if expected[2, 2] > 0
                else np.inf
            )

        lost = min(
            (track for track in self.tracks if track.object_id == object_id and not track.detection),
            key=distance_px,
            default=None,
        )
        if lost is None or distance_px(lost) > np.ptp(detection.hull, axis=0).max():
            lost = Track(next(self._numbers), object_id, detection.view, np.eye(3), None)
            self.tracks.append(lost)
        lost.credit, lost.misses = credit, 1  # a jump is no measure of its speed
        self._update(lost, detection)

    def _verify(self, library: Library, pyramid: Pyramid, doubtful: list[Track]) -> None:
        for first_stage in (2, 1, 0):  # coarser alignment reaches further, but is only needed after a surprise
            due = [track for track in doubtful if first_stage < 2 or track.steady_agreement]
            poses = [(track.view, self._expected(track)) for track in due]
            for track, detection in zip(due, verify(library, pyramid, poses, first_stage) if due else [], strict=True):
                log_odds = detection.log_odds + track.credit
                is_as_before = first_stage < 2 or detection.agreement > track.steady_agreement - 0.03
                track.detection = (
                    replace(detection, log_odds=log_odds, support=track.support)
                    if log_odds >= ACCEPTED_LOG_ODDS and is_as_before
                    else None
                )
            doubtful = [track for track in doubtful if not track.detection]

    def _expected(self, track: Track) -> Array:
        pose: Array = (
            similarity(shift=track.velocity_px * (track.misses + 1)) @ self._pixel_from_stable @ track.stable_from_unit
        )
        return pose

    def _is_inside(self, track: Track, size: tuple[int, int]) -> bool:
        x, y, depth = self._expected(track)[:, 2]
        return bool(0 <= x < depth * size[0] and 0 <= y < depth * size[1])

    def _update(self, track: Track, detection: Detection) -> None:
        if track.misses:
            track.velocity_px, track.moved_px, track.steady_agreement = np.zeros(2), 0.0, 0.0
        else:
            surprises_px = transform_points(detection.scene_from_unit, _PROBES) - transform_points(
                self._expected(track), _PROBES
            )
            track.moved_px = abs(surprises_px + track.velocity_px).max()
            is_steady = abs(surprises_px).max() < _STEADY_SHARE * abs(detection.scene_from_unit[0, :2]).sum()
            track.steady_agreement = detection.agreement if is_steady else 0.0
            track.velocity_px = track.velocity_px + 0.7 * surprises_px[0]
        track.lead = detection.lead if track.misses else max(track.lead, detection.lead)
        track.view, track.support, track.misses = detection.view, detection.support, 0
        track.detection = replace(detection, lead=track.lead)
        track.stable_from_unit = np.linalg.solve(self._pixel_from_stable, detection.scene_from_unit)
