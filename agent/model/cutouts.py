"""Turns a picture that a user teaches into the cut-out that a view is made from."""

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.errors import FovealError
from ...core.geometry import resized, similarity, size_wh, warped
from ...core.regions import disc, hull_of, main_blob, split_by_colour
from ..model.views import Exemplar

MAX_SIDE_PX = 512  # the finest rendering and lattice need no more
_MIN_SIDE_PX = 12
_BOX_SIDE_PX = 100  # at which a box is segmented
_MARGIN_TOLERANCE = 10  # grey levels


def cut_out(picture: Array, box_xywh: tuple[int, int, int, int] | None = None) -> Exemplar:
    """The mask is the transparency, else what stands out in the box or inside a plain margin, else everything."""
    cutout = picture if box_xywh is None else _crop(picture, box_xywh)
    box_wh, is_transparent = size_wh(cutout), cutout.shape[2] == 4 and bool(cutout[..., 3].min() <= 127)
    cutout, cutout_from_object = trimmed(cutout)
    if not is_transparent:
        mask = _inside_margin(cutout)
        if mask is None and box_xywh is not None:
            mask = _inside_box(picture, box_xywh, size_wh(cutout))
        if mask is not None and min(cv2.boundingRect(mask)[2:]) >= _MIN_SIDE_PX:
            cutout, inner_from_outer = trimmed(np.dstack([cutout[..., :3], mask]))
            return Exemplar(cutout, True, box_wh, np.linalg.inv(inner_from_outer @ cutout_from_object))
    return Exemplar(cutout, is_transparent, box_wh, np.linalg.inv(cutout_from_object))


def trimmed(cutout: Array) -> tuple[Array, Array]:
    """Crops to the mask, if any, and shrinks to MAX_SIDE_PX. Gives BGRA, and `trimmed_from_cutout`."""
    has_mask = cutout.shape[2] == 4
    x, y, width, height = (
        cv2.boundingRect((cutout[..., 3] > 127).view(np.uint8)) if has_mask else (0, 0, *size_wh(cutout))
    )
    if min(width, height) < _MIN_SIDE_PX:
        raise FovealError(f"it shows only {width}x{height} pixels, and at least {_MIN_SIDE_PX} each way are needed")
    small, small_from_crop = resized(cutout[y : y + height, x : x + width], min(1.0, MAX_SIDE_PX / max(width, height)))
    return small if has_mask else cv2.cvtColor(small, cv2.COLOR_BGR2BGRA), small_from_crop @ similarity(shift=(-x, -y))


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
    differs = cv2.medianBlur(255 - cv2.inRange(cutout, colour - _MARGIN_TOLERANCE, colour + _MARGIN_TOLERANCE), 3)
    if cv2.countNonZero(differs) < 0.01 * differs.size:
        return None
    solid, hull = np.zeros_like(differs), np.zeros_like(differs)
    contours, _ = cv2.findContours(differs, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(solid, [max(contours, key=cv2.contourArea)], -1, (255,), cv2.FILLED)
    cv2.fillConvexPoly(hull, hull_of(differs), (255,))
    # Where the object shares the margin's colour, its outline has gaps that only the hull closes.
    return solid if cv2.countNonZero(solid) > 0.8 * cv2.countNonZero(hull) else hull


def _inside_box(picture: Array, box_xywh: tuple[int, int, int, int], size: tuple[int, int]) -> Array | None:
    """What in a box differs from all round it, at the given size. None if that is next to nothing, or everything."""
    x, y, width, height = box_xywh
    scale, surround = _BOX_SIDE_PX / max(width, height), _BOX_SIDE_PX // 4
    inner_wh = max(round(width * scale), 1), max(round(height * scale), 1)
    window_wh = inner_wh[0] + 2 * surround, inner_wh[1] + 2 * surround
    window_from_picture = similarity(scale=scale, shift=(surround - x * scale, surround - y * scale))
    window = warped(np.ascontiguousarray(picture[..., :3]), window_from_picture, window_wh, cv2.BORDER_REPLICATE)
    box = np.pad(np.ones(inner_wh[::-1], np.uint8), surround)
    middle = cv2.erode(box, disc(min(inner_wh) // 4))
    heart = cv2.erode(box, np.ones([int(0.8 * side) + 1 for side in inner_wh[::-1]], np.uint8))
    blob = main_blob(split_by_colour(window, heart, middle, box, 3), heart > 0)
    blob = blob[surround:-surround, surround:-surround]
    # A box is drawn round a thing. What lies to one side of it, or is far smaller, is a detail of the thing.
    left, top, across, down = np.divide(cv2.boundingRect(blob), inner_wh * 2)
    is_central = max(left, top) < 0.38 and min(left + across, top + down) > 0.62 and max(across, down) > 0.45
    if not (is_central and blob.mean() < 0.85):
        return None
    return cv2.threshold(cv2.resize(255 * blob, size), 127, 255, cv2.THRESH_BINARY)[1]
