"""Turns a picture that a user teaches into the cut-out that a view is made from."""

import cv2
import numpy as np

from ...drivers.arrays import Array
from ...drivers.errors import FovealError
from ...drivers.planar import resized, similarity, size_wh
from .views import Source

MAX_SIDE_PX = 512  # the finest showing and lattice need no more
_MIN_SIDE_PX = 12
_MARGIN_TOLERANCE = 10  # grey levels


def cut_out(picture: Array, box_xywh: tuple[int, int, int, int] | None = None) -> Source:
    """The mask is the transparency if there is any, else what stands inside a plain margin, else everything."""
    if box_xywh is not None:
        picture = _crop(picture, box_xywh)
    box_wh = size_wh(picture)
    cutout = picture if picture.shape[2] == 4 else cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA)
    is_transparent = bool(cutout[..., 3].min() <= 127)
    cutout, cutout_from_object = trimmed(cutout)
    if is_transparent or (inside := _inside_margin(cutout)) is None:
        return Source(cutout, is_transparent, box_wh, np.linalg.inv(cutout_from_object))
    cutout, inner_from_outer = trimmed(np.dstack([cutout[..., :3], inside]))
    return Source(cutout, True, box_wh, np.linalg.inv(inner_from_outer @ cutout_from_object))


def trimmed(cutout: Array) -> tuple[Array, Array]:
    """Crops to the mask and shrinks to MAX_SIDE_PX. Also returns `trimmed_from_cutout`."""
    x, y, width, height = cv2.boundingRect((cutout[..., 3] > 127).astype(np.uint8))
    if min(width, height) < _MIN_SIDE_PX:
        raise FovealError(f"it shows only {width}x{height} pixels, and at least {_MIN_SIDE_PX} each way are needed")
    small, small_from_crop = resized(cutout[y : y + height, x : x + width], min(1.0, MAX_SIDE_PX / max(width, height)))
    return small, small_from_crop @ similarity(shift=(-x, -y))


def _crop(picture: Array, box_xywh: tuple[int, int, int, int]) -> Array:
    (x, y, width, height), (picture_width, picture_height) = box_xywh, size_wh(picture)
    if min(x, y) < 0 or min(width, height) <= 0 or x + width > picture_width or y + height > picture_height:
        raise FovealError(
            f"the box {x},{y},{width},{height} does not lie within its {picture_width}x{picture_height} pixels"
        )
    return picture[y : y + height, x : x + width]


def _inside_margin(cutout: Array) -> Array | None:
    """The mask of a catalogue picture, or None if the border is not of one plain colour."""
    border = np.concatenate([cutout[0], cutout[-1], cutout[:, 0], cutout[:, -1]])
    colour = np.median(border, axis=0)
    if np.mean(abs(border - colour).max(1) <= _MARGIN_TOLERANCE / 2) < 0.7:
        return None
    differs = ~cv2.inRange(cutout, colour - _MARGIN_TOLERANCE, colour + _MARGIN_TOLERANCE)
    differs = cv2.medianBlur(differs, 3)
    if cv2.countNonZero(differs) < 0.01 * differs.size:
        return None
    solid, hull = np.zeros_like(differs), np.zeros_like(differs)
    contours, _ = cv2.findContours(differs, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(solid, [max(contours, key=cv2.contourArea)], -1, (255,), cv2.FILLED)
    cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(differs)), (255,))
    # Where the object shares the margin's colour, its outline has gaps that only the hull closes.
    return solid if cv2.countNonZero(solid) > 0.8 * cv2.countNonZero(hull) else hull
