"""Says where a picture shows a person: a hand, an arm, a face or clothes that are worn."""

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import size_wh
from .pretrained import pretrained

PATCH_PX = 14
WINDOW_PX = 11 * PATCH_PX


def person_log_odds(window: Array) -> Array | None:
    """For each pixel of a square BGR window. None without the network."""
    if (runner := pretrained("people")) is None:
        return None
    (patches,) = runner(cv2.resize(window, (WINDOW_PX,) * 2, interpolation=cv2.INTER_AREA)[None].astype(np.float32))
    log_odds: Array = cv2.resize(patches[0], size_wh(window))
    return log_odds
