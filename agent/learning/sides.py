"""Makes a view of a side that a followed thing has shown, if its object needs one."""

from dataclasses import replace

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.boxes import bounds
from ...core.errors import FovealError
from ...core.geometry import size_wh, transform_points, whole_box
from ...core.pyramid import Pyramid
from ...core.regions import filled, hull_of, main_blob
from ..model.views import Exemplar, Provenance, StoredView
from ..networks.segmenter import segment
from ..recognition.detections import Detection
from ..recognition.recogniser import Recogniser
from ..recognition.tracking.boxes import Box
from ..recognition.tracking.sides import Side
from ..recognition.view_building import build_view
from ..world.scenes import new_scene
from .people import PERSON_LEVEL, people_in
from .teaching import is_found_again

SAME_BOX_SHARE = 0.65

_KNOWN_LOG_ODDS = 4.0
_SAME_THING_SHARE = 0.5
_MORE_RAGGED = 0.06
_SLACK = 1.05  # of the box that the segmenter is given, since a follower's is rough


def known_as(side: Side, recogniser: Recogniser, min_share: float = SAME_BOX_SHARE) -> Detection | None:
    """A stored view that fits it well, in the side's picture."""
    fits = (one for one in recogniser.find(Pyramid(side.picture)) if one.is_sure and one.log_odds > _KNOWN_LOG_ODDS)
    return next((one for one in fits if Box.of(one).shared_with(side.box) > min_share), None)


def view_of_side(side: Side, source: str | None, *, whole: bool = False, is_taught: bool = False) -> StoredView | None:
    """None if the segmenter sees something else there, or if it could not be found again. A user may teach a person."""
    try:
        exemplar = side.exemplar() if whole else _cut_out(side, is_taught=is_taught)
    except FovealError:  # too thin
        return None
    if exemplar is None or not is_found_again(exemplar, view := build_view(exemplar)):
        return None
    return StoredView(replace(exemplar, provenance=Provenance.now("turned", source)), view)


def _cut_out(side: Side, *, is_taught: bool) -> Exemplar | None:
    half_wh = _SLACK * side.box.half_wh
    x, y, width, height = whole_box([*(side.box.centre + 0.5 - half_wh), *2 * half_wh])
    in_box = segment(side.picture, (x, y, width, height))
    if in_box is None:
        return side.exemplar()
    mask = np.zeros(size_wh(side.picture)[::-1], np.uint8)
    mask[y : y + height, x : x + width] = in_box
    if not is_taught:
        people = people_in(new_scene(0, side.picture, None, 1.0), bounds(side.box.corners), np.eye(3), size_wh(mask))
        if not (mask := 255 * main_blob((mask > 0) & (people <= PERSON_LEVEL), mask > 0)).any():
            return None
    old = side.turned_from
    old_area = cv2.contourArea(transform_points(side.box.pose_of(old), old.template.hull).astype(np.float32))
    # A hand, or whatever else has been taken with it or has hidden some of it, leaves bays in the outline.
    is_ragged = _solidity(mask) < _solidity(old.portrait.unpacked(in_grey=True)[1]) - _MORE_RAGGED
    return None if is_ragged or _hull_area(mask) < _SAME_THING_SHARE * old_area else side.exemplar(mask)


def _hull_area(mask: Array) -> float:
    return float(filled(hull_of(mask), size_wh(mask)).sum())


def _solidity(mask: Array) -> float:
    return cv2.countNonZero(mask) / _hull_area(mask)
