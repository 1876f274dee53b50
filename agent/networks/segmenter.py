"""Finds the outline of the thing in a box, with SAM 2.1 on a small window round it."""

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import similarity, transform_points, warped
from .pretrained import pretrained

WINDOW_PX = 224  # the least at which the encoder's attention windows need no padding

_BOX_SHARE = 0.7  # of the window; the rest shows what the surroundings are like
_WHOLE_MASKS = [0, 1, 3]  # the other one is always a part of the thing
_SURE_LOGIT = 3.0


def segment(picture: Array, box_xywh: tuple[int, int, int, int]) -> Array | None:
    """(height, width) of the box, 255 on the thing and 0 elsewhere. The box may reach beyond the picture.

    None without the network, or if it sees no thing there. It takes about a tenth of a second.
    """
    if (runner := pretrained("segmenter")) is None:
        return None
    x, y, width, height = box_xywh
    # Cropped first, so that a small box in a large picture costs no more than any other.
    reach = round(max(width, height) * (1 / _BOX_SHARE + 1) / 2)
    middle = np.array([x + (width - 1) / 2, y + (height - 1) / 2])
    (left, top), (right, bottom) = np.maximum([middle - reach, middle + reach], 0).astype(int)
    if not (near := np.ascontiguousarray(picture[top:bottom, left:right, :3])).size:
        return None
    scale = _BOX_SHARE * WINDOW_PX / max(width, height)
    window_from_picture = similarity(scale=scale, shift=(WINDOW_PX - 1) / 2 - scale * middle)
    window_from_near = window_from_picture @ similarity(shift=(left, top))
    window = warped(near, window_from_near, (WINDOW_PX, WINDOW_PX), cv2.BORDER_REPLICATE)
    corners = transform_points(window_from_picture, np.array([[x, y], [x + width, y + height]]) - 0.5)
    masks, _ = runner(window, corners[None].astype(np.float32))
    logits = _without_doubtful_specks(cv2.resize(masks[0, _WHOLE_MASKS].mean(0), (WINDOW_PX, WINDOW_PX)))
    box_from_window = similarity(shift=(-x, -y)) @ np.linalg.inv(window_from_picture)
    mask = 255 * (warped(logits, box_from_window, (width, height), cv2.BORDER_REPLICATE) > 0).view(np.uint8)
    return mask if mask.any() else None


def _without_doubtful_specks(logits: Array) -> Array:
    """Hysteresis: an island or a hole stays only if it is the largest, or the network is sure of some of it."""
    for sign in (-1, 1):
        count, pieces = cv2.connectedComponents((sign * logits > 0).view(np.uint8), connectivity=4)
        is_kept = np.bincount(pieces[sign * logits > _SURE_LOGIT], minlength=count) > 0
        is_kept[[0, np.bincount(pieces[pieces > 0], minlength=1).argmax()]] = True
        logits = np.where(is_kept[pieces], logits, -logits)
    return logits
