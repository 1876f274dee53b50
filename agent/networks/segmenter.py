"""Finds the outline of the thing in a box, with SAM 2.1 on a small window round it."""

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.edges import edges_of, share_of_outline_on
from ...core.geometry import similarity, size_wh, warped
from .pretrained import Runner, pretrained

WINDOW_PX = 224  # the least at which the encoder's attention windows need no padding

_BOX_SHARE = 0.7  # of the window; the rest shows what the surroundings are like
_WHOLE_MASKS = [0, 1, 3]  # the other one is always a part of the thing

# The network takes a box to be tight, and people draw them loose, so it is also asked about smaller ones.
# A point marks the middle as the thing's, except in the first prompt, which is for hollow things.
_PROMPT_SIZES = np.array([1.0, 1.0, 0.8, 0.62])
_PROMPT_LABELS = np.array([[2, 3, -1], [2, 3, 1], [2, 3, 1], [2, 3, 1]], np.int64)  # two corners, and that point
_LIKING_FOR_SIZE = 0.4  # a label is as clear a thing as the bottle that it is on
_COST_OF_OTHER = 3.0
_SURE_LOGIT = 3.0


def segment(
    picture: Array, box_xywh: tuple[int, int, int, int], *, is_tight: bool = False, besides: Array | None = None
) -> Array | None:
    """(height, width) of the box, 255 on the thing and 0 elsewhere. The box may reach beyond the picture.

    None without the network, or if it sees no thing there. It takes about a fifth of a second.
    `is_tight` says that the thing is known to reach the box's sides. `besides` is a boolean mask of what it is not.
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
    is_other = np.zeros(window.shape[:2], bool)
    if besides is not None:
        is_other = warped(besides[top:bottom, left:right].astype(np.uint8), window_from_near, size_wh(window)) > 0
    prompts = 2 if is_tight else len(_PROMPT_SIZES)
    logits = _best_logits(runner, window, scale * np.array([width, height]), prompts, is_other)
    box_from_window = similarity(shift=(-x, -y)) @ np.linalg.inv(window_from_picture)
    mask = 255 * (warped(logits, box_from_window, (width, height), cv2.BORDER_REPLICATE) > 0).view(np.uint8)
    return mask if mask.any() else None


def _best_logits(runner: Runner, window: Array, box_wh: Array, prompts: int, is_other: Array) -> Array:
    """For a box in the middle of the window. The best mask is trusted by the network, crisp, along edges, and large."""
    points = (WINDOW_PX - 1) / 2 + _PROMPT_SIZES[:prompts, None, None] * np.array([-box_wh / 2, box_wh / 2, (0, 0)])
    masks, expected_ious = runner(window, points.astype(np.float32), _PROMPT_LABELS[:prompts])
    across, down = abs(np.arange(WINDOW_PX) - (WINDOW_PX - 1) / 2) <= box_wh[:, None] / 2 + 0.5
    is_in_box, edges = np.outer(down, across), edges_of(window)
    candidates, merits = [], []
    for coarse, expected_iou in zip(
        masks[:, _WHOLE_MASKS].mean(1), expected_ious[:, _WHOLE_MASKS].mean(1), strict=True
    ):
        crispness = np.sum(coarse > 1) / max(np.sum(coarse > -1), 1)
        candidates.append(_without_doubtful_specks(cv2.resize(coarse, (WINDOW_PX, WINDOW_PX))))
        region = (candidates[-1] > 0) & is_in_box
        size = _LIKING_FOR_SIZE * np.log1p(region.sum())
        size -= _COST_OF_OTHER * (region & is_other).sum() / (region.sum() + 1)
        merits.append(expected_iou + crispness + share_of_outline_on(edges, region) + size)
    return candidates[int(np.argmax(merits))]


def _without_doubtful_specks(logits: Array) -> Array:
    """Hysteresis: an island or a hole stays only if it is the largest, or the network is sure of some of it."""
    for sign in (-1, 1):
        count, numbers = cv2.connectedComponents((sign * logits > 0).view(np.uint8), connectivity=4)
        pieces = numbers.astype(np.intp)
        is_kept = np.bincount(pieces[sign * logits > _SURE_LOGIT], minlength=count) > 0
        is_kept[0] = is_kept[np.bincount(pieces[pieces > 0], minlength=1).argmax()] = True
        logits = np.where(is_kept[pieces], logits, -logits)
    return logits
