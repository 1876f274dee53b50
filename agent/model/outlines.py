"""Finds the thing in an opaque picture, or in a box of one. Masks are 255 on the thing."""

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.edges import FAINTEST_EDGE, contrast_of, edges_of, share_of_outline_on
from ...core.geometry import resized, similarity, size_wh, warped
from ...core.regions import disc, hull_of, main_blob, split_by_colour
from ..networks.segmenter import segment

_EDGE_SIDE_PX = 128  # at which edges are looked for
_COLOUR_SIDE_PX = 100  # at which a box is split by colour
_MARGIN_TOLERANCE = 10  # grey levels
_DRAWN_TOLERANCE = 2  # no photographed background is so even


def outline_in_picture(picture: Array) -> Array | None:
    """The mask of a thing on a plain background. None if the picture is filled, as by a cover."""
    if _plain_share_of_border(picture, _DRAWN_TOLERANCE) < 0.7 and (mask := _on_plain_ground(picture)) is not None:
        return mask
    return _inside_margin(picture)


def outline_in_box(surroundings: Array, box_xywh: tuple[int, int, int, int]) -> Array | None:
    """The mask, over the box, of the thing that it was drawn round. None if only the whole box is safe to take."""
    x, y, width, height = box_xywh
    inside = surroundings[y : y + height, x : x + width]
    # On a drawn background the colours give the outline to the pixel.
    if _plain_share_of_border(inside, _DRAWN_TOLERANCE) < 0.98:
        mask = segment(surroundings, box_xywh)
        if mask is not None and _is_central(mask):
            return mask
    mask = _inside_margin(inside)
    return _by_colour(surroundings, box_xywh) if mask is None else mask


def is_blank(surroundings: Array, box_xywh: tuple[int, int, int, int], mask: Array | None) -> bool:
    """Whether nothing shows within the mask over a box, or the box if there is none, nor along most of its outline."""
    edges, region = _edges_and_region(surroundings, box_xywh, mask)
    if np.count_nonzero(
        edges[cv2.erode(region.view(np.uint8), disc(4), borderValue=(0,)) > 0]
    ) > 0.005 * np.count_nonzero(region):
        return False
    return mask is None or share_of_outline_on(edges, region) < 0.5


def _window(picture: Array, box_xywh: tuple[int, int, int, int], scale: float, rim_px: int) -> tuple[Array, Array]:
    """A box at that scale with a rim of its surroundings, and the mask of the box in it."""
    x, y, width, height = box_xywh
    box = np.pad(np.ones((max(round(height * scale), 1), max(round(width * scale), 1)), np.uint8), rim_px)
    window_from_picture = similarity(scale=scale, shift=rim_px - 0.5 - scale * (np.array([x, y]) - 0.5))
    return warped(picture, window_from_picture, size_wh(box), cv2.BORDER_REPLICATE), box


def _edges_and_region(picture: Array, box_xywh: tuple[int, int, int, int], mask: Array | None) -> tuple[Array, Array]:
    window, region = _window(picture, box_xywh, min(1.0, _EDGE_SIDE_PX / max(box_xywh[2:])), rim := 6)
    if mask is not None:
        inner = region[rim:-rim, rim:-rim]
        inner[:] = cv2.resize(mask, size_wh(inner), interpolation=cv2.INTER_AREA) > 127
    return edges_of(window), region > 0


def _is_central(mask: Array) -> bool:
    """A box is drawn round a thing. What lies to one side of it, or is far smaller, is a detail of the thing."""
    left, top, across, down = np.divide(cv2.boundingRect(mask), size_wh(mask) * 2)
    return bool(max(left, top) < 0.38 and min(left + across, top + down) > 0.62 and max(across, down) > 0.45)


def _on_plain_ground(picture: Array) -> Array | None:
    """The segmenter's mask, if few edges run off the picture, and the mask holds nearly all its detail."""
    small, _ = resized(picture, min(1.0, _EDGE_SIDE_PX / max(size_wh(picture))))
    contrast = contrast_of(small)
    edges = contrast > FAINTEST_EDGE
    inner_edges = edges[2:-2, 2:-2]  # no slope is measured across the border itself
    if not inner_edges.any() or _border_of(inner_edges).mean() > 0.2 or _is_scattered(picture):
        return None
    zoom = np.divide(size_wh(picture), size_wh(small))
    x, y, width, height = (cv2.boundingRect(edges.view(np.uint8)) * np.tile(zoom, 2)).astype(int).tolist()
    if (inner := segment(picture, (x, y, width, height), is_tight=True)) is None:
        return None
    mask = np.zeros(picture.shape[:2], np.uint8)
    mask[y : y + height, x : x + width] = inner
    region = cv2.resize(mask, size_wh(small), interpolation=cv2.INTER_AREA) > 127
    detail = edges * contrast**2
    is_all_there = detail[cv2.dilate(region.view(np.uint8), disc(4)) > 0].sum() > 0.9 * detail.sum()
    return mask if is_all_there else None


def _is_scattered(picture: Array) -> bool:
    """A thing's outline encloses its detail. The figures and words of a design lie apart."""
    contrast = contrast_of(picture)
    edges = (contrast > FAINTEST_EDGE).view(np.uint8)
    contours, _ = cv2.findContours(edges, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    _, pieces = cv2.connectedComponents(cv2.drawContours(edges.copy(), contours, -1, (1,), cv2.FILLED))
    details = np.bincount(pieces.ravel().astype(int), (edges * contrast**2).ravel())
    return bool(details.max() < 0.7 * details.sum())


def _border_of(picture: Array) -> Array:
    return np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])


def _plain_share_of_border(picture: Array, tolerance: float) -> float:
    border = _border_of(picture)
    return float(np.mean(abs(border - np.median(border, axis=0)).max(1) <= tolerance))


def _inside_margin(picture: Array) -> Array | None:
    """The mask of a catalogue picture, or None if the border is not of one plain colour."""
    if _plain_share_of_border(picture, _MARGIN_TOLERANCE / 2) < 0.7:
        return None
    colour = np.median(_border_of(picture), axis=0)
    differs = cv2.medianBlur(255 - cv2.inRange(picture, colour - _MARGIN_TOLERANCE, colour + _MARGIN_TOLERANCE), 3)
    if cv2.countNonZero(differs) < 0.01 * differs.size:
        return None
    solid, hull = np.zeros_like(differs), np.zeros_like(differs)
    contours, _ = cv2.findContours(differs, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(solid, [max(contours, key=cv2.contourArea)], -1, (255,), cv2.FILLED)
    cv2.fillConvexPoly(hull, hull_of(differs), (255,))
    # Where the object shares the margin's colour, its outline has gaps that only the hull closes.
    return solid if cv2.countNonZero(solid) > 0.8 * cv2.countNonZero(hull) else hull


def _by_colour(picture: Array, box_xywh: tuple[int, int, int, int]) -> Array | None:
    """What in a box differs from all round it. None if that is everything, or may be only a patch of the thing."""
    window, box = _window(picture, box_xywh, _COLOUR_SIDE_PX / max(box_xywh[2:]), rim := _COLOUR_SIDE_PX // 4)
    heart = cv2.erode(box, np.ones([int(0.8 * (side - 2 * rim)) + 1 for side in box.shape], np.uint8))
    blob = main_blob(split_by_colour(window, heart, box, box, 3), heart > 0)[rim:-rim, rim:-rim]
    if blob.mean() >= 0.85 or not _is_central(blob):
        return None
    # Short of the box's sides, it is a whole thing only if its colours do not go on in the rest of the box.
    is_short = np.divide(cv2.boundingRect(blob)[2:], size_wh(blob)).min() < 0.8
    inside = window[rim:-rim, rim:-rim]
    if is_short and np.minimum(_colour_shares(inside, blob), _colour_shares(inside, 1 - blob)).sum() > 0.3:
        return None
    return cv2.threshold(cv2.resize(255 * blob, box_xywh[2:]), 127, 255, cv2.THRESH_BINARY)[1]


def _colour_shares(picture: Array, mask: Array) -> Array:
    return cv2.calcHist([picture], [0, 1, 2], mask, [8] * 3, [0, 256] * 3) / cv2.countNonZero(mask)
