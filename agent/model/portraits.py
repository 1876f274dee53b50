"""A view's own pixels, packed small. The templates are too coarse to show fine print."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import resized
from ...drivers.pictures import decode_picture, encode_picture

_RADIUS_PX = 100.0  # at most


@dataclass(frozen=True, slots=True)
class Portrait:
    jpeg: Array  # uint8: the colours, and the mask below them
    from_unit: Array

    @staticmethod
    def of(cutout: Array, unit_from_cutout: Array) -> Portrait:
        small, small_from_cutout = resized(cutout, min(1.0, _RADIUS_PX * unit_from_cutout[0, 0]))
        stacked = np.vstack([small[..., :3], cv2.cvtColor(small[..., 3], cv2.COLOR_GRAY2BGR)])
        jpeg = np.frombuffer(encode_picture(stacked, ".jpg", jpeg_quality=85), np.uint8)
        return Portrait(jpeg, small_from_cutout @ np.linalg.inv(unit_from_cutout))

    def unpacked(self, *, in_grey: bool) -> tuple[Array, Array]:
        """BGR, and a uint8 mask of ones."""
        picture = decode_picture(self.jpeg.tobytes(), cv2.IMREAD_GRAYSCALE if in_grey else cv2.IMREAD_COLOR)
        colours, mask = np.vsplit(cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if in_grey else picture, 2)
        return colours, (mask[..., 0] > 127).view(np.uint8)
