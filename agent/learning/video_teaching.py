"""Teaching from a video: follows a box through it, and keeps a view whenever those so far no longer find the thing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from ...core.arrays import Array
from ...core.errors import FovealError
from ...core.geometry import similarity, size_wh, whole_box
from ...core.pyramid import Pyramid
from ...drivers.pictures import opaque
from ..memory.memory import Memory
from ..model.objects import ObjectModel
from ..model.views import StoredView
from ..recognition.detections import Detection, detection_at
from ..recognition.recogniser import Recogniser
from ..recognition.tracking.boxes import Box
from ..recognition.tracking.sides import Side
from ..recognition.tracking.sliding import Spot
from ..recognition.tracking.tracker import Tracker
from ..recognition.tracking.tracks import Track
from ..records import TaughtVideo
from .sides import SAME_BOX_SHARE, known_as, view_of_side
from .teaching import clean_label, prepare_view

MAX_VIDEO_VIEWS = 36

_FRAMES_BETWEEN_CHECKS = 3
_BLURRING_SHARE = 0.15  # of its half width, moved in one frame
_CENTRED_SHARE = 0.87
_GIVEN_LOG_ODDS = 20.0
_OBJECT_ID = 0


@dataclass(slots=True)
class FollowedVideo:
    label: str
    views: list[StoredView]  # the first frame's, and then those that it turned into, in order
    frames: int = 0
    lost: list[tuple[int, int]] = field(default_factory=list)
    full_at: int | None = None

    def save(self, memory: Memory, width_m: float | None = None) -> ObjectModel:
        first, *others = self.views
        return memory.add_turned_views(memory.teach(self.label, first, width_m).id, others, first.view)

    def report(self, model: ObjectModel) -> TaughtVideo:
        return TaughtVideo(
            object=model.summary(),
            frames=self.frames,
            views=len(self.views),
            lost=tuple(self.lost),
            full_at=self.full_at,
        )


def follow_video(
    label: str, frames: Iterable[Array], box_xywh: Sequence[float], source: str | None, *, whole: bool = False
) -> FollowedVideo:
    """The box is round the thing in the first frame."""
    lesson = None
    for picture in frames:
        if lesson is None:
            first = prepare_view(label, picture, box_xywh, source, whole=whole)
            lesson = _Lesson(clean_label(label), first, whole_box(box_xywh)[:2], size_wh(picture), whole=whole)
        lesson.take(picture)
    if lesson is None:
        raise FovealError(f"Cannot teach {clean_label(label)!r}: the video has no frames")
    return lesson.followed


class _Lesson:
    _spot: Spot

    def __init__(
        self, label: str, first: StoredView, corner: tuple[int, int], size: tuple[int, int], *, whole: bool
    ) -> None:
        self.followed, self._size, self._whole = FollowedVideo(label, [first]), size, whole
        self._source = first.exemplar.provenance.source
        self._tracker, self._recogniser = Tracker(count()), Recogniser([first.view], [_OBJECT_ID])
        pose = similarity(shift=corner) @ np.linalg.inv(first.view.unit_from_object)
        self._given = detection_at(first.view, pose, _GIVEN_LOG_ODDS, 1.0)

    def take(self, picture: Array) -> None:
        followed, tracker, number = self.followed, self._tracker, self.followed.frames
        if size_wh(picture) != self._size:
            raise FovealError(f"Cannot teach {followed.label!r}: frame {number} is not the size of the first")
        pyramid, is_due = Pyramid(opaque(picture)), number % _FRAMES_BETWEEN_CHECKS == 0
        tracker.update(self._recogniser, {_OBJECT_ID: _OBJECT_ID}, {_OBJECT_ID}, pyramid, np.eye(3))
        if number == 0:
            tracker.add(self._recogniser, self._given)
            self._spot = Spot(pyramid, self._given)
        elif is_due and not tracker.seen:
            for detection in [one for one in self._recogniser.find(pyramid) if one.is_sure][:1]:
                tracker.add(self._recogniser, detection)
        if not tracker.seen:
            is_new_loss = not followed.lost or followed.lost[-1][1] < number - 1
            followed.lost.append((number if is_new_loss else followed.lost.pop()[0], number))
        elif is_due and followed.full_at is None:
            self._keep_side(pyramid, *tracker.seen[0])
        followed.frames += 1

    def _keep_side(self, pyramid: Pyramid, track: Track, detection: Detection) -> None:
        first = self.followed.views[0].view
        # A side without an outline of its own was cut well inside that of the first view.
        whole = detection.view if detection.view.is_outlined else first
        tracked = detection_at(whole, detection.scene_from_object @ np.linalg.inv(whole.unit_from_object))
        is_left = self._spot.is_left(pyramid, tracked)
        if is_left:
            self._spot = Spot(pyramid, tracked)
        has_slid = is_left is False
        box = self._spot.box if has_slid else Box.of(tracked)
        if (
            not (has_slid or track.box_in_plain_sight)
            or np.hypot(*track.velocity_px) > _BLURRING_SHARE * box.half_wh.mean()
        ):
            return
        if not (side := Side.cut(pyramid, box, first)):
            return
        if known := known_as(side, self._recogniser, _CENTRED_SHARE if has_slid else SAME_BOX_SHARE):
            view, picture_from_unit = known.view, known.scene_from_unit
        elif stored := self._stored(side):
            view = stored.view
            picture_from_unit = side.box.pose_of(first) @ first.unit_from_object @ np.linalg.inv(view.unit_from_object)
        else:
            return
        if has_slid:
            pose = box.scene_from_box @ np.linalg.solve(side.box.scene_from_box, picture_from_unit)
            self._tracker.put(track, detection_at(view, pose, _GIVEN_LOG_ODDS, 1.0))

    def _stored(self, side: Side) -> StoredView | None:
        views = self.followed.views
        if len(views) == MAX_VIDEO_VIEWS:
            self.followed.full_at = self.followed.frames
            return None
        if stored := view_of_side(side, self._source, whole=self._whole, is_taught=True):
            views.append(stored)
            self._recogniser = Recogniser([view for _, view in views], [_OBJECT_ID] * len(views))
        return stored
