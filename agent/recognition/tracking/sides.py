"""Gathers the sides that a followed thing shows, and says when they have proved to be its own.

A side must first be seen twice alike, which a blur or a passing hand is not. It is proven once it has moved against its
surroundings, or the thing has turned back into a known view without having been lost.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ....core.arrays import Array
from ....core.change import difference
from ....core.geometry import similarity, size_wh, transform_points
from ....core.patches import Patch, cut_patch, mean_over
from ....core.pyramid import Pyramid
from ....core.regions import disc, filled
from ...model.cutouts import MAX_SIDE_PX, trimmed
from ...model.views import Exemplar, View
from ..detections import SURE_AGREEMENT, Detection
from ..recogniser import Recogniser
from ..view_building import bare_view
from .boxes import Box

MAX_UNPROVEN = 8

_FRAMES_BETWEEN_CHECKS = 5
_MIN_HALF_PX = 8
_MARGIN = 1.6  # of a side's picture, in boxes
_INNER = 0.9  # of the outline: clear of the hand that holds it
_WINDOW_PX = 48
_WINDOW_FROM_BOX = similarity(scale=0.3 * _WINDOW_PX, shift=(_WINDOW_PX / 2,) * 2)


@dataclass(frozen=True, slots=True)
class Side:
    """An upright picture of a followed thing and its surroundings."""

    picture: Array
    box: Box  # in that picture
    turned_from: View

    @staticmethod
    def cut(pyramid: Pyramid, box: Box, turned_from: View) -> Side | None:
        """None unless all of it is in the frame, and large enough."""
        if (
            box.half_wh.min() < _MIN_HALF_PX
            or (box.corners < 0).any()
            or (box.corners > size_wh(pyramid.picture)).any()
        ):
            return None
        half_wh = np.maximum(box.half_wh * min(1, MAX_SIDE_PX / 2 / box.half_wh.max()), _MIN_HALF_PX)
        size = np.ceil(2 * _MARGIN * half_wh).astype(int)
        return Side(box.cut(pyramid, half_wh, tuple(size.tolist())), Box((size - 1) / 2, half_wh), turned_from)

    def exemplar(self, mask: Array | None = None) -> Exemplar:
        """Without its own mask it takes the old outline. Poses go on referring to the box of the old view."""
        old = self.turned_from
        picture_from_unit, is_outlined = self.box.pose_of(old), mask is not None
        if mask is None:
            outline = transform_points(picture_from_unit, old.template.hull)
            mask = filled(_INNER * outline + (1 - _INNER) * self.box.centre, size_wh(self.picture))
        cutout, cutout_from_picture = trimmed(np.dstack([self.picture, 255 * (mask > 0).view(np.uint8)]))
        cutout_from_object = cutout_from_picture @ picture_from_unit @ old.unit_from_object
        return Exemplar(cutout, is_outlined, old.box_wh, np.linalg.inv(cutout_from_object))


class _Candidate:
    def __init__(self, side: Side, pyramid: Pyramid, box: Box) -> None:
        self.side, self.is_steady = side, False
        self._view = bare_view(side.exemplar())
        self._recogniser = Recogniser([self._view], proposers=())
        self._window_from_unit = _WINDOW_FROM_BOX @ np.linalg.solve(box.scene_from_box, self._pose_in(box))
        self._first_sight = self._sight(pyramid, self._pose_in(box))

    def seen_in(self, pyramid: Pyramid, box: Box) -> Detection | None:
        (detection,) = self._recogniser.verify(pyramid, [(self._view, self._pose_in(box))], 0)
        # Its odds are those of a guess anywhere in a picture, and this is where it was a moment ago.
        return detection if detection.agreement > SURE_AGREEMENT else None

    def has_moved(self, pyramid: Pyramid, detection: Detection) -> bool:
        """Whether it looks as it first did, and its surroundings do not."""
        core = filled(transform_points(self._window_from_unit, self._view.template.hull), (_WINDOW_PX,) * 2)
        differs = difference(self._first_sight, self._sight(pyramid, detection.scene_from_unit), core)
        around = cv2.dilate(core.astype(np.uint8), disc(4)) == 0
        return mean_over(differs, core) < 0.25 and mean_over(differs, around) > 0.4

    def _pose_in(self, box: Box) -> Array:
        old = self.side.turned_from
        pose: Array = box.pose_of(old) @ old.unit_from_object @ np.linalg.inv(self._view.unit_from_object)
        return pose

    def _sight(self, pyramid: Pyramid, scene_from_unit: Array) -> Patch:
        return cut_patch(pyramid, self._window_from_unit @ np.linalg.inv(scene_from_unit), (_WINDOW_PX,) * 2)


class SideGatherer:
    """For one unbroken run of frames, from a known view on. Its methods return the sides that are now proven."""

    def __init__(self) -> None:
        self._unproven: list[Side] = []
        self._newest: _Candidate | None = None
        self._frames = 0

    def see_unknown(self, pyramid: Pyramid, box: Box, turned_from: View) -> list[Side]:
        """Takes a frame in which the thing is in plain sight, and no view fits it."""
        self._frames += 1
        if self._frames % _FRAMES_BETWEEN_CHECKS:
            return []
        newest = self._newest
        if newest and (detection := newest.seen_in(pyramid, box)):
            if not newest.is_steady and len(self._unproven) < MAX_UNPROVEN:
                self._unproven.append(newest.side)
            newest.is_steady = True
            return self._proven() if self._unproven and newest.has_moved(pyramid, detection) else []
        side = Side.cut(pyramid, box, turned_from)
        self._newest = _Candidate(side, pyramid, box) if side else None
        return []

    def see_known(self) -> list[Side]:
        self._newest, self._frames = None, 0
        return self._proven()

    def _proven(self) -> list[Side]:
        proven, self._unproven = self._unproven, []
        return proven
