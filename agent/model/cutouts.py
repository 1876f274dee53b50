"""Turns a picture that a user teaches into the cut-out that a view is made from."""

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.errors import FovealError
from ...core.geometry import resized, similarity, size_wh
from .outlines import is_blank, outline_in_box, outline_in_picture
from .views import Exemplar

MAX_SIDE_PX = 512  # the finest rendering and lattice need no more
_MIN_SIDE_PX = 12


def cut_out(picture: Array, box_xywh: tuple[int, int, int, int] | None = None, *, whole: bool = False) -> Exemplar:
    """The mask is the transparency, else the outline of the thing unless it is wanted `whole`, else everything."""
    cutout = picture if box_xywh is None else _crop(picture, box_xywh)
    box_wh, is_outlined = size_wh(cutout), cutout.shape[2] == 4 and bool(cutout[..., 3].min() <= 127)
    cutout, cutout_from_object = trimmed(cutout)
    if not is_outlined:
        surroundings, box = _in_surroundings(cutout, picture, box_xywh or (0, 0, *box_wh))
        mask = None if whole else outline_in_box(surroundings, box) if box_xywh else outline_in_picture(surroundings)
        if mask is not None and min(cv2.boundingRect(mask)[2:]) < _MIN_SIDE_PX:
            mask = None
        if is_blank(surroundings, box, mask):
            raise FovealError("it is too plain to be found again: it shows only a blank surface")
        if mask is not None:
            cutout, inner_from_outer = trimmed(np.dstack([cutout[..., :3], mask]))
            is_outlined, cutout_from_object = True, inner_from_outer @ cutout_from_object
    return Exemplar(cutout, is_outlined, box_wh, np.linalg.inv(cutout_from_object))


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


def _in_surroundings(
    cutout: Array, picture: Array, box_xywh: tuple[int, int, int, int]
) -> tuple[Array, tuple[int, int, int, int]]:
    """A box's cut-out, as BGR amid its surroundings at its own scale; and the box that it has there."""
    x, y, width, height = box_xywh
    reach = max(width, height) * 3 // 4
    left, top = max(x + width // 2 - reach, 0), max(y + height // 2 - reach, 0)
    near = picture[top : y + height // 2 + reach + 1, left : x + width // 2 + reach + 1]
    if size_wh(near) == (width, height):
        return np.ascontiguousarray(cutout[..., :3]), (0, 0, *size_wh(cutout))
    scale = max(size_wh(cutout)) / max(width, height)
    inner_left, inner_top = round((x - left) * scale), round((y - top) * scale)
    small = resized(near, scale)[0][..., :3]
    across, down = size_wh(cutout)
    lacking = np.maximum([inner_top + down - small.shape[0], inner_left + across - small.shape[1]], 0)  # by rounding
    small = np.pad(small, [(0, lacking[0]), (0, lacking[1]), (0, 0)], "edge")
    small[inner_top : inner_top + down, inner_left : inner_left + across] = cutout[..., :3]
    return small, (inner_left, inner_top, across, down)
