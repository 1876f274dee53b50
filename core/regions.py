"""Steps that masks go through, whether a user's box or the learner began them."""

import cv2
import numpy as np

from .arrays import Array


def disc(radius: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))


def hull_of(mask: Array) -> Array:
    """(n, 2) convex, round a mask that is not empty."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.convexHull(np.concatenate(contours)).reshape(-1, 2)


def filled(hull: Array, size: tuple[int, int]) -> Array:
    """The boolean mask of a convex polygon."""
    return cv2.fillConvexPoly(np.zeros(size[::-1], np.uint8), hull.round().astype(np.int32), (1,)) > 0


def main_blob(likely: Array, core: Array, min_width: int = 5) -> Array:
    """The connected piece of `likely` that covers most of `core`, smoothed and with its holes filled. May be empty."""
    smooth = cv2.morphologyEx(likely.astype(np.uint8), cv2.MORPH_CLOSE, disc(2))
    contours, _ = cv2.findContours(
        cv2.morphologyEx(smooth, cv2.MORPH_OPEN, disc(min_width // 2)), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    blobs = [cv2.drawContours(np.zeros_like(smooth), [contour], -1, (1,), cv2.FILLED) for contour in contours]
    return max(blobs, key=lambda blob: int(blob[core].sum()), default=np.zeros_like(smooth))


def split_by_colour(picture: Array, sure: Array, likely: Array, possible: Array, rounds: int) -> Array:
    """GrabCut (Rother, Kolmogorov and Blake, 2004) from three nested masks. Some pixels must lie outside `likely`."""
    labels = np.select(
        [sure > 0, likely > 0, possible > 0], [cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD], cv2.GC_BGD
    ).astype(np.uint8)
    cv2.setRNGSeed(0)  # of this thread only; the colour models start from random centres
    cv2.grabCut(
        np.ascontiguousarray(picture),
        labels,
        (0, 0, 0, 0),
        np.zeros((1, 65)),
        np.zeros((1, 65)),
        rounds,
        cv2.GC_INIT_WITH_MASK,
    )
    return np.isin(labels, (cv2.GC_FGD, cv2.GC_PR_FGD))


def lie_in(mask: Array, points: Array) -> Array:
    """Whether each row, which begins with x and y, lies in the mask."""
    x, y = points[:, :2].astype(int).T
    is_inside: Array = mask[y, x] > 0
    return is_inside


def share_of(mask: Array, box_xyxy: Array) -> float:
    """How much of the box, as far as that lies in the picture, the mask covers."""
    left, top, right, bottom = np.maximum(box_xyxy, 0).astype(int)
    within = mask[top : bottom + 1, left : right + 1]
    return int(np.count_nonzero(within)) / max(within.size, 1)
