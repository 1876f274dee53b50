"""The stable frame's picture, pieced together from looks with the sharpest sample winning; and where to look next."""

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import size_wh
from ...core.kernels import kernel

CELL_PX = 12  # gazes are planned on a grid of these

_UNSEEN_BLUR_PX = 14.0
_CHANGED_GREY_LEVELS = 30.0
_GREY = 110


class Mosaic:
    def __init__(self, size: tuple[int, int]) -> None:
        self.colours = np.full((size[1], size[0], 3), _GREY, np.uint8)
        self.blur_px = np.full(size[::-1], _UNSEEN_BLUR_PX, np.float32)

    def absorb(self, colours: Array, blur_px: Array, corner_px: tuple[int, int], *, may_have_changed: bool) -> None:
        """Takes in a patch, NaN where it has nothing. If the world may have changed, contradiction wins too."""
        (left, top), (width, height) = corner_px, size_wh(self.blur_px)
        own = np.s_[max(top, 0) : max(top + len(blur_px), 0), max(left, 0) : max(left + blur_px.shape[1], 0)]
        new = np.s_[max(-top, 0) : max(height - top, 0), max(-left, 0) : max(width - left, 0)]
        if not blur_px[new].size:
            return
        colours, blur_px, kept = colours[new], blur_px[new], self.colours[own]
        is_valid = ~np.isnan(colours[..., 0])
        colours = cv2.add(colours, 0, dtype=cv2.CV_8U)
        wins = is_valid & (blur_px <= self.blur_px[own])
        if may_have_changed:
            errors = cv2.subtract(colours, kept, mask=is_valid.view(np.uint8), dtype=cv2.CV_16S)
            errors = cv2.transform(cv2.convertScaleAbs(cv2.blur(errors, (15, 15))), np.ones((1, 3)) / 2)
            wins |= is_valid & (cv2.dilate(errors, np.ones((15, 15))) > _CHANGED_GREY_LEVELS)
        cv2.copyTo(colours, wins.view(np.uint8), kept)
        np.copyto(self.blur_px[own], blur_px, where=wins)

    def age(self, blur_px: float) -> None:
        """What was seen long ago is worth no more than a blurred sight of it."""
        np.minimum(self.blur_px + blur_px, _UNSEEN_BLUR_PX, out=self.blur_px)

    @property
    def cells_shape(self) -> tuple[int, int]:
        rows, columns = self.blur_px[CELL_PX // 2 :: CELL_PX, CELL_PX // 2 :: CELL_PX].shape
        return rows, columns

    def gains(self, importance: Array, look_blur_px: Array) -> Array:
        """For a look at each cell, how much sharper it would make the mosaic where that matters."""
        blur_px, radius = self.blur_px[CELL_PX // 2 :: CELL_PX, CELL_PX // 2 :: CELL_PX], len(look_blur_px) // 2
        look = look_blur_px[radius % CELL_PX :: CELL_PX, radius % CELL_PX :: CELL_PX]
        return _gains(np.log(blur_px), importance.astype(np.float32), np.log(np.minimum(look, _UNSEEN_BLUR_PX)))


@kernel
def _gains(blur: Array, importance: Array, look: Array) -> Array:
    (rows, columns), reach = blur.shape, len(look) // 2
    gains = np.zeros((rows, columns), np.float32)
    for y in range(rows):
        for near_y in range(max(y - reach, 0), min(y + reach + 1, rows)):
            for step in range(-reach, reach + 1):
                after, start = look[near_y - y + reach, step + reach], max(step, 0)
                before, weights, out = blur[near_y, start:], importance[near_y, start:], gains[y, start - step :]
                for x in range(columns - abs(step)):
                    out[x] += weights[x] * max(before[x] - after, np.float32(0))
    return gains
