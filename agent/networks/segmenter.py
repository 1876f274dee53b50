"""Finds the outline of the thing in a box, with SAM 2.1 on a small window round it."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.edges import edges_of, share_of_outline_on
from ...core.geometry import similarity, warped
from .pretrained import pretrained

WINDOW_PX = 224  # the least at which the encoder's attention windows need no padding

_BOX_SHARE = 0.7  # of the window; the rest shows what the surroundings are like
_WHOLE_MASKS = [0, 1, 3]  # the other one is always a part of the thing

# The network takes a box to be tight, and people draw them loose, so it is also asked about smaller ones.
_LOOSE_PROMPTS = np.outer([1.0, 1.0, 0.8, 0.62], [-1, -1, 1, 1])
_LIKING_FOR_SIZE = 0.4  # a label is as clear a thing as the bottle that it is on
_SURE_LOGIT = 3.0


@dataclass(frozen=True, slots=True)
class Cut:
    logits: Array  # of the window
    window_from_picture: Array
    quality: float  # up to 3: trusted by the network, crisp, and along edges
    merit: float  # the same, and large

    def mask(self, out_from_picture: Array, size: tuple[int, int]) -> Array:
        """255 on the thing."""
        out_from_window = out_from_picture @ np.linalg.inv(self.window_from_picture)
        return 255 * (warped(self.logits, out_from_window, size) > 0).view(np.uint8)


def segment(picture: Array, box_xywh: tuple[int, int, int, int], *, is_tight: bool = False) -> Array | None:
    """(height, width) of the box, 255 on the thing and 0 elsewhere. The box may reach beyond the picture.

    None without the network, or if it sees no thing there. It takes about a fifth of a second.
    `is_tight` says that the thing is known to reach the box's sides.
    """
    x, y, width, height = box_xywh
    middle, size = np.array([x + (width - 1) / 2, y + (height - 1) / 2]), np.array([width, height])
    prompts = _LOOSE_PROMPTS[: 2 if is_tight else None]
    cuts = cuts_round(picture, middle, size, prompts, _BOX_SHARE, reach=1.0)
    if not cuts:
        return None
    best = max(cuts, key=lambda cut: cut.merit)
    mask = best.mask(similarity(shift=(-x, -y)), (width, height))
    return mask if mask.any() else None


def cuts_round(
    picture: Array, middle: Array, box_wh: Array, prompts: Array, box_share: float, reach: float
) -> list[Cut]:
    """One for each prompt, which is a box in half sides of that one. None without the network.

    The box takes `box_share` of the window, and a cut is judged by what it has within `reach` half sides.
    """
    if (runner := pretrained("segmenter")) is None:
        return []
    # Cropped first, so that a small box in a large picture costs no more than any other.
    margin = round(box_wh.max() * (1 / box_share + 1) / 2)
    (left, top), (right, bottom) = np.maximum([middle - margin, middle + margin], 0).astype(int)
    if not (near := np.ascontiguousarray(picture[top:bottom, left:right, :3])).size:
        return []
    scale, centre = box_share * WINDOW_PX / box_wh.max(), (WINDOW_PX - 1) / 2
    window_from_picture = similarity(scale=scale, shift=centre - scale * middle)
    window_from_near = window_from_picture @ similarity(shift=(left, top))
    window = warped(near, window_from_near, (WINDOW_PX, WINDOW_PX), cv2.BORDER_REPLICATE)
    points = centre + scale * box_wh / 2 * np.pad(prompts.reshape(-1, 2, 2), ((0, 0), (0, 1), (0, 0)))
    # Two corners, and a point that marks the middle as the thing's, except in the first, which is for hollow things.
    labels = np.array([[2, 3, -1]] + [[2, 3, 1]] * (len(prompts) - 1), np.int64)
    masks, expected_ious = (one[:, _WHOLE_MASKS].mean(1) for one in runner(window, points.astype(np.float32), labels))
    across, down = abs(np.arange(WINDOW_PX) - centre) <= reach * scale * box_wh[:, None] / 2 + 0.5
    is_in_reach, edges, cuts = np.outer(down, across), edges_of(window), []
    for coarse, expected_iou in zip(masks, expected_ious, strict=True):
        logits = _without_doubtful_specks(cv2.resize(coarse, (WINDOW_PX, WINDOW_PX)))
        region, crispness = (logits > 0) & is_in_reach, np.sum(coarse > 1) / max(np.sum(coarse > -1), 1)
        quality = expected_iou + crispness + share_of_outline_on(edges, region)
        cuts.append(Cut(logits, window_from_picture, quality, quality + _LIKING_FOR_SIZE * np.log1p(region.sum())))
    return cuts


def _without_doubtful_specks(logits: Array) -> Array:
    """Hysteresis: an island or a hole stays only if it is the largest, or the network is sure of some of it."""
    for sign in (-1, 1):
        count, numbers = cv2.connectedComponents((sign * logits > 0).view(np.uint8), connectivity=4)
        pieces = numbers.astype(np.intp)
        is_kept = np.bincount(pieces[sign * logits > _SURE_LOGIT], minlength=count) > 0
        is_kept[0] = is_kept[np.bincount(pieces[pieces > 0], minlength=1).argmax()] = True
        logits = np.where(is_kept[pieces], logits, -logits)
    return logits
