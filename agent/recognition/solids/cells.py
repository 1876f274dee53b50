"""Proposes boxes with the `cells` network: each cell of a picture says what it lies on, and where that thing ends."""

import cv2
import numpy as np

from ....core.arrays import Array
from ....core.boxes import overlaps
from ....core.geometry import size_wh
from ....core.pyramid import Pyramid
from ...networks.pretrained import pretrained
from .gallery import Gallery
from .windows import BLOCK_PX, CELL_PX

NO_BOXES = np.empty((0, 4))
SAME_BOX_OVERLAP = 0.45
THINGS_PX = (40, 160)  # the sizes that it finds best, in an octave's own pixels

_MIN_SIDE_PX = 60
_SHARPNESS, _STRANGER_LIKENESS = 20.0, 0.6
_MIN_MIDDLE_LOG_ODDS = -3.0
_MIN_BELIEF, _MIN_BELIEF_IN_ANY = 0.12, 0.2


def propose_boxes(pyramid: Pyramid, gallery: Gallery, finest_halvings: int = 0) -> Array:
    """(n, 4) left, top, right and bottom of what may be a known thing, the likeliest first."""
    return _boxes(pyramid, gallery, _MIN_BELIEF, finest_halvings)


def boxes_of_things(pyramid: Pyramid) -> Array:
    """The same for any thing, known or not."""
    return _boxes(pyramid, None, _MIN_BELIEF_IN_ANY, 0)


def boxes_in(pyramid: Pyramid, gallery: Gallery, window_xyxy: Array, halvings: int) -> tuple[Array, Array]:
    """As `propose_boxes` for one window of one octave, with the belief in each."""
    return _pooled(*_votes(pyramid, gallery, window_xyxy, halvings), _MIN_BELIEF)


def octaves_for(size: tuple[int, int], base_step_px: int) -> range:
    """Those in which the network meets things of all the sizes that such a pyramid shows."""
    first = max(base_step_px.bit_length() - 2, 0)
    return range(first, max(int(np.log2(min(size) / _MIN_SIDE_PX)), first) + 1)


def _boxes(pyramid: Pyramid, gallery: Gallery | None, min_belief: float, finest_halvings: int) -> Array:
    whole, octaves = np.array(pyramid.region_xyxy), octaves_for(size_wh(pyramid.picture), pyramid.base_step_px)
    passes = [
        _votes(pyramid, gallery, whole, halvings)
        for halvings in octaves
        if halvings >= min(finest_halvings, octaves[-1])
    ]
    boxes, beliefs = map(np.concatenate, zip(*passes, strict=True))
    return _pooled(boxes, beliefs, min_belief)[0]


def _pooled(boxes: Array, beliefs: Array, min_belief: float) -> tuple[Array, Array]:
    proposed, best = [], []
    while len(beliefs) and beliefs.max() > min_belief:
        agrees = overlaps(boxes, boxes[beliefs.argmax()]) > SAME_BOX_OVERLAP
        weights = beliefs[agrees] ** 2
        proposed.append(weights @ boxes[agrees] / weights.sum())
        best.append(beliefs.max())
        boxes, beliefs = boxes[~agrees], beliefs[~agrees]
    return np.array(proposed).reshape(-1, 4), np.array(best)


def _votes(pyramid: Pyramid, gallery: Gallery | None, window_xyxy: Array, halvings: int) -> tuple[Array, Array]:
    """Each likely cell's box, and the belief that it is round a thing: with a gallery, a known one."""
    network, (picture, corner) = pretrained("cells"), pyramid.piece(window_xyxy, halvings)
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
    return (points + reaches[is_likely].clip(1) * (-1, -1, 1, 1)) * 2**halvings + np.tile(corner, 2), beliefs
