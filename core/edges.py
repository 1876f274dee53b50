"""Where a picture has edges that stand out from grain, shading and noise."""

import cv2
import numpy as np

from .arrays import Array
from .regions import disc

FAINTEST_EDGE = 20  # grey levels; a blank wall stays below it

_BLUR_PX = 1.5


def contrast_of(picture: Array) -> Array:
    """At each pixel, the height in grey levels of a step that would be as steep, in the channel where that is most."""
    smooth = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), _BLUR_PX, borderType=cv2.BORDER_REPLICATE)
    across, down = (
        cv2.Sobel(smooth, -1, *order, scale=_BLUR_PX * np.sqrt(2 * np.pi) / 8) for order in ((1, 0), (0, 1))
    )
    contrast: Array = np.sqrt(np.maximum.reduce(cv2.split(across * across + down * down)))
    return contrast


def edges_of(picture: Array) -> Array:
    return contrast_of(picture) > FAINTEST_EDGE


def share_of_outline_on(edges: Array, region: Array) -> float:
    """How much of a region's outline runs along edges. Both are boolean."""
    outline = region > cv2.erode(region.view(np.uint8), disc(1))
    return float(cv2.dilate(edges.view(np.uint8), disc(1))[outline].mean()) if outline.any() else 0.0
