"""From one look to the best guess at the pixels under it, with how blurred each is."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.kernels import kernel
from ...drivers.retina.geometry import Retina

UNSEEN_BLUR_PX = 14.0  # what has not been seen counts as blurred by this much

_NEAREST_FIELDS = 8
_EXACT_TREE: dict[str, bool | int | float | str] = {"algorithm": 4}  # FLANN_INDEX_KDTREE_SINGLE
_SHARPEST_PX = 0.8  # sigma; the pixels themselves are no sharper


@dataclass(frozen=True, slots=True)
class Reconstruction:
    """Over a square of pixels with the gaze at its middle."""

    fields: Array  # (side, side, 8) the nearest to each pixel
    weights: Array  # (side, side, 8)
    blur_px: Array  # (side, side) sigma; infinite beyond the retina

    @property
    def radius_px(self) -> int:
        return len(self.blur_px) // 2

    def of(self, values: Array) -> Array:
        """(side, side, 3) from a look's values; NaN beyond the retina and the picture."""
        return _weighted_sums(values, self.fields, self.weights)


def look_blur_px(retina: Retina, eccentricity: Array) -> Array:
    """The sigma of a look, from 0 at the gaze to 1 at the rim."""
    blur_px: Array = np.hypot(eccentricity * retina.radii_px[-1] / 3, _SHARPEST_PX)
    return blur_px


@cache
def reconstruction_for(retina: Retina) -> Reconstruction:
    """Kriging, for a picture whose differences grow with distance. Unlike defoveation, it undoes some of the blur."""
    radius = int(retina.ring_radius_px(retina.rings - 1)) + 3
    pixels = np.indices((2 * radius + 1,) * 2).reshape(2, -1).T[:, ::-1] - radius
    tree = cv2.flann.Index(retina.centres_px.astype(np.float32), _EXACT_TREE)
    fields = tree.knnSearch(pixels.astype(np.float32), _NEAREST_FIELDS)[0].astype(np.intp)
    offsets = (retina.centres_px[fields] - pixels[:, None]) @ (1, 1j)
    variances = (retina.radii_px[fields] / 3) ** 2

    system = np.ones((len(pixels), _NEAREST_FIELDS + 1, _NEAREST_FIELDS + 1))
    system[:, :-1, :-1] = np.sqrt(
        abs(offsets[:, None] - offsets[..., None]) ** 2 + variances[:, None] + variances[..., None] + 1
    )
    system[:, :-1, :-1] -= 0.05 * np.eye(_NEAREST_FIELDS)  # sensor noise
    system[:, -1, -1] = 0
    wanted = np.column_stack([np.sqrt(abs(offsets) ** 2 + variances + 1), np.ones(len(pixels))])
    weights = np.linalg.solve(system, wanted[..., None])[:, :-1, 0]

    is_inside, square = np.hypot(*pixels.T) <= radius, (2 * radius + 1, 2 * radius + 1, -1)
    blur_px = look_blur_px(retina, np.hypot(*pixels.T) / radius)
    return Reconstruction(
        fields.astype(np.uint32).reshape(square),
        np.where(is_inside[:, None], weights, np.nan).astype(np.float32).reshape(square),
        np.where(is_inside, blur_px, np.inf).astype(np.float32).reshape(square[:2]),
    )


@kernel
def _weighted_sums(values: Array, fields: Array, weights: Array) -> Array:
    picture = np.empty((len(fields), len(fields), 3), np.float32)
    for y in range(len(fields)):
        for x in range(len(fields)):
            blue = green = red = total = np.float32(0)
            for n in range(_NEAREST_FIELDS):
                field, weight = fields[y, x, n], weights[y, x, n]
                if not np.isnan(values[field, 0]):
                    blue, green = blue + weight * values[field, 0], green + weight * values[field, 1]
                    red, total = red + weight * values[field, 2], total + weight
            share = np.float32(1 / total if total > 0.5 else np.nan)
            picture[y, x, 0], picture[y, x, 1], picture[y, x, 2] = share * blue, share * green, share * red
    return picture
