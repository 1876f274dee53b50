"""Proposes boxes with the `cells` network: each cell of a picture says what it lies on, and where that thing ends."""

import cv2
import numpy as np

from ....core.arrays import Array
from ....core.boxes import overlaps
from ....core.pyramid import Pyramid
from ...networks.pretrained import pretrained
from .gallery import Gallery
from .windows import BLOCK_PX, CELL_PX

NO_BOXES = np.empty((0, 4))
SAME_BOX_OVERLAP = 0.45

_MIN_SIDE_PX = 60
_SHARPNESS, _STRANGER_LIKENESS = 20.0, 0.6
_MIN_MIDDLE_LOG_ODDS = -3.0
_MIN_BELIEF, _MIN_BELIEF_IN_ANY = 0.12, 0.2


def propose_boxes(pyramid: Pyramid, gallery: Gallery) -> Array:
    """(n, 4) left, top, right and bottom of what may be a known thing, the likeliest first."""
    return _boxes(pyramid, gallery, _MIN_BELIEF)


def boxes_of_things(pyramid: Pyramid) -> Array:
    """The same for any thing, known or not."""
    return _boxes(pyramid, None, _MIN_BELIEF_IN_ANY)


def _boxes(pyramid: Pyramid, gallery: Gallery | None, min_belief: float) -> Array:
    first = max(pyramid.base_step_px.bit_length() - 2, 0)
    last = max(int(np.log2(min(pyramid.picture.shape[:2]) / _MIN_SIDE_PX)), first)
    passes = [_votes(pyramid, gallery, halvings) for halvings in range(first, last + 1)]
    boxes, beliefs = map(np.concatenate, zip(*passes, strict=True))
    proposed = []
    while len(beliefs) and beliefs.max() > min_belief:
        agrees = overlaps(boxes, boxes[beliefs.argmax()]) > SAME_BOX_OVERLAP
        proposed.append(np.average(boxes[agrees], 0, beliefs[agrees] ** 2))
        boxes, beliefs = boxes[~agrees], beliefs[~agrees]
    return np.array(proposed).reshape(-1, 4)


def _votes(pyramid: Pyramid, gallery: Gallery | None, halvings: int) -> tuple[Array, Array]:
    """Each likely cell's box, and the belief that it is round a thing: with a gallery, a known one."""
    network, picture = pretrained("cells"), pyramid.octave(halvings)
    assert network is not None
    height, width = picture.shape[:2]
    padded = cv2.copyMakeBorder(picture, 0, -height % BLOCK_PX, 0, -width % BLOCK_PX, cv2.BORDER_REPLICATE)
    blocks = padded.reshape(len(padded) // BLOCK_PX, BLOCK_PX, -1, BLOCK_PX, 3).astype(np.float32)
    middles, reaches, keys = (one[0, : -(-height // CELL_PX), : -(-width // CELL_PX)] for one in network(blocks))
    is_likely = middles > _MIN_MIDDLE_LOG_ODDS
    beliefs = 1 / (1 + np.exp(-middles[is_likely]))
    if gallery is not None:
        beliefs /= 1 + np.exp(_SHARPNESS * (_STRANGER_LIKENESS - gallery.keys.nearest(keys[is_likely], 1)[0][:, 0]))
    points = np.tile(CELL_PX * (np.argwhere(is_likely)[:, ::-1] + 0.5), 2)
    return (points + reaches[is_likely].clip(1) * (-1, -1, 1, 1)) * 2**halvings, beliefs
